/* The ops that pick or place elements. */
#include "binding/exports/macros.h"
#include "ops/ops.h"

OP(take) {
  return cn_index(CX, X, CN_TENSOR_ARG(1));
}
OP(gather) {
  return cn_gather(CX, X, CN_INTEGER_ARG(2, "dim"), CN_TENSOR_ARG(1));
}
OP(index_select) {
  return cn_index_select(CX, X, CN_INTEGER_ARG(2, "dim"), CN_TENSOR_ARG(1));
}
OP(scatter) {
  return cn_scatter(CX, X, CN_INTEGER_ARG(3, "dim"), CN_TENSOR_ARG(1), CN_TENSOR_ARG(2),
                    call->variant);
}
OP(one_hot) {
  return cn_one_hot(CX, X, CN_INTEGER_ARG(1, "numClasses"));
}

OP(sort) {
  return cn_sort(CX, X, CN_INTEGER_ARG(1, "dim"), CN_FLAG_ARG(2, "descending"));
}
OP(argsort) {
  return cn_argsort(CX, X, CN_INTEGER_ARG(1, "dim"), CN_FLAG_ARG(2, "descending"));
}
OP(topk) {
  return cn_topk(CX, X, CN_INTEGER_ARG(1, "k"), CN_INTEGER_ARG(2, "dim"),
                 CN_FLAG_ARG(3, "largest"));
}
OP(topk_indices) {
  return cn_topk_indices(CX, X, CN_INTEGER_ARG(1, "k"), CN_INTEGER_ARG(2, "dim"),
                         CN_FLAG_ARG(3, "largest"));
}

const cn_export cn_index_exports[] = {
    {"index", take},
    {"gather", gather},
    {"indexSelect", index_select},
    {"scatter", scatter, .variant = true},
    {"scatterAdd", scatter, .variant = false},
    {"oneHot", one_hot},
    {"sort", sort},
    {"argsort", argsort},
    {"topk", topk},
    {"topkIndices", topk_indices, .profiled_as = "topkWithIndices"},
    {NULL},
};
