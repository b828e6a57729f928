/* Sorting and top-k. A sort is differentiated as taking the elements in their new order. */
#include "ops/ops.h"

/* The first `count` elements along the last dimension, in order, and if asked where they were. */
static cn_tensor *sort_rows(cn_ctx *cx, cn_tensor *x, int64_t count, bool descending,
                            cn_tensor **positions) {
  if (cn_failed(cx) || !cn_require_int32_size(cx, x->shape[x->rank - 1])) return NULL;
  cn_dtype dtype = cn_kernel_dtype(x->pool, CN_SORT, x->dtype);
  cn_dims shape = cn_shape_of(x);
  count = shape.at[x->rank - 1] = cn_min(count, x->shape[x->rank - 1]);
  cn_launch launch = {CN_SORT, .in = {cn_dense_as(cx, cn_detach(cx, x), dtype)},
                      .out = {cn_allocate(cx, (cn_blueprint){x->pool, dtype, shape})},
                      .attrs.sort = {cn_extent_around(x, x->rank - 1), count, descending}};
  if (positions)
    launch.out[1] = *positions = cn_allocate(cx, (cn_blueprint){x->pool, CN_INT64, shape});
  return cn_cast(cx, cn_run(cx, &launch), x->dtype);
}

static cn_tensor *first_positions(cn_ctx *cx, cn_tensor *x, int64_t count, int64_t dim,
                                  bool descending) {
  cn_tensor *rows = cn_transpose(cx, cn_detach(cx, x), dim, -1), *positions = NULL;
  if (!rows) return NULL;
  if (rows->rank == 0) return cn_constant(cx, x->pool, CN_INT32, 0, NULL, 0);
  sort_rows(cx, rows, count, descending, &positions);
  return cn_dense_as(cx, cn_transpose(cx, positions, dim, -1), CN_INT32);
}

cn_tensor *cn_argsort(cn_ctx *cx, cn_tensor *x, int64_t dim, bool descending) {
  return first_positions(cx, x, INT64_MAX, dim, descending);
}

cn_tensor *cn_topk(cn_ctx *cx, cn_tensor *x, int64_t k, int64_t dim, bool largest) {
  if (k < 0) return cn_fail(cx, CN_ERR_SIZE, "k must not be negative, but it is %" PRId64 ".", k);
  if (!cn_require_rank(cx, x, "the tensor", 1, CN_MAX_RANK)) return NULL;
  cn_tensor *rows = cn_transpose(cx, x, dim, -1), *positions = NULL;
  if (!rows) return NULL;
  cn_tensor *sorted = sort_rows(cx, rows, k, largest, cn_is_tracked(cx, rows) ? &positions : NULL);
  sorted = cn_record_as_taken(cx, sorted, rows, rows->rank - 1, positions);
  return cn_contiguous(cx, cn_transpose(cx, sorted, dim, -1));
}

cn_tensor *cn_sort(cn_ctx *cx, cn_tensor *x, int64_t dim, bool descending) {
  return cn_topk(cx, x, INT64_MAX, dim, descending);
}

cn_tensor *cn_topk_indices(cn_ctx *cx, cn_tensor *x, int64_t k, int64_t dim, bool largest) {
  int along = cn_dim(cx, x, dim);
  if (!cn_require_rank(cx, x, "the tensor", 1, CN_MAX_RANK)) return NULL;
  if (k < 0 || k > x->shape[along]) {
    return cn_fail(cx, CN_ERR_SIZE,
                   "k must be from 0 to %" PRId64 " for dimension %d of shape %s, not %" PRId64 ".",
                   x->shape[along], along, CN_SHAPE(x), k);
  }
  return first_positions(cx, x, k, along, largest);
}
