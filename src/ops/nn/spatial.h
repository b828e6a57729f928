/* Convolutions, pooling and interpolation, under the conventions of ops.h. */
#ifndef CN_OPS_SPATIAL_H
#define CN_OPS_SPATIAL_H

#include "ops/rules/rules.h"

/* ---- conv.c. The bias may be NULL. Only cn_conv2d needs the batch dimension. */

typedef struct cn_conv1d_geometry {
  int64_t stride, padding, dilation, groups;
} cn_conv1d_geometry;

cn_tensor *cn_conv1d(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias,
                     cn_conv1d_geometry line);
cn_tensor *cn_conv2d(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias,
                     cn_conv_geometry geometry);
cn_tensor *cn_conv_transpose2d(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias,
                               cn_conv_geometry geometry, const int64_t output_padding[2]);

/* Sets the padding that keeps the size of each of x's last `axes`, and returns the input to use
 * with it. That is x, unless the far end needs one more than the near end. */
cn_tensor *cn_pad_same(cn_ctx *cx, cn_tensor *x, const cn_tensor *weight, int axes,
                       const int64_t *stride, const int64_t *dilation, int64_t *padding);

/* ---- interpolate.c */

/* Resizes each axis after the first two. A factor above 0 says how far apart that axis's results
 * lie, in place of the ratio of the sizes. */
cn_tensor *cn_interpolate(cn_ctx *cx, cn_tensor *x, cn_dims sizes, const double *factors,
                          cn_resampling_kind kind);

/* ---- pooling.c. The batch dimension may be left out. */

/* Each pair is for the height, then the width. */
typedef struct cn_pooling_params {
  int64_t kernel[2], stride[2], padding[2], dilation[2];
  bool rounds_up; /* Keeps a last window that hangs over the edge. */
} cn_pooling_params;

cn_tensor *cn_max_pool2d(cn_ctx *cx, cn_tensor *x, cn_pooling_params params);
/* The dilation must be 1. A divisor of 0 means the number of elements in each window. */
cn_tensor *cn_avg_pool2d(cn_ctx *cx, cn_tensor *x, cn_pooling_params params, bool counts_padding,
                         int64_t divisor);
cn_tensor *cn_adaptive_avg_pool2d(cn_ctx *cx, cn_tensor *x, const int64_t size[2]);

#endif
