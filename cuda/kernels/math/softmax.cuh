/* Softmax and its gradient, a team to a row. A row is read again from the cache at each pass.
 * Each thread writes only elements that it alone reads, so the output may be the input. */
#ifndef CN_CUDA_SOFTMAX_CUH
#define CN_CUDA_SOFTMAX_CUH

#include "kernels/team.cuh"

struct Larger {
  template <class real>
  DEVICE_INLINE real operator()(real a, real b) const {
    return b > a ? b : a;
  }
};

/* `score(i)` gives element i of the row. A NaN is skipped by the maximum, but spoils the total. */
template <class T, class Scores>
DEVICE_INLINE void softmax_row(const RowShare &share, Scores score, T *out, bool takes_log,
                               bool zero_if_empty) {
  using real = Real<T>;
  real peak = -INFINITY, total = 0;
  FOR_EACH_IN_SHARE(i, share) peak = Larger()(peak, score(i));
  peak = share.combine(peak, Larger());
  if (zero_if_empty && peak == -INFINITY) peak = 0;

  FOR_EACH_IN_SHARE(i, share) total += exp(score(i) - peak);
  total = share.combine(total, Add());

  if (takes_log) {
    real log_total = log(total);
    FOR_EACH_IN_SHARE(i, share) out[i] = narrow<T>((score(i) - peak) - log_total);
  } else {
    real scale = total == 0 ? 0 : 1 / total;
    FOR_EACH_IN_SHARE(i, share) out[i] = narrow<T>(exp(score(i) - peak) * scale);
  }
}

template <class real>
DEVICE_INLINE real softmax_gradient(real grad, real y, real total, bool took_log) {
  return took_log ? grad - exp(y) * total : y * (grad - total);
}

/* The gradient is multiplied by `scale`. */
template <class T>
KERNEL softmax_backward_rows(Rows rows, const T *grads, const T *ys, T *x_grads, bool took_log,
                             Real<T> scale) {
  using real = Real<T>;
  FOR_EACH_BLOCK(block, rows.blocks) {
    RowShare share = rows.share_in(block);
    const T *grad = grads + share.start, *y = ys + share.start;
    real total = 0;
    FOR_EACH_IN_SHARE(i, share) total += took_log ? widen(grad[i]) : widen(grad[i]) * widen(y[i]);
    total = share.combine(total, Add());
    FOR_EACH_IN_SHARE(i, share) {
      real x_grad = softmax_gradient(widen(grad[i]), widen(y[i]), total, took_log);
      x_grads[share.start + i] = narrow<T>(x_grad * scale);
    }
  }
}

#endif
