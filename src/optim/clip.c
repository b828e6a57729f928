#include "optim/clip.h"

#include "ops/ops.h"

/* PyTorch's guard against dividing by a norm of zero. */
static const double NORM_EPS = 1e-6;

/* Forward mode stays on, since a gradient may have a tangent. Returns the setting to put back. */
static cn_tracking pause_recording(cn_ctx *cx) {
  cn_tracking previous = cx->tracking;
  cx->tracking.recording = false;
  return previous;
}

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
  cn_tracking tracking = pause_recording(cx);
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

/* Overwrites the gradient, unless something else can see its storage or a tangent needs it. */
static cn_tensor *clipped(cn_ctx *cx, cn_tensor *grad, cn_tensor *scale, double limit) {
  cn_dtype compute = cn_compute_dtype(grad->dtype);
  if (scale) scale = cn_cast(cx, cn_transfer(cx, scale, grad->pool), compute);
  if (cn_owns_storage(grad) && !cn_is_tracking(cx)) {
    cn_launch launch = {CN_MAP, .in = {grad, scale}, .out = {grad},
                        .attrs.map = {scale ? CN_MAP_mul : CN_MAP_clip, .compute = compute,
                                      .p = -limit, .q = limit}};
    return cn_run(cx, &launch);
  }
  cn_tensor *wide =
      scale ? cn_mul(cx, grad, scale) : cn_unary(cx, CN_MAP_clip, grad, -limit, limit);
  return cn_cast(cx, wide, grad->dtype);
}

/* Multiplies each by `scale`; or if that is NULL, limits each element. */
static void clip_all(cn_ctx *cx, cn_tensor *const *grads, int count, cn_tensor *scale,
                     double limit) {
  for (int i = 0; i < count && !cn_failed(cx); i++) {
    cn_scope scope = cn_scope_open(cx);
    cn_tensor *next = clipped(cx, grads[i], scale, limit);
    if (next) cn_rebind(cx, grads[i], next);
    for (cn_dual *dual = next && next != grads[i] ? next->duals : NULL; dual;
         dual = dual->next_of_primal)
      cn_set_tangent(cx, grads[i], dual->level, dual->tangent);
    cn_scope_close(cx, scope, NULL);
  }
}

void cn_clip_to_norm(cn_ctx *cx, cn_tensor *const *grads, int count, cn_tensor *norm,
                     double limit) {
  cn_tracking tracking = pause_recording(cx);
  cn_tensor *inverse = CN_F(cx, reciprocal, cn_with_number(cx, CN_MAP_add, norm, NORM_EPS));
  cn_tensor *scale =
      cn_with_number(cx, CN_MAP_minimum, cn_with_number(cx, CN_MAP_mul, inverse, limit), 1);
  clip_all(cx, grads, count, scale, limit);
  cx->tracking = tracking;
}

void cn_clip_to_value(cn_ctx *cx, cn_tensor *const *grads, int count, double limit) {
  cn_tracking tracking = pause_recording(cx);
  clip_all(cx, grads, count, NULL, limit);
  cx->tracking = tracking;
}
