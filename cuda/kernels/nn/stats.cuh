/* A norm's statistics: [count, 2], each a mean and a biased variance. */
#ifndef CN_CUDA_STATS_CUH
#define CN_CUDA_STATS_CUH

#include "kernels/numbers.cuh"

template <class real>
struct Stats {
  const real *data;
  real eps;

  DEVICE_INLINE real mean(int64_t i) const {
    return data[2 * i];
  }
  DEVICE_INLINE real scale(int64_t i) const {
    return 1 / sqrt(data[2 * i + 1] + eps);
  }
};

#endif
