/* Sorting and top-k. A sort is differentiated as taking the elements in their new order. */
#include "ops/ops.h"

/* Sorts along the last dimension. */
static cn_tensor *sort_rows(cn_ctx *cx, cn_tensor *x, bool descending, cn_tensor *positions) {
  if (cn_failed(cx) || !cn_require_int32_size(cx, x->shape[x->rank - 1])) return NULL;
  cn_tensor *dense = cn_dense_as(cx, cn_detach(cx, x), cn_kernel_dtype(x->pool, CN_SORT, x->dtype));
  cn_launch launch = {CN_SORT, .in = {dense}, .out = {cn_empty_like(cx, dense), positions},
                      .attrs.sort = {cn_extent_around(x, x->rank - 1), descending}};
  return cn_cast(cx, cn_run(cx, &launch), x->dtype);
}

cn_tensor *cn_argsort(cn_ctx *cx, cn_tensor *x, int64_t dim, bool descending) {
  cn_tensor *rows = cn_transpose(cx, cn_detach(cx, x), dim, -1);
  if (!rows) return NULL;
  if (rows->rank == 0) return cn_constant(cx, x->pool, CN_INT32, 0, NULL, 0);
  cn_tensor *positions = cn_empty(cx, x->pool, CN_INT64, rows->rank, rows->shape);
  sort_rows(cx, rows, descending, positions);
  return cn_dense_as(cx, cn_transpose(cx, positions, dim, -1), CN_INT32);
}

cn_tensor *cn_sort(cn_ctx *cx, cn_tensor *x, int64_t dim, bool descending) {
  if (!cn_require_rank(cx, x, "the tensor", 1, CN_MAX_RANK)) return NULL;
  cn_tensor *rows = cn_transpose(cx, x, dim, -1);
  if (!rows) return NULL;
  cn_tensor *positions =
      cn_is_tracked(cx, rows) ? cn_empty(cx, x->pool, CN_INT64, rows->rank, rows->shape) : NULL;
  cn_tensor *sorted = cn_record_as_taken(cx, sort_rows(cx, rows, descending, positions), rows,
                                         rows->rank - 1, positions);
  return cn_contiguous(cx, cn_transpose(cx, sorted, dim, -1));
}

cn_tensor *cn_topk(cn_ctx *cx, cn_tensor *x, int64_t k, int64_t dim, bool largest) {
  if (k < 0) return cn_fail(cx, CN_ERR_SIZE, "k must not be negative, but it is %" PRId64 ".", k);
  cn_tensor *sorted = cn_sort(cx, x, dim, largest);
  int along = cn_dim(cx, x, dim);
  return sorted ? cn_narrow(cx, sorted, along, 0, cn_min(k, x->shape[along]), 1) : NULL;
}

cn_tensor *cn_topk_indices(cn_ctx *cx, cn_tensor *x, int64_t k, int64_t dim, bool largest) {
  int along = cn_dim(cx, x, dim);
  if (!cn_require_rank(cx, x, "the tensor", 1, CN_MAX_RANK)) return NULL;
  if (k < 0 || k > x->shape[along]) {
    return cn_fail(cx, CN_ERR_SIZE,
                   "k must be from 0 to %" PRId64 " for dimension %d of shape %s, not %" PRId64 ".",
                   x->shape[along], along, CN_SHAPE(x), k);
  }
  return cn_clone(cx, cn_narrow(cx, cn_argsort(cx, x, along, largest), along, 0, k, 1));
}
