/* Convolution has two algorithms, and conv.c picks one for each command. */
#ifndef CN_CPU_CONV_H
#define CN_CPU_CONV_H

#include "cpu/kernels/simd/vec.h"

/* Channel counts are per group. A tap is one input channel at one position of the kernel. */
typedef struct conv_problem {
  cn_conv_geometry geometry;
  real *x, *weight, *y; /* One of the three is the output. */
  const real *bias;
  int64_t images, in_channels, out_channels, taps;
  int64_t height, width, kernel_height, kernel_width, out_height, out_width;
} conv_problem;

/* The weight's gradient, summed over fixed runs of images so that threads do not change it. */
typedef struct conv_parts {
  int64_t count, images_each;
  int64_t tap_stride; /* At least the output channels. */
  real *sums;         /* [count, groups, taps, tap_stride] */
} conv_parts;

typedef struct conv_algorithm {
  void (*forward)(const conv_problem *problem, cn_workspace *workspace);
  void (*input_grad)(const conv_problem *problem, cn_workspace *workspace);
  void (*weight_grad)(const conv_problem *problem, const conv_parts *parts,
                      cn_workspace *workspace);
} conv_algorithm;

#define unfolded_conv VARIANT(unfolded_conv)
#define direct_conv VARIANT(direct_conv)
/* Its vectors run along the image, so it suits any shape. */
extern const conv_algorithm unfolded_conv;
/* Its vectors run across channels. It is the faster one if there are enough to fill them. */
extern const conv_algorithm direct_conv;

static inline int64_t in_area(const conv_problem *p) {
  return p->height * p->width;
}

static inline int64_t out_area(const conv_problem *p) {
  return p->out_height * p->out_width;
}

/* Where one group of one image starts. */
static inline real *x_of(const conv_problem *p, int64_t image, int64_t group) {
  return p->x + (image * p->geometry.groups + group) * p->in_channels * in_area(p);
}

static inline real *y_of(const conv_problem *p, int64_t image, int64_t group) {
  return p->y + (image * p->geometry.groups + group) * p->out_channels * out_area(p);
}

/* How many input rows (axis 0) or columns, padding included, lie under this many outputs. */
static inline int64_t spanned(const conv_problem *p, int axis, int64_t outputs) {
  int64_t kernel = axis == 0 ? p->kernel_height : p->kernel_width;
  return (outputs - 1) * p->geometry.stride[axis] + (kernel - 1) * p->geometry.dilation[axis] + 1;
}

typedef struct span {
  int64_t first, end;
} span;

/* The part of [0, count) where i * stride + shift is inside [0, size). */
static inline span inside(int64_t count, int64_t stride, int64_t shift, int64_t size) {
  int64_t first = cn_min(shift < 0 ? cn_ceil_div(-shift, stride) : 0, count);
  return (span){first,
                cn_clamp(size > shift ? cn_ceil_div(size - shift, stride) : 0, first, count)};
}

#endif
