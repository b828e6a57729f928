/* What the pooling kernels share. */
#ifndef CN_CPU_POOLING_H
#define CN_CPU_POOLING_H

#include "cpu/kernels/simd/shuffle.h"

#if defined(__AVX2__) && CN_REAL_BITS == 32
#include <immintrin.h>
#endif

CN_SHARED vec_mask mask_splat(int32_t value) {
  return (real_sized_int)value - (vec_mask){0};
}

/* Between LANES bytes and a vector. Compilers make poor code of the plain loops. */
CN_SHARED void store_low_bytes(uint8_t *to, vec_mask values) {
#if VEC_BYTES == 64 && CN_REAL_BITS == 32
  _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8((__m512i)values));
#elif VEC_BYTES == 32 && CN_REAL_BITS == 32
  __m128i words = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)values),
                                  _mm256_extracti128_si256((__m256i)values, 1));
  _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(words, words));
#elif defined(__aarch64__) && CN_REAL_BITS == 32
  float bytes;
  __asm__("xtn %0.4h, %1.4s\n\txtn %0.8b, %0.8h" : "=w"(bytes) : "w"(values));
  memcpy(to, &bytes, sizeof bytes);
#else
  for (int64_t lane = 0; lane < LANES; lane++) to[lane] = (uint8_t)values[lane];
#endif
}

CN_SHARED vec_mask load_bytes(const uint8_t *from) {
#if VEC_BYTES == 64 && CN_REAL_BITS == 32
  return (vec_mask)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
#elif VEC_BYTES == 32 && CN_REAL_BITS == 32
  return (vec_mask)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
#elif defined(__aarch64__) && CN_REAL_BITS == 32
  float bytes;
  vec_mask values;
  memcpy(&bytes, from, sizeof bytes);
  __asm__("uxtl %0.8h, %1.8b\n\tuxtl %0.4s, %0.4h" : "=w"(values) : "w"(bytes));
  return values;
#else
  vec_mask values;
  for (int64_t lane = 0; lane < LANES; lane++) values[lane] = from[lane];
  return values;
#endif
}

CN_SHARED int64_t plane_size(const cn_pooling *pooling) {
  return pooling->rows.size * pooling->columns.size;
}

CN_SHARED bool halves(const cn_pooling_axis *axis) {
  return axis->kernel == 2 && axis->stride == 2 && axis->padding == 0 && axis->dilation == 1 &&
         axis->out == axis->size / 2;
}

/* Whether the windows are 2 by 2, side by side, and all whole. Most networks pool this way. */
CN_SHARED bool is_halving(const cn_pooling *pooling) {
  return halves(&pooling->rows) && halves(&pooling->columns);
}

#endif
