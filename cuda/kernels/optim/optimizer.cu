/* Optimizer steps. One launch steps many parameters, whose addresses and settings travel in
 * the kernel's arguments, so nothing is uploaded. */
#include "kernels.cuh"
#include "kernels/numbers.cuh"

constexpr int64_t STEP_CHUNK = 16 * BLOCK; /* Elements that a block takes at a time. */
constexpr int MAX_ARGUMENT_BYTES = 4096;

/* cn_step_rates and the remaining options, in the kernel's precision. */
template <class real>
struct StepRates {
  real step_size, decay, shrink, beta1, intake1, beta2, intake2, unbias, eps;
  bool nesterov;
};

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
DEVICE_INLINE void step_element(const StepTensor<real> &tensor, cn_optimizer optimizer, real grad,
                                real &param, real &momentum, real &velocity, real &mean) {
  const StepRates<real> &rates = tensor.rates;
  if (rates.decay != 0) grad += rates.decay * param;
  if (optimizer == CN_SGD) {
    momentum = rates.beta1 * momentum + rates.intake1 * grad;
    if (tensor.after[CN_STEP_MOMENTUM])
      grad = rates.nesterov ? grad + rates.beta1 * momentum : momentum;
    param -= rates.step_size * grad;
    return;
  }
  velocity = rates.beta2 * velocity + rates.intake2 * (grad * grad);
  if (optimizer == CN_ADAM || optimizer == CN_ADAMW) {
    if (rates.shrink != 0) param -= rates.shrink * param;
    momentum = rates.beta1 * momentum + rates.intake1 * grad;
    param -= rates.step_size * momentum / (sqrt(velocity * rates.unbias) + rates.eps);
  } else {
    /* State that is not kept starts each step at zero. */
    if (tensor.after[CN_STEP_MEAN]) mean += rates.intake2 * (grad - mean);
    real spread = velocity - mean * mean, least = CN_LEAST_SPREAD(real) * velocity;
    momentum = rates.beta1 * momentum + grad / (sqrt(spread < least ? least : spread) + rates.eps);
    param -= rates.step_size * momentum;
  }
}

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
    step_element(tensor, optimizer, grad.at[i], state[CN_STEP_PARAM].at[i],
                 state[CN_STEP_MOMENTUM].at[i], state[CN_STEP_VELOCITY].at[i],
                 state[CN_STEP_MEAN].at[i]);
  }
#pragma unroll
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    if (tensor.after[i]) *reinterpret_cast<Group *>(tensor.after[i] + first) = state[i];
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
static StepRates<real> rates_for(cn_optimizer optimizer, const cn_step_options &options) {
  cn_step_rates rates = cn_step_rates_for(optimizer, &options);
  return {(real)rates.step_size, (real)rates.decay, (real)rates.shrink,  (real)rates.beta1,
          (real)rates.intake1,   (real)rates.beta2, (real)rates.intake2, (real)rates.unbias,
          (real)options.eps,     options.nesterov};
}

template <class real>
static void append(StepList<real> &list, const cn_step_entry &entry) {
  StepTensor<real> &tensor = list.tensors[list.count++];
  tensor = {entry.numel, list.chunks, static_cast<const real *>(entry.grad)};
  tensor.rates = rates_for<real>(list.optimizer, entry.options);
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
  for (int64_t next = 0; next < attrs.count;) {
    StepList<real> list = {};
    list.optimizer = attrs.optimizer;
    list.fault = call.device.index_fault;
    while (next < attrs.count && list.count < StepList<real>::CAPACITY)
      append(list, attrs.entries[next++]);
    call.launch_blocks(step_chunks<real>, list.chunks, list);
  }
}
INSTANTIATE_FOR_REALS(run_optimizer_step);
