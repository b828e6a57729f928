/* exp, log, tanh, erf and their relatives. float64 uses the C library. The float32 versions have
 * no branches or calls, so loops over them vectorize; their polynomials are minimax fits for
 * relative error. docs/internals/numerics.md states the error bounds, and the tests check them.
 */
#ifndef CN_CPU_REAL_MATH_H
#define CN_CPU_REAL_MATH_H

#include "cpu/kernels/variant.h"

#if CN_REAL_BITS == 64

CN_SHARED real cn_exp(real x) {
  return exp(x);
}
CN_SHARED real cn_exp_nonpositive(real x) {
  return exp(x);
}
CN_SHARED real cn_expm1(real x) {
  return expm1(x);
}
CN_SHARED real cn_log(real x) {
  return log(x);
}
CN_SHARED real cn_log1p(real x) {
  return log1p(x);
}
CN_SHARED real cn_tanh(real x) {
  return tanh(x);
}
CN_SHARED real cn_erf(real x) {
  return erf(x);
}
CN_SHARED real cn_erfc(real x) {
  return erfc(x);
}
CN_SHARED real cn_gaussian(real x) {
  return exp(-0.5 * x * x);
}
CN_SHARED real cn_normal_cdf(real x) {
  return 0.5 * erfc(-x / CN_SQRT2);
}
CN_SHARED real cn_sin_turns(real turns) {
  return sin(2 * CN_PI * turns);
}
CN_SHARED real cn_cos_turns(real turns) {
  return cos(2 * CN_PI * turns);
}

#else

/* Adding this rounds a small float to a whole number, and leaves that number in the low bits. */
#define ROUNDER 0x1.8p23F
/* ln 2 in two parts; the first has so few bits that its small multiples are exact. */
#define LN2_HIGH 0.693359375F
#define LN2_LOW ((float)(CN_LN2 - LN2_HIGH))

/* Coefficients go from the constant term up. */
#define POLYNOMIAL(x, ...) \
  horner(x, (const float[]){__VA_ARGS__}, CN_COUNT_OF(((const float[]){__VA_ARGS__})))

CN_SHARED float horner(float x, const float *coefficients, int count) {
  float sum = coefficients[count - 1];
#pragma GCC unroll 16
  for (int i = count - 2; i >= 0; i--) sum = sum * x + coefficients[i];
  return sum;
}

CN_SHARED float power_of_two(uint32_t exponent) {
  return cn_float_from_bits((exponent + 127U) << 23);
}

/* exp(x) = 2^exponent * (1 + excess) */
typedef struct exp_parts {
  uint32_t exponent;
  float excess;
} exp_parts;

CN_SHARED exp_parts split_exp(float x) {
  float shifted = x * (float)(1 / CN_LN2) + ROUNDER;
  float whole = shifted - ROUNDER;
  float r = (x - whole * LN2_HIGH) - whole * LN2_LOW;
  float tail = POLYNOMIAL(r, 0.5F, 0.166665435F, 0.0416668952F, 0.00836659037F, 0.00139037869F);
  return (exp_parts){cn_float_bits(shifted) - cn_float_bits(ROUNDER), r + r * r * tail};
}

CN_SHARED float cn_exp(float x) {
  exp_parts parts = split_exp(x);
  /* Scaling in two halves reaches the subnormals and the very top of the range. */
  uint32_t half = (uint32_t)((int32_t)parts.exponent >> 1);
  float result = (1 + parts.excess) * power_of_two(half) * power_of_two(parts.exponent - half);
  result = x < -104 ? 0 : result;
  return x > 89 ? INFINITY : result;
}

/* For x <= 0. Results below the normal range become 0, as subnormals are slow on many cores. */
CN_SHARED float cn_exp_nonpositive(float x) {
  exp_parts parts = split_exp(x);
  float scale = power_of_two(parts.exponent);
  return x < -87.3F ? 0 : scale + scale * parts.excess;
}

CN_SHARED float cn_expm1(float x) {
  exp_parts parts = split_exp(x);
  float half_scale = power_of_two(parts.exponent - 1);
  float result = 2 * (half_scale * parts.excess + (half_scale - 0.5F));
  result = parts.exponent == 0 ? copysignf(parts.excess, x) : result;
  result = x < -18 ? -1 : result;
  return x > 89 ? INFINITY : result;
}

