/* Which function runs a command. `supports` and `run` read the same table. */
#include <cuda_fp16.h>

#include "device.cuh"
#include "kernels.cuh"

using Runner = void (*)(const Call &);

struct Runners {
  Runner float16, float32, float64, integer;
};

#define ANY_DTYPE(function) \
  { function, function, function, function }
#define FLOATS(function) \
  { function<__half>, function<float>, function<double>, nullptr }
#define REALS(function) \
  { nullptr, function<float>, function<double>, nullptr }
#define FLOAT64_ONLY(function) \
  { nullptr, nullptr, function, nullptr }

/* There is no default case, so that a new command without a kernel is a compiler warning. */
static Runners runners_of(cn_command_kind kind) {
  switch (kind) {
    case CN_COPY: return ANY_DTYPE(run_copy);
    case CN_MAP: return ANY_DTYPE(run_map);
    case CN_SELECT: return ANY_DTYPE(run_select);
    case CN_REDUCE: return REALS(run_reduce);
    case CN_ARG_REDUCE: return REALS(run_arg_reduce);
    case CN_SOFTMAX: return FLOATS(run_softmax);
    case CN_SOFTMAX_BACKWARD: return FLOATS(run_softmax_backward);
    case CN_CROSS_ENTROPY: return REALS(run_cross_entropy);
    case CN_CROSS_ENTROPY_BACKWARD: return REALS(run_cross_entropy_backward);
    case CN_ROW_NORM: return REALS(run_row_norm);
    case CN_ROW_NORM_BACKWARD: return REALS(run_row_norm_backward);
    case CN_CHANNEL_NORM: return REALS(run_channel_norm);
    case CN_CHANNEL_NORM_BACKWARD: return REALS(run_channel_norm_backward);
    case CN_MATMUL: return {run_matmul, run_matmul, run_matmul, nullptr};
    case CN_PRODUCT_SUM: return {nullptr, run_product_sum, run_product_sum, nullptr};
    case CN_ATTENTION: return REALS(run_attention);
    case CN_ATTENTION_BACKWARD: return REALS(run_attention_backward);
    case CN_CONV: return REALS(run_conv);
    case CN_CONV_INPUT_GRAD: return REALS(run_conv_input_grad);
    case CN_CONV_WEIGHT_GRAD: return REALS(run_conv_weight_grad);
    case CN_MAX_POOL: return REALS(run_max_pool);
    case CN_MAX_POOL_PICK: return REALS(run_max_pool_pick);
    case CN_MAX_POOL_BACKWARD: return REALS(run_max_pool_backward);
    case CN_AVG_POOL: return REALS(run_avg_pool);
    case CN_AVG_POOL_BACKWARD: return REALS(run_avg_pool_backward);
    case CN_CUMSUM: return REALS(run_cumsum);
    case CN_LSTM_GATES: return REALS(run_lstm_gates);
    case CN_LSTM_GATES_BACKWARD: return REALS(run_lstm_gates_backward);
    case CN_CHECK_INDICES: return FLOAT64_ONLY(run_check_indices);
    case CN_TAKE: return ANY_DTYPE(run_take);
    case CN_PUT_ADD: return REALS(run_put_add);
    case CN_SORT: return REALS(run_sort);
    case CN_SEQUENCE: return REALS(run_sequence);
    case CN_RANDOM: return REALS(run_random);
    case CN_MULTINOMIAL: return FLOAT64_ONLY(run_multinomial);
    case CN_OPTIMIZER_STEP: return REALS(run_optimizer_step);
    case CN_COMMAND_COUNT: break;
  }
  return {};
}

static Runner runner_for(cn_command_kind kind, cn_dtype dtype) {
  Runners runners = runners_of(kind);
  switch (dtype) {
    case CN_FLOAT16: return runners.float16;
    case CN_FLOAT32: return runners.float32;
    case CN_FLOAT64: return runners.float64;
    default: return runners.integer;
  }
}

static cn_dtype dtype_of(const cn_command &command) {
  if (command.kind == CN_OPTIMIZER_STEP) return command.attrs.step.dtype;
  return command.in[0].present ? command.in[0].dtype : command.out[0].dtype;
}

bool supports(const cn_device *device, cn_command_kind kind, cn_dtype dtype) {
  return runner_for(kind, dtype) != nullptr;
}

void run(const cn_device *handle, const cn_command *command, cn_workspace *workspace) {
  Instance &device = instance_of(handle);
  Runner runner = runner_for(command->kind, dtype_of(*command));
  if (!runner) {
    cn_error_set(workspace->error, CN_ERR_DEVICE, "%s has no kernel for command %d on dtype %d.",
                 device.name, (int)command->kind, (int)dtype_of(*command));
  } else if (enter(device, workspace->error)) {
    runner({device, *command, workspace});
  }
}
