/* Cross-entropy against class indices. Each direction reads the logits once. */
#include "kernels.cuh"
#include "kernels/math/exponentials.cuh"
#include "kernels/sweep.cuh"

template <class T>
struct StoreLoss {
  const T *logits;
  const int64_t *classes;
  int64_t size;
  Real<T> *losses, *stats;

  DEVICE_INLINE void operator()(int64_t row, Exponentials<Real<T>> total) const {
    Real<T> log_sum = log(total.sum());
    stats[2 * row] = total.peak;
    stats[2 * row + 1] = log_sum;
    losses[row] = log_sum - (widen(logits[row * size + classes[row]]) - total.peak);
  }
};

template <class T>
void run_cross_entropy(const Call &call) {
  const cn_extent &extent = call.command.attrs.extent;
  fold(call, extent, ExponentialTerms<T>{{call.in<T>(0)}},
       StoreLoss<T>{call.in<T>(0), call.in<int64_t>(1), extent.size, call.out<Real<T>>(0),
                    call.out<Real<T>>(1)});
}
INSTANTIATE_FOR_FLOATS(run_cross_entropy);

template <class T>
struct LogitGradient : Inputs<T, 1> {
  using real = Real<T>;
  const int64_t *classes;
  const real *stats, *grads;

  struct Line {
    real peak, log_sum, grad;
    int64_t chosen;

    DEVICE_INLINE real operator()(Pack<T, 1> logit, int64_t position) const {
      real probability = exp((widen(logit.at[0]) - peak) - log_sum);
      return grad * (position == chosen ? probability - 1 : probability);
    }
  };
  DEVICE_INLINE Line on(int64_t row) const {
    return {stats[2 * row], stats[2 * row + 1], grads[row], classes[row]};
  }
};

template <class T>
void run_cross_entropy_backward(const Call &call) {
  sweep(call, call.command.attrs.extent,
        LogitGradient<T>{
            {call.in<T>(0)}, call.in<int64_t>(1), call.in<Real<T>>(2), call.in<Real<T>>(3)},
        call.out<T>(0));
}
INSTANTIATE_FOR_FLOATS(run_cross_entropy_backward);
