/* Copies, views, joins and padding. */
#include <stdlib.h>

#include "binding/exports/macros.h"
#include "ops/ops.h"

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

OP(narrow) {
  return cn_checked_narrow(CX, X, CN_INTEGER_ARG(1, "dim"), CN_INTEGER_ARG(2, "start"),
                           CN_INTEGER_ARG(3, "length"));
}
OP(slice_at) {
  return cn_slice_at(CX, X, CN_INTEGER_ARG(1, "dim"), CN_INTEGER_ARG(2, "index"));
}
OP(diag) {
  return cn_diag(CX, X, CN_INTEGER_ARG(1, "the diagonal"));
}

OP(transpose_matrix) {
  cn_tensor *x = X;
  return cn_require_rank(CX, x, "the tensor", 2, 2) ? cn_transpose(CX, x, 0, 1) : NULL;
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

OP(flip) {
  return cn_flip(CX, X, CN_DIMS_ARG(1, "dims"));
}
OP(roll) {
  return cn_roll(CX, X, CN_DIMS_ARG(1, "shifts"), CN_DIMS_ARG(2, "dims"));
}
OP(repeat) {
  return cn_repeat(CX, X, CN_DIMS_ARG(1, "sizes"));
}

/* (tensor, the counts or else 0, dim?, one count for all) */
OP(repeat_interleave) {
  cn_tensor *x = X, *counts = OPTIONAL_ARG(1);
  bool has_dim = !cn_is_missing(call, call->args[2]);
  int dim = has_dim ? cn_dim(CX, x, CN_INTEGER_ARG(2, "dim")) : 0;
  if (x && (!has_dim || x->rank == 0)) x = cn_reshape(CX, x, CN_DIMS(-1));
  return counts ? cn_repeat_interleave(CX, x, counts, dim)
                : cn_repeat_each(CX, x, dim, CN_INTEGER_ARG(3, "repeats"));
}

enum { WITH_VALUE, WITH_EDGES };

/* (tensor, amounts, and the value, or whether to reflect the edges) */
OP(pad) {
  cn_tensor *x = X;
  int64_t amounts[2 * CN_MAX_RANK];
  uint32_t count = cn_read_length(call, call->args[1], "pad", 2 * CN_MAX_RANK);
  for (uint32_t i = 0; i < count; i++)
    amounts[i] = cn_read_integer(call, cn_read_element(call, call->args[1], i), "pad");
  if (call->variant == WITH_EDGES)
    return cn_pad_edges(CX, x, amounts, (int)count, CN_FLAG_ARG(2, "the mode"));
  return cn_pad(CX, x, amounts, (int)count, CN_NUMBER_ARG(2, "the value"));
}

/* clang-format off */
const cn_export cn_shape_exports[] = {
    {"clone", copy}, {"contiguous", contiguous}, {"detach", detach}, {"cast", cast},
    {"view", view}, {"reshape", reshape}, {"expand", expand}, {"flatten", flatten},
    {"permute", permute}, {"transpose", transpose}, {"t", transpose_matrix},
    {"squeeze", squeeze}, {"unsqueeze", unsqueeze}, {"slice", slice}, {"unfold", unfold},
    {"narrow", narrow}, {"select", slice_at}, {"diag", diag},
    {"cat", join, .variant = CAT}, {"stack", join, .variant = STACK},
    {"flip", flip}, {"roll", roll}, {"repeat", repeat}, {"repeatInterleave", repeat_interleave},
    {"pad", pad, .variant = WITH_VALUE},
    {"padEdges", pad, .variant = WITH_EDGES, .profiled_as = "pad"},
    {NULL},
};
/* clang-format on */
