/* Element types, and how a number is stored in each. */
#ifndef CN_CORE_DTYPE_H
#define CN_CORE_DTYPE_H

#include <math.h>
#include <string.h>

#include "device/base.h"

/* In order of promotion. int64 holds checked indices and never reaches a script. */
typedef enum cn_dtype {
  CN_UINT8,
  CN_UINT16,
  CN_UINT32,
  CN_INT8,
  CN_INT16,
  CN_INT32,
  CN_FLOAT16,
  CN_FLOAT32,
  CN_FLOAT64,
  CN_INT64,
  CN_DTYPE_COUNT
} cn_dtype;

/* X(dtype, stored type, element to number, number to element) */
#define CN_FOR_EACH_DTYPE(X)                                     \
  X(CN_UINT8, uint8_t, +, (uint8_t)cn_wrap_int32)                \
  X(CN_UINT16, uint16_t, +, (uint16_t)cn_wrap_int32)             \
  X(CN_UINT32, uint32_t, +, (uint32_t)cn_wrap_int32)             \
  X(CN_INT8, int8_t, +, (int8_t)cn_wrap_int32)                   \
  X(CN_INT16, int16_t, +, (int16_t)cn_wrap_int32)                \
  X(CN_INT32, int32_t, +, cn_wrap_int32)                         \
  X(CN_FLOAT16, uint16_t, cn_half_to_float, cn_half_from_double) \
  X(CN_FLOAT32, float, +, (float))                               \
  X(CN_FLOAT64, double, +, (double))                             \
  X(CN_INT64, int64_t, +, (int64_t))

CN_SHARED float cn_float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

CN_SHARED uint32_t cn_float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* JavaScript's ToInt32: truncates and wraps; NaN and the infinities become 0. */
CN_SHARED int32_t cn_wrap_int32(double value) {
  if (!(fabs(value) < 9e18)) value = isfinite(value) ? fmod(value, 4294967296.0) : 0;
  return (int32_t)(uint32_t)(int64_t)value;
}

CN_SHARED float cn_half_to_float(uint16_t half) {
  uint32_t sign = (uint32_t)(half & 0x8000U) << 16;
  uint32_t magnitude = half & 0x7fffU;
  uint32_t normal = (magnitude << 13) + ((127U - 15U) << 23);
  uint32_t subnormal = cn_float_bits((float)(int32_t)magnitude * 0x1p-24F);
  uint32_t bits = magnitude < 0x0400U ? subnormal : normal;
  return cn_float_from_bits(sign | (magnitude >= 0x7c00U ? bits | 0x7f800000U : bits));
}

/* Rounds to nearest, ties to even. */
CN_SHARED uint16_t cn_half_from_float(float value) {
  uint32_t sign = (cn_float_bits(value) >> 16) & 0x8000U;
  uint32_t magnitude = cn_float_bits(value) & 0x7fffffffU;
  uint32_t normal = (magnitude - ((127U - 15U) << 23) + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
  /* Floats just above 0.5 are 2^-24 apart, as subnormal halves are, so the addition rounds. */
  uint32_t subnormal = cn_float_bits(fabsf(value) + 0.5F) - cn_float_bits(0.5F);
  uint32_t half = magnitude < cn_float_bits(0x1p-14F) ? subnormal : normal;
  if (magnitude >= cn_float_bits(65520.0F)) half = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
  return (uint16_t)(sign | half);
}

CN_SHARED uint16_t cn_half_from_double(double value) {
  /* Rounding to an odd float first keeps the second rounding from seeing a false tie. */
  float nearest = (float)value;
  uint32_t bits = cn_float_bits(nearest);
  if (fabs((double)nearest) > fabs(value)) bits -= 1;
  if ((double)nearest != value) bits |= 1U;
  return cn_half_from_float(cn_float_from_bits(bits));
}

CN_SHARED size_t cn_dtype_size(cn_dtype dtype) {
#define CN_SIZE_IF(name, type, load, store) dtype == (name) ? sizeof(type):
  return CN_FOR_EACH_DTYPE(CN_SIZE_IF) 1;
#undef CN_SIZE_IF
}

/* The number that comes back after storing `value` in an element of this type. */
CN_SHARED double cn_round_to(cn_dtype dtype, double value) {
#define CN_ROUND_IF(name, type, load, store) dtype == (name) ? (double)load(store(value)):
  return CN_FOR_EACH_DTYPE(CN_ROUND_IF) value;
#undef CN_ROUND_IF
}

CN_SHARED bool cn_is_float(cn_dtype dtype) {
  return dtype >= CN_FLOAT16 && dtype <= CN_FLOAT64;
}

CN_SHARED cn_dtype cn_promote(cn_dtype a, cn_dtype b) {
  return a > b ? a : b;
}

/* The dtype of a result that need not be whole. */
CN_SHARED cn_dtype cn_real_dtype(cn_dtype dtype) {
  return cn_is_float(dtype) ? dtype : CN_FLOAT32;
}

/* The dtype of a sum or product of many elements. Counting a mask of bytes must not wrap at 256. */
CN_SHARED cn_dtype cn_total_dtype(cn_dtype dtype) {
  return cn_is_float(dtype) || cn_dtype_size(dtype) >= 4 ? dtype : CN_INT32;
}

/* The type that arithmetic runs in. Integers are computed as doubles, as in JavaScript. */
CN_SHARED cn_dtype cn_compute_dtype(cn_dtype dtype) {
  return dtype == CN_FLOAT32 || dtype == CN_FLOAT16 ? CN_FLOAT32 : CN_FLOAT64;
}

/* Whether every value of this type is also a float32. */
CN_SHARED bool cn_fits_float32(cn_dtype dtype) {
  return dtype == CN_FLOAT32 || cn_dtype_size(dtype) < 4;
}

#endif
