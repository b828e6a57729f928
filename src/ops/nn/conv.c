/* Convolutions. The sum of y * conv(x, weight) is linear in each of the three, and each of the
 * three kernels is its derivative for one of them. So they are each other's gradients, and the one
 * that gives x is the transposed convolution. */
#include "ops/ops.h"

CN_SAVING_RULE(conv);

typedef enum operand { X, WEIGHT, Y, OPERANDS } operand;

static const struct {
  cn_command_kind command;
  operand inputs[2];
} kernels[OPERANDS] = {
    [X] = {CN_CONV_INPUT_GRAD, {Y, WEIGHT}},
    [WEIGHT] = {CN_CONV_WEIGHT_GRAD, {Y, X}},
    [Y] = {CN_CONV, {X, WEIGHT}},
};

typedef struct conv_attrs {
  cn_conv_geometry geometry;
  operand result;
} conv_attrs;

/* Computes one operand, of the given shape, from the other two. */
static cn_tensor *solve(cn_ctx *cx, conv_attrs attrs, cn_tensor *const operands[OPERANDS],
                        cn_tensor *bias, cn_dims shape) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *first = operands[kernels[attrs.result].inputs[0]],
            *second = operands[kernels[attrs.result].inputs[1]];
  cn_command_kind command = kernels[attrs.result].command;
  cn_dtype result_dtype = cn_product_dtype(first, second, bias);
  cn_blueprint plan = {first->pool, cn_kernel_dtype(first->pool, command, result_dtype), shape};
  cn_launch launch = {
      command,
      .in = {cn_dense_as(cx, first, plan.dtype), cn_dense_as(cx, second, plan.dtype),
             cn_dense_as(cx, bias, plan.dtype)},
      .out = {cn_allocate(cx, plan)}, .attrs.conv = attrs.geometry};
  if (first->numel > 0 && second->numel > 0) {
    cn_run_product(cx, &launch, first, second);
  } else {
    cn_copy_into(cx, launch.out[0], bias ? bias : cn_number(cx, first, 0));
  }
  return cn_cast(cx, cn_record(cx, launch.out[0], &conv_rule, launch.in, 3, CN_ATTRS(attrs)),
                 result_dtype);
}

static cn_operands conv_reads(const void *attrs, cn_operands tracked) {
  return cn_bilinear_reads(tracked);
}

static void conv_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const conv_attrs *attrs = vjp->node->attrs;
  const operand *inputs = kernels[attrs->result].inputs;
  cn_tensor *operands[OPERANDS];
  operands[attrs->result] = cn_dense_grad(cx, vjp);
  for (int i = 0; i < 2; i++) operands[inputs[i]] = cn_saved_input(cx, vjp, i);
  CN_GIVE(cx, vjp, 2, operands[attrs->result]);
  /* The weight goes first, so that the next rule finds x's gradient in cache. */
  for (int i = 1; i >= 0; i--) {
    CN_GIVE(cx, vjp, i,
            solve(cx, (conv_attrs){attrs->geometry, inputs[i]}, operands, NULL,
                  cn_shape_of(cn_input(vjp, i))));
  }
}

static cn_tensor *conv_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  const conv_attrs *attrs = jvp->attrs;
  const operand *inputs = kernels[attrs->result].inputs;
  cn_tensor *total = cn_tangent(jvp, 2);
  for (int i = 0; i < 2; i++) {
    cn_tensor *operands[OPERANDS] = {0};
    operands[inputs[i]] = cn_tangent(jvp, i);
    operands[inputs[1 - i]] = jvp->inputs[1 - i];
    if (operands[inputs[i]])
      total = cn_add_tangents(cx, total, solve(cx, *attrs, operands, NULL, cn_shape_of(jvp->out)));
  }
  return total;
}

/* An op with one axis uses the last of the geometry's two, and has a height of 1. */
#define AXES_TEXT(pair, axes) cn_list_text((pair) + 2 - (axes), axes).text

