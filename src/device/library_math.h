/* The functions that the element-wise table calls, from the C library. Only the CPU's float32 has
 * versions of its own.
 *
 * There is no include guard, as with elementwise_math.h. First include erfinv.h, and define `real`
 * and LIBM(name).
 */

#define FROM_LIBRARY(name)           \
  CN_SHARED real cn_##name(real x) { \
    return LIBM(name)(x);            \
  }
#define PAIR_FROM_LIBRARY(name)              \
  CN_SHARED real cn_##name(real x, real y) { \
    return LIBM(name)(x, y);                 \
  }
/* clang-format off */
FROM_LIBRARY(exp) FROM_LIBRARY(exp2) FROM_LIBRARY(expm1)
FROM_LIBRARY(log) FROM_LIBRARY(log2) FROM_LIBRARY(log10) FROM_LIBRARY(log1p)
FROM_LIBRARY(sin) FROM_LIBRARY(cos) FROM_LIBRARY(tan)
FROM_LIBRARY(asin) FROM_LIBRARY(acos) FROM_LIBRARY(atan)
FROM_LIBRARY(sinh) FROM_LIBRARY(cosh) FROM_LIBRARY(tanh)
FROM_LIBRARY(asinh) FROM_LIBRARY(acosh) FROM_LIBRARY(atanh)
FROM_LIBRARY(erf) FROM_LIBRARY(erfc)
PAIR_FROM_LIBRARY(atan2) PAIR_FROM_LIBRARY(fmod)
/* clang-format on */
#undef FROM_LIBRARY
#undef PAIR_FROM_LIBRARY

    /* As JavaScript's: 1 or -1 to a power that is not finite is NaN. */
    CN_SHARED real cn_pow(real x, real y) {
  return LIBM(fabs)(x) == 1 && y - y != 0 ? y - y : LIBM(pow)(x, y);
}
/* log(1 + exp(x)), for x <= 0. */
CN_SHARED real cn_softplus_nonpositive(real x) {
  return LIBM(log1p)(LIBM(exp)(x));
}
CN_SHARED real cn_erfinv(real x) {
  return (real)cn_wide_erfinv(x);
}
CN_SHARED real cn_gaussian(real x) {
  return LIBM(exp)((real)-0.5 * x * x);
}
CN_SHARED real cn_normal_cdf(real x) {
  return (real)0.5 * LIBM(erfc)(-x / (real)CN_SQRT2);
}
