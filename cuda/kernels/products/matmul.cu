#include "kernels.cuh"
#include "kernels/products/gemm.cuh"

/* Puts the bias in the output, for the product to be added to. */
static void start_from_bias(const Call &call) {
  const cn_command &matmul = call.command;
  cn_view in[CN_MAX_INPUTS] = {matmul.in[2]};
  cn_command step = {CN_COPY, in, matmul.out};
  if (!matmul.accumulates) return run_copy({call.device, step, call.workspace});
  step.kind = CN_MAP;
  in[CN_MAP_B] = matmul.out[0];
  step.attrs.map = {CN_MAP_add, CN_MAP_VALUE, cn_compute_dtype(matmul.out[0].dtype), 0, 0};
  run_map({call.device, step, call.workspace});
}

/* cuBLAS takes the dtype from the operands. */
template <class>
void run_matmul(const Call &call) {
  const cn_view &bias = call.command.in[2];
  Batch batch = batch_of(call.command.out[0]);
  Product product = product_of(call.command);
  if (bias.present) {
    if (bias.numel == product.n && gemm_with_bias(call, batch, product)) return;
    start_from_bias(call);
    product.accumulate = true;
    product.bias = nullptr;
  }
  gemm(call, batch, product);
}
INSTANTIATE_FOR_FLOATS(run_matmul);

template <class>
void run_product_sum(const Call &call) {
  const cn_view &out = call.command.out[0];
  int64_t m = out.shape[0], n = out.shape[1];
  Batch one = batch_of(out);
  for (int64_t i = 0; i < call.command.groups; i++) {
    const cn_view &left = call.command.in[2 * i], &right = call.command.in[2 * i + 1];
    int64_t rows = left.shape[0];
    gemm(call, one,
         {matrices_of(out), dense_matrices(left.data, one, rows, m).transposed(),
          dense_matrices(right.data, one, rows, n), m, n, rows, call.command.accumulates || i > 0});
  }
}
INSTANTIATE_FOR_REALS(run_product_sum);
