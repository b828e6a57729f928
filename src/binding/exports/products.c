/* Matrix products and contractions. */
#include <stdlib.h>

#include "binding/exports/macros.h"
#include "ops/ops.h"

/* The variant's two digits are the operands' ranks. */
OP(matmul_of_ranks) {
  return cn_matmul_of_ranks(CX, X, CN_TENSOR_ARG(1), call->variant / 10, call->variant % 10);
}
OP(matmul) {
  return cn_matmul(CX, X, CN_TENSOR_ARG(1));
}
OP(linear) {
  return cn_linear(CX, X, CN_TENSOR_ARG(1), OPTIONAL_ARG(2));
}
OP(tensordot) {
  return cn_tensordot(CX, X, CN_TENSOR_ARG(1), CN_DIMS_ARG(2, "axes"), CN_DIMS_ARG(3, "axes"));
}
OP(einsum) {
  int count;
  cn_tensor **operands = cn_tensor_list_arg(call, 0, &count);
  char *equation = cn_read_text(call, call->args[1], "the equation");
  cn_tensor *out = cn_einsum(CX, equation, operands, count);
  free(equation);
  free(operands);
  return out;
}

/* clang-format off */
const cn_export cn_product_exports[] = {
    {"dot", matmul_of_ranks, .variant = 11}, {"mv", matmul_of_ranks, .variant = 21},
    {"mm", matmul_of_ranks, .variant = 22}, {"bmm", matmul_of_ranks, .variant = 33},
    {"matmul", matmul}, {"linear", linear}, {"tensordot", tensordot}, {"einsum", einsum},
    {NULL},
};
/* clang-format on */
