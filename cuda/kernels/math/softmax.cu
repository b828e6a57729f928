#include "kernels/math/softmax.cuh"

#include "kernels.cuh"

template <class T>
KERNEL softmax_rows(Rows rows, const T *x, T *y, bool takes_log, bool zero_empty_rows) {
  FOR_EACH_BLOCK(block, rows.blocks) {
    RowShare share = rows.share_in(block);
    auto score = [&](int64_t i) { return widen(x[share.start + i]); };
    softmax_row(share, score, y + share.start, takes_log, zero_empty_rows);
  }
}

/* Along columns, a thread takes a whole softmax, so that neighbours read neighbouring elements. */
#define FOR_EACH_IN_COLUMN(at, column, extent)                                   \
  for (int64_t at = (column) / (extent).inner * (extent).size * (extent).inner + \
                    (column) % (extent).inner,                                   \
               left = (extent).size;                                             \
       left > 0; left--, at += (extent).inner)

template <class T>
KERNEL softmax_columns(cn_extent extent, const T *x, T *y, bool takes_log) {
  using real = Real<T>;
  FOR_EACH_ITEM(column, extent.outer * extent.inner) {
    real peak = -INFINITY;
    double total = 0;
    FOR_EACH_IN_COLUMN(at, column, extent) peak = Larger()(peak, widen(x[at]));
    FOR_EACH_IN_COLUMN(at, column, extent) total += exp(widen(x[at]) - peak);
    real factor = takes_log ? log((real)total) : 1 / (real)total;
    FOR_EACH_IN_COLUMN(at, column, extent) {
      real shifted = widen(x[at]) - peak;
      y[at] = narrow<T>(takes_log ? shifted - factor : exp(shifted) * factor);
    }
  }
}

template <class T>
KERNEL softmax_backward_columns(cn_extent extent, const T *grad, const T *y, T *x_grad,
                                bool took_log) {
  FOR_EACH_ITEM(column, extent.outer * extent.inner) {
    double total = 0;
    FOR_EACH_IN_COLUMN(at, column, extent) {
      total += took_log ? widen(grad[at]) : widen(grad[at]) * widen(y[at]);
    }
    FOR_EACH_IN_COLUMN(at, column, extent) {
      x_grad[at] =
          narrow<T>(softmax_gradient(widen(grad[at]), widen(y[at]), (Real<T>)total, took_log));
    }
  }
}

template <class T>
void run_softmax(const Call &call) {
  const auto &attrs = call.command.attrs.softmax;
  if (attrs.extent.inner > 1) {
    return call.launch(softmax_columns<T>, attrs.extent.outer * attrs.extent.inner, attrs.extent,
                       call.in<T>(0), call.out<T>(0), attrs.log);
  }
  Rows rows = plan_rows(attrs.extent.outer, attrs.extent.size);
  call.launch_blocks(softmax_rows<T>, rows.blocks, rows, call.in<T>(0), call.out<T>(0), attrs.log,
                     attrs.zero_empty_rows);
}
INSTANTIATE_FOR_FLOATS(run_softmax);

template <class T>
void run_softmax_backward(const Call &call) {
  const auto &attrs = call.command.attrs.softmax;
  if (attrs.extent.inner > 1) {
    return call.launch(softmax_backward_columns<T>, attrs.extent.outer * attrs.extent.inner,
                       attrs.extent, call.in<T>(0), call.in<T>(1), call.out<T>(0), attrs.log);
  }
  Rows rows = plan_rows(attrs.extent.outer, attrs.extent.size);
  call.launch_blocks(softmax_backward_rows<T>, rows.blocks, rows, call.in<T>(0), call.in<T>(1),
                     call.out<T>(0), attrs.log, Real<T>(1));
}
INSTANTIATE_FOR_FLOATS(run_softmax_backward);