CN_SHARED float cn_log(float x) {
  bool subnormal = x < 0x1p-126F;
  uint32_t bits = cn_float_bits(subnormal ? x * 0x1p23F : x);
  /* x = 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). */
  int32_t exponent = (int32_t)(bits - cn_float_bits((float)(CN_SQRT2 / 2))) >> 23;
  float f = cn_float_from_bits(bits - ((uint32_t)exponent << 23)) - 1;
  float whole = (float)exponent - (subnormal ? 23.0F : 0.0F);
  float tail = POLYNOMIAL(f, -0.5F, 0.333333403F, -0.250008196F, 0.200007111F, -0.166230097F,
                          0.14211978F, -0.131736219F, 0.127007976F, -0.075265266F);
  float result = whole * LN2_HIGH + (f + (f * f * tail + whole * LN2_LOW));
  result = x < INFINITY ? result : x;
  result = x == 0 ? -INFINITY : result;
  return x < 0 ? NAN : result;
}

CN_SHARED float cn_log1p(float x) {
  float sum = 1 + x;
  float lost = (x - (sum - 1)) / sum; /* What rounding the sum took away. */
  float result = cn_log(sum) + (fabsf(lost) < 1 ? lost : 0);
  return x == 0 ? x : result;
}

CN_SHARED float cn_tanh(float x) {
  float size = fabsf(x), square = x * x;
  float near_zero = size + size * square *
                               POLYNOMIAL(square, -0.333332837F, 0.133315027F, -0.0537438132F,
                                          0.0206503533F, -0.00571593828F);
  float decay = cn_exp_nonpositive(-2 * size);
  return copysignf(size < 0.625F ? near_zero : 1 - 2 * decay / (1 + decay), x);
}

/* exp(x * x) * erfc(x), for x >= 0. */
CN_SHARED float scaled_erfc(float x) {
  float t = 1 / (1 + 0.4F * x);
  return t * POLYNOMIAL(t, 0.225635618F, 0.226419628F, 0.202053621F, 0.192750171F, 0.0812522545F,
                        0.0858184397F, 0.0858468935F, -0.141211718F, 0.0414351411F);
}

CN_SHARED float cn_erfc(float x) {
  float size = fabsf(x) > 11 ? 11 : fabsf(x);
  /* The square of the leading 12 bits is exact; exp would magnify any rounding in it. */
  float lead = cn_float_from_bits(cn_float_bits(size) & 0xfffff000U);
  float rest = (lead - size) * (lead + size);
  float tail =
      scaled_erfc(size) * POLYNOMIAL(rest, 1, 1, 0.5F, 1.0F / 6, 1.0F / 24) * cn_exp(-lead * lead);
  tail = x == 0 ? 1 : tail;
  return x < 0 ? 2 - tail : tail;
}

CN_SHARED float cn_erf(float x) {
  float size = fabsf(x), square = x * x;
  float near_zero =
      size * POLYNOMIAL(square, 1.12837911F, -0.37612626F, 0.112835854F, -0.0268538129F,
                        0.00518832775F, -0.000801019371F, 7.85386073e-05F);
  return copysignf(size < 1 ? near_zero : 1 - scaled_erfc(size) * cn_exp_nonpositive(-square), x);
}

CN_SHARED float cn_gaussian(float x) {
  return cn_exp_nonpositive(-0.5F * x * x);
}

CN_SHARED float cn_normal_cdf(float x) {
  float tail = 0.5F * scaled_erfc(fabsf(x) * (float)(1 / CN_SQRT2)) * cn_gaussian(x);
  return x < 0 ? tail : 1 - tail;
}

/* For turns within a quarter of 0. */
CN_SHARED float sin_near_zero(float turns) {
  float angle = turns * (float)(2 * CN_PI);
  return angle * POLYNOMIAL(angle * angle, 1, -0.166666567F, 0.0083330255F, -0.000198074194F,
                            2.60190313e-06F);
}

/* cos(2 pi turns) and sin(2 pi turns), for turns from 0 to 1. */
CN_SHARED float cn_cos_turns(float turns) {
  return sin_near_zero(fabsf(turns - 0.5F) - 0.25F);
}

CN_SHARED float cn_sin_turns(float turns) {
  float from_half = 0.5F - turns;
  return copysignf(sin_near_zero(0.25F - fabsf(fabsf(from_half) - 0.25F)), from_half);
}

#endif
#endif
