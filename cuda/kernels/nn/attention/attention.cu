/* Which cores run attention. passes.cuh has the algorithm. */
#include "kernels.cuh"
#include "kernels/nn/attention/problem.cuh"
#include "kernels/warp_matrices.cuh"
#include "trial.cuh"

using namespace attention;

/* Tries every kernel that Element has, with all that can happen to a score, and ragged tiles. */
template <class Element>
static void try_tensor_cores(Trial &trial, cn_dtype dtype) {
  constexpr int64_t QUERIES = 131, KEYS = 77;
  constexpr double TOLERANCE = 0.03;
  trial.command.attrs.attention = {0.25, true, true, 3, {true, {1, 2}, 0.8, 1.25}};
  for (cn_command_kind kind : {CN_ATTENTION, CN_ATTENTION_BACKWARD}) {
    trial.command.kind = kind;
    for (int64_t width : {56, 128}) {
      Trial::Sizes per_query = {QUERIES, width}, per_key = {KEYS, width}, scores = {QUERIES, KEYS};
      trial.input(CN_QUERY, dtype, per_query);
      trial.output(CN_QUERY, dtype, per_query);
      for (int i : {CN_KEY, CN_VALUE}) trial.input(i, dtype, per_key);
      for (int i : {CN_SCORE_BIAS, CN_SCORE_MASK}) trial.input(i, CN_FLOAT32, scores);
      if (kind == CN_ATTENTION) {
        trial.output(1, CN_FLOAT32, {QUERIES, 2});
      } else {
        trial.input(CN_SCORE_STATS, CN_FLOAT32, {QUERIES, 2});
        for (int i : {CN_ATTENDED, CN_ATTENDED_GRAD}) trial.input(i, dtype, per_query);
        for (int i : {CN_KEY, CN_VALUE}) trial.output(i, dtype, per_key);
        trial.output(CN_SCORE_BIAS, CN_FLOAT32, scores);
      }
      trial.compare(run_on_tensor_cores<Element>, run_on_cuda_cores<float>, TOLERANCE);
    }
  }
}

template <class T>
void run_attention(const Call &call) {
  if constexpr (!std::is_same_v<T, double>) {
    constexpr bool IS_FLOAT32 = std::is_same_v<T, float>;
    using Element = std::conditional_t<IS_FLOAT32, __nv_bfloat16, T>;
    auto hold_trial = [](Trial &trial) { try_tensor_cores<Element>(trial, DTYPE_OF<T>); };
    if ((!IS_FLOAT32 || call.command.autocast) &&
        call.device.capability >= WARP_MATRICES_CAPABILITY &&
        is_trusted(call, "attention on tensor cores", DTYPE_OF<T>, hold_trial)) {
      call.took("TENSOR_CORES");
      return run_on_tensor_cores<Element>(call);
    }
  }
  run_on_cuda_cores<Real<T>>(call);
}
INSTANTIATE_FOR_FLOATS(run_attention);

template <class T>
void run_attention_backward(const Call &call) {
  run_attention<T>(call);
}
INSTANTIATE_FOR_FLOATS(run_attention_backward);
