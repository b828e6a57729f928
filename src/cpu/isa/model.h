/* The arithmetic that both scalar models share. The instructions round to even, and take every
 * subnormal number, given or computed, as zero. */
#ifndef CN_CPU_ISA_MODEL_H
#define CN_CPU_ISA_MODEL_H

#include "device/dtype.h"

CN_SHARED float flushed(float value) {
  uint32_t bits = cn_float_bits(value);
  return cn_float_from_bits(bits & 0x7f800000U ? bits : bits & 0x80000000U);
}

enum { LOW, HIGH };

CN_SHARED float half_of(float pair, int half) {
  uint32_t bits = cn_float_bits(pair);
  return flushed(cn_float_from_bits(half == HIGH ? bits & 0xffff0000U : bits << 16));
}

/* The product of two bfloat16 numbers is exact, so this rounds once. */
CN_SHARED float add_product(float sum, float a, float b, int half) {
  return flushed(sum + half_of(a, half) * half_of(b, half));
}

#endif
