/* Arithmetic, views, reductions and products. */
#include <stdlib.h>

#include "binding/op_macros.h"
#include "ops/ops.h"

OP(unary) {
  return cn_unary(CX, (cn_map_op)call->variant, X, CN_NUMBER_ARG(1, "the first argument"),
                  CN_NUMBER_ARG(2, "the second argument"));
}

static double parameter_arg(cn_call *call, int index) {
  return cn_is_missing(call, call->args[index]) ? 0 : CN_NUMBER_ARG(index, "a parameter");
}

/* The second operand is a slot; or 0 and then a number; or the slot of a plain array, and then
 * whether that is whole. The row's two parameters follow, if it has any. */
OP(binary) {
  cn_map_op op = (cn_map_op)call->variant;
  cn_tensor *x = X, *z = OPTIONAL_ARG(1);
  double p = parameter_arg(call, 3), q = parameter_arg(call, 4);
  if (!z)
    return cn_binary_with(CX, op, x, cn_plain_number(CX, op, x, CN_NUMBER_ARG(2, "the operand")), p,
                          q);
  if (cn_is_missing(call, call->args[2])) return cn_binary_with(CX, op, x, z, p, q);
  return cn_with_plain(CX, op, x, z, CN_FLAG_ARG(2, "wholeness"), p, q);
}

OP(lerp) {
  return cn_lerp(CX, X, CN_TENSOR_ARG(1), CN_TENSOR_ARG(2));
}
OP(where) {
  return cn_where(CX, X, CN_TENSOR_ARG(1), CN_TENSOR_ARG(2));
}
OP(masked_fill) {
  return cn_masked_fill(CX, X, CN_TENSOR_ARG(1), CN_NUMBER_ARG(2, "the value"));
}
OP(triangle) {
  return cn_triangle(CX, X, (cn_map_op)call->variant, CN_INTEGER_ARG(1, "the diagonal"));
}

OP(copy) {
  return cn_clone(CX, X);
}
OP(contiguous) {
  return cn_contiguous(CX, X);
}
OP(detach) {
  return cn_detach(CX, X);
}
/* Integers have no derivative, so a conversion to them leaves the graph. */
OP(cast) {
  cn_dtype dtype = cn_read_dtype(call, call->args[1]);
  return cn_cast(CX, cn_is_float(dtype) ? X : cn_detach(CX, X), dtype);
}

OP(view) {
  return cn_view_as(CX, X, CN_DIMS_ARG(1, "the shape"));
}
OP(reshape) {
  cn_tensor *x = X;
  cn_dims shape = CN_DIMS_ARG(1, "the shape");
  return cn_reshape(CX, cn_contiguous(CX, x), shape);
}
OP(expand) {
  return cn_expand(CX, X, CN_DIMS_ARG(1, "the shape"));
}
OP(flatten) {
  return cn_flatten(CX, X, CN_INTEGER_ARG(1, "startDim"), CN_INTEGER_ARG(2, "endDim"));
}
OP(permute) {
  return cn_permute(CX, X, CN_DIMS_ARG(1, "dims"));
}
OP(transpose) {
  return cn_transpose(CX, X, CN_INTEGER_ARG(1, "dim1"), CN_INTEGER_ARG(2, "dim2"));
}
OP(unsqueeze) {
  return cn_unsqueeze(CX, X, CN_DIMS_ARG(1, "dim"));
}
OP(unfold) {
  return cn_unfold(CX, X, CN_INTEGER_ARG(1, "dim"), CN_INTEGER_ARG(2, "size"),
                   CN_INTEGER_ARG(3, "step"));
}

OP(transpose_matrix) {
  cn_tensor *x = X;
  return cn_require_rank(CX, x, "the tensor", 2, 2) ? cn_transpose(CX, x, 0, 1) : NULL;
}

/* NULL if the argument was left out. */
static const cn_dims *optional_dims(cn_call *call, int index, cn_dims *dims) {
  if (cn_is_missing(call, call->args[index])) return NULL;
  *dims = CN_DIMS_ARG(index, "dims");
  return dims;
}

OP(squeeze) {
  return cn_squeeze(CX, X, optional_dims(call, 1, &(cn_dims){0}));
}

static cn_range read_range(cn_call *call, napi_value list) {
  cn_range range = {0, INFINITY, 1};
  uint32_t length = cn_is_missing(call, list) ? 0 : cn_read_length(call, list, "a range", 3);
  for (uint32_t i = 0; i < length; i++) {
    napi_value entry = cn_read_element(call, list, i);
    if (cn_is_missing(call, entry) && entry) continue;
    if (i == 0) range.start = cn_read_number(call, entry, "a range's start");
    if (i == 1) range.end = cn_read_number(call, entry, "a range's end");
    if (i == 2) range.step = cn_read_integer(call, entry, "a range's step");
  }
  return range;
}

