/* The element-wise table in one precision, for each_precision.cuh. There is no include guard. */

CN_SHARED real cn_exp(real x) {
  return LIBM(exp)(x);
}
CN_SHARED real cn_expm1(real x) {
  return LIBM(expm1)(x);
}
CN_SHARED real cn_log(real x) {
  return LIBM(log)(x);
}
CN_SHARED real cn_log1p(real x) {
  return LIBM(log1p)(x);
}
CN_SHARED real cn_tanh(real x) {
  return LIBM(tanh)(x);
}
CN_SHARED real cn_erf(real x) {
  return LIBM(erf)(x);
}
CN_SHARED real cn_erfc(real x) {
  return LIBM(erfc)(x);
}
CN_SHARED real cn_gaussian(real x) {
  return LIBM(exp)((real)-0.5 * x * x);
}
CN_SHARED real cn_normal_cdf(real x) {
  return (real)0.5 * LIBM(erfc)(x * (real)(-1 / CN_SQRT2));
}

#include "device/elementwise_math.h"

/* One expression of the table, known when compiling. */
template <cn_map_op OP, cn_map_part PART>
struct Fixed;

#define EXPRESSION(name, part, result)                                                         \
  template <>                                                                                  \
  struct Fixed<CN_MAP_##name, part> {                                                          \
    DEVICE_INLINE real operator()(real a, real b, real out, real grad, real p, real q) const { \
      return result;                                                                           \
    }                                                                                          \
  };
#define UNARY(name, kind, value, chain)                 \
  EXPRESSION(name, CN_MAP_VALUE, name##_value(a, p, q)) \
  EXPRESSION(name, CN_MAP_GRAD_A, name##_chain_a(a, b, out, grad, p, q))
#define BINARY(name, kind, value, for_a, for_b)                          \
  EXPRESSION(name, CN_MAP_VALUE, name##_value(a, b, p, q))               \
  EXPRESSION(name, CN_MAP_GRAD_A, name##_chain_a(a, b, out, grad, p, q)) \
  EXPRESSION(name, CN_MAP_GRAD_B, name##_chain_b(a, b, out, grad, p, q))
#include "device/elementwise.def"
#undef EXPRESSION

/* Any expression of the table, chosen when running. All threads take the same branch. */
struct Chosen {
  cn_map_op op;
  cn_map_part part;

  DEVICE_INLINE real operator()(real a, real b, real out, real grad, real p, real q) const {
    switch ((int)op * CN_MAP_PARTS + part) {
#define CASE(name, part)                        \
  case (int)CN_MAP_##name *CN_MAP_PARTS + part: \
    return Fixed<CN_MAP_##name, part>()(a, b, out, grad, p, q);
#define UNARY(name, kind, value, chain) CASE(name, CN_MAP_VALUE) CASE(name, CN_MAP_GRAD_A)
#define BINARY(name, kind, value, for_a, for_b) \
  CASE(name, CN_MAP_VALUE) CASE(name, CN_MAP_GRAD_A) CASE(name, CN_MAP_GRAD_B)
#include "device/elementwise.def"
#undef CASE
      default: return 0;
    }
  }
};
