/* One function for each command. Its file instantiates it for the types that dispatch.cu lists. */
#ifndef CN_CUDA_KERNELS_CUH
#define CN_CUDA_KERNELS_CUH

#include "instance.cuh"

/* These read the dtypes from their operands. */
void run_copy(const Call &call);
void run_map(const Call &call);
void run_select(const Call &call);
void run_take(const Call &call);
void run_matmul(const Call &call);
void run_product_sum(const Call &call);

/* These take float64 only. */
void run_check_indices(const Call &call);
void run_multinomial(const Call &call);

// clang-format off
template <class T> void run_reduce(const Call &call);
template <class T> void run_arg_reduce(const Call &call);
template <class T> void run_softmax(const Call &call);
template <class T> void run_softmax_backward(const Call &call);
template <class T> void run_cross_entropy(const Call &call);
template <class T> void run_cross_entropy_backward(const Call &call);
template <class T> void run_row_norm(const Call &call);
template <class T> void run_row_norm_backward(const Call &call);
template <class T> void run_channel_norm(const Call &call);
template <class T> void run_channel_norm_backward(const Call &call);
template <class T> void run_attention(const Call &call);
template <class T> void run_attention_backward(const Call &call);
template <class T> void run_conv(const Call &call);
template <class T> void run_conv_input_grad(const Call &call);
template <class T> void run_conv_weight_grad(const Call &call);
template <class T> void run_max_pool(const Call &call);
template <class T> void run_max_pool_pick(const Call &call);
template <class T> void run_max_pool_backward(const Call &call);
template <class T> void run_avg_pool(const Call &call);
template <class T> void run_avg_pool_backward(const Call &call);
template <class T> void run_cumsum(const Call &call);
template <class T> void run_lstm_gates(const Call &call);
template <class T> void run_lstm_gates_backward(const Call &call);
template <class T> void run_put_add(const Call &call);
template <class T> void run_sort(const Call &call);
template <class T> void run_sequence(const Call &call);
template <class T> void run_random(const Call &call);
template <class T> void run_optimizer_step(const Call &call);
// clang-format on

#define INSTANTIATE_FOR_REALS(function)        \
  template void function<float>(const Call &); \
  template void function<double>(const Call &)

#endif
