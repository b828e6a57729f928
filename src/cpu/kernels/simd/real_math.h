/* The functions of device/library_math.h. float64 uses the C library. The float32 versions have
 * no branches or calls, so loops over them vectorize; their polynomials are minimax fits for
 * relative error. docs/internals/numerics.md states the error bounds, and the tests check them.
 */
#ifndef CN_CPU_REAL_MATH_H
#define CN_CPU_REAL_MATH_H

#include "cpu/kernels/variant.h"

#if CN_REAL_BITS == 64

#include "device/erfinv.h"
#include "device/library_math.h"

CN_SHARED real cn_exp_nonpositive(real x) {
  return exp(x);
}
CN_SHARED real cn_sin_turns(real turns) {
  return sin(2 * CN_PI * turns);
}
CN_SHARED real cn_cos_turns(real turns) {
  return cos(2 * CN_PI * turns);
}

#else

#include "cpu/kernels/simd/trigonometry.h"

/* ln 2 in two parts; the first has so few bits that its small multiples are exact. */
#define LN2_HIGH 0.693359375F
#define LN2_LOW ((float)(CN_LN2 - LN2_HIGH))

CN_SHARED float power_of_two(uint32_t exponent) {
  return cn_float_from_bits((exponent + 127U) << 23);
}

/* exp(x) = 2^exponent * (1 + excess) */
typedef struct exp_parts {
  uint32_t exponent;
  float excess;
} exp_parts;

/* `shifted` is the exponent plus ROUNDER, and r the rest, within half of ln 2. */
CN_SHARED exp_parts parts_from(float shifted, float r) {
  float tail = POLYNOMIAL(r, 0.5F, 0.166665435F, 0.0416668952F, 0.00836659037F, 0.00139037869F);
  return (exp_parts){cn_float_bits(shifted) - cn_float_bits(ROUNDER), r + r * r * tail};
}

CN_SHARED exp_parts split_exp(float x) {
  float shifted = x * (float)(1 / CN_LN2) + ROUNDER;
  float whole = shifted - ROUNDER;
  return parts_from(shifted, (x - whole * LN2_HIGH) - whole * LN2_LOW);
}

/* Scaling in two halves reaches the subnormals and the very top of the range. */
CN_SHARED float scaled(float x, uint32_t exponent) {
  uint32_t half = (uint32_t)((int32_t)exponent >> 1);
  return x * power_of_two(half) * power_of_two(exponent - half);
}

CN_SHARED float cn_exp(float x) {
  exp_parts parts = split_exp(x);
  float result = x < -104 ? 0 : scaled(1 + parts.excess, parts.exponent);
  return x > 89 ? INFINITY : result;
}

