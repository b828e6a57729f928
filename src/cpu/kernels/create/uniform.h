/* Uniform numbers in [0, 1), a Philox block at a time. */
#ifndef CN_CPU_UNIFORM_H
#define CN_CPU_UNIFORM_H

#include "cpu/kernels/simd/vec.h"

enum { PER_BLOCK = 16 / sizeof(real) };

static inline void draw_uniform(real *restrict units, cn_random_key key, int64_t first_block,
                                int64_t blocks) {
  for (int64_t i = 0; i < blocks; i++) {
    cn_random_block block = cn_philox(key, (uint64_t)(first_block + i));
    for (int64_t j = 0; j < PER_BLOCK; j++) {
#if CN_REAL_BITS == 32
      units[i * PER_BLOCK + j] = cn_unit_float(block.word[j]);
#else
      units[i * PER_BLOCK + j] = cn_unit_double(block.word[2 * j], block.word[2 * j + 1]);
#endif
    }
  }
}

#endif
