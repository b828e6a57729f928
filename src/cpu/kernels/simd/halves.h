/* Converts runs of elements between real and float16, which compilers do not do with F16C. */
#ifndef CN_CPU_HALVES_H
#define CN_CPU_HALVES_H

#include "cpu/kernels/simd/vec.h"

#if defined(__F16C__) && CN_REAL_BITS == 32
#define CONVERTS_HALVES 1
typedef short halves __attribute__((vector_size(VEC_BYTES / 2), aligned(2), may_alias));
enum { TO_NEAREST = 0 };
#if VEC_BYTES == 64
#define FROM_HALVES(bits) \
  __builtin_ia32_vcvtph2ps512_mask(bits, (vec){0}, ALL_LANES, USUAL_ROUNDING)
#define TO_HALVES(value) __builtin_ia32_vcvtps2ph512_mask(value, TO_NEAREST, (halves){0}, ALL_LANES)
#elif defined(__clang__)
typedef __fp16 half_floats __attribute__((vector_size(VEC_BYTES / 2)));
#define FROM_HALVES(bits) __builtin_convertvector((half_floats)(bits), vec)
#define TO_HALVES(value) __builtin_ia32_vcvtps2ph256(value, TO_NEAREST)
#else
#define FROM_HALVES(bits) __builtin_ia32_vcvtph2ps256(bits)
#define TO_HALVES(value) __builtin_ia32_vcvtps2ph256(value, TO_NEAREST)
#endif
#endif

CN_SHARED void load_halves_run(real *restrict to, const uint16_t *from, int64_t count) {
  int64_t i = 0;
#ifdef CONVERTS_HALVES
  for (; i + LANES <= count; i += LANES)
    vec_store(to + i, FROM_HALVES(*(const halves *)(from + i)));
#endif
  for (; i < count; i++) to[i] = cn_half_to_float(from[i]);
}

CN_SHARED void store_halves_run(uint16_t *restrict to, const real *from, int64_t count) {
  int64_t i = 0;
#ifdef CONVERTS_HALVES
  for (; i + LANES <= count; i += LANES) *(halves *)(to + i) = TO_HALVES(vec_load(from + i));
#endif
  for (; i < count; i++) {
    to[i] = CN_REAL_BITS == 32 ? cn_half_from_float((float)from[i]) : cn_half_from_double(from[i]);
  }
}

#endif
