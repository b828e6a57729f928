/* The element-wise table in one precision, for each_precision.cuh. There is no include guard. */

#include "device/library_math.h"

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
