/* An image lies either as a plane for each channel, or with its channels last. No algorithm's sums
 * depend on which. */
#ifndef CN_CPU_CONV_LAYOUT_H
#define CN_CPU_CONV_LAYOUT_H

#include "cpu/kernels/simd/transpose.h"

/* The steps to the next channel, and to the next pixel. One of them is 1. */
typedef struct layout {
  int64_t channel, pixel;
} layout;

static inline bool is_planar(layout it) {
  return it.pixel == 1;
}

static inline void copy_rows(real *to, int64_t to_stride, const real *from, int64_t from_stride,
                             int64_t rows, int64_t columns) {
  if (to_stride == columns && from_stride == columns) {
    copy_reals(to, from, rows * columns);
    return;
  }
  for (int64_t row = 0; row < rows; row++)
    copy_reals(to + row * to_stride, from + row * from_stride, columns);
}

/* These move between an image and [pixels, channels], whose rows are `stride` apart. */
static inline void read_pixels(real *to, int64_t stride, const real *from, layout steps,
                               int64_t pixels, int64_t channels) {
  if (is_planar(steps)) {
    transpose_block(to, stride, from, steps.channel, channels, pixels);
  } else {
    copy_rows(to, stride, from, steps.pixel, pixels, channels);
  }
}

static inline void write_pixels(real *to, layout steps, const real *from, int64_t stride,
                                int64_t pixels, int64_t channels) {
  if (is_planar(steps)) {
    transpose_block(to, steps.channel, from, stride, pixels, channels);
  } else {
    copy_rows(to, steps.pixel, from, stride, pixels, channels);
  }
}

#endif
