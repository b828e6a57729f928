/* SGD, Adam and AdamW. One launch steps many parameters, whose addresses and settings travel in
 * the kernel's arguments, so nothing is uploaded. */
#include "kernels.cuh"
#include "kernels/numbers.cuh"

constexpr int64_t STEP_CHUNK = 16 * BLOCK; /* Elements that a block takes at a time. */
constexpr int MAX_ARGUMENT_BYTES = 4096;

template <class real>
struct StepRates {
  real step_size;
  real decay;  /* Added to the gradient, times the parameter. */
  real shrink; /* AdamW takes this share off the parameter instead. */
  real beta1, intake1, beta2, intake2, unbias, eps;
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
  bool is_sgd;
  StepTensor<real> tensors[CAPACITY];
};
static_assert(sizeof(StepList<float>) <= MAX_ARGUMENT_BYTES);
static_assert(sizeof(StepList<double>) <= MAX_ARGUMENT_BYTES);

template <class real>
DEVICE_INLINE void step_element(const StepTensor<real> &tensor, bool is_sgd, real grad, real &param,
                                real &momentum, real &velocity) {
  const StepRates<real> &rates = tensor.rates;
  if (rates.decay != 0) grad += rates.decay * param;
  momentum = rates.beta1 * momentum + rates.intake1 * grad;
  if (is_sgd) {
    if (tensor.after[CN_STEP_MOMENTUM])
      grad = rates.nesterov ? grad + rates.beta1 * momentum : momentum;
    param -= rates.step_size * grad;
  } else {
    if (rates.shrink != 0) param -= rates.shrink * param;
    velocity = rates.beta2 * velocity + rates.intake2 * (grad * grad);
    param -= rates.step_size * momentum / (sqrt(velocity * rates.unbias) + rates.eps);
  }
}

template <class real>
struct Single {
  real at[1];
};

/* Steps the elements of one Group, a Pack or a Single, from `first` on. */
template <class Group, class real>
DEVICE_INLINE void step_group(const StepTensor<real> &tensor, bool is_sgd, int64_t first) {
  Group grad = *reinterpret_cast<const Group *>(tensor.grad + first);
  Group state[CN_STEP_BUFFERS] = {};
#pragma unroll
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    if (tensor.before[i]) state[i] = *reinterpret_cast<const Group *>(tensor.before[i] + first);
  }
#pragma unroll
  for (int i = 0; i < CN_COUNT_OF(grad.at); i++) {
    step_element(tensor, is_sgd, grad.at[i], state[CN_STEP_PARAM].at[i],
                 state[CN_STEP_MOMENTUM].at[i], state[CN_STEP_VELOCITY].at[i]);
  }
#pragma unroll
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    if (tensor.after[i]) *reinterpret_cast<Group *>(tensor.after[i] + first) = state[i];
  }
}

template <class real>
KERNEL step_chunks(const __grid_constant__ StepList<real> list) {
  constexpr int SIZE = PACK_BYTES / sizeof(real);
  int current = 0;
  FOR_EACH_BLOCK(chunk, list.chunks) {
    while (current + 1 < list.count && list.tensors[current + 1].first_chunk <= chunk) current++;
    const StepTensor<real> &tensor = list.tensors[current];
    int64_t begin = (chunk - tensor.first_chunk) * STEP_CHUNK;
    int64_t end = cn_min(begin + STEP_CHUNK, tensor.numel);
    int64_t packs_end = tensor.aligned ? end - end % SIZE : begin;
    for (int64_t i = begin + threadIdx.x * SIZE; i < packs_end; i += BLOCK * SIZE)
      step_group<Pack<real>>(tensor, list.is_sgd, i);
    for (int64_t i = packs_end + threadIdx.x; i < end; i += BLOCK)
      step_group<Single<real>>(tensor, list.is_sgd, i);
  }
}

template <class real>
static StepRates<real> rates_for(cn_optimizer optimizer, const cn_step_options &options) {
  StepRates<real> rates = {};
  rates.beta1 = (real)options.beta1;
  rates.decay = optimizer == CN_ADAMW ? 0 : (real)options.weight_decay;
  if (optimizer == CN_SGD) {
    rates.step_size = (real)options.lr;
    /* The first momentum is the gradient itself, undamped. */
    rates.intake1 = options.step == 1 ? 1 : (real)(1 - options.beta2);
    rates.nesterov = options.nesterov;
    return rates;
  }
  rates.step_size = (real)(options.lr / (1 - pow(options.beta1, options.step)));
  rates.shrink = optimizer == CN_ADAMW ? (real)(options.lr * options.weight_decay) : 0;
  rates.intake1 = (real)(1 - options.beta1);
  rates.beta2 = (real)options.beta2;
  rates.intake2 = (real)(1 - options.beta2);
  rates.unbias = (real)(1 / (1 - pow(options.beta2, options.step)));
  rates.eps = (real)options.eps;
  return rates;
}

template <class real>
static void append(StepList<real> &list, cn_optimizer optimizer, const cn_step_entry &entry) {
  StepTensor<real> &tensor = list.tensors[list.count++];
  tensor = {entry.numel, list.chunks, static_cast<const real *>(entry.grad)};
  tensor.rates = rates_for<real>(optimizer, entry.options);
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
    list.is_sgd = attrs.optimizer == CN_SGD;
    while (next < attrs.count && list.count < StepList<real>::CAPACITY)
      append(list, attrs.optimizer, attrs.entries[next++]);
    call.launch_blocks(step_chunks<real>, list.chunks, list);
  }
}
INSTANTIATE_FOR_REALS(run_optimizer_step);
