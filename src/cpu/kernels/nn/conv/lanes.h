/* Moves pixels between an image and vectors, each of whose lanes belongs to a channel. */
#ifndef CN_CPU_CONV_LANES_H
#define CN_CPU_CONV_LANES_H

#include "cpu/kernels/nn/conv/layout.h"

/* Up to LANES channels of an image. */
typedef struct planes {
  real *data;
  int64_t count;
  layout steps;
  int64_t height, width;
} planes;

/* A rectangle of pixels, which may reach past the planes' edges. */
typedef struct window {
  int64_t top, left, rows, columns;
} window;

#define gather_lanes VARIANT(gather_lanes)
#define scatter_lanes VARIANT(scatter_lanes)

/* Fills `to` [rows, columns]. Pixels outside the planes, and spare lanes, are zero. */
void gather_lanes(vec *to, const planes *from, window area);
/* Writes whole rows of the planes, from `top` on. */
void scatter_lanes(const planes *to, const vec *from, int64_t top, int64_t rows);

#endif
