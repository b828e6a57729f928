/* The two loops behind every element-wise command.
 *
 * An Expression has `real operator()(a, b, out, grad, p, q)`. The packed loop is compiled once for
 * each expression and moves 16 bytes at a time. The general loop takes any dtypes and strides.
 */
#ifndef CN_CUDA_ELEMENTWISE_CUH
#define CN_CUDA_ELEMENTWISE_CUH

#include "device/loop.h"
#include "kernels/numbers.cuh"

struct Identity {
  template <class real>
  DEVICE_INLINE real operator()(real x, real, real, real, real, real) const {
    return x;
  }
};

struct Select {
  template <class real>
  DEVICE_INLINE real operator()(real condition, real if_true, real if_false, real, real,
                                real) const {
    return condition != 0 ? if_true : if_false;
  }
};

struct Lerp {
  template <class real>
  DEVICE_INLINE real operator()(real from, real to, real weight, real, real, real) const {
    return from + weight * (to - from);
  }
};

struct Operand {
  void *data; /* NULL for a constant, as which an absent operand passes too. */
  double constant;
  cn_dtype dtype;
};

struct Elementwise {
  cn_loop loop;
  Operand operands[CN_LOOP_OPERANDS];
  double p, q;
  int64_t begin, end; /* The elements to compute, counted in loop order. */
};

using PackedKernel = void (*)(Elementwise);

Elementwise plan_elementwise(const cn_command &command, double p, double q);

/* Whether every input that has data is of dtype `in`, and the output of dtype `out`. */
bool has_dtypes(const Elementwise &job, cn_dtype in, cn_dtype out);

/* Runs a packed kernel on as much of the job as it can take, and leaves the rest in `job`. */
void run_packs(const Call &call, Elementwise &job, PackedKernel kernel, int pack_size);

/* Each operand's offset at element number `position`. */
DEVICE_INLINE void locate(const cn_loop &loop, int64_t position,
                          int64_t (&offsets)[CN_LOOP_OPERANDS]) {
  int last = loop.rank - 1;
#pragma unroll
  for (int i = 0; i < CN_LOOP_OPERANDS; i++) offsets[i] = 0;
#pragma unroll 1
  for (int dim = 0; dim <= last; dim++) {
    int64_t rest = dim == last ? 0 : position / loop.shape[dim];
    int64_t index = position - rest * loop.shape[dim];
#pragma unroll
    for (int i = 0; i < CN_LOOP_OPERANDS; i++) offsets[i] += index * loop.strides[i][dim];
    position = rest;
  }
}

template <class T, int SIZE>
DEVICE_INLINE void load_pack(const Elementwise &job, int input, int64_t offset,
                             float (&numbers)[SIZE]) {
  const Operand &operand = job.operands[input];
  const T *data = static_cast<const T *>(operand.data);
  if (data && job.loop.strides[input][0] != 0) {
    Pack<T, SIZE> pack = *reinterpret_cast<const Pack<T, SIZE> *>(data + offset);
#pragma unroll
    for (int i = 0; i < SIZE; i++) numbers[i] = widen(pack.at[i]);
  } else {
    float repeated = data ? widen(data[offset]) : (float)operand.constant;
#pragma unroll
    for (int i = 0; i < SIZE; i++) numbers[i] = repeated;
  }
}

template <class In, class Out>
constexpr int PACK_SIZE = PACK_BYTES / (sizeof(In) < sizeof(Out) ? sizeof(In) : sizeof(Out));

/* The compiler drops the loads of inputs that the expression does not read. */
template <class Expression, class In, class Out = In>
KERNEL packed_loop(const __grid_constant__ Elementwise job) {
  constexpr int SIZE = PACK_SIZE<In, Out>;
  float p = (float)job.p, q = (float)job.q;
  FOR_EACH_ITEM(pack, job.end / SIZE) {
    int64_t offsets[CN_LOOP_OPERANDS];
    locate(job.loop, pack * SIZE, offsets);
    float in[CN_MAP_INPUTS][SIZE];
#pragma unroll
    for (int i = 0; i < CN_MAP_INPUTS; i++) load_pack<In>(job, i, offsets[i], in[i]);
    Pack<Out, SIZE> results;
#pragma unroll
    for (int i = 0; i < SIZE; i++)
      results.at[i] = narrow<Out>(Expression()(in[0][i], in[1][i], in[2][i], in[3][i], p, q));
    Out *out = static_cast<Out *>(job.operands[CN_LOOP_OUT].data) + offsets[CN_LOOP_OUT];
    *reinterpret_cast<Pack<Out, SIZE> *>(out) = results;
  }
}

template <class real>
DEVICE_INLINE real load_any(const Operand &operand, int64_t offset) {
  if (!operand.data) return (real)operand.constant;
  switch (operand.dtype) {
#define LOAD_CASE(dtype, type, load, store) \
  case dtype:                               \
    return (real)load(static_cast<const type *>(operand.data)[offset]);
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) \
  LOAD_CASE(CN_##ID, type, load, store)
#include "device/dtypes.def"
#undef LOAD_CASE
    default: return 0;
  }
}

template <class real>
DEVICE_INLINE void store_any(const Operand &operand, int64_t offset, real number) {
  switch (operand.dtype) {
#define STORE_CASE(dtype, type, load, store)                   \
  case dtype:                                                  \
    static_cast<type *>(operand.data)[offset] = store(number); \
    break;
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) \
  STORE_CASE(CN_##ID, type, load, store)
#include "device/dtypes.def"
#undef STORE_CASE
    default: break;
  }
}

template <class real, class Expression>
KERNEL general_loop(const __grid_constant__ Elementwise job, Expression expression) {
  FOR_EACH_ITEM(item, job.end - job.begin) {
    int64_t offsets[CN_LOOP_OPERANDS];
    locate(job.loop, job.begin + item, offsets);
    real in[CN_MAP_INPUTS];
#pragma unroll
    for (int i = 0; i < CN_MAP_INPUTS; i++) in[i] = load_any<real>(job.operands[i], offsets[i]);
    store_any(job.operands[CN_LOOP_OUT], offsets[CN_LOOP_OUT],
              expression(in[0], in[1], in[2], in[3], (real)job.p, (real)job.q));
  }
}

template <class real, class Expression>
void run_general(const Call &call, const Elementwise &job, Expression expression) {
  call.launch(general_loop<real, Expression>, job.end - job.begin, job, expression);
}

#endif
