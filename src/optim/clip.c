#include "optim/clip.h"

#include "ops/ops.h"

/* PyTorch's guard against dividing by a norm of zero. */
static const double NORM_EPS = 1e-6;

/* The greatest size for p = Infinity, and otherwise the sum of the sizes' powers. */
static cn_tensor *share_of_norm(cn_ctx *cx, cn_tensor *grad, double p) {
  cn_dim_set all = cn_dim_range(0, grad->rank);
  cn_tensor *wide = cn_cast(cx, grad, cn_compute_dtype(grad->dtype));
  if (p == 2) return cn_sum(cx, CN_F(cx, square, wide), all, false);
  cn_tensor *sizes = CN_F(cx, abs, wide);
  return isinf(p) ? cn_reduce(cx, CN_MAX, sizes, all, false)
                  : cn_sum(cx, cn_with_number(cx, CN_MAP_pow, sizes, p), all, false);
}

cn_tensor *cn_joint_norm(cn_ctx *cx, cn_tensor *const *grads, int count, double p) {
  cn_tracking tracking = cn_pause_tracking(cx);
  cn_tensor *total = NULL;
  for (int i = 0; i < count && !cn_failed(cx); i++) {
    cn_scope scope = cn_scope_open(cx);
    cn_tensor *share = cn_transfer(cx, share_of_norm(cx, grads[i], p), grads[0]->pool);
    if (total) share = cn_binary(cx, isinf(p) ? CN_MAP_maximum : CN_MAP_add, total, share);
    total = cn_scope_close(cx, scope, share);
  }
  if (!isinf(p)) total = cn_with_number(cx, CN_MAP_pow, total, 1 / p);
  cx->tracking = tracking;
  return total;
}

/* grad = op(grad, operand?), in place if nothing else can see its storage. */
static void update(cn_ctx *cx, cn_tensor *grad, cn_map_op op, cn_tensor *operand, double p,
                   double q) {
  cn_scope scope = cn_scope_open(cx);
  cn_dtype compute = cn_compute_dtype(grad->dtype);
  if (operand) operand = cn_cast(cx, cn_transfer(cx, operand, grad->pool), compute);
  cn_tensor *out = cn_owns_storage(grad) ? grad : cn_empty_like(cx, grad);
  cn_launch launch = {CN_MAP, .in = {grad, operand}, .out = {out},
                      .attrs.map = {op, .compute = compute, .p = p, .q = q}};
  if (cn_run(cx, &launch) && out != grad) cn_rebind(cx, grad, out);
  cn_scope_close(cx, scope, NULL);
}

void cn_clip_to_norm(cn_ctx *cx, cn_tensor *const *grads, int count, cn_tensor *norm,
                     double limit) {
  cn_tracking tracking = cn_pause_tracking(cx);
  cn_tensor *inverse = CN_F(cx, reciprocal, cn_with_number(cx, CN_MAP_add, norm, NORM_EPS));
  cn_tensor *scale =
      cn_with_number(cx, CN_MAP_minimum, cn_with_number(cx, CN_MAP_mul, inverse, limit), 1);
  for (int i = 0; i < count && !cn_failed(cx); i++) update(cx, grads[i], CN_MAP_mul, scale, 0, 0);
  cx->tracking = tracking;
}

void cn_clip_to_value(cn_ctx *cx, cn_tensor *const *grads, int count, double limit) {
  for (int i = 0; i < count && !cn_failed(cx); i++)
    update(cx, grads[i], CN_MAP_clip, NULL, -limit, limit);
}
