/* Optimizer steps. One launch steps many parameters, whose addresses and settings travel in
 * the kernel's arguments, so nothing is uploaded. */
#include "kernels.cuh"
#include "kernels/lines.cuh"

constexpr int64_t STEP_CHUNK = 16 * BLOCK; /* Elements that a block takes at a time. */
constexpr int MAX_ARGUMENT_BYTES = 4096;

#define FORMULAS "device/optimizer_math.h"
#include "kernels/each_precision.cuh"

template <class real>
using StepRates =
    std::conditional_t<std::is_same_v<real, float>, float32::step_rates, float64::step_rates>;

template <class real>
struct StepTensor {
  int64_t numel, first_chunk;
  const real *grad, *before[CN_STEP_BUFFERS];
  real *after[CN_STEP_BUFFERS];
  StepRates<real> rates;
  bool aligned;
};

template <class real>
struct StepList {
  static constexpr int CAPACITY = MAX_ARGUMENT_BYTES / sizeof(StepTensor<real>) - 1;
  int64_t chunks;
  int count;
  cn_optimizer optimizer;
  const IndexFault *fault;
  StepTensor<real> tensors[CAPACITY];
};
static_assert(sizeof(StepList<float>) <= MAX_ARGUMENT_BYTES);
static_assert(sizeof(StepList<double>) <= MAX_ARGUMENT_BYTES);

template <class real>
struct Single {
  real at[1];
};

/* Steps the elements of one Group, a Pack or a Single, from `first` on. */
template <class Group, class real>
DEVICE_INLINE void step_group(const StepTensor<real> &tensor, cn_optimizer optimizer, bool is_void,
                              int64_t first) {
  Group grad = *reinterpret_cast<const Group *>(tensor.grad + first);
  Group state[CN_STEP_BUFFERS] = {};
#pragma unroll
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    if (tensor.before[i]) state[i] = *reinterpret_cast<const Group *>(tensor.before[i] + first);
  }
#pragma unroll
  for (int i = 0; i < CN_COUNT_OF(grad.at); i++) {
    if (is_void) continue;
    real &param = state[CN_STEP_PARAM].at[i], &momentum = state[CN_STEP_MOMENTUM].at[i];
    real &velocity = state[CN_STEP_VELOCITY].at[i], &mean = state[CN_STEP_MEAN].at[i];
    auto next = stepped({optimizer, tensor.after[CN_STEP_MOMENTUM] != nullptr,
                         tensor.after[CN_STEP_MEAN] != nullptr},
                        tensor.rates, {param, momentum, velocity, mean}, grad.at[i]);
    param = next.param;
    momentum = next.momentum;
    velocity = next.velocity;
    mean = next.mean;
  }
#pragma unroll
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    if (!tensor.after[i]) continue;
    if constexpr (sizeof(Group) == PACK_BYTES) {
      store_pack(tensor.after[i] + first, state[i]);
    } else {
      tensor.after[i][first] = state[i].at[0];
    }
  }
}

template <class real>
KERNEL step_chunks(const __grid_constant__ StepList<real> list) {
  constexpr int SIZE = PACK_BYTES / sizeof(real);
  /* After a bad index that the host has yet to hear of, the gradients are not the script's. */
  bool is_void = list.fault->raised != 0;
  int current = 0;
  FOR_EACH_BLOCK(chunk, list.chunks) {
    while (current + 1 < list.count && list.tensors[current + 1].first_chunk <= chunk) current++;
    const StepTensor<real> &tensor = list.tensors[current];
    int64_t begin = (chunk - tensor.first_chunk) * STEP_CHUNK;
    int64_t end = cn_min(begin + STEP_CHUNK, tensor.numel);
    int64_t packs_end = tensor.aligned ? end - end % SIZE : begin;
    for (int64_t i = begin + threadIdx.x * SIZE; i < packs_end; i += BLOCK * SIZE)
      step_group<Pack<real>>(tensor, list.optimizer, is_void, i);
    for (int64_t i = packs_end + threadIdx.x; i < end; i += BLOCK)
      step_group<Single<real>>(tensor, list.optimizer, is_void, i);
  }
}

template <class real>
static void append(StepList<real> &list, const cn_step_entry &entry) {
  StepTensor<real> &tensor = list.tensors[list.count++];
  tensor = {entry.numel, list.chunks, static_cast<const real *>(entry.grad)};
  if constexpr (std::is_same_v<real, float>) {
    tensor.rates = float32::rates_for(list.optimizer, &entry);
  } else {
    tensor.rates = float64::rates_for(list.optimizer, &entry);
  }
  tensor.aligned = is_pack_aligned(entry.grad);
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    tensor.before[i] = static_cast<const real *>(entry.before[i]);
    tensor.after[i] = static_cast<real *>(entry.after[i]);
    tensor.aligned &= is_pack_aligned(entry.before[i]) && is_pack_aligned(entry.after[i]);
  }
  list.chunks += cn_ceil_div(entry.numel, STEP_CHUNK);
}

template <class real>
void run_optimizer_step(const Call &call) {
  const auto &attrs = call.command.attrs.step;
  for (int64_t next = 0; next < call.command.groups;) {
    StepList<real> list = {};
    list.optimizer = attrs.optimizer;
    list.fault = call.device.index_fault;
    while (next < call.command.groups && list.count < StepList<real>::CAPACITY)
      append(list, cn_step_entry_at(&call.command, next++));
    call.launch_blocks(step_chunks<real>, list.chunks, list);
  }
}
INSTANTIATE_FOR_REALS(run_optimizer_step);