static bool check_geometry(cn_ctx *cx, const cn_conv_geometry *g, int axes) {
  bool valid = g->groups >= 1;
  for (int axis = 0; axis < 2; axis++) {
    valid = valid && g->stride[axis] >= 1 && g->dilation[axis] >= 1 && g->padding[axis] >= 0;
    valid =
        valid && cn_max(cn_max(g->stride[axis], g->dilation[axis]), g->padding[axis]) <= INT32_MAX;
  }
  if (!valid) {
    cn_report(cx, CN_ERR_VALUE,
              "stride %s, dilation %s and groups %" PRId64
              " must be at least 1, padding %s at least 0, and all below 2^31.",
              AXES_TEXT(g->stride, axes), AXES_TEXT(g->dilation, axes), g->groups,
              AXES_TEXT(g->padding, axes));
  }
  return !cn_failed(cx);
}

static cn_tensor *fail_channels(cn_ctx *cx, const cn_tensor *x, const cn_tensor *weight,
                                int64_t groups) {
  return cn_fail(cx, CN_ERR_SHAPE,
                 "the channels of input %s and weight %s do not match for groups = %" PRId64 ".",
                 CN_SHAPE(x), CN_SHAPE(weight), groups);
}

/* The bias as [channels, 1, 1]. NULL stays NULL. */
static cn_tensor *bias_per_channel(cn_ctx *cx, cn_tensor *bias, const cn_tensor *weight,
                                   int64_t channels) {
  if (!bias) return NULL;
  if (bias->numel == channels) return cn_reshape(cx, bias, CN_DIMS(channels, 1, 1));
  return cn_fail(cx, CN_ERR_SHAPE,
                 "bias %s does not fit the %" PRId64 " output channels of weight %s.",
                 CN_SHAPE(bias), channels, CN_SHAPE(weight));
}

/* The bias, if the kernel can add it. */
static cn_tensor *fusable(cn_tensor *bias, const cn_tensor *x, const cn_tensor *weight) {
  return bias && cn_can_fuse_bias(CN_CONV, x, weight, bias) ? bias : NULL;
}

/* The shape as [batch, channels, height, width], with 1 for what x lacks. */
static cn_dims image_shape(const cn_tensor *x, int axes) {
  const int64_t *sample = x->shape + x->rank - axes - 1;
  return CN_DIMS(x->rank == axes + 2 ? x->shape[0] : 1, sample[0], axes == 2 ? sample[1] : 1,
                 sample[axes]);
}

static cn_tensor *as_images(cn_ctx *cx, cn_tensor *x, int axes) {
  return x->rank == 4 ? x : cn_reshape(cx, x, image_shape(x, axes));
}

/* Takes away the dimensions that as_images added to the op's input. */
static cn_tensor *shaped_like(cn_ctx *cx, cn_tensor *images, const cn_tensor *input, int axes) {
  if (!images || input->rank == 4) return images;
  cn_dims shape = cn_shape_of(images);
  if (axes == 1) shape = CN_DIMS(shape.at[0], shape.at[1], shape.at[3]);
  return cn_reshape(cx, images, cn_dims_from(shape.at + shape.count - input->rank, input->rank));
}

/* Whether the kernel lies on the whole of x and nowhere else, which makes a plain matrix product.
 */
static bool covers_image(const cn_conv_geometry *g, cn_dims x, cn_dims weight) {
  return g->groups == 1 && g->padding[0] == 0 && g->padding[1] == 0 && x.at[2] == weight.at[2] &&
         x.at[3] == weight.at[3];
}

/* [first dimension, all the rest] */
static cn_tensor *as_rows(cn_ctx *cx, cn_tensor *x) {
  if (cn_failed(cx)) return NULL;
  return cn_reshape(cx, x, CN_DIMS(x->shape[0], cn_product(x->shape + 1, x->rank - 1)));
}

