#include "kernels.cuh"
#include "kernels/products/gemm.cuh"

/* Puts the bias in the output, for the product to be added to. */
static void start_from_bias(const Call &call) {
  const cn_command &matmul = call.command;
  cn_command step = {};
  step.in[CN_MAP_A] = matmul.in[2];
  step.out[0] = matmul.out[0];
  if (!matmul.attrs.matmul.accumulate) {
    step.kind = CN_COPY;
    return run_copy({call.device, step, call.workspace});
  }
  step.kind = CN_MAP;
  step.in[CN_MAP_B] = matmul.out[0];
  step.attrs.map = {CN_MAP_add, CN_MAP_VALUE, cn_compute_dtype(matmul.out[0].dtype), 0, 0};
  run_map({call.device, step, call.workspace});
}

void run_matmul(const Call &call) {
  const cn_view &a = call.command.in[0], &b = call.command.in[1], &out = call.command.out[0];
  bool has_bias = call.command.in[2].present;
  if (has_bias) start_from_bias(call);
  gemm(call, batch_of(out),
       {matrices_of(out), matrices_of(a), matrices_of(b), out.shape[out.rank - 2],
        out.shape[out.rank - 1], a.shape[a.rank - 1],
        has_bias || call.command.attrs.matmul.accumulate});
}

void run_product_sum(const Call &call) {
  const cn_view &out = call.command.out[0];
  const auto &attrs = call.command.attrs.product_sum;
  int64_t m = out.shape[0], n = out.shape[1];
  Batch one = batch_of(out);
  for (int64_t i = 0; i < attrs.count; i++) {
    const cn_product_term &term = attrs.terms[i];
    gemm(call, one,
         {matrices_of(out), dense_matrices(term.left, one, term.rows, m).transposed(),
          dense_matrices(term.right, one, term.rows, n), m, n, term.rows,
          attrs.accumulate || i > 0});
  }
}
