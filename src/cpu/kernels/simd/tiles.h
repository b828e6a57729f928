/* Element-wise work is split in two. A tile function does the arithmetic on contiguous rows of
 * reals, and one driver feeds it from any strides and dtypes. */
#ifndef CN_CPU_TILES_H
#define CN_CPU_TILES_H

#include "cpu/kernels/variant.h"
#include "device/loop.h"

typedef struct tile {
  const real *in[CN_MAP_INPUTS];
  real *out;
  int64_t rows, columns;
  int64_t row_strides[CN_LOOP_OPERANDS];
  real p, q;
  const cn_command *command;
} tile;

typedef void tile_function(const tile *given);

/* The functions for one expression. */
typedef struct tile_forms {
  tile_function *general; /* If NULL, the first input is copied. */
  /* Optional, by input. Each reads only the first element of that input's rows, so one that is
   * broadcast along them is never spread out. */
  tile_function *single[CN_MAP_INPUTS];
} tile_forms;

#define NO_INPUT (-1)

#define run_tiles VARIANT(run_tiles)
void run_tiles(const cn_command *command, const tile_forms *forms, real p, real q);

#define load_run VARIANT(load_run)
/* Elements of any dtype, as reals. */
void load_run(real *to, const cn_view *view, int64_t offset, int64_t stride, int64_t count);

#define map_words VARIANT(map_words)
/* For a command that passes cn_maps_words. Only the float32 variants have it. */
void map_words(const cn_command *command);

#endif
