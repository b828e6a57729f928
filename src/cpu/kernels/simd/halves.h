/* Converts runs of elements between real and the 16-bit floats, which compilers do poorly. */
#ifndef CN_CPU_HALVES_H
#define CN_CPU_HALVES_H

#include "cpu/kernels/simd/vec.h"

typedef short halves __attribute__((vector_size(VEC_BYTES / 2), aligned(2), may_alias));
typedef uint32_t vec_bits __attribute__((vector_size(VEC_BYTES)));

#if defined(__F16C__) && CN_REAL_BITS == 32
#define CONVERTS_HALVES 1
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
#elif defined(__aarch64__) && CN_REAL_BITS == 32
#define CONVERTS_HALVES 1
CN_SHARED vec from_halves(halves bits) {
  vec value;
  __asm__("fcvtl %0.4s, %1.4h" : "=w"(value) : "w"(bits));
  return value;
}
CN_SHARED halves to_halves(vec value) {
  halves bits;
  __asm__("fcvtn %0.4h, %1.4s" : "=w"(bits) : "w"(value));
  return bits;
}
CN_SHARED vec from_bfloats(halves bits) {
  vec value;
  __asm__("shll %0.4s, %1.4h, #16" : "=w"(value) : "w"(bits));
  return value;
}
#define FROM_HALVES from_halves
#define TO_HALVES to_halves
#endif

#if CN_REAL_BITS == 32
/* Each 16 bits in the low half of a lane, with anything above them. */
#if defined(__clang__) || VEC_BYTES == 16
#define SPREAD_HALVES(bits) __builtin_convertvector(bits, vec_mask)
#elif VEC_BYTES == 64
#define SPREAD_HALVES(bits) __builtin_ia32_pmovzxwd512_mask(bits, (vec_mask){0}, ALL_LANES)
#else
#define SPREAD_HALVES(bits) __builtin_ia32_pmovzxwd256(bits)
#endif

/* `dtype` is float16 or bfloat16, and should be a constant. */
CN_SHARED vec vec_load_narrow(const uint16_t *from, cn_dtype dtype) {
#ifdef __aarch64__
  if (dtype == CN_BFLOAT16) return from_bfloats(*(const halves *)from);
#else
  if (dtype == CN_BFLOAT16) return (vec)((vec_bits)SPREAD_HALVES(*(const halves *)from) << 16);
#endif
#ifdef CONVERTS_HALVES
  return FROM_HALVES(*(const halves *)from);
#else
  real lanes[LANES];
  for (int lane = 0; lane < LANES; lane++) lanes[lane] = cn_half_to_float(from[lane]);
  return vec_load(lanes);
#endif
}

CN_SHARED real narrow_to_real(uint16_t element, cn_dtype dtype) {
  return dtype == CN_BFLOAT16 ? cn_bfloat_to_float(element) : cn_half_to_float(element);
}
#endif

CN_SHARED void store_bfloats_run(uint16_t *restrict to, const real *from, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    to[i] =
        CN_REAL_BITS == 32 ? cn_bfloat_from_float((float)from[i]) : cn_bfloat_from_double(from[i]);
}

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
