/* The step of a product's inner loop. ADD_SCALED adds `count` vectors of `line`, times a real
 * `factor`, to as many `sums`. */
#ifndef CN_CPU_MULTIPLY_ADD_H
#define CN_CPU_MULTIPLY_ADD_H

#include "cpu/kernels/simd/vec.h"

#ifdef __aarch64__
/* NEON multiplies by any lane of a register, so one load serves LANES factors. */
#define MULTIPLIES_BY_LANE 1

/* A tile leaves one register spare. Volatile assembly keeps its steps in order, where compilers
 * would move loads ahead and spill the sums, or spend a register and a slot on each broadcast. */
#if CN_REAL_BITS == 32
#define FMLA_TEXT(lane) "fmla %0.4s, %1.4s, %2.s[" #lane "]"
#else
#define FMLA_TEXT(lane) "fmla %0.2d, %1.2d, %2.d[" #lane "]"
#endif
#define FMLA(sum, factors, lane, line) \
  __asm__ volatile(FMLA_TEXT(lane) : "+w"(sum) : "w"(line), "w"(factors))

CN_SHARED void add_scaled(vec *sums, real factor, const vec *line, int count) {
  UNROLL_FULLY(6) for (int v = 0; v < count; v++) FMLA(sums[v], factor, 0, line[v]);
}
#define ADD_SCALED add_scaled

/* `lane` should be a constant. */
CN_SHARED vec multiply_add_lane(vec sum, vec factors, int lane, vec line) {
  if (lane == 0) FMLA(sum, factors, 0, line);
  if (lane == 1) FMLA(sum, factors, 1, line);
#if CN_REAL_BITS == 32
  if (lane == 2) FMLA(sum, factors, 2, line);
  if (lane == 3) FMLA(sum, factors, 3, line);
#endif
  return sum;
}
#else
#define ADD_SCALED(sums, factor, line, count) \
  UNROLL_FULLY(6) for (int v = 0; v < (count); v++)(sums)[v] += (factor) * (line)[v]
#endif

#endif
