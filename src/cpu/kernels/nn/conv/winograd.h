/* Winograd's method for 3x3 kernels. A square tile of outputs is
 *
 *   A' [(G filter G') * (B' pixels B)] A
 *
 * where * multiplies point by point, and summing over channels makes that one matrix product for
 * each point. A tile of 4x4 has 36 points where the direct method takes 144 multiplications, and
 * one of 2x2 has 16 for 36. Vectors run across channels. */
#ifndef CN_CPU_CONV_WINOGRAD_H
#define CN_CPU_CONV_WINOGRAD_H

#include "cpu/kernels/nn/conv/conv.h"
#include "cpu/kernels/nn/conv/lanes.h"

enum { SMALL_TILE = 2, LARGE_TILE = 4, KERNEL_SIDE = 3, KERNEL_AREA = 9, MOST_SIDE = 6 };

CN_SHARED int side_of(int tile) {
  return tile + KERNEL_SIDE - 1;
}

/* All or some of the channels of a batch of images. */
typedef struct images {
  real *data;
  int64_t channels, image_stride, height, width;
  layout steps;
} images;

static inline images x_images(const conv_problem *p) {
  return (images){p->x,      p->in_channels, p->in_channels * in_area(p),
                  p->height, p->width,       p->x_steps};
}

static inline images y_images(const conv_problem *p) {
  return (images){p->y,          p->out_channels, p->out_channels * out_area(p),
                  p->out_height, p->out_width,    p->y_steps};
}

/* How tiles cover a result. A strip is one row of tiles, and strips are numbered through all the
 * images. The first tile's window on the source starts at `top` and `left`. */
typedef struct tiling {
  int tile;
  int64_t rows, columns, strips, top, left;
} tiling;

static inline tiling tiling_of(int tile, int64_t count, images result, int64_t top, int64_t left) {
  int64_t rows = cn_ceil_div(result.height, tile);
  return (tiling){tile, rows, cn_ceil_div(result.width, tile), count * rows, top, left};
}

static inline int64_t points_of(const tiling *t) {
  return (int64_t)side_of(t->tile) * side_of(t->tile);
}

/* The vectors that the transforms need for a band of strips. */
static inline int64_t stage_vectors(const tiling *t, int64_t strips) {
  return (cn_min(strips, t->rows) * t->tile + KERNEL_SIDE - 1) *
         (t->columns * t->tile + KERNEL_SIDE - 1);
}

/* One matrix for each point. */
typedef struct points {
  real *data;
  int64_t point_stride, row_stride;
} points;

#define transform_pixels VARIANT(transform_pixels)
#define transform_grads VARIANT(transform_grads)
#define transform_results VARIANT(transform_results)
#define transform_filter VARIANT(transform_filter)
#define transform_filter_grad VARIANT(transform_filter_grad)
#define winograd_weight_grad VARIANT(winograd_weight_grad)

/* These three move a band of strips to or from points that are [tiles, channels]. */
void transform_pixels(const tiling *t, span strips, images from, points to, vec *stage);
/* The adjoint of transform_results. */
void transform_grads(const tiling *t, span strips, images from, points to, vec *stage);
/* Adds the bias, if any, and returns whether all the results are finite. */
bool transform_results(const tiling *t, span strips, points from, images to, const real *bias,
                       vec *stage);

/* These two take one vector of filters, and strides in vectors. The second is the adjoint of the
 * first, and returns whether all its results are finite. */
void transform_filter(int tile, const vec *filter, int64_t tap_stride, vec *to,
                      int64_t point_stride);
bool transform_filter_grad(int tile, const vec *from, int64_t point_stride, vec *filter,
                           int64_t tap_stride);

bool winograd_weight_grad(const conv_problem *p, int tile, cn_workspace *workspace);

#endif
