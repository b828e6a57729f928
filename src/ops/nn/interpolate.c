/* Interpolation, one axis at a time. It is linear, so it and its adjoint are each other's gradient.
 */
#include "ops/ops.h"

CN_RULE(resample);

typedef struct resample_attrs {
  cn_resampling how;
  int dim;
  bool is_adjoint;
} resample_attrs;

/* The result has the dtype that the kernel works in. */
static cn_tensor *resample(cn_ctx *cx, cn_tensor *x, resample_attrs attrs) {
  if (cn_failed(cx)) return NULL;
  cn_command_kind command = attrs.is_adjoint ? CN_RESAMPLE_BACKWARD : CN_RESAMPLE;
  cn_blueprint plan = {x->pool, cn_kernel_dtype(x->pool, command, x->dtype), cn_shape_of(x)};
  plan.shape.at[attrs.dim] = attrs.is_adjoint ? attrs.how.size : attrs.how.count;
  cn_launch launch = {command, .in = {cn_dense_as(cx, x, plan.dtype)},
                      .out = {cn_allocate(cx, plan)}, .attrs.resampling = attrs.how};
  return cn_record(cx, cn_run(cx, &launch), &resample_rule, launch.in, 1, CN_ATTRS(attrs));
}

static void resample_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  resample_attrs attrs = *(const resample_attrs *)vjp->node->attrs;
  attrs.is_adjoint = !attrs.is_adjoint;
  cn_give(cx, vjp, 0, resample(cx, vjp->grad, attrs));
}

static cn_tensor *resample_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return resample(cx, cn_tangent(jvp, 0), *(const resample_attrs *)jvp->attrs);
}

static cn_tensor *resize(cn_ctx *cx, cn_tensor *x, int dim, int64_t count, double factor,
                         cn_resampling_kind kind) {
  if (cn_failed(cx) || x->shape[dim] == count) return x;
  cn_extent extent = cn_extent_around(x, dim);
  double step = factor > 0 ? 1 / factor : (double)extent.size / (double)count;
  if (kind == CN_LINEAR_CORNERS) step = (double)(extent.size - 1) / (double)cn_max(count - 1, 1);
  if (kind == CN_NEAREST && count == 2 * extent.size) step = 0.5; /* As in PyTorch. */
  return resample(
      cx, x, (resample_attrs){{extent.outer, extent.size, count, extent.inner, step, kind}, dim});
}

cn_tensor *cn_interpolate(cn_ctx *cx, cn_tensor *x, cn_dims sizes, const double *factors,
                          cn_resampling_kind kind) {
  if (!cn_require_rank(cx, x, "the input", sizes.count + 2, sizes.count + 2)) return NULL;
  for (int axis = 0; axis < sizes.count; axis++) {
    if (x->shape[2 + axis] > 0 && sizes.at[axis] > 0) continue;
    return cn_fail(cx, CN_ERR_SHAPE, "cannot resize shape %s to %s: no axis may be empty.",
                   CN_SHAPE(x), CN_LIST(sizes));
  }
  /* The last axis is the slowest to work along, so it goes when the tensor is smallest. */
  cn_tensor *out = x;
  for (int axis = 0; axis < sizes.count; axis++) {
    if (sizes.at[axis] < x->shape[2 + axis])
      out = resize(cx, out, 2 + axis, sizes.at[axis], factors[axis], kind);
  }
  for (int axis = sizes.count - 1; axis >= 0; axis--)
    out = resize(cx, out, 2 + axis, sizes.at[axis], factors[axis], kind);
  out = cn_cast(cx, out, kind == CN_NEAREST ? x->dtype : cn_real_dtype(x->dtype));
  return out == x ? cn_clone(cx, x) : out;
}
