/* Convolutions, pools and interpolation. */
#include "binding/exports/macros.h"
#include "ops/ops.h"

/* For these two, a last argument says whether the padding is "same" instead. */
OP(conv1d) {
  cn_tensor *x = X, *weight = CN_TENSOR_ARG(1), *bias = OPTIONAL_ARG(2);
  cn_conv1d_geometry line = {CN_INTEGER_ARG(3, "stride"), CN_INTEGER_ARG(4, "padding"),
                             CN_INTEGER_ARG(5, "dilation"), CN_INTEGER_ARG(6, "groups")};
  if (CN_FLAG_ARG(7, "the padding"))
    x = cn_pad_same(CX, x, weight, 1, &line.stride, &line.dilation, &line.padding);
  return cn_conv1d(CX, x, weight, bias, line);
}

OP(conv2d) {
  cn_tensor *x = X, *weight = CN_TENSOR_ARG(1), *bias = OPTIONAL_ARG(2);
  cn_conv_geometry geometry = {.groups = CN_INTEGER_ARG(6, "groups")};
  cn_read_pair(call, call->args[3], "stride", geometry.stride);
  cn_read_pair(call, call->args[4], "padding", geometry.padding);
  cn_read_pair(call, call->args[5], "dilation", geometry.dilation);
  if (CN_FLAG_ARG(7, "the padding"))
    x = cn_pad_same(CX, x, weight, 2, geometry.stride, geometry.dilation, geometry.padding);
  return cn_conv2d(CX, x, weight, bias, geometry);
}

OP(conv_transpose2d) {
  cn_tensor *x = X, *weight = CN_TENSOR_ARG(1), *bias = OPTIONAL_ARG(2);
  cn_conv_geometry geometry = {.groups = CN_INTEGER_ARG(6, "groups")};
  int64_t output_padding[2];
  cn_read_pair(call, call->args[3], "stride", geometry.stride);
  cn_read_pair(call, call->args[4], "padding", geometry.padding);
  cn_read_pair(call, call->args[5], "outputPadding", output_padding);
  cn_read_pair(call, call->args[7], "dilation", geometry.dilation);
  return cn_conv_transpose2d(CX, x, weight, bias, geometry, output_padding);
}

/* Reads kernelSize, stride, padding and ceilMode, which follow the tensor. */
static cn_pooling_params pooling_params(cn_call *call) {
  cn_pooling_params params = {.dilation = {1, 1}, .rounds_up = CN_FLAG_ARG(4, "ceilMode")};
  cn_read_pair(call, call->args[1], "kernelSize", params.kernel);
  cn_read_pair(call, call->args[2], "stride", params.stride);
  cn_read_pair(call, call->args[3], "padding", params.padding);
  return params;
}

OP(max_pool2d) {
  cn_tensor *x = X;
  cn_pooling_params params = pooling_params(call);
  cn_read_pair(call, call->args[5], "dilation", params.dilation);
  return cn_max_pool2d(CX, x, params);
}

OP(avg_pool2d) {
  cn_tensor *x = X;
  cn_pooling_params params = pooling_params(call);
  int64_t divisor = 0;
  if (!cn_is_missing(call, call->args[6])) {
    divisor = CN_INTEGER_ARG(6, "divisorOverride");
    if (divisor == 0) return cn_fail(CX, CN_ERR_VALUE, "divisorOverride must not be 0.");
  }
  return cn_avg_pool2d(CX, x, params, CN_FLAG_ARG(5, "countIncludePad"), divisor);
}

OP(adaptive_avg_pool2d) {
  cn_tensor *x = X;
  int64_t size[2];
  cn_read_pair(call, call->args[1], "outputSize", size);
  return cn_adaptive_avg_pool2d(CX, x, size);
}

/* (tensor, sizes, factors, whether it is linear, alignCorners) */
OP(interpolate) {
  cn_tensor *x = X;
  cn_dims sizes = CN_DIMS_ARG(1, "size");
  double factors[CN_MAX_RANK] = {0};
  for (uint32_t i = 0, count = cn_read_length(call, call->args[2], "scaleFactor", CN_MAX_RANK);
       i < count; i++)
    factors[i] = cn_read_number(call, cn_read_element(call, call->args[2], i), "scaleFactor");
  cn_resampling_kind linear = CN_FLAG_ARG(4, "alignCorners") ? CN_LINEAR_CORNERS : CN_LINEAR;
  return cn_interpolate(CX, x, sizes, factors, CN_FLAG_ARG(3, "the mode") ? linear : CN_NEAREST);
}

const cn_export cn_spatial_exports[] = {
    {"conv1d", conv1d},
    {"conv2d", conv2d},
    {"convTranspose2d", conv_transpose2d},
    {"maxPool2d", max_pool2d},
    {"avgPool2d", avg_pool2d},
    {"adaptiveAvgPool2d", adaptive_avg_pool2d},
    {"interpolate", interpolate},
    {NULL},
};
