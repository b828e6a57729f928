/* Convolution has several algorithms, and conv.c picks one for each command. */
#ifndef CN_CPU_CONV_H
#define CN_CPU_CONV_H

#include "cpu/isa/bfloat16.h"
#include "cpu/kernels/nn/conv/layout.h"

/* Channel counts are per group. A tap is one input channel at one position of the kernel. */
typedef struct conv_problem {
  cn_conv_geometry geometry;
  real *x, *weight, *y; /* One of the three is the output. */
  const real *bias;     /* For each channel of the output. */
  layout x_steps, y_steps;
  int64_t batch; /* What the images are a slice of. Only this may choose between methods. */
  int64_t images, in_channels, out_channels, taps;
  int64_t height, width, kernel_height, kernel_width, out_height, out_width;
  const cn_pair_kernel *rounding; /* Under autocast, if the processor has one. */
} conv_problem;

typedef void conv_pass(const conv_problem *problem, cn_workspace *workspace);

typedef struct conv_algorithm {
  cn_path path;
  conv_pass *forward, *input_grad, *weight_grad;
} conv_algorithm;

#define unfolded_conv VARIANT(unfolded_conv)
#define direct_conv VARIANT(direct_conv)
#define grouped_conv VARIANT(grouped_conv)
#define pointwise_conv VARIANT(pointwise_conv)
#define winograd_conv VARIANT(winograd_conv)
#define paired_conv VARIANT(paired_conv)
#define suits_paired VARIANT(suits_paired)
#define suits_winograd VARIANT(suits_winograd)
/* Its vectors run along the image, so it suits any shape. It needs planar images. */
extern const conv_algorithm unfolded_conv;
/* Its vectors run across channels. It is the faster one if there are enough to fill them. */
extern const conv_algorithm direct_conv;
/* Its vectors run across groups. It needs planar images too, since others were no faster. */
extern const conv_algorithm grouped_conv;
/* For 1x1 kernels with one group, no stride and no padding. */
extern const conv_algorithm pointwise_conv;
extern const conv_algorithm winograd_conv;
/* In bfloat16, for one group. It needs planar images too. Only the float32 variants have it. */
extern const conv_algorithm paired_conv;
/* Whether it applies to this command, and is faster than float32. */
bool suits_paired(const conv_problem *p, cn_command_kind kind);
/* Whether it applies, and would save more than its transforms cost. */
bool suits_winograd(const conv_problem *p);

/* An odd number of cache lines, so that what lies this far apart does not share a few sets. */
static inline int64_t spread(int64_t reals) {
  return (cn_ceil_div(reals, LINE_REALS) | 1) * LINE_REALS;
}

static inline void fill(real *to, int64_t count, real value) {
  for (int64_t i = 0; i < count; i++) to[i] = value;
}

/* A slice has its thread to itself. */
static inline int64_t threads_for(const conv_problem *p) {
  return p->images < p->batch ? 1 : cn_thread_count();
}

static inline int64_t kernel_area(const conv_problem *p) {
  return p->kernel_height * p->kernel_width;
}

static inline int64_t in_area(const conv_problem *p) {
  return p->height * p->width;
}

static inline int64_t out_area(const conv_problem *p) {
  return p->out_height * p->out_width;
}

/* Where one group of one image starts. */
static inline real *x_of(const conv_problem *p, int64_t image, int64_t group) {
  return p->x +
         (image * p->geometry.groups * in_area(p) + group * p->x_steps.channel) * p->in_channels;
}

static inline real *y_of(const conv_problem *p, int64_t image, int64_t group) {
  return p->y +
         (image * p->geometry.groups * out_area(p) + group * p->y_steps.channel) * p->out_channels;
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
