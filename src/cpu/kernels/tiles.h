/* Element-wise work is split in two. A tile function does the arithmetic on short contiguous
 * arrays of reals, and one driver feeds it from any strides and dtypes. */
#ifndef CN_CPU_TILES_H
#define CN_CPU_TILES_H

#include "cpu/kernels/variant.h"

typedef void tile_function(real *out, const real *const in[CN_MAP_INPUTS], int64_t count, real p,
                           real q);

#define run_tiles VARIANT(run_tiles)
/* With no tile function, the first input is copied. */
void run_tiles(const cn_command *command, tile_function *tile, real p, real q);

#endif
