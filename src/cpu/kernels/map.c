/* The element-wise table as tile functions. */
#include "core/erfinv.h"
#include "cpu/kernels/real_math.h"
#include "cpu/kernels/tiles.h"

#include "core/elementwise_math.h"

#define ELEMENT_OF(input, single) ((input) == (single) ? firsts[input] : in[input][i])
#define TILE_FUNCTION(function, single, expression)                                    \
  static void function(const tile *given) {                                            \
    const tile t = *given;                                                             \
    const real p = t.p, q = t.q;                                                       \
    (void)p, (void)q;                                                                  \
    for (int64_t row = 0; row < t.rows; row++) {                                       \
      const real *in[CN_MAP_INPUTS];                                                   \
      real firsts[CN_MAP_INPUTS], *out = t.out + row * t.row_strides[CN_LOOP_OUT];     \
      for (int input = 0; input < CN_MAP_INPUTS; input++) {                            \
        in[input] = t.in[input] + row * t.row_strides[input];                          \
        firsts[input] = input == (single) ? in[input][0] : 0;                          \
      }                                                                                \
      INDEPENDENT                                                                      \
      for (int64_t i = 0; i < t.columns; i++) {                                        \
        real x = ELEMENT_OF(CN_MAP_X, single), z = ELEMENT_OF(CN_MAP_Z, single);       \
        real y = ELEMENT_OF(CN_MAP_Y, single), seed = ELEMENT_OF(CN_MAP_SEED, single); \
        (void)z, (void)y, (void)seed;                                                  \
        out[i] = (expression);                                                         \
      }                                                                                \
    }                                                                                  \
  }
#define CHAIN(name, operand) name##_chain_##operand(x, z, y, seed, p, q)

/* The gradient of a sum reaches an op as a broadcast seed. */
#define UNARY(name, kind, value, chain)                       \
  TILE_FUNCTION(name##_tile, NO_INPUT, name##_value(x, p, q)) \
  TILE_FUNCTION(name##_x_tile, NO_INPUT, CHAIN(name, x))      \
  TILE_FUNCTION(name##_x_single_seed, CN_MAP_SEED, CHAIN(name, x))
#define BINARY(name, kind, value, chain_x, chain_z)                  \
  TILE_FUNCTION(name##_tile, NO_INPUT, name##_value(x, z, p, q))     \
  TILE_FUNCTION(name##_single_x, CN_MAP_X, name##_value(x, z, p, q)) \
  TILE_FUNCTION(name##_single_z, CN_MAP_Z, name##_value(x, z, p, q)) \
  TILE_FUNCTION(name##_x_tile, NO_INPUT, CHAIN(name, x))             \
  TILE_FUNCTION(name##_z_tile, NO_INPUT, CHAIN(name, z))
#include "core/elementwise.def"

/* The compiler drops the tiles that are not listed. */
#define IF_FUSED(name, operand, form) \
  (CN_IS_FUSED(name, operand) ? name##_##operand##_##form : NULL)

static const tile_forms forms[CN_MAP_COUNT][CN_MAP_PARTS] = {
#define UNARY(name, kind, value, chain) \
  {{name##_tile}, {IF_FUSED(name, x, tile), {[CN_MAP_SEED] = IF_FUSED(name, x, single_seed)}}},
#define BINARY(name, kind, value, chain_x, chain_z)   \
  {{name##_tile, {name##_single_x, name##_single_z}}, \
   {IF_FUSED(name, x, tile)},                         \
   {IF_FUSED(name, z, tile)}},
#include "core/elementwise.def"
};

void VARIANT(map)(const cn_command *command, cn_workspace *workspace) {
  run_tiles(command, &forms[command->attrs.map.op][command->attrs.map.part],
            (real)command->attrs.map.p, (real)command->attrs.map.q);
}

/* The condition and the two choices arrive in the first three places. */
TILE_FUNCTION(select_tile, NO_INPUT, x != 0 ? z : y)
TILE_FUNCTION(select_single_condition, CN_MAP_X, x != 0 ? z : y)

void VARIANT(select)(const cn_command *command, cn_workspace *workspace) {
  run_tiles(command, &(tile_forms){select_tile, {select_single_condition}}, 0, 0);
}
