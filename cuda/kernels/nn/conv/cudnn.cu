/* Convolution through cuDNN. Its ranking picks the algorithm, and no timing does, so that every run
 * gives the same bits. */
#include <array>
#include <initializer_list>
#include <map>

#include "device.cuh"
#include "dnn.cuh"
#include "kernels/nn/conv/conv.cuh"

bool uses_tensor_cores(const Instance &device, const cn_command &command) {
  cn_dtype dtype = command.out[0].dtype;
  return cn_is_narrow_float(dtype) ||
         (dtype == CN_FLOAT32 && device.capability >= 8 && (command.autocast || device.allow_tf32));
}

/* The descriptors and the algorithm for one side of one convolution. */
struct ConvPlan {
  cudnnTensorDescriptor_t x = nullptr, y = nullptr;
  cudnnFilterDescriptor_t weight = nullptr;
  cudnnConvolutionDescriptor_t conv = nullptr;
  int algorithm = -1; /* -1 if none will do. */
  size_t workspace_bytes = 0;

  ConvPlan() = default;
  ConvPlan(const ConvPlan &) = delete;
  ~ConvPlan() {
    if (x) dnn()->cudnnDestroyTensorDescriptor(x);
    if (y) dnn()->cudnnDestroyTensorDescriptor(y);
    if (weight) dnn()->cudnnDestroyFilterDescriptor(weight);
    if (conv) dnn()->cudnnDestroyConvolutionDescriptor(conv);
  }
};

/* y's shape follows from the rest. */
using PlanKey = std::array<int64_t, 18>;

struct Convolver {
  cudnnHandle_t handle = nullptr;
  std::map<PlanKey, ConvPlan> plans;
};

void close_convolver(Instance &device, cn_error *error) {
  if (!device.convolver) return;
  check_dnn(dnn()->cudnnDestroy(device.convolver->handle), "stopping", error);
  delete device.convolver;
}

static Convolver *convolver_of(const Call &call) {
  if (call.device.convolver) return call.device.convolver;
  cudnnHandle_t handle;
  cudnnStatus_t status = dnn()->cudnnCreate(&handle);
  if (status != CUDNN_STATUS_SUCCESS && call.reclaim()) status = dnn()->cudnnCreate(&handle);
  if (!check_dnn(status, "starting", call.workspace->error)) return nullptr;
  if (check_dnn(dnn()->cudnnSetStream(handle, call.device.stream), "choosing a stream",
                call.workspace->error))
    return call.device.convolver = new Convolver{handle};
  dnn()->cudnnDestroy(handle);
  return nullptr;
}

/* Calls act(entry, rank, measure, convolve, first, second, out) with a blank entry of a ranking,
 * the three functions of the command's side, and the descriptors in the order that those take. */
template <class Action>
static void with_side(cn_command_kind kind, const ConvPlan &plan, Action act) {
  const Dnn &library = *dnn();
#define SIDE(Name)                                 \
  library.cudnnGetConvolution##Name##Algorithm_v7, \
      library.cudnnGetConvolution##Name##WorkspaceSize, library.cudnnConvolution##Name
  if (kind == CN_CONV) {
    act(cudnnConvolutionFwdAlgoPerf_t(), SIDE(Forward), plan.x, plan.weight, plan.y);
  } else if (kind == CN_CONV_INPUT_GRAD) {
    act(cudnnConvolutionBwdDataAlgoPerf_t(), SIDE(BackwardData), plan.weight, plan.y, plan.x);
  } else {
    act(cudnnConvolutionBwdFilterAlgoPerf_t(), SIDE(BackwardFilter), plan.x, plan.y, plan.weight);
  }
#undef SIDE
}

/* Without FMA_MATH, cuDNN rounds float32 to TF32. */
static cudnnMathType_t math_for(const Call &call) {
  if (!uses_tensor_cores(call.device, call.command)) return CUDNN_FMA_MATH;
  return call.command.out[0].dtype == CN_FLOAT32 ? CUDNN_DEFAULT_MATH : CUDNN_TENSOR_OP_MATH;
}

/* False if cuDNN refuses some part. */
static bool describe(const Call &call, ConvPlan &plan) {
  auto [x, weight, y] = conv_operands(call.command);
  const cn_conv_geometry &g = call.command.attrs.conv;
  const Dnn &library = *dnn();
  cudnnDataType_t type = x.dtype == CN_FLOAT32   ? CUDNN_DATA_FLOAT
                         : x.dtype == CN_FLOAT16 ? CUDNN_DATA_HALF
                                                 : CUDNN_DATA_BFLOAT16;
  cudnnTensorFormat_t format =
      uses_tensor_cores(call.device, call.command) ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
#define SIZES(view) (int)view.shape[0], (int)view.shape[1], (int)view.shape[2], (int)view.shape[3]
#define PAIR(field) (int)g.field[0], (int)g.field[1]
  /* Success is 0. */
  return !(library.cudnnCreateTensorDescriptor(&plan.x) ||
           library.cudnnSetTensor4dDescriptor(plan.x, format, type, SIZES(x)) ||
           library.cudnnCreateTensorDescriptor(&plan.y) ||
           library.cudnnSetTensor4dDescriptor(plan.y, format, type, SIZES(y)) ||
           library.cudnnCreateFilterDescriptor(&plan.weight) ||
           library.cudnnSetFilter4dDescriptor(plan.weight, type, format, SIZES(weight)) ||
           library.cudnnCreateConvolutionDescriptor(&plan.conv) ||
           library.cudnnSetConvolution2dDescriptor(plan.conv, PAIR(padding), PAIR(stride),
                                                   PAIR(dilation), CUDNN_CROSS_CORRELATION,
                                                   CUDNN_DATA_FLOAT) ||
           library.cudnnSetConvolutionGroupCount(plan.conv, (int)g.groups) ||
           library.cudnnSetConvolutionMathType(plan.conv, math_for(call)));
#undef SIZES
#undef PAIR
}

