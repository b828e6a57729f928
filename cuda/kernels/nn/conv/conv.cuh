/* What the three ways to convolve share. conv.cu chooses among them. */
#ifndef CN_CUDA_CONV_CUH
#define CN_CUDA_CONV_CUH

#include "kernels/numbers.cuh"

/* A command's operands by their part, whichever of them it writes. */
struct ConvOperands {
  const cn_view &x, &weight, &y;
};

inline ConvOperands conv_operands(const cn_command &command) {
  const cn_view *in = command.in, &out = command.out[0];
  if (command.kind == CN_CONV) return {in[0], in[1], out};
  if (command.kind == CN_CONV_INPUT_GRAD) return {out, in[1], in[0]};
  return {in[1], out, in[0]};
}

/* Along one axis, the position in y whose window has `tap` over `pixel`, or -1. */
template <class Index>
DEVICE_INLINE Index window_over(const cn_conv_geometry &g, int axis, Index pixel, Index tap,
                                Index windows) {
  Index start = pixel + (Index)g.padding[axis] - tap * (Index)g.dilation[axis];
  Index stride = (Index)g.stride[axis], window = stride == 1 ? start : start / stride;
  return start >= 0 && window * stride == start && window < windows ? window : -1;
}

/* Whether every size, and every coordinate in a padded image, is well within an int. */
bool fits_int32(const cn_command &command);

/* unfolded.cu: any convolution, of dense float32 or float64. It leaves the bias out. */
void convolve_unfolded(const Call &call);

/* depthwise.cu: one input channel in each group, of any dense floats. It adds the bias. */
void convolve_depthwise(const Call &call);

/* cudnn.cu: tensor cores want all three operands channels last, and other kernels want them dense.
 */
bool uses_tensor_cores(const Instance &device, const cn_command &command);
/* Whether cuDNN has a deterministic algorithm. Only the operands' shapes and dtype count. */
bool cudnn_can_convolve(const Call &call);
/* The operands lie as it wants them, at multiples of 16 bytes. It leaves the bias out. */
void convolve_with_cudnn(const Call &call);

#endif
