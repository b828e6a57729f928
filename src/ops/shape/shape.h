/* Ops that copy, view, cut, join or reorder. */
#ifndef CN_OPS_SHAPE_H
#define CN_OPS_SHAPE_H

#include "ops/rules/rules.h"

/* ---- copy.c */

/* Writes into a tensor that nothing else has seen yet. Not recorded. */
cn_tensor *cn_copy_into(cn_ctx *cx, cn_tensor *out, cn_tensor *x);
cn_tensor *cn_clone(cn_ctx *cx, cn_tensor *x);
cn_tensor *cn_cast(cn_ctx *cx, cn_tensor *x, cn_dtype dtype);
/* Dense and of this dtype, as most kernels need. NULL stays NULL. */
cn_tensor *cn_dense_as(cn_ctx *cx, cn_tensor *x, cn_dtype dtype);
cn_tensor *cn_contiguous(cn_ctx *cx, cn_tensor *x);
cn_tensor *cn_detach(cn_ctx *cx, cn_tensor *x);
/* Always a new tensor, on the same storage. */
cn_tensor *cn_identity(cn_ctx *cx, cn_tensor *x);
cn_tensor *cn_transfer(cn_ctx *cx, cn_tensor *x, cn_pool *pool);
/* Copies the elements, in row-major order and converted, to the host's memory. */
void cn_read(cn_ctx *cx, cn_tensor *x, cn_dtype dtype, void *host);

/* ---- view.c */

/* One size may be -1. cn_view_as fails where cn_reshape would copy. */
cn_tensor *cn_view_as(cn_ctx *cx, cn_tensor *x, cn_dims shape);
cn_tensor *cn_reshape(cn_ctx *cx, cn_tensor *x, cn_dims shape);
cn_tensor *cn_flatten(cn_ctx *cx, cn_tensor *x, int64_t first, int64_t last);
/* A view, whatever x's strides, in which a dimension is cut into runs of `size`, which divides it.
 * The caller has checked that there is room for one more. */
cn_tensor *cn_unflatten(cn_ctx *cx, cn_tensor *x, int dim, int64_t size);
cn_tensor *cn_permute(cn_ctx *cx, cn_tensor *x, cn_dims order);
cn_tensor *cn_transpose(cn_ctx *cx, cn_tensor *x, int64_t first, int64_t second);
static inline cn_tensor *cn_flipped(cn_ctx *cx, cn_tensor *matrices) {
  return cn_transpose(cx, matrices, -2, -1);
}
cn_tensor *cn_expand(cn_ctx *cx, cn_tensor *x, cn_dims shape);
/* As cn_expand, but x itself if it has that shape. */
cn_tensor *cn_broadcast_to(cn_ctx *cx, cn_tensor *x, cn_dims shape);
/* NULL means every dimension of size 1. */
cn_tensor *cn_squeeze(cn_ctx *cx, cn_tensor *x, const cn_dims *dims);
/* The view at one position of a dimension, which it lacks. A negative one counts from the end. */
cn_tensor *cn_slice_at(cn_ctx *cx, cn_tensor *x, int64_t dim, int64_t index);
/* The dimensions are positions in the result. */
cn_tensor *cn_unsqueeze(cn_ctx *cx, cn_tensor *x, cn_dims dims);
/* The order that moves these dimensions to the end, and the order that undoes an order. */
cn_dims cn_order_with_last(int rank, cn_dim_set last);
cn_dims cn_inverse_order(cn_dims order);

/* ---- window.c */

/* As a script gives it: negative positions count from the end, and all are clamped. */
typedef struct cn_range {
  double start, end;
  int64_t step;
} cn_range;

cn_tensor *cn_slice(cn_ctx *cx, cn_tensor *x, const cn_range *ranges, int count);
/* `count` elements, `step` apart, along one dimension. The caller keeps them in range. */
cn_tensor *cn_narrow(cn_ctx *cx, cn_tensor *x, int dim, int64_t start, int64_t count, int64_t step);
/* The same with a step of 1, as a script gives it: `start` may count from the end. */
cn_tensor *cn_checked_narrow(cn_ctx *cx, cn_tensor *x, int64_t dim, int64_t start, int64_t count);
/* Its adjoint: zeros that are `size` long, with x at those places. */
cn_tensor *cn_widen(cn_ctx *cx, cn_tensor *x, int dim, int64_t start, int64_t size, int64_t step);
/* Amounts come in pairs, last dimension first; a negative one crops. */
cn_tensor *cn_pad(cn_ctx *cx, cn_tensor *x, const int64_t *amounts, int count, double value);
cn_tensor *cn_unfold(cn_ctx *cx, cn_tensor *x, int64_t dim, int64_t size, int64_t step);

/* ---- join.c */

cn_tensor *cn_cat(cn_ctx *cx, cn_tensor *const *parts, int count, int64_t dim);
/* Overwrites the entries of `parts`. */
cn_tensor *cn_stack(cn_ctx *cx, cn_tensor **parts, int count, int64_t dim);

/* ---- rearrange.c */

cn_tensor *cn_flip(cn_ctx *cx, cn_tensor *x, cn_dims dims);
/* With no dimensions, one shift moves the elements in row-major order. */
cn_tensor *cn_roll(cn_ctx *cx, cn_tensor *x, cn_dims shifts, cn_dims dims);
cn_tensor *cn_repeat(cn_ctx *cx, cn_tensor *x, cn_dims times);
/* Repeats each entry of a dimension, before the next. */
cn_tensor *cn_repeat_each(cn_ctx *cx, cn_tensor *x, int dim, int64_t times);

/* ---- diagonal.c. An offset above 0 is above the main diagonal. */

/* Of each matrix. It may be a view. */
cn_tensor *cn_diagonal(cn_ctx *cx, cn_tensor *matrices, int64_t offset);
/* A square matrix for each vector along the last dimension. */
cn_tensor *cn_diagonal_matrices(cn_ctx *cx, cn_tensor *vectors, int64_t offset);
/* The first for a matrix, as a copy, and the second for a vector. */
cn_tensor *cn_diag(cn_ctx *cx, cn_tensor *x, int64_t offset);

/* ---- pad_edges.c */

/* As cn_pad, but it mirrors the tensor about its edges, or else repeats them. */
cn_tensor *cn_pad_edges(cn_ctx *cx, cn_tensor *x, const int64_t *amounts, int count, bool reflects);

#endif