static void choose_algorithm(const Call &call, cudnnHandle_t handle, ConvPlan &plan) {
  constexpr int MOST_RANKED = 16; /* Each algorithm may be listed with two kinds of arithmetic. */
  auto [x, weight, y] = conv_operands(call.command);
  /* Enough to transform the operands, but not what the FFT algorithms may ask for. */
  size_t room = (size_t)call.device.workspace_bytes +
                2 * (cn_view_bytes(&x) + cn_view_bytes(&weight) + cn_view_bytes(&y));
  with_side(
      call.command.kind, plan,
      [&](auto entry, auto rank, auto measure, auto, auto first, auto second, auto out) {
        decltype(entry) ranking[MOST_RANKED];
        int count = 0;
        if (rank(handle, first, second, plan.conv, out, MOST_RANKED, &count, ranking)) return;
        for (int i = 0; i < count && plan.algorithm < 0; i++) {
          entry = ranking[i];
          if (entry.status == CUDNN_STATUS_SUCCESS && entry.determinism == CUDNN_DETERMINISTIC &&
              measure(handle, first, second, plan.conv, out, entry.algo, &plan.workspace_bytes) ==
                  CUDNN_STATUS_SUCCESS &&
              plan.workspace_bytes <= room)
            plan.algorithm = entry.algo;
        }
      });
}

/* NULL after an error. */
static const ConvPlan *plan_for(const Call &call) {
  constexpr size_t MOST_PLANS = 4096; /* For images of ever-changing sizes. */
  Convolver *convolver = convolver_of(call);
  if (!convolver) return nullptr;
  auto [x, weight, y] = conv_operands(call.command);
  const cn_conv_geometry &g = call.command.attrs.conv;
  PlanKey key = {call.command.kind, x.dtype,         math_for(call),  x.shape[0],
                 x.shape[1],        x.shape[2],      x.shape[3],      weight.shape[0],
                 weight.shape[1],   weight.shape[2], weight.shape[3], g.stride[0],
                 g.stride[1],       g.padding[0],    g.padding[1],    g.dilation[0],
                 g.dilation[1],     g.groups};
  auto known = convolver->plans.find(key);
  if (known != convolver->plans.end()) return &known->second;
  if (convolver->plans.size() >= MOST_PLANS) convolver->plans.clear();
  ConvPlan &plan = convolver->plans[key];
  if (describe(call, plan)) choose_algorithm(call, convolver->handle, plan);
  return &plan;
}

bool cudnn_can_convolve(const Call &call) {
  const ConvPlan *plan = plan_for(call);
  return plan && plan->algorithm >= 0;
}

void convolve_with_cudnn(const Call &call) {
  cn_error *error = call.workspace->error;
  const ConvPlan *plan = plan_for(call);
  if (!plan) return;
  if (plan->algorithm < 0) check_dnn(CUDNN_STATUS_NOT_SUPPORTED, "choosing an algorithm", error);
  /* cuDNN's own kernels may count on the alignment of cudaMalloc, which the pool does not promise.
   */
  constexpr int64_t ALIGNMENT = 256;
  char *workspace = call.borrow<char>((int64_t)plan->workspace_bytes + ALIGNMENT);
  if (call.failed()) return;
  workspace += -reinterpret_cast<uintptr_t>(workspace) % ALIGNMENT;

  /* Both gradients take y's second, where our commands have it first. */
  bool is_forward = call.command.kind == CN_CONV;
  const void *first_data = call.in<void>(!is_forward), *second_data = call.in<void>(is_forward);
  with_side(call.command.kind, *plan,
            [&](auto entry, auto, auto, auto convolve, auto first, auto second, auto out) {
              const float one = 1, zero = 0;
              auto attempt = [&] {
                return convolve(call.device.convolver->handle, &one, first, first_data, second,
                                second_data, plan->conv, decltype(entry.algo)(plan->algorithm),
                                workspace, plan->workspace_bytes, &zero, out, call.out<void>(0));
              };
              /* Its status does not always say when a kernel found no memory to load into. */
              cudnnStatus_t status = attempt();
              if (status != CUDNN_STATUS_SUCCESS && call.reclaim()) status = attempt();
              check_dnn(status, "convolving", error);
            });
}