OP(slice) {
  cn_tensor *x = X;
  cn_range ranges[CN_MAX_RANK];
  uint32_t count = cn_read_length(call, call->args[1], "ranges", CN_MAX_RANK);
  for (uint32_t i = 0; i < count; i++)
    ranges[i] = read_range(call, cn_read_element(call, call->args[1], i));
  return cn_slice(CX, x, ranges, (int)count);
}

enum { CAT, STACK };

OP(join) {
  int count;
  cn_tensor **parts = cn_tensor_list_arg(call, 0, &count);
  int64_t dim = CN_INTEGER_ARG(1, "dim");
  if (count == 0) cn_report(CX, CN_ERR_VALUE, "there are no tensors to join.");
  cn_tensor *out =
      call->variant == STACK ? cn_stack(CX, parts, count, dim) : cn_cat(CX, parts, count, dim);
  free(parts);
  return out;
}

/* Defines an op that has x and `dims`, read from its first two arguments. */
#define OP_OVER_DIMS(name, expression)                                             \
  OP(name) {                                                                       \
    cn_tensor *x = X;                                                              \
    cn_dim_set dims = cn_dim_set_of(CX, x, optional_dims(call, 1, &(cn_dims){0})); \
    return (expression);                                                           \
  }
#define KEEP CN_FLAG_ARG(2, "keepDims")

OP_OVER_DIMS(reduce, cn_reduce(CX, (cn_reduction)call->variant, x, dims, KEEP))
OP_OVER_DIMS(mean, cn_mean(CX, x, dims, KEEP))
OP_OVER_DIMS(variance, cn_variance(CX, x, dims, KEEP))
OP_OVER_DIMS(deviation, cn_std(CX, x, dims, KEEP))
OP_OVER_DIMS(all, cn_all(CX, x, dims, KEEP))
OP_OVER_DIMS(any, cn_any(CX, x, dims, KEEP))
OP_OVER_DIMS(softmax, cn_softmax(CX, x, dims, (cn_softmax_kind)call->variant))
OP_OVER_DIMS(softmin, cn_softmin(CX, x, dims))
OP_OVER_DIMS(logsumexp, cn_logsumexp(CX, x, dims))
OP_OVER_DIMS(vector_norm, cn_vector_norm(CX, x, CN_NUMBER_ARG(3, "p"), dims, KEEP))

OP(arg_reduce) {
  cn_tensor *x = X;
  const cn_dims *dim =
      cn_is_missing(call, call->args[1]) ? NULL : &CN_DIMS(CN_INTEGER_ARG(1, "dim"));
  return cn_arg_reduce(CX, (cn_reduction)call->variant, x, cn_dim_set_of(CX, x, dim), KEEP);
}

OP(cumsum) {
  return cn_cumsum(CX, X, CN_INTEGER_ARG(1, "dim"));
}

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
const cn_export cn_op_exports[] = {
#define UNARY(name, kind, value, chain) {#name, unary, .variant = CN_MAP_##name},
#define BINARY(name, kind, value, chain_x, chain_z) {#name, binary, .variant = CN_MAP_##name},
#include "core/elementwise.def"
    {"lerp", lerp}, {"where", where}, {"maskedFill", masked_fill},
    {"triu", triangle, .variant = CN_MAP_ge}, {"tril", triangle, .variant = CN_MAP_le},

    {"clone", copy}, {"contiguous", contiguous}, {"detach", detach}, {"cast", cast},
    {"view", view}, {"reshape", reshape}, {"expand", expand}, {"flatten", flatten},
    {"permute", permute}, {"transpose", transpose}, {"t", transpose_matrix},
    {"squeeze", squeeze}, {"unsqueeze", unsqueeze}, {"slice", slice}, {"unfold", unfold},
    {"cat", join, .variant = CAT}, {"stack", join, .variant = STACK},

    {"sum", reduce, .variant = CN_SUM}, {"prod", reduce, .variant = CN_PROD},
    {"max", reduce, .variant = CN_MAX}, {"min", reduce, .variant = CN_MIN},
    {"argmax", arg_reduce, .variant = CN_MAX}, {"argmin", arg_reduce, .variant = CN_MIN},
    {"mean", mean}, {"var", variance}, {"std", deviation}, {"all", all}, {"any", any},
    {"softmax", softmax, .variant = CN_SOFTMAX_PLAIN},
    {"logSoftmax", softmax, .variant = CN_SOFTMAX_LOG},
    {"softmin", softmin}, {"logsumexp", logsumexp}, {"norm", vector_norm}, {"cumsum", cumsum},

    {"dot", matmul_of_ranks, .variant = 11}, {"mv", matmul_of_ranks, .variant = 21},
    {"mm", matmul_of_ranks, .variant = 22}, {"bmm", matmul_of_ranks, .variant = 33},
    {"matmul", matmul}, {"linear", linear}, {"tensordot", tensordot}, {"einsum", einsum},
    {NULL},
};
/* clang-format on */
