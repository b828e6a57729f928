#include "cpu/isa/bfloat16.h"

#define NAME "avx512-bf16"

/* GCC has the header from version 10, and Clang from 9. */
#if defined(__x86_64__) && __has_include(<avx512bf16intrin.h>)
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512bf16")))

typedef __m512 line;

#define line_zero _mm512_setzero_ps
#define line_load _mm512_loadu_ps
#define line_store _mm512_storeu_ps

TARGET CN_SHARED line line_add(line sums, const float *terms) {
  return _mm512_add_ps(sums, line_load(terms));
}

TARGET CN_SHARED line line_dot(line sums, const float *pair, line pairs) {
  return _mm512_dpbf16_ps(sums, (__m512bh)pairs, (__m512bh)_mm512_set1_ps(*pair));
}

#include "cpu/isa/avx512_bf16_kernel.h"

const cn_pair_kernel cn_avx512_bf16 = {NAME, SPEEDUP, multiply};
#else
const cn_pair_kernel cn_avx512_bf16 = {NAME};
#endif
