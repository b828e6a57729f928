/* The p-norm of the elements along some dimensions. */
#include "ops/ops.h"

/* x to a power, for x >= 0. The slope at 0, which may be infinite, is taken to be 0. */
static cn_tensor *power(cn_ctx *cx, cn_tensor *x, double exponent) {
  cn_tensor *nonzero = cn_select(cx, x, x, cn_number(cx, x, 1));
  return cn_select(cx, x, cn_with_number(cx, CN_MAP_pow, nonzero, exponent),
                   cn_number(cx, x, exponent < 0 ? INFINITY : 0));
}

/* Dividing by the size that dominates the sum keeps its powers in range. The norm does not depend
 * on that scale, so it needs no gradient. */
static cn_tensor *scaled_norm(cn_ctx *cx, cn_tensor *sizes, double p, cn_dim_set dims, bool keep) {
  if (cn_failed(cx)) return NULL;
  cn_reduction largest = sizes->numel ? CN_MAX : CN_SUM;
  cn_tensor *peak = cn_reduce(cx, p < 0 ? CN_MIN : largest, cn_detach(cx, sizes), dims, true);
  cn_tensor *usable = cn_select(cx, CN_F(cx, isFinite, peak), peak, cn_number(cx, peak, 0));
  cn_tensor *scale = cn_select(cx, usable, peak, cn_number(cx, peak, 1));
  cn_tensor *total = cn_sum(cx, power(cx, cn_div(cx, sizes, scale), p), dims, keep);
  if (!total) return NULL;
  return cn_mul(cx, power(cx, total, 1 / p), cn_reshape(cx, scale, cn_shape_of(total)));
}

static cn_tensor *wide_norm(cn_ctx *cx, cn_tensor *x, double p, cn_dim_set dims, bool keep) {
  if (p == 2) return power(cx, cn_sum_of_squares(cx, x, dims, keep, 1), 0.5);
  if (p == 0) return cn_sum(cx, cn_with_number(cx, CN_MAP_ne, x, 0), dims, keep);
  cn_tensor *sizes = CN_F(cx, abs, x);
  if (p == 1) return cn_sum(cx, sizes, dims, keep);
  if (isinf(p)) return cn_reduce(cx, p > 0 ? CN_MAX : CN_MIN, sizes, dims, keep);
  return scaled_norm(cx, sizes, p, dims, keep);
}

cn_tensor *cn_vector_norm(cn_ctx *cx, cn_tensor *x, double p, cn_dim_set dims, bool keep) {
  if (cn_failed(cx)) return NULL;
  if (isnan(p)) return cn_fail(cx, CN_ERR_VALUE, "p must be a number, not NaN.");
  cn_tensor *wide = cn_cast(cx, x, cn_compute_dtype(x->dtype));
  return cn_cast(cx, wide_norm(cx, wide, p, dims, keep), cn_real_dtype(x->dtype));
}
