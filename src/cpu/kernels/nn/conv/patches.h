/* Between an image [channels, height, width] and the patches of a band of output rows, which have
 * one line for each channel and kernel position. */
#ifndef CN_CPU_PATCHES_H
#define CN_CPU_PATCHES_H

#include "cpu/kernels/nn/conv/conv.h"

typedef struct patch_layout {
  conv_problem conv;
  int64_t line_stride;
  /* One channel's rows are staged as [rows, phases, phase_stride]; see patches.c. */
  int64_t phases, phase_stride, stage_reals;
} patch_layout;

#define plan_patches VARIANT(plan_patches)
#define unfold_patches VARIANT(unfold_patches)
#define fold_patches VARIANT(fold_patches)

patch_layout plan_patches(const conv_problem *conv, int64_t band_rows);
/* `stage` is scratch memory of `stage_reals`. */
void unfold_patches(const patch_layout *layout, real *patches, const real *image, int64_t first_row,
                    int64_t rows, real *stage);
/* Adds the patches onto the image. */
void fold_patches(const patch_layout *layout, real *image, const real *patches, int64_t first_row,
                  int64_t rows, real *stage);

#endif
