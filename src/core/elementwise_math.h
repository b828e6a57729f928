/* The element-wise table as functions on numbers: NAME_value, NAME_chain_x and NAME_chain_z.
 *
 * There is no include guard: a device includes this once for each precision. It first includes
 * core/dtype.h and core/erfinv.h, and defines `real`, LIBM(name) for that precision's C library
 * function, and cn_exp, cn_expm1, cn_log, cn_log1p, cn_tanh, cn_erf, cn_erfc, cn_normal_cdf and
 * cn_gaussian, which is exp(-x * x / 2).
 */

#define ADD(a, b) ((a) + (b))
#define SUB(a, b) ((a) - (b))
#define MUL(a, b) ((a) * (b))
#define DIV(a, b) ((a) / (b))
#define SELECT(condition, a, b) ((condition) != 0 ? (a) : (b))
#define F(name, a) name##_value(a, 0, 0)
#define F2(name, a, b) name##_value(a, b, 0, 0)
#define K(constant) ((real)(constant))
#define P p
#define Q q

#define UNARY(name, kind, value, chain) CN_SHARED real name##_value(real x, real p, real q);
#define BINARY(name, kind, value, chain_x, chain_z) \
  CN_SHARED real name##_value(real x, real z, real p, real q);
#include "core/elementwise.def"

#define CN_CHAIN_FUNCTION(function, chain)                                     \
  CN_SHARED real function(real x, real z, real y, real seed, real p, real q) { \
    return (chain);                                                            \
  }
#define UNARY(name, kind, value, chain)                 \
  CN_SHARED real name##_value(real x, real p, real q) { \
    return (value);                                     \
  }                                                     \
  CN_CHAIN_FUNCTION(name##_chain_x, chain)
#define BINARY(name, kind, value, for_x, for_z)                 \
  CN_SHARED real name##_value(real x, real z, real p, real q) { \
    return (value);                                             \
  }                                                             \
  CN_CHAIN_FUNCTION(name##_chain_x, for_x)                      \
  CN_CHAIN_FUNCTION(name##_chain_z, for_z)
#include "core/elementwise.def"

#undef CN_CHAIN_FUNCTION
#undef ADD
#undef SUB
#undef MUL
#undef DIV
#undef SELECT
#undef F
#undef F2
#undef K
#undef P
#undef Q