static cn_tensor *convolve(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias,
                           cn_conv_geometry geometry, int axes) {
  if (!check_geometry(cx, &geometry, axes)) return NULL;
  cn_dims input = image_shape(x, axes), kernel = image_shape(weight, axes);
  int64_t groups = geometry.groups, out_channels = kernel.at[0];
  if (input.at[1] % groups != 0 || input.at[1] / groups != kernel.at[1] ||
      out_channels % groups != 0) {
    return fail_channels(cx, x, weight, groups);
  }
  bias = bias_per_channel(cx, bias, weight, out_channels);
  cn_dims shape = CN_DIMS(input.at[0], out_channels, 0, 0);
  for (int axis = 0; axis < 2; axis++) {
    int64_t padded = input.at[2 + axis] + 2 * geometry.padding[axis], taps = kernel.at[2 + axis];
    if (taps < 1 || padded < 1 || taps - 1 > (padded - 1) / geometry.dilation[axis]) {
      return cn_fail(
          cx, CN_ERR_SHAPE,
          "the kernel of weight %s, with dilation %s, does not fit input %s with padding %s.",
          CN_SHAPE(weight), AXES_TEXT(geometry.dilation, axes), CN_SHAPE(x),
          AXES_TEXT(geometry.padding, axes));
    }
    shape.at[2 + axis] =
        (padded - 1 - (taps - 1) * geometry.dilation[axis]) / geometry.stride[axis] + 1;
  }
  cn_tensor *operands[OPERANDS] = {
      [X] = as_images(cx, x, axes), [WEIGHT] = as_images(cx, weight, axes)};
  cn_tensor *fused = fusable(bias, x, weight), *y;
  if (covers_image(&geometry, input, kernel)) {
    y = cn_linear(cx, as_rows(cx, operands[X]), as_rows(cx, weight),
                  fused ? cn_reshape(cx, fused, CN_DIMS(out_channels)) : NULL);
    y = cn_reshape(cx, y, shape);
  } else {
    y = solve(cx, (conv_attrs){geometry, Y}, operands, fused, shape);
  }
  return shaped_like(cx, bias && !fused ? cn_add(cx, y, bias) : y, x, axes);
}

cn_tensor *cn_conv1d(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias,
                     cn_conv1d_geometry line) {
  if (!cn_require_rank(cx, x, "the input [batch?, channels, length]", 2, 3) ||
      !cn_require_rank(cx, weight, "the weight [out, in / groups, length]", 3, 3)) {
    return NULL;
  }
  cn_conv_geometry geometry = {
      {1, line.stride}, {0, line.padding}, {1, line.dilation}, line.groups};
  return convolve(cx, x, weight, bias, geometry, 1);
}

cn_tensor *cn_conv2d(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias,
                     cn_conv_geometry geometry) {
  if (!cn_require_rank(cx, x, "the input [batch, channels, height, width]", 4, 4) ||
      !cn_require_rank(cx, weight, "the weight [out, in / groups, height, width]", 4, 4)) {
    return NULL;
  }
  return convolve(cx, x, weight, bias, geometry, 2);
}

cn_tensor *cn_pad_same(cn_ctx *cx, cn_tensor *x, const cn_tensor *weight, int axes,
                       const int64_t *stride, const int64_t *dilation, int64_t *padding) {
  /* What does not fit is left for the convolution to report. */
  if (cn_failed(cx) || weight->rank != axes + 2 || x->rank <= axes) return x;
  int64_t extra[4] = {0};
  for (int axis = 0; axis < axes; axis++) {
    if (stride[axis] != 1) {
      return cn_fail(cx, CN_ERR_VALUE, "padding \"same\" needs a stride of 1, not %s.",
                     cn_list_text(stride, axes).text);
    }
    double gaps = (double)dilation[axis] * (double)(weight->shape[2 + axis] - 1);
    int64_t total = (int64_t)fmax(0, fmin(gaps, (double)CN_MAX_ELEMENTS));
    padding[axis] = total / 2;
    extra[2 * (axes - axis) - 1] = total % 2;
  }
  return extra[1] || extra[3] ? cn_pad(cx, x, extra, 2 * axes, 0) : x;
}

