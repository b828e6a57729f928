/* A line's maximum and its sum of exp(x - maximum), found in one pass. */
#ifndef CN_CUDA_EXPONENTIALS_CUH
#define CN_CUDA_EXPONENTIALS_CUH

#include "kernels/fold.cuh"

template <class real>
struct Exponentials {
  real peak, scaled_sum;

  static DEVICE_INLINE Exponentials none() {
    return {-INFINITY, 0};
  }
  /* The lower sum is rescaled to the higher peak. A NaN spoils the sum. */
  DEVICE_INLINE Exponentials operator+(Exponentials other) const {
    real ratio = exp(peak == other.peak ? 0 : -fabs(peak - other.peak));
    return other.peak > peak ? Exponentials{other.peak, other.scaled_sum + scaled_sum * ratio}
                             : Exponentials{peak, scaled_sum + other.scaled_sum * ratio};
  }
  /* As exp(Infinity - Infinity) would, an infinite element spoils it too. */
  DEVICE_INLINE real sum() const {
    return peak == INFINITY ? NAN : scaled_sum;
  }
};

template <class T>
struct ExponentialTerms : Inputs<T, 1> {
  struct Run {
    Exponentials<Real<T>> state;

    DEVICE_INLINE void add(Pack<T, 1> x, int64_t) {
      state = state + Exponentials<Real<T>>{widen(x.at[0]), 1};
    }
    DEVICE_INLINE Exponentials<Real<T>> total() const {
      return state;
    }
  };
  DEVICE_INLINE Run start(int64_t) const {
    return {Exponentials<Real<T>>::none()};
  }
};

#endif
