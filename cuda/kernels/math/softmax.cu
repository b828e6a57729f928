/* Softmax, log-softmax and their gradients. */
#include "kernels.cuh"
#include "kernels/math/exponentials.cuh"
#include "kernels/sweep.cuh"

template <class T>
struct Softmax : ExponentialTerms<T> {
  using real = Real<T>;
  bool takes_log, zero_if_empty;

  struct Line {
    real peak, factor;
    bool takes_log;

    DEVICE_INLINE real operator()(Pack<T, 1> x, int64_t) const {
      real shifted = widen(x.at[0]) - peak;
      return takes_log ? shifted - factor : exp(shifted) * factor;
    }
  };
  DEVICE_INLINE Line given(Exponentials<real> total) const {
    real peak = zero_if_empty && total.peak == -INFINITY ? 0 : total.peak;
    return {peak, takes_log ? log(total.sum()) : 1 / total.sum(), takes_log};
  }
};

template <class T>
void run_softmax(const Call &call) {
  const auto &attrs = call.command.attrs.softmax;
  fold_and_sweep(call, attrs.extent,
                 Softmax<T>{{{call.in<T>(0)}}, attrs.log, attrs.zero_empty_rows}, call.out<T>(0));
}
INSTANTIATE_FOR_FLOATS(run_softmax);

/* The inputs are y's gradient, and y. */
template <class T>
struct SoftmaxGradient : Inputs<T, 2> {
  using real = Real<T>;
  bool took_log;

  struct Run {
    real sum;
    bool took_log;

    DEVICE_INLINE void add(Pack<T, 2> in, int64_t) {
      sum += took_log ? widen(in.at[0]) : widen(in.at[0]) * widen(in.at[1]);
    }
    DEVICE_INLINE Sum<real> total() const {
      return {sum};
    }
    DEVICE_INLINE real operator()(Pack<T, 2> in, int64_t) const {
      real grad = widen(in.at[0]), y = widen(in.at[1]);
      return took_log ? grad - exp(y) * sum : y * (grad - sum);
    }
  };
  DEVICE_INLINE Run start(int64_t) const {
    return {0, took_log};
  }
  DEVICE_INLINE Run given(Sum<real> total) const {
    return {total.value, took_log};
  }
};

template <class T>
void run_softmax_backward(const Call &call) {
  const auto &attrs = call.command.attrs.softmax;
  fold_and_sweep(call, attrs.extent, SoftmaxGradient<T>{{call.in<T>(0), call.in<T>(1)}, attrs.log},
                 call.out<T>(0));
}
INSTANTIATE_FOR_FLOATS(run_softmax_backward);