/* The height or width of a transposed convolution's result. */
static int64_t transposed_size(cn_ctx *cx, const cn_tensor *x, const cn_tensor *weight,
                               const cn_conv_geometry *g, const int64_t extra[2], int axis) {
  if (extra[axis] < 0 || extra[axis] >= cn_max(g->stride[axis], g->dilation[axis])) {
    cn_report(cx, CN_ERR_VALUE,
              "outputPadding %s must be at least 0, and below stride %s or dilation %s.",
              AXES_TEXT(extra, 2), AXES_TEXT(g->stride, 2), AXES_TEXT(g->dilation, 2));
  }
  int64_t steps = x->shape[x->rank - 2 + axis] - 1, gaps = weight->shape[2 + axis] - 1;
  /* In float64, where it cannot overflow. */
  double size = (double)steps * (double)g->stride[axis] + (double)gaps * (double)g->dilation[axis] +
                (double)(1 + extra[axis] - 2 * g->padding[axis]);
  if (steps < 0 || gaps < 0 || size < 1) {
    cn_report(cx, CN_ERR_SHAPE, "input %s and weight %s leave no output with padding %s.",
              CN_SHAPE(x), CN_SHAPE(weight), AXES_TEXT(g->padding, 2));
  } else if (size > (double)CN_MAX_ELEMENTS) {
    cn_report(cx, CN_ERR_SIZE, "input %s with stride %s and dilation %s gives too large an output.",
              CN_SHAPE(x), AXES_TEXT(g->stride, 2), AXES_TEXT(g->dilation, 2));
  }
  return cn_failed(cx) ? 0 : (int64_t)size;
}

cn_tensor *cn_conv_transpose2d(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias,
                               cn_conv_geometry geometry, const int64_t output_padding[2]) {
  if (!cn_require_rank(cx, x, "the input [batch?, channels, height, width]", 3, 4) ||
      !cn_require_rank(cx, weight, "the weight [in, out / groups, height, width]", 4, 4) ||
      !check_geometry(cx, &geometry, 2)) {
    return NULL;
  }
  cn_dims shape = image_shape(x, 2);
  int64_t channels = shape.at[1];
  if (channels != weight->shape[0] || channels % geometry.groups != 0 || channels == 0)
    return fail_channels(cx, x, weight, geometry.groups);
  shape.at[1] = weight->shape[1] * geometry.groups;
  bias = bias_per_channel(cx, bias, weight, shape.at[1]);
  for (int axis = 0; axis < 2; axis++)
    shape.at[2 + axis] = transposed_size(cx, x, weight, &geometry, output_padding, axis);

  /* The kernels want the shape that convolving the result would give, and an output padding of a
   * whole stride or more makes that larger than the input. */
  int64_t missing[] = {0, output_padding[1] / geometry.stride[1], 0,
                       output_padding[0] / geometry.stride[0]};
  cn_tensor *operands[OPERANDS] = {[Y] = as_images(cx, x, 2), [WEIGHT] = weight};
  if (missing[1] || missing[3]) operands[Y] = cn_pad(cx, operands[Y], missing, 4, 0);
  cn_tensor *images;
  if (covers_image(&geometry, shape, cn_shape_of(weight))) {
    images = cn_reshape(cx, cn_matmul(cx, as_rows(cx, operands[Y]), as_rows(cx, weight)), shape);
  } else {
    cn_tensor *fused = fusable(bias, x, weight);
    images = solve(cx, (conv_attrs){geometry, X}, operands, fused, shape);
    if (fused) bias = NULL;
  }
  return shaped_like(cx, bias ? cn_add(cx, images, bias) : images, x, 2);
}
