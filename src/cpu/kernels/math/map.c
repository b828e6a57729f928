/* The element-wise table as tile functions. */

/* With this pass, GCC fuses other multiplications in a loop's scalar tail than in its vectors. An
 * element's last bit would then depend on where rows and slices end. */
#ifndef __clang__
#pragma GCC optimize("no-tree-pre")
#endif

#include "cpu/kernels/simd/real_math.h"
#include "cpu/kernels/simd/tiles.h"
#include "cpu/words.h"

#include "device/elementwise_math.h"

#define ROW_OF(input) (t.in[input] + row * t.row_strides[input])
#define ELEMENT_OF(input, single) ((input) == (single) ? first : ROW_OF(input)[i])
#define TILE_FUNCTION(function, single, expression)                                         \
  static void function(const tile *given) {                                                 \
    const tile t = *given;                                                                  \
    const real p = t.p, q = t.q;                                                            \
    (void)p, (void)q;                                                                       \
    for (int64_t row = 0; row < t.rows; row++) {                                            \
      real first = (single) == NO_INPUT ? 0 : *ROW_OF((single) == NO_INPUT ? 0 : (single)); \
      real *results = t.out + row * t.row_strides[CN_LOOP_OUT];                             \
      INDEPENDENT                                                                           \
      for (int64_t i = 0; i < t.columns; i++) {                                             \
        real a = ELEMENT_OF(CN_MAP_A, single), b = ELEMENT_OF(CN_MAP_B, single);            \
        real out = ELEMENT_OF(CN_MAP_OUT, single), grad = ELEMENT_OF(CN_MAP_GRAD, single);  \
        (void)b, (void)out, (void)grad;                                                     \
        results[i] = (expression);                                                          \
      }                                                                                     \
    }                                                                                       \
  }
#define CHAIN(name, operand) name##_chain_##operand(a, b, out, grad, p, q)

