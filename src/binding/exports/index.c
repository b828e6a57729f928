/* The ops that pick or place elements. */
#include "binding/exports/macros.h"
#include "binding/exposure.h"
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

OP(median) {
  return cn_median(CX, X);
}
OP(median_indices) {
  return cn_median_indices(CX, X, CN_INTEGER_ARG(1, "dim"));
}

OP(nonzero) {
  return cn_nonzero(CX, X);
}
OP(masked_select) {
  return cn_masked_select(CX, X, CN_TENSOR_ARG(1));
}

/* (target, values, and for indexPut_ the list of indices and whether to add) */
static napi_value write_in_place(cn_call *call) {
  cn_tensor *target = X, *values = CN_TENSOR_ARG(1);
  /* Even a write of nothing ends by showing the storage in its array, so that is read first. */
  if (target && target->storage->exposure) cn_data(CX, target);
  if (cn_is_missing(call, call->args[2])) {
    cn_write(CX, target, values);
  } else {
    int count;
    cn_tensor **indices = cn_tensor_list_arg(call, 2, &count);
    cn_write_at(CX, target, indices, count, values, CN_FLAG_ARG(3, "accumulate"));
    free(indices);
  }
  if (target) cn_update_array(call, target->storage);
  return NULL;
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
    {"median", median},
    {"medianIndices", median_indices, .profiled_as = "median"},
    {"nonzero", nonzero},
    {"maskedSelect", masked_select},
    {"write", .function = write_in_place, .profiled_as = "(in place)"},
    {NULL},
};
