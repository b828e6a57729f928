/* Running sums. A line is cut into short pieces, one to a thread. The pieces' totals are scanned in
 * the same way, and each piece then starts from the total of those before it. */
#include "kernels.cuh"
#include "kernels/numbers.cuh"

constexpr int64_t PIECE = 32;

/* The elements first, first + step, ... of an [outer, size, inner] tensor. */
struct Piece {
  int64_t number, first, step, count;
};

/* Pieces are indexed as [outer, pieces, inner], and numbered in the direction of the scan. */
static DEVICE_INLINE Piece piece_at(int64_t index, cn_extent extent, bool backwards) {
  int64_t pieces = cn_ceil_div(extent.size, PIECE), line = index / extent.inner;
  int64_t number = line % pieces, done = number * PIECE;
  int64_t position = line / pieces * extent.size + (backwards ? extent.size - 1 - done : done);
  return {number, position * extent.inner + index % extent.inner,
          backwards ? -extent.inner : extent.inner, cn_min(PIECE, extent.size - done)};
}

template <class real>
KERNEL total_pieces(const real *x, double *totals, cn_extent extent, bool backwards,
                    int64_t count) {
  FOR_EACH_ITEM(i, count) {
    Piece piece = piece_at(i, extent, backwards);
    double sum = 0;
    for (int64_t j = 0; j < piece.count; j++) sum += x[piece.first + j * piece.step];
    totals[i] = sum;
  }
}

/* `out` may be `x`. */
template <class real>
KERNEL scan_pieces(const real *x, const double *running_totals, real *out, cn_extent extent,
                   bool backwards, int64_t count) {
  FOR_EACH_ITEM(i, count) {
    Piece piece = piece_at(i, extent, backwards);
    double sum = piece.number > 0 ? running_totals[i - extent.inner] : 0;
    for (int64_t j = 0, at = piece.first; j < piece.count; j++, at += piece.step)
      out[at] = (real)(sum += x[at]);
  }
}

template <class real>
static void scan(const Call &call, const real *x, real *out, cn_extent extent, bool backwards) {
  cn_extent pieces = {extent.outer, cn_ceil_div(extent.size, PIECE), extent.inner};
  int64_t count = pieces.outer * pieces.size * pieces.inner;
  double *totals = nullptr;
  if (pieces.size > 1) {
    totals = call.borrow<double>(count);
    call.launch(total_pieces<real>, count, x, totals, extent, backwards, count);
    scan<double>(call, totals, totals, pieces, false);
  }
  call.launch(scan_pieces<real>, count, x, totals, out, extent, backwards, count);
}

template <class real>
void run_cumsum(const Call &call) {
  const auto &attrs = call.command.attrs.scan;
  scan(call, call.in<real>(0), call.out<real>(0), attrs.extent, attrs.backwards);
}
INSTANTIATE_FOR_REALS(run_cumsum);
