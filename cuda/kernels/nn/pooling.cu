/* Max and average pooling. Each thread makes one element, so the backward kernels gather from the
 * windows over theirs and need no atomics. */
#include "kernels.cuh"
#include "kernels/numbers.cuh"

struct Place {
  int64_t plane, row, column;
};

static DEVICE_INLINE Place place_of(int64_t index, int64_t height, int64_t width) {
  /* A GPU takes several times longer over a 64-bit division. */
  if (index <= INT32_MAX) {
    uint32_t line = (uint32_t)index / (uint32_t)width, plane = line / (uint32_t)height;
    return {plane, line - plane * height, index - line * width};
  }
  int64_t line = index / width;
  return {line / height, line % height, index % width};
}

#define FOR_EACH_IN(i, interval) for (int64_t i = (interval).first; i < (interval).end; i++)

template <class real, bool AVERAGES>
KERNEL pool_windows(const real *x, real *y, void *taps, cn_pooling pooling, int64_t count) {
  FOR_EACH_ITEM(i, count) {
    Place at = place_of(i, pooling.rows.out, pooling.columns.out);
    cn_span rows = cn_span_of(&pooling.rows, at.row);
    cn_span columns = cn_span_of(&pooling.columns, at.column);
    real result = AVERAGES ? 0 : -INFINITY;
    int32_t tap = cn_tap(&pooling, rows.inside.first, columns.inside.first);
    FOR_EACH_IN(down, rows.inside) {
      int64_t line = at.plane * pooling.rows.size + rows.origin + down * pooling.rows.dilation;
      FOR_EACH_IN(across, columns.inside) {
        real value =
            x[line * pooling.columns.size + columns.origin + across * pooling.columns.dilation];
        if (AVERAGES) {
          result += value;
        } else if (value > result || value != value) {
          result = value;
          tap = cn_tap(&pooling, down, across);
        }
      }
    }
    y[i] = AVERAGES ? result / (real)cn_window_divisor(&pooling, rows, columns) : result;
    if (taps) cn_store_tap(&pooling, taps, i, tap);
  }
}

template <class real>
KERNEL pick_taps(const real *x, real *y, const void *taps, cn_pooling pooling, int64_t count) {
  FOR_EACH_ITEM(i, count) {
    Place at = place_of(i, pooling.rows.out, pooling.columns.out);
    int64_t offset = cn_tap_offset(&pooling, at.row, at.column, cn_load_tap(&pooling, taps, i));
    y[i] = offset < 0 ? 0 : x[at.plane * pooling.rows.size * pooling.columns.size + offset];
  }
}

template <class real, bool AVERAGES>
KERNEL gather_windows(const real *grad, real *x_grad, const void *taps, cn_pooling pooling,
                      int64_t count) {
  FOR_EACH_ITEM(i, count) {
    Place at = place_of(i, pooling.rows.size, pooling.columns.size);
    cn_interval rows = cn_windows_over(&pooling.rows, at.row);
    cn_interval columns = cn_windows_over(&pooling.columns, at.column);
    real sum = 0;
    FOR_EACH_IN(row, rows) {
      FOR_EACH_IN(column, columns) {
        int64_t window = (at.plane * pooling.rows.out + row) * pooling.columns.out + column;
        if (AVERAGES) {
          sum += grad[window] / (real)cn_window_divisor(&pooling, cn_span_of(&pooling.rows, row),
                                                        cn_span_of(&pooling.columns, column));
        } else if (cn_tap_offset(&pooling, row, column, cn_load_tap(&pooling, taps, window)) ==
                   at.row * pooling.columns.size + at.column) {
          sum += grad[window];
        }
      }
    }
    x_grad[i] = sum;
  }
}

template <class real, class Taps>
static void launch_pooling(const Call &call,
                           void (*kernel)(const real *, real *, Taps *, cn_pooling, int64_t),
                           Taps *taps) {
  int64_t count = call.command.out[0].numel;
  call.launch(kernel, count, call.in<real>(0), call.out<real>(0), taps, call.command.attrs.pooling,
              count);
}

template <class real>
void run_max_pool(const Call &call) {
  launch_pooling(call, pool_windows<real, false>, call.out<void>(1));
}
INSTANTIATE_FOR_REALS(run_max_pool);

template <class real>
void run_max_pool_pick(const Call &call) {
  launch_pooling(call, pick_taps<real>, call.in<void>(1));
}
INSTANTIATE_FOR_REALS(run_max_pool_pick);

template <class real>
void run_max_pool_backward(const Call &call) {
  launch_pooling(call, gather_windows<real, false>, call.in<void>(1));
}
INSTANTIATE_FOR_REALS(run_max_pool_backward);

template <class real>
void run_avg_pool(const Call &call) {
  launch_pooling<real, void>(call, pool_windows<real, true>, nullptr);
}
INSTANTIATE_FOR_REALS(run_avg_pool);

template <class real>
void run_avg_pool_backward(const Call &call) {
  launch_pooling<real, const void>(call, gather_windows<real, true>, nullptr);
}
INSTANTIATE_FOR_REALS(run_avg_pool_backward);
