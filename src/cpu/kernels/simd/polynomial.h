/* What the float32 functions of real_math.h are made of. */
#ifndef CN_CPU_POLYNOMIAL_H
#define CN_CPU_POLYNOMIAL_H

#include "cpu/kernels/variant.h"

/* Adding this rounds a small float to a whole number, and leaves that number in the low bits. */
#define ROUNDER 0x1.8p23F
#define WIDE_ROUNDER 0x1.8p52

/* Coefficients go from the constant term up. */
#define POLYNOMIAL(x, ...) EVALUATE(float, x, __VA_ARGS__)
#define WIDE_POLYNOMIAL(x, ...) EVALUATE(double, x, __VA_ARGS__)
#define EVALUATE(type, x, ...) \
  horner_##type(x, (const type[]){__VA_ARGS__}, CN_COUNT_OF(((const type[]){__VA_ARGS__})))

#define DEFINE_HORNER(type)                                                                        \
  CN_SHARED type horner_##type(type x, const type *coefficients, int count) {                      \
    type sum = coefficients[count - 1];                                                            \
    _Pragma("GCC unroll 16") for (int i = count - 2; i >= 0; i--) sum = sum * x + coefficients[i]; \
    return sum;                                                                                    \
  }
DEFINE_HORNER(float)
DEFINE_HORNER(double)

#endif
