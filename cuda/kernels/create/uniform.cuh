/* Uniform numbers in [0, 1), a Philox block at a time. */
#ifndef CN_CUDA_UNIFORM_CUH
#define CN_CUDA_UNIFORM_CUH

#include "kernels/numbers.cuh"

/* One Philox block fills exactly one pack. */
template <class real>
constexpr int PER_BLOCK = PACK_BYTES / sizeof(real);

template <class real>
DEVICE_INLINE Pack<real> draw_uniform(cn_random_key key, int64_t number) {
  cn_random_block block = cn_philox(key, (uint64_t)number);
  Pack<real> units;
#pragma unroll
  for (int i = 0; i < PER_BLOCK<real>; i++) {
    if constexpr (std::is_same_v<real, float>) {
      units.at[i] = cn_unit_float(block.word[i]);
    } else {
      units.at[i] = cn_unit_double(block.word[2 * i], block.word[2 * i + 1]);
    }
  }
  return units;
}

#endif