#define UNARY(name, kind, value, chain)                       \
  TILE_FUNCTION(name##_tile, NO_INPUT, name##_value(a, p, q)) \
  TILE_FUNCTION(name##_a_tile, NO_INPUT, CHAIN(name, a))
#define BINARY(name, kind, value, chain_a, chain_b)                  \
  TILE_FUNCTION(name##_tile, NO_INPUT, name##_value(a, b, p, q))     \
  TILE_FUNCTION(name##_single_a, CN_MAP_A, name##_value(a, b, p, q)) \
  TILE_FUNCTION(name##_single_b, CN_MAP_B, name##_value(a, b, p, q)) \
  TILE_FUNCTION(name##_a_tile, NO_INPUT, CHAIN(name, a))             \
  TILE_FUNCTION(name##_b_tile, NO_INPUT, CHAIN(name, b))
#include "device/elementwise.def"

/* The compiler drops the tiles that are not listed. */
#define IF_FUSED(name, operand) (CN_IS_FUSED(name, operand) ? name##_##operand##_tile : NULL)

static const tile_forms forms[CN_MAP_COUNT][CN_MAP_PARTS] = {
#define UNARY(name, kind, value, chain) {{name##_tile}, {IF_FUSED(name, a)}},
#define BINARY(name, kind, value, chain_a, chain_b) \
  {{name##_tile, {name##_single_a, name##_single_b}}, {IF_FUSED(name, a)}, {IF_FUSED(name, b)}},
#include "device/elementwise.def"
};

#if CN_REAL_BITS == 64

double VARIANT(map_element)(const cn_command *command, const double *in) {
  double result;
  forms[command->attrs.map.op][command->attrs.map.part].general(
      &(tile){{in, in + 1, in + 2, in + 3},
              &result,
              1,
              1,
              .p = command->attrs.map.p,
              .q = command->attrs.map.q});
  return result;
}

static const tile_forms *forms_for(cn_map_op op, cn_map_part part) {
  return &forms[op][part];
}

#else

/* A few functions vectorize only over a limited range. The rare elements beyond it are computed in
 * float64, one at a time, so that no result depends on its neighbours. */
CN_SHARED bool divides(cn_map_op op) {
  return op == CN_MAP_remainder || op == CN_MAP_floorDiv;
}

CN_SHARED bool is_stray(const tile *t, bool is_division, int64_t i) {
  real a = fabsf(t->in[CN_MAP_A][i]);
  if (!is_division) return a > LARGEST_ANGLE;
  real b = fabsf(t->in[CN_MAP_B][i]);
  return (a >= LARGEST_QUOTIENT * b) | (b == INFINITY);
}

/* Of a tile's first row, or its length if there is none. Looking for any at all vectorizes. */
CN_SHARED int64_t first_stray(const tile *t, bool is_division, bool is_likely) {
  int32_t any = is_likely;
  for (int64_t i = 0; !is_likely && i < t->columns; i++) any |= is_stray(t, is_division, i);
  int64_t first = any ? 0 : t->columns;
  while (first < t->columns && !is_stray(t, is_division, first)) first++;
  return first;
}

static void run_limited_row(tile rest) {
  const cn_command *command = rest.command;
  cn_map_op op = command->attrs.map.op;
  for (bool met_stray = false;; met_stray = true) {
    tile plain = rest;
    plain.columns =
        divides(op) ? first_stray(&rest, true, met_stray) : first_stray(&rest, false, met_stray);
    if (plain.columns > 0) forms[op][command->attrs.map.part].general(&plain);
    if (plain.columns == rest.columns) return;
    double in[CN_MAP_INPUTS];
    for (int i = 0; i < CN_MAP_INPUTS; i++) {
      in[i] = command->in[i].present ? rest.in[i][plain.columns] : 0;
      rest.in[i] += plain.columns + 1;
    }
    rest.out[plain.columns] = (real)cn_map_element_f64_baseline(command, in);
    rest.out += plain.columns + 1;
    rest.columns -= plain.columns + 1;
  }
}

static void limited_tile(const tile *given) {
  const tile t = *given;
  for (int64_t row = 0; row < t.rows; row++) {
    tile one = t;
    for (int i = 0; i < CN_MAP_INPUTS; i++) one.in[i] = ROW_OF(i);
    one.out += row * t.row_strides[CN_LOOP_OUT];
    one.rows = 1;
    run_limited_row(one);
  }
}

static const tile_forms *forms_for(cn_map_op op, cn_map_part part) {
  static const tile_forms limited = {limited_tile};
  bool is_limited = op == CN_MAP_sin || op == CN_MAP_cos ||
                    (part == CN_MAP_VALUE && (op == CN_MAP_tan || divides(op)));
  return is_limited ? &limited : &forms[op][part];
}

#endif

void VARIANT(map)(const cn_command *command, cn_workspace *workspace) {
#if CN_REAL_BITS == 32
  if (cn_maps_words(command)) {
    map_words(command);
    return;
  }
#endif
  run_tiles(command, forms_for(command->attrs.map.op, command->attrs.map.part),
            (real)command->attrs.map.p, (real)command->attrs.map.q);
}

/* The condition and the two choices arrive in the first three places. */
TILE_FUNCTION(select_tile, NO_INPUT, a != 0 ? b : out)
TILE_FUNCTION(select_single_condition, CN_MAP_A, a != 0 ? b : out)

void VARIANT(select)(const cn_command *command, cn_workspace *workspace) {
  run_tiles(command, &(tile_forms){select_tile, {select_single_condition}}, 0, 0);
}

/* So do the two ends and the weight. */
TILE_FUNCTION(lerp_tile, NO_INPUT, a + (b - a) * out)

void VARIANT(lerp)(const cn_command *command, cn_workspace *workspace) {
  run_tiles(command, &(tile_forms){lerp_tile}, 0, 0);
}
