/* The ids and constants of the element-wise table. */
#ifndef CN_CORE_ELEMENTWISE_H
#define CN_CORE_ELEMENTWISE_H

typedef enum cn_map_op {
#define UNARY(name, keep, value, chain) CN_MAP_##name,
#define BINARY(name, keep, value, chain_x, chain_z) CN_MAP_##name,
#include "core/elementwise.def"
  CN_MAP_COUNT
} cn_map_op;

/* Which of a row's expressions a command evaluates. */
typedef enum cn_map_part { CN_MAP_VALUE, CN_MAP_CHAIN_X, CN_MAP_CHAIN_Z, CN_MAP_PARTS } cn_map_part;

/* The position of each name among a map command's inputs. */
enum { CN_MAP_X, CN_MAP_Z, CN_MAP_Y, CN_MAP_SEED, CN_MAP_INPUTS };

/* The table's second column, as a set of those positions. */
typedef enum cn_map_keep {
  CN_BY_OPS = 0,
  CN_KEEP_X = 1 << CN_MAP_X,
  CN_KEEP_Z = 1 << CN_MAP_Z,
  CN_KEEP_Y = 1 << CN_MAP_Y,
  CN_KEEP_XY = CN_KEEP_X | CN_KEEP_Y,
  CN_KEEP_XZ = CN_KEEP_X | CN_KEEP_Z,
  CN_KEEP_ALL = CN_KEEP_XY | CN_KEEP_Z
} cn_map_keep;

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
