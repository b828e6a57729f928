/* The ops that pick, place or reorder elements. */
#include "binding/op_macros.h"
#include "ops/indexing.h"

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

OP(flip) {
  return cn_flip(CX, X, CN_DIMS_ARG(1, "dims"));
}
OP(roll) {
  return cn_roll(CX, X, CN_DIMS_ARG(1, "shifts"), CN_DIMS_ARG(2, "dims"));
}
OP(repeat) {
  return cn_repeat(CX, X, CN_DIMS_ARG(1, "sizes"));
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
    {"flip", flip},
    {"roll", roll},
    {"repeat", repeat},
    {NULL},
};
