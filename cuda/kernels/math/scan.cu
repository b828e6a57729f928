/* Running sums and products. A line is cut into short pieces, one to a thread. The pieces' totals
 * are scanned in the same way, and each piece then starts from the total of those before it. */
#include "kernels/math/scan.cuh"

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
template <class real, class Out>
KERNEL scan_pieces(const real *x, const double *running_totals, Out *out, cn_extent extent,
                   bool backwards, int64_t count) {
  FOR_EACH_ITEM(i, count) {
    Piece piece = piece_at(i, extent, backwards);
    double sum = piece.number > 0 ? running_totals[i - extent.inner] : 0;
    for (int64_t j = 0, at = piece.first; j < piece.count; j++, at += piece.step)
      out[at] = (Out)(sum += x[at]);
  }
}

template <class real, class Out>
static void scan(const Call &call, const real *x, Out *out, cn_extent extent, bool backwards) {
  cn_extent pieces = {extent.outer, cn_ceil_div(extent.size, PIECE), extent.inner};
  int64_t count = pieces.outer * pieces.size * pieces.inner;
  double *totals = nullptr;
  if (pieces.size > 1) {
    totals = call.borrow<double>(count);
    call.launch(total_pieces<real>, count, x, totals, extent, backwards, count);
    scan(call, totals, totals, pieces, false);
  }
  call.launch(scan_pieces<real, Out>, count, x, totals, out, extent, backwards, count);
}

template <class real>
void run_cumsum(const Call &call) {
  const auto &attrs = call.command.attrs.scan;
  scan(call, call.in<real>(0), call.out<real>(0), attrs.extent, attrs.backwards);
}
INSTANTIATE_FOR_REALS(run_cumsum);

template <class real>
const double *running_sums(const Call &call, const real *x, int64_t count) {
  double *sums = call.borrow<double>(count);
  scan(call, x, sums, {1, count, 1}, false);
  return sums;
}
template const double *running_sums(const Call &, const float *, int64_t);
template const double *running_sums(const Call &, const double *, int64_t);

/* The state after one element. The first of a line has none before it. */
template <class real>
static DEVICE_INLINE double advanced(double state, bool is_first, const real *factors,
                                     const real *terms, int64_t at) {
  if (is_first) return (terms ? terms : factors)[at];
  return terms ? factors[at] * state + terms[at] : factors[at] * state;
}

/* A whole piece acts as one element does, with a factor and perhaps a term. */
template <class real>
KERNEL compose_pieces(const real *factors, const real *terms, double *piece_factors,
                      double *piece_terms, cn_extent extent, bool backwards, int64_t count) {
  FOR_EACH_ITEM(i, count) {
    Piece piece = piece_at(i, extent, backwards);
    double product = 1, state = 0;
    for (int64_t j = 0, at = piece.first; j < piece.count; j++, at += piece.step) {
      product *= factors[at];
      if (terms) state = advanced(state, j == 0, factors, terms, at);
    }
    piece_factors[i] = product;
    if (terms) piece_terms[i] = state;
  }
}

/* `out` may be `factors`. */
template <class real>
KERNEL advance_pieces(const real *factors, const real *terms, const double *states, real *out,
                      cn_extent extent, bool backwards, int64_t count) {
  FOR_EACH_ITEM(i, count) {
    Piece piece = piece_at(i, extent, backwards);
    double state = piece.number > 0 ? states[i - extent.inner] : 0;
    for (int64_t j = 0, at = piece.first; j < piece.count; j++, at += piece.step) {
      state = advanced(state, piece.number == 0 && j == 0, factors, terms, at);
      out[at] = (real)state;
    }
  }
}

template <class real>
static void linear_scan(const Call &call, const real *factors, const real *terms, real *out,
                        cn_extent extent, bool backwards) {
  cn_extent pieces = {extent.outer, cn_ceil_div(extent.size, PIECE), extent.inner};
  int64_t count = pieces.outer * pieces.size * pieces.inner;
  double *states = nullptr;
  if (pieces.size > 1) {
    states = call.borrow<double>(count);
    double *piece_terms = terms ? call.borrow<double>(count) : nullptr;
    call.launch(compose_pieces<real>, count, factors, terms, states, piece_terms, extent, backwards,
                count);
    linear_scan<double>(call, states, piece_terms, states, pieces, false);
  }
  call.launch(advance_pieces<real>, count, factors, terms, states, out, extent, backwards, count);
}

template <class real>
void run_linear_scan(const Call &call) {
  const auto &attrs = call.command.attrs.scan;
  linear_scan(call, call.in<real>(0), call.in<real>(1), call.out<real>(0), attrs.extent,
              attrs.backwards);
}
INSTANTIATE_FOR_REALS(run_linear_scan);
