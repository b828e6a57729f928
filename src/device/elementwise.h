/* The ids and constants of the element-wise table. */
#ifndef CN_DEVICE_ELEMENTWISE_H
#define CN_DEVICE_ELEMENTWISE_H

typedef enum cn_map_op {
#define UNARY(name, kind, value, chain) CN_MAP_##name,
#define BINARY(name, kind, value, chain_a, chain_b) CN_MAP_##name,
#include "device/elementwise.def"
  CN_MAP_COUNT
} cn_map_op;

/* Which of a row's expressions a command evaluates. */
typedef enum cn_map_part { CN_MAP_VALUE, CN_MAP_GRAD_A, CN_MAP_GRAD_B, CN_MAP_PARTS } cn_map_part;

/* The position of each name among a map command's inputs. */
enum { CN_MAP_A, CN_MAP_B, CN_MAP_OUT, CN_MAP_GRAD, CN_MAP_INPUTS };

/* The table's second column. */
typedef enum cn_map_kind {
  CN_CLOSED, /* Whole numbers give whole numbers, so integers keep their dtype. */
  CN_REAL,   /* Integers give float32. */
  CN_TEST,   /* Gives 0 or 1, in the operands' dtype, and has no derivative. */
  CN_BITS    /* Cuts its operands to 32-bit integers, whatever they are. */
} cn_map_kind;

/* CN_READS_name_a and CN_READS_name_b: the set of positions that each gradient reads, but for the
 * grad's. The expression itself computes it, with each name standing for its bit. */
enum {
#define a (1 << CN_MAP_A)
#define b (1 << CN_MAP_B)
#define out (1 << CN_MAP_OUT)
#define grad 0
#define P 0
#define Q 0
#define K(constant) 0
#define F(name, u) (u)
#define F2(name, u, v) ((u) | (v))
#define SELECT(condition, u, v) ((condition) | (u) | (v))
#define ADD(u, v) ((u) | (v))
#define SUB ADD
#define MUL ADD
#define DIV ADD
#define UNARY(name, kind, value, chain) CN_READS_##name##_a = (chain),
#define BINARY(name, kind, value, for_a, for_b) \
  CN_READS_##name##_a = (for_a), CN_READS_##name##_b = (for_b),
#include "device/elementwise.def"
#undef a
#undef b
#undef out
#undef grad
#undef P
#undef Q
#undef K
#undef F
#undef F2
#undef SELECT
#undef ADD
#undef SUB
#undef MUL
#undef DIV
};

/* Whether a gradient has a kernel of its own. One that reads nothing runs as tensor ops, and so
 * does a bare product or quotient, whose op has faster forms for broadcasting. */
#define CN_IS_FUSED(name, operand) \
  (CN_READS_##name##_##operand != 0 && CN_MAP_##name != CN_MAP_mul && CN_MAP_##name != CN_MAP_div)

#define CN_PI 3.14159265358979323846
#define CN_SQRT_PI 1.77245385090551602730
#define CN_SQRT2 1.41421356237309504880
#define CN_LN2 0.69314718055994530942
#define CN_LN10 2.30258509299404568402
#define CN_SELU_ALPHA 1.67326324235437728482
#define CN_SELU_SCALE 1.05070098735548049342
#define CN_GELU_LINEAR (2 * CN_SQRT2 / CN_SQRT_PI)
#define CN_GELU_CUBIC (0.044715 * CN_GELU_LINEAR)

#endif