CN_SHARED float cn_exp2(float x) {
  float shifted = x + ROUNDER;
  exp_parts parts = parts_from(shifted, (x - (shifted - ROUNDER)) * (float)CN_LN2);
  float result = x < -151 ? 0 : scaled(1 + parts.excess, parts.exponent);
  return x > 129 ? INFINITY : result;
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

/* x = 2^whole * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). For a positive, finite x. */
typedef struct log_parts {
  float whole, f;
} log_parts;

CN_SHARED log_parts split_log(float x) {
  bool subnormal = x < 0x1p-126F;
  uint32_t bits = cn_float_bits(subnormal ? x * 0x1p23F : x);
  int32_t exponent = (int32_t)(bits - cn_float_bits((float)(CN_SQRT2 / 2))) >> 23;
  return (log_parts){(float)exponent - (subnormal ? 23.0F : 0.0F),
                     cn_float_from_bits(bits - ((uint32_t)exponent << 23)) - 1};
}

/* `result`, unless x is one whose logarithm is not finite. */
CN_SHARED float log_or_special(float x, float result) {
  result = x < INFINITY ? result : x;
  result = x == 0 ? -INFINITY : result;
  return x < 0 ? NAN : result;
}

/* log(1 + f) - f */
CN_SHARED float log_excess(float f) {
  return f * f *
         POLYNOMIAL(f, -0.5F, 0.333333403F, -0.250008196F, 0.200007111F, -0.166230097F, 0.14211978F,
                    -0.131736219F, 0.127007976F, -0.075265266F);
}

CN_SHARED float cn_log(float x) {
  log_parts parts = split_log(x);
  float whole = parts.whole, f = parts.f;
  return log_or_special(x, whole * LN2_HIGH + (f + (log_excess(f) + whole * LN2_LOW)));
}

/* Summed in float64, so that the logarithms of the base's powers come out whole. */
CN_SHARED float log_in_base(float x, double log_of_base) {
  log_parts parts = split_log(x);
  double natural = parts.whole * CN_LN2 + ((double)parts.f + log_excess(parts.f));
  return log_or_special(x, (float)(natural * (1 / log_of_base)));
}

CN_SHARED float cn_log2(float x) {
  return log_in_base(x, CN_LN2);
}

CN_SHARED float cn_log10(float x) {
  return log_in_base(x, CN_LN10);
}

/* To 35 bits, so that a power that float32 can hold, such as 3^5, is exact. */
CN_SHARED double wide_log2(log_parts parts) {
  return parts.whole +
         parts.f * WIDE_POLYNOMIAL(parts.f, 1.4426950408687, -0.72134752086881, 0.48089836139508,
                                   -0.36067367481805, 0.28853729350561, -0.24045316617986,
                                   0.20617535860121, -0.18030058656955, 0.15876980445456,
                                   -0.14315662727353, 0.14474856679229, -0.1428386278553,
                                   0.077369420935611);
}

/* A choice that GCC cannot turn into branches, as it does with a long chain of ?: on related tests,
 * after which the loop does not vectorize. */
CN_SHARED float blend(bool condition, float a, float b) {
  uint32_t mask = 0 - (uint32_t)condition;
  return cn_float_from_bits((cn_float_bits(a) & mask) | (cn_float_bits(b) & ~mask));
}

/* size^y, for a size that is not negative and a y that is not 0. */
CN_SHARED float positive_pow(float size, float y) {
  log_parts parts = split_log(size);
  parts.whole = blend(size == 0, -INFINITY, blend(size < INFINITY, parts.whole, size));
  double power = y * wide_log2(parts);
  float rough = (float)power, shifted = rough + ROUNDER;
  float fraction = (float)WIDE_POLYNOMIAL(
      power - (shifted - ROUNDER), 1, 0.69314718070454, 0.24022651066568, 0.055504103659774,
      0.0096180381312976, 0.0013333935065671, 0.00015466756523691, 1.5196154413631e-05);
  float result = scaled(fraction, cn_float_bits(shifted) - cn_float_bits(ROUNDER));
  return blend(rough > 129, INFINITY, blend(rough < -151, 0, result));
}

CN_SHARED float cn_pow(float x, float y) {
  float size = blend(fabsf(y) < 0x1p24F, fabsf(y), 0); /* Every larger float is even. */
  int32_t whole = (int32_t)size;
  bool is_whole = (float)whole == size;
  uint32_t odd_bit = (uint32_t)(whole & is_whole) << 31;
  float result = negated_if_top_bit(positive_pow(fabsf(x), y), cn_float_bits(x) & odd_bit);
  return blend(y == 0, 1, blend(!is_whole & (x < 0) & (x > -INFINITY), NAN, result));
}

CN_SHARED float cn_log1p(float x) {
  float sum = 1 + x;
  float lost = (x - (sum - 1)) / sum; /* What rounding the sum took away. */
  float result = cn_log(sum) + (fabsf(lost) < 1 ? lost : 0);
  return x == 0 ? x : result;
}

CN_SHARED float cn_softplus_nonpositive(float x) {
  float t = cn_exp(x);
  return t + t * t *
                 POLYNOMIAL(t, -0.499999315F, 0.333304763F, -0.249582469F, 0.196937457F,
                            -0.153508499F, 0.10673169F, -0.057594087F, 0.0201682653F,
                            -0.003310628F);
}

/* exp |x| / 2, which overflows later than exp does. */
CN_SHARED float half_exp(float x) {
  exp_parts parts = split_exp(fabsf(x));
  return fabsf(x) > 90 ? INFINITY : scaled(1 + parts.excess, parts.exponent - 1);
}

CN_SHARED float cn_cosh(float x) {
  float half = half_exp(x);
  return half + 0.25F / half;
}

CN_SHARED float cn_sinh(float x) {
  float size = fabsf(x), square = x * x, half = half_exp(x);
  float near_zero =
      size + size * square *
                 POLYNOMIAL(square, 0.166666672F, 0.00833331048F, 0.000198428956F, 2.78221319e-06F);
  return copysignf(size < 1 ? near_zero : half - 0.25F / half, x);
}

/* log(1 + excess), or log(2 * size) once that is the same and the excess might have overflowed. */
CN_SHARED float inverse_hyperbolic(float size, float excess) {
  bool is_large = size > 0x1p26F;
  return cn_log1p(is_large ? size : excess) + (is_large ? (float)CN_LN2 : 0);
}

CN_SHARED float cn_asinh(float x) {
  float size = fabsf(x), square = x * x;
  return copysignf(inverse_hyperbolic(size, size + square / (1 + sqrtf(1 + square))), x);
}

CN_SHARED float cn_acosh(float x) {
  float excess = x < 1 ? NAN : x - 1;
  return inverse_hyperbolic(x, excess + sqrtf(excess * (x + 1)));
}

CN_SHARED float cn_atanh(float x) {
  float size = fabsf(x);
  return copysignf(0.5F * cn_log1p(2 * (size / (1 - size))), x);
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

CN_SHARED float cn_erfinv(float x) {
  float depth = -cn_log((1 - x) * (1 + x));
  float middle = POLYNOMIAL(depth, 0.886226892F, 0.232014835F, 0.0115426937F, -0.00232106587F,
                            -0.000142008721F, 5.34378305e-05F, 8.24663573e-07F, -1.32522803e-06F,
                            1.48993436e-07F, -5.48485035e-09F);
  float tail = POLYNOMIAL(sqrtf(depth) - 3, 2.83297682F, 1.00167525F, 0.00944534596F,
                          -0.0076411441F, 0.00568472128F, -0.00358157302F, 0.0014928052F,
                          -8.25928364e-05F, -0.000316466234F, 0.000130666245F);
  return x * (depth < 5 ? middle : tail);
}

/* cn_fmod is right only for a finite y, and quotients under this size. */
#define LARGEST_QUOTIENT 0x1p28F

/* In float64, such a quotient rounds across no whole number, and its product with y is exact. */
CN_SHARED float cn_fmod(float x, float y) {
  double whole = trunc((double)x / y);
  return copysignf((float)(x - whole * y), x);
}

#endif
#endif
