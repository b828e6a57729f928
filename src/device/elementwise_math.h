/* The element-wise table as functions on numbers: NAME_value, NAME_chain_a and NAME_chain_b.
 *
 * There is no include guard: a device includes this once for each precision. It first defines
 * `real`, LIBM(name) for that precision's C library function, and the functions of library_math.h.
 */

/* NaN if any of the three is. The upper bound is applied first. */
CN_SHARED real cn_clip(real x, real low, real high) {
  real capped = x >= high ? high : x, result = capped <= low ? low : capped;
  return result * (((low != low) | (high != high)) ? (real)NAN : 1);
}

/* tanh(log(1 + exp(x))), with one exponential. It rounds to 1 well before the cut. */
CN_SHARED real cn_mish_gate(real x) {
  real growth = cn_exp(x > 40 ? 40 : x), odds = growth * (growth + 2);
  return odds / (odds + 2);
}

#define ADD(u, v) ((u) + (v))
#define SUB(u, v) ((u) - (v))
#define MUL(u, v) ((u) * (v))
#define DIV(u, v) ((u) / (v))
#define SELECT(condition, u, v) ((condition) != 0 ? (u) : (v))
#define F(name, u) name##_value(u, 0, 0)
#define F2(name, u, v) name##_value(u, v, 0, 0)
#define K(constant) ((real)(constant))
#define P p
#define Q q

#define UNARY(name, kind, value, chain) CN_SHARED real name##_value(real a, real p, real q);
#define BINARY(name, kind, value, chain_a, chain_b) \
  CN_SHARED real name##_value(real a, real b, real p, real q);
#include "device/elementwise.def"

#define CN_CHAIN_FUNCTION(function, chain)                                       \
  CN_SHARED real function(real a, real b, real out, real grad, real p, real q) { \
    return (chain);                                                              \
  }
#define UNARY(name, kind, value, chain)                 \
  CN_SHARED real name##_value(real a, real p, real q) { \
    return (value);                                     \
  }                                                     \
  CN_CHAIN_FUNCTION(name##_chain_a, chain)
#define BINARY(name, kind, value, for_a, for_b)                 \
  CN_SHARED real name##_value(real a, real b, real p, real q) { \
    return (value);                                             \
  }                                                             \
  CN_CHAIN_FUNCTION(name##_chain_a, for_a)                      \
  CN_CHAIN_FUNCTION(name##_chain_b, for_b)
#include "device/elementwise.def"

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
