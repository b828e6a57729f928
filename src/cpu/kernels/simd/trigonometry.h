/* Circular functions and their inverses in float32, written as real_math.h describes. */
#ifndef CN_CPU_TRIGONOMETRY_H
#define CN_CPU_TRIGONOMETRY_H

#include "cpu/kernels/simd/polynomial.h"

/* cn_sin, cn_cos and cn_tan are right only for angles up to this size. */
#define LARGEST_ANGLE 0x1p22F

/* pi / 2 in two parts; multiples of the first are exact for all those angles. */
#define HALF_PI_HIGH 0x1.921fb54p0
#define HALF_PI_LOW 0x1.10b4611a62633p-30

/* |x| is `quadrant` right angles, plus a rest that has this sine and cosine. */
typedef struct angle_parts {
  uint32_t quadrant;
  float sin, cos;
} angle_parts;

/* The rest is found in float64, since it may be 2^-30 of the angle. */
CN_SHARED angle_parts split_angle(float x) {
  double size = fabsf(x), whole = (size * (2 / CN_PI) + WIDE_ROUNDER) - WIDE_ROUNDER;
  float r = (float)((size - whole * HALF_PI_HIGH) - whole * HALF_PI_LOW), square = r * r;
  return (angle_parts){
      cn_float_bits((float)whole + ROUNDER),
      r + r * square * POLYNOMIAL(square, -0.166666552F, 0.00833218917F, -0.000195182889F),
      POLYNOMIAL(square, 1, -0.5F, 0.0416666456F, -0.00138873106F, 2.4432562e-05F)};
}

CN_SHARED float negated_if_top_bit(float x, uint32_t bits) {
  return cn_float_from_bits(cn_float_bits(x) ^ (bits & 0x80000000U));
}

CN_SHARED float sin_in_quadrant(angle_parts parts, uint32_t quadrant) {
  return negated_if_top_bit(quadrant & 1 ? parts.cos : parts.sin, quadrant << 30);
}

CN_SHARED float cn_sin(float x) {
  angle_parts parts = split_angle(x);
  return negated_if_top_bit(sin_in_quadrant(parts, parts.quadrant), cn_float_bits(x));
}

CN_SHARED float cn_cos(float x) {
  angle_parts parts = split_angle(x);
  return sin_in_quadrant(parts, parts.quadrant + 1);
}

CN_SHARED float cn_tan(float x) {
  angle_parts parts = split_angle(x);
  float ratio = sin_in_quadrant(parts, parts.quadrant) / sin_in_quadrant(parts, parts.quadrant + 1);
  return negated_if_top_bit(ratio, cn_float_bits(x));
}

/* asin |x| up to 0.5, and beyond that half of acos |x|. */
CN_SHARED float small_asin(float x) {
  float size = fabsf(x), square = size > 0.5F ? (1 - size) * 0.5F : x * x;
  float sine = size > 0.5F ? sqrtf(square) : size;
  return sine + sine * square *
                    POLYNOMIAL(square, 0.166667521F, 0.0749530941F, 0.0454691499F, 0.0241847783F,
                               0.0421583056F);
}

/* So many right angles less `angle`, with what float32 loses of pi / 2 put back. */
CN_SHARED float right_angles_less(float count, float angle) {
  const float high = (float)(CN_PI / 2), low = (float)(CN_PI / 2 - (float)(CN_PI / 2));
  return count * high - (angle - count * low);
}

CN_SHARED float cn_asin(float x) {
  float angle = small_asin(x);
  return copysignf(fabsf(x) > 0.5F ? right_angles_less(1, 2 * angle) : angle, x);
}

CN_SHARED float cn_acos(float x) {
  float angle = small_asin(x), outer = x < 0 ? right_angles_less(2, 2 * angle) : 2 * angle;
  return fabsf(x) > 0.5F ? outer : right_angles_less(1, copysignf(angle, x));
}

CN_SHARED float cn_atan2(float y, float x) {
  float rise = fabsf(y), run = fabsf(x);
  bool is_steep = rise > run;
  float slope = (is_steep ? run : rise) / (is_steep ? rise : run);
  slope = rise == run ? 1 : slope; /* Two infinities */
  slope = rise + run == 0 ? 0 : slope;
  float square = slope * slope;
  float angle =
      slope + slope * square *
                  POLYNOMIAL(square, -0.333331525F, 0.199937686F, -0.142110243F, 0.106658928F,
                             -0.0755199343F, 0.0432094261F, -0.0163665209F, 0.00292035984F);
  float leftward = copysignf(1, x) < 0 ? right_angles_less(2, angle) : angle;
  return copysignf(is_steep ? right_angles_less(1, copysignf(angle, x)) : leftward, y);
}

CN_SHARED float cn_atan(float x) {
  return cn_atan2(x, 1);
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
