/* The first `count` lanes of a vector, for the end of a row. A load gives zeros in the others. */
#ifndef CN_CPU_PARTIAL_H
#define CN_CPU_PARTIAL_H

#include "cpu/kernels/simd/vec.h"

CN_SHARED vec vec_load_first(const real *from, int64_t count) {
#if VEC_BYTES == 64 && CN_REAL_BITS == 32
  return __builtin_ia32_loadups512_mask(from, (vec){0}, (uint16_t)((1U << count) - 1));
#else
  if (count == LANES) return vec_load(from);
  real lanes[LANES] = {0};
  memcpy(lanes, from, (size_t)count * sizeof(real));
  return vec_load(lanes);
#endif
}

CN_SHARED void vec_store_first(real *to, vec value, int64_t count) {
#if VEC_BYTES == 64 && CN_REAL_BITS == 32
  __builtin_ia32_storeups512_mask(to, value, (uint16_t)((1U << count) - 1));
#else
  if (count == LANES) {
    vec_store(to, value);
  } else {
    memcpy(to, &value, (size_t)count * sizeof(real));
  }
#endif
}

#endif
