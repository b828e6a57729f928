/* Element types, and how a number is stored in each. */
#ifndef CN_DEVICE_DTYPE_H
#define CN_DEVICE_DTYPE_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "device/base.h"

typedef enum cn_dtype {
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) CN_##ID,
#include "device/dtypes.def"
  CN_DTYPE_COUNT
} cn_dtype;

typedef enum cn_dtype_class { CN_CLASS_INTEGER, CN_CLASS_FLOAT, CN_CLASS_INDEX } cn_dtype_class;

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
  double whole = trunc(value), wrapped = whole - 0x1p32 * floor(whole * 0x1p-32 + 0.5);
  /* Adding the half rounds only where the value is a multiple of 2^32. */
  return (int32_t)(wrapped >= -0x1p31 ? wrapped : 0);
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

/* Rounding to an odd float first keeps a second rounding from seeing a false tie. */
CN_SHARED float cn_round_to_odd(double value) {
  float nearest = (float)value;
  uint32_t bits = cn_float_bits(nearest);
  if (fabs((double)nearest) > fabs(value)) bits -= 1;
  if ((double)nearest != value) bits |= 1U;
  return cn_float_from_bits(bits);
}

CN_SHARED uint16_t cn_half_from_double(double value) {
  return cn_half_from_float(cn_round_to_odd(value));
}

/* A bfloat16 is the upper half of a float32. */
CN_SHARED float cn_bfloat_to_float(uint16_t bfloat) {
  return cn_float_from_bits((uint32_t)bfloat << 16);
}

/* Rounds to nearest, ties to even. A NaN stays one, whichever bits it had. */
CN_SHARED uint16_t cn_bfloat_from_float(float value) {
  uint32_t bits = cn_float_bits(value), rounded = bits + 0x7fffU + ((bits >> 16) & 1U);
  return (uint16_t)(((bits & 0x7fffffffU) > 0x7f800000U ? bits | 0x400000U : rounded) >> 16);
}

CN_SHARED uint16_t cn_bfloat_from_double(double value) {
  return cn_bfloat_from_float(cn_round_to_odd(value));
}

/* A column of the table is packed into one constant, which a GPU can read as well as the host. */
#define CN_IN_COLUMN(ID, value) ((uint64_t)(value) << 4 * CN_##ID)
#define CN_ROW_OF(column, dtype) ((column) >> 4 * (dtype)&15)

/* clang-format off */
CN_SHARED size_t cn_dtype_size(cn_dtype dtype) {
  const uint64_t column = 0
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) | CN_IN_COLUMN(ID, sizeof(type))
#include "device/dtypes.def"
      ;
  return (size_t)CN_ROW_OF(column, dtype);
}

CN_SHARED cn_dtype_class cn_class_of(cn_dtype dtype) {
  const uint64_t column = 0
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) | CN_IN_COLUMN(ID, CN_CLASS_##class)
#include "device/dtypes.def"
      ;
  return (cn_dtype_class)CN_ROW_OF(column, dtype);
}

CN_SHARED int cn_dtype_rank(cn_dtype dtype) {
  const uint64_t column = 0
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) | CN_IN_COLUMN(ID, rank)
#include "device/dtypes.def"
      ;
  return (int)CN_ROW_OF(column, dtype);
}

/* The type that arithmetic runs in. */
CN_SHARED cn_dtype cn_compute_dtype(cn_dtype dtype) {
  const uint64_t column = 0
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) | CN_IN_COLUMN(ID, CN_##arithmetic)
#include "device/dtypes.def"
      ;
  return (cn_dtype)CN_ROW_OF(column, dtype);
}

/* The number that comes back after storing `value` in an element of this type. */
CN_SHARED double cn_round_to(cn_dtype dtype, double value) {
  switch (dtype) {
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) case CN_##ID: return (double)load(store(value));
#include "device/dtypes.def"
    default: return value;
  }
}

static inline const char *cn_dtype_name(cn_dtype dtype) {
  static const char *const names[] = {
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) name,
#include "device/dtypes.def"
  };
  return names[dtype];
}
/* clang-format on */

CN_SHARED bool cn_is_float(cn_dtype dtype) {
  return cn_class_of(dtype) == CN_CLASS_FLOAT;
}

/* A float that is computed in a wider one. */
CN_SHARED bool cn_is_narrow_float(cn_dtype dtype) {
  return cn_is_float(dtype) && cn_compute_dtype(dtype) != dtype;
}

CN_SHARED cn_dtype cn_promote(cn_dtype a, cn_dtype b) {
  if (a == b || cn_dtype_rank(a) > cn_dtype_rank(b)) return a;
  return cn_dtype_rank(a) < cn_dtype_rank(b) ? b : cn_compute_dtype(a);
}

/* The dtype of a result that need not be whole. */
CN_SHARED cn_dtype cn_real_dtype(cn_dtype dtype) {
  return cn_is_float(dtype) ? dtype : CN_FLOAT32;
}

/* The dtype of a sum or product of many elements. Counting a mask of bytes must not wrap at 256. */
CN_SHARED cn_dtype cn_total_dtype(cn_dtype dtype) {
  return cn_is_float(dtype) || cn_dtype_size(dtype) >= 4 ? dtype : CN_INT32;
}

/* Whether every value of this type is also a float32. */
CN_SHARED bool cn_fits_float32(cn_dtype dtype) {
  return dtype == CN_FLOAT32 || cn_dtype_size(dtype) < 4;
}

static inline bool cn_holds(cn_dtype dtype, double value) {
  return isfinite(value) && cn_round_to(dtype, value) == value;
}

/* A dtype's limits follow from its conversions. Digits are binary, and do not count the sign. */
static inline int cn_digits_of(cn_dtype dtype) {
  int digits = 1;
  while (digits < DBL_MANT_DIG && cn_holds(dtype, ldexp(1, digits) + 1)) digits++;
  return digits;
}

static inline double cn_largest_of(cn_dtype dtype) {
  double largest = ldexp(1, cn_digits_of(dtype)) - 1;
  while (cn_is_float(dtype) && cn_holds(dtype, 2 * largest)) largest *= 2;
  return largest;
}

#endif
