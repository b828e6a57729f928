/* Picks lanes from two vectors. */
#ifndef CN_CPU_SHUFFLE_H
#define CN_CPU_SHUFFLE_H

#include "cpu/kernels/simd/vec.h"

/* Lane numbers for SHUFFLE, which counts on through its second vector. */
#if VEC_BYTES * 8 / CN_REAL_BITS == 16
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define LOW_HALVES_MIXED 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define HIGH_HALVES_MIXED 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif VEC_BYTES * 8 / CN_REAL_BITS == 8
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define LOW_HALVES_MIXED 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_HALVES_MIXED 4, 12, 5, 13, 6, 14, 7, 15
#elif VEC_BYTES * 8 / CN_REAL_BITS == 4
#define EVEN_LANES 0, 2, 4, 6
#define LOW_HALVES_MIXED 0, 4, 1, 5
#define HIGH_HALVES_MIXED 2, 6, 3, 7
#else
#define EVEN_LANES 0, 2
#define LOW_HALVES_MIXED 0, 2
#define HIGH_HALVES_MIXED 1, 3
#endif

#ifdef __clang__
#define SHUFFLE(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define SHUFFLE(a, b, lanes) __builtin_shuffle(a, b, (vec_mask){lanes})
#endif

#endif
