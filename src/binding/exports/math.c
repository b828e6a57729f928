/* Element-wise ops, masks and reductions. */
#include "binding/exports/macros.h"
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
OP_OVER_DIMS(nanmean, cn_nanmean(CX, x, dims, KEEP))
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
OP(cumprod) {
  return cn_cumprod(CX, X, CN_INTEGER_ARG(1, "dim"));
}

/* clang-format off */
const cn_export cn_math_exports[] = {
#define UNARY(name, kind, value, chain) {#name, unary, .variant = CN_MAP_##name},
#define BINARY(name, kind, value, chain_x, chain_z) {#name, binary, .variant = CN_MAP_##name},
#include "device/elementwise.def"
    {"lerp", lerp}, {"where", where}, {"maskedFill", masked_fill},
    {"triu", triangle, .variant = CN_MAP_ge}, {"tril", triangle, .variant = CN_MAP_le},

    {"sum", reduce, .variant = CN_SUM}, {"prod", reduce, .variant = CN_PROD},
    {"max", reduce, .variant = CN_MAX}, {"min", reduce, .variant = CN_MIN},
    {"argmax", arg_reduce, .variant = CN_MAX}, {"argmin", arg_reduce, .variant = CN_MIN},
    {"mean", mean}, {"var", variance}, {"std", deviation}, {"all", all}, {"any", any},
    {"softmax", softmax, .variant = CN_SOFTMAX_PLAIN},
    {"logSoftmax", softmax, .variant = CN_SOFTMAX_LOG},
    {"softmin", softmin}, {"logsumexp", logsumexp}, {"norm", vector_norm}, {"cumsum", cumsum},
    {"cumprod", cumprod}, {"nanmean", nanmean},
    {NULL},
};
/* clang-format on */
