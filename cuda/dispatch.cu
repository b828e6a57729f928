/* Which function runs a command. `supports` and `run` read the same table. */
#include "device.cuh"
#include "kernels.cuh"

using Runner = void (*)(const Call &);

/* The kernels that take 16-bit floats as they lie, where commands.def asks only for float32 and
 * float64. */
template <class T>
static Runner narrow_runner(cn_command_kind kind) {
  switch (kind) {
    case CN_SOFTMAX: return run_softmax<T>;
    case CN_SOFTMAX_BACKWARD: return run_softmax_backward<T>;
    case CN_MATMUL: return run_matmul<T>;
    case CN_CONV: return run_conv<T>;
    case CN_CONV_INPUT_GRAD: return run_conv_input_grad<T>;
    case CN_CONV_WEIGHT_GRAD: return run_conv_weight_grad<T>;
    case CN_REDUCE: return run_reduce<T>;
    case CN_ARG_REDUCE: return run_arg_reduce<T>;
    case CN_CROSS_ENTROPY: return run_cross_entropy<T>;
    case CN_CROSS_ENTROPY_BACKWARD: return run_cross_entropy_backward<T>;
    case CN_ROW_NORM: return run_row_norm<T>;
    case CN_ROW_NORM_BACKWARD: return run_row_norm_backward<T>;
    case CN_CHANNEL_NORM: return run_channel_norm<T>;
    case CN_CHANNEL_NORM_BACKWARD: return run_channel_norm_backward<T>;
    case CN_GROUP_NORM: return run_group_norm<T>;
    case CN_GROUP_NORM_BACKWARD: return run_group_norm_backward<T>;
    case CN_JOINT_NORM: return run_joint_norm<T>;
    case CN_CLIP: return run_clip<T>;
    case CN_ATTENTION: return run_attention<T>;
    case CN_ATTENTION_BACKWARD: return run_attention_backward<T>;
    default: return nullptr;
  }
}

static Runner runner_for(cn_command_kind kind, cn_dtype dtype) {
#define RUNNER_ANY(kernel) run_##kernel
#define RUNNER_CPU_REALS(kernel) nullptr
#define RUNNER_BYTES RUNNER_ANY
#define RUNNER_FLOAT64(kernel) (dtype == CN_FLOAT64 ? run_##kernel : nullptr)
#define RUNNER_REALS(kernel)                                   \
  (dtype == CN_FLOAT32    ? (Runner)run_##kernel<float>        \
   : dtype == CN_FLOAT64  ? (Runner)run_##kernel<double>       \
   : dtype == CN_FLOAT16  ? narrow_runner<__half>(kind)        \
   : dtype == CN_BFLOAT16 ? narrow_runner<__nv_bfloat16>(kind) \
                          : nullptr)
#define COMMAND(KIND, kernel, dtypes, ...) \
  if (kind == CN_##KIND) return RUNNER_##dtypes(kernel);
#include "device/commands.def"
  return nullptr;
}

bool supports(const cn_device *device, cn_command_kind kind, cn_dtype dtype) {
  /* Before 8.0, neither cuBLAS nor cuDNN multiplies bfloat16. */
  bool multiplies = kind == CN_MATMUL || kind == CN_CONV || kind == CN_CONV_INPUT_GRAD ||
                    kind == CN_CONV_WEIGHT_GRAD;
  if (multiplies && dtype == CN_BFLOAT16 && instance_of(device).capability < 8) return false;
  return runner_for(kind, dtype) != nullptr;
}

void run(const cn_device *handle, const cn_command *command, cn_workspace *workspace) {
  Instance &device = instance_of(handle);
  Runner runner = runner_for(command->kind, cn_command_dtype(command));
  if (!runner) {
    cn_error_set(workspace->error, CN_ERR_DEVICE, "%s has no kernel for %s in %s.", device.name,
                 cn_info_of(command->kind)->name, cn_dtype_name(cn_command_dtype(command)));
  } else if (enter(device, workspace->error)) {
    runner({device, *command, workspace});
  }
}
