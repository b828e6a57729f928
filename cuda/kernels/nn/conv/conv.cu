/* Chooses how to convolve, and brings the operands into the layout that this way takes. The choice
 * never depends on how they lie, so channels last changes the speed and not the bits. */
#include "kernels/nn/conv/conv.cuh"

#include <initializer_list>

#include "device.cuh"
#include "dnn.cuh"
#include "kernels.cuh"
#include "kernels/sweep.cuh"
#include "trial.cuh"

bool fits_int32(const cn_command &command) {
  constexpr int64_t MOST = INT32_MAX / 4;
  auto [x, weight, y] = conv_operands(command);
  const cn_conv_geometry &g = command.attrs.conv;
  for (int axis = 0; axis < 2; axis++) {
    if (cn_max(x.shape[2 + axis] + 2 * g.padding[axis], g.stride[axis]) > MOST) return false;
  }
  return cn_max(cn_max(x.numel, y.numel), weight.numel) <= INT32_MAX;
}

/* The dimensions of images or a weight, from the outermost in memory to the innermost. */
static const int *memory_order(bool channels_last) {
  static const int orders[2][4] = {{0, 1, 2, 3}, {0, 2, 3, 1}};
  return orders[channels_last];
}

/* An operand, or else borrowed memory of its shape, in a given dtype and layout. */
struct Relaid {
  cn_view view;
  int64_t strides[4];
  bool is_copy;

  Relaid(const Call &call, const cn_view &original, cn_dtype dtype, bool channels_last)
      : view(original), is_copy(original.dtype != dtype || !is_pack_aligned(original.data)) {
    int64_t stride = 1;
    for (int i = 3; i >= 0; i--) {
      int dim = memory_order(channels_last)[i];
      is_copy |= view.shape[dim] > 1 && original.strides[dim] != stride;
      strides[dim] = stride;
      stride *= view.shape[dim];
    }
    view.strides = strides;
    view.dtype = dtype;
    if (is_copy) view.data = call.borrow<char>((int64_t)cn_view_bytes(&view));
  }
  Relaid(const Relaid &) = delete;
};

/* A copy is quickest with its dimensions in the order of the output's memory. */
static void copy_images(const Call &call, const cn_view &from, const cn_view &to) {
  if (call.failed()) return;
  call.took("RELAID");
  int64_t shape[4], from_strides[4], to_strides[4];
  for (int i = 0; i < 4; i++) {
    int dim = memory_order(cn_is_channels_last(&to))[i];
    shape[i] = to.shape[dim];
    from_strides[i] = from.strides[dim];
    to_strides[i] = to.strides[dim];
  }
  cn_view in[CN_MAX_INPUTS] = {from}, out[CN_MAX_OUTPUTS] = {to};
  in->shape = out->shape = shape;
  in->strides = from_strides;
  out->strides = to_strides;
  run_copy({call.device, {CN_COPY, in, out, 1}, call.workspace});
}

static void run_relaid(const Call &call, cn_dtype dtype, bool channels_last,
                       void (*convolve)(const Call &)) {
  cn_command command = call.command;
  Relaid first(call, command.in[0], dtype, channels_last);
  Relaid second(call, command.in[1], dtype, channels_last);
  Relaid result(call, command.out[0], dtype, channels_last);
  if (first.is_copy) copy_images(call, command.in[0], first.view);
  if (second.is_copy) copy_images(call, command.in[1], second.view);
  cn_view in[CN_MAX_INPUTS] = {first.view, second.view, command.in[2]};
  cn_view out[CN_MAX_OUTPUTS] = {result.view};
  command.in = in;
  command.out = out;
  if (!call.failed()) convolve({call.device, command, call.workspace});
  if (result.is_copy) copy_images(call, result.view, call.command.out[0]);
}

static void run_unfolded(const Call &call) {
  run_relaid(call, cn_compute_dtype(call.command.out[0].dtype), false, convolve_unfolded);
}

static void run_cudnn(const Call &call) {
  run_relaid(call, call.command.out[0].dtype, uses_tensor_cores(call.device, call.command),
             convolve_with_cudnn);
}

static bool trusts_cudnn(const Call &call) {
  cn_command_kind kind = call.command.kind;
  cn_dtype dtype = call.command.out[0].dtype;
  bool is_rounded = uses_tensor_cores(call.device, call.command);
  char name[64];
  snprintf(name, sizeof name, "cuDNN's %s%s", cn_info_of(kind)->name,
           is_rounded ? " on tensor cores" : "");
  return is_trusted(call, name, dtype, [&](Trial &trial) {
    Trial::Sizes x = {2, 16, 9, 8}, weight = {24, 16, 3, 3}, y = {2, 24, 5, 8};
    trial.command.attrs.conv = {{2, 1}, {1, 1}, {1, 1}, 1};
    trial.input(0, dtype, kind == CN_CONV ? x : y);
    trial.input(1, dtype, kind == CN_CONV_WEIGHT_GRAD ? x : weight);
    trial.output(0, dtype, kind == CN_CONV ? y : kind == CN_CONV_INPUT_GRAD ? x : weight);
    trial.compare(run_cudnn, run_unfolded, is_rounded ? 2e-2 : 1e-4);
  });
}

static bool is_depthwise(const cn_command &command) {
  return command.attrs.conv.groups > 1 && conv_operands(command).weight.shape[1] == 1 &&
         fits_int32(command);
}

static bool suits_cudnn(const cn_command &command) {
  return command.out[0].dtype != CN_FLOAT64 && fits_int32(command) && !is_depthwise(command) &&
         dnn();
}

bool prefers_channels_last(const cn_device *device, const cn_command *command) {
  return uses_tensor_cores(instance_of(device), *command) && suits_cudnn(*command);
}

template <class T>
struct Biased : Inputs<T, 1> {
  const T *biases;
  int64_t channels;

  struct Line {
    Real<T> bias;

    DEVICE_INLINE Real<T> operator()(Pack<T, 1> y, int64_t) const {
      return widen(y.at[0]) + bias;
    }
  };
  DEVICE_INLINE Line on(int64_t line) const {
    return {widen(biases[line % channels])};
  }
};

template <class T>
static void add_bias(const Call &call) {
  const cn_view &out = call.command.out[0];
  int64_t channels = out.shape[1], area = out.shape[2] * out.shape[3];
  cn_extent lines = cn_is_channels_last(&out) || area == 1
                        ? cn_extent{1, out.numel / channels, channels}
                        : cn_extent{out.numel / area, area, 1};
  sweep<ALSO_ACROSS>(call, lines, Biased<T>{{call.out<T>(0)}, call.in<T>(2), channels},
                     call.out<T>(0));
}

template <class T>
void run_conv(const Call &call) {
  if (is_depthwise(call.command)) {
    call.took("DEPTHWISE");
    return run_relaid(call, DTYPE_OF<T>, false, convolve_depthwise);
  }
  if (suits_cudnn(call.command) && trusts_cudnn(call) && cudnn_can_convolve(call)) {
    call.took("CUDNN");
    run_cudnn(call);
  } else {
    run_unfolded(call);
  }
  if (call.in<T>(2)) add_bias<T>(call);
}
INSTANTIATE_FOR_FLOATS(run_conv);

template <class T>
void run_conv_input_grad(const Call &call) {
  run_conv<T>(call);
}
INSTANTIATE_FOR_FLOATS(run_conv_input_grad);

template <class T>
void run_conv_weight_grad(const Call &call) {
  run_conv<T>(call);
}
INSTANTIATE_FOR_FLOATS(run_conv_weight_grad);
