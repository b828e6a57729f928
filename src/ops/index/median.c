/* A median is the last of the smaller half, in sorted order. */
#include "ops/ops.h"

cn_tensor *cn_median_indices(cn_ctx *cx, cn_tensor *x, int64_t dim) {
  int along = cn_dim(cx, x, dim);
  if (cn_failed(cx)) return NULL;
  if (x->rank == 0) return cn_constant(cx, x->pool, CN_INT32, 0, NULL, 0);
  if (x->shape[along] == 0)
    return cn_fail(cx, CN_ERR_SHAPE, "an empty dimension of shape %s has no median.", CN_SHAPE(x));
  x = cn_detach(cx, x);
  if (!x) return NULL;
  int64_t middle = (x->shape[along] - 1) / 2;
  cn_tensor *smaller = cn_topk_indices(cx, x, middle + 1, along, false);
  /* The search for a maximum stops at the first NaN. */
  cn_tensor *largest = cn_arg_reduce(cx, CN_MAX, x, 1U << along, true);
  return cn_select(cx, CN_F(cx, isNaN, cn_reduce(cx, CN_MAX, x, 1U << along, true)), largest,
                   cn_narrow(cx, smaller, along, middle, 1, 1));
}

cn_tensor *cn_median(cn_ctx *cx, cn_tensor *x) {
  if (cn_failed(cx)) return NULL;
  if (x->numel == 0) return cn_full(cx, (cn_blueprint){x->pool, cn_real_dtype(x->dtype)}, NAN);
  cn_tensor *flat = cn_reshape(cx, x, CN_DIMS(-1));
  cn_tensor *median = cn_gather(cx, cn_detach(cx, flat), 0, cn_median_indices(cx, flat, 0));
  if (cn_failed(cx) || !cn_is_tracked(cx, flat) || !cn_is_float(x->dtype))
    return cn_reshape(cx, median, (cn_dims){0});
  /* It is the maximum of those that are not above it, and a maximum's ties share the gradient. */
  cn_tensor *is_above = CN_F2(cx, gt, cn_detach(cx, flat), median);
  return cn_reduce(cx, CN_MAX, cn_select(cx, is_above, cn_number(cx, x, -INFINITY), flat), 1U,
                   false);
}
