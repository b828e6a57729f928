/* How derivative rules hand over their results. */
#include "ops/ops.h"
#include "ops/rules/parts.h"

cn_tensor *cn_fit_gradient(cn_ctx *cx, cn_tensor *grad, const cn_tensor *model, cn_dtype dtype) {
  if (cn_failed(cx)) return NULL;
  if (cn_same_shape(grad, model)) return cn_cast(cx, grad, dtype);

  cn_dims kept = cn_shape_of(grad);
  if (!cn_broadcast_into(&kept, model->shape, model->rank)) {
    return cn_fail(cx, CN_ERR_SHAPE, "a gradient of shape %s does not fit a tensor of shape %s.",
                   CN_SHAPE(grad), CN_SHAPE(model));
  }
  cn_dim_set summed = 0;
  kept.count = 0;
  for (int dim = 0; dim < grad->rank; dim++) {
    int model_dim = dim + model->rank - grad->rank;
    bool broadcast = model_dim < 0 || model->shape[model_dim] == 1;
    if (broadcast && grad->shape[dim] != 1) summed |= 1U << dim;
    if (model_dim >= 0) kept.at[kept.count++] = broadcast ? 1 : grad->shape[dim];
  }
  if (summed) grad = cn_sum(cx, cn_cast(cx, grad, cn_promote(grad->dtype, dtype)), summed, false);
  if (grad && !cn_has_shape(grad, &kept)) grad = cn_reshape(cx, grad, kept);
  return cn_broadcast_to(cx, cn_cast(cx, grad, dtype), cn_shape_of(model));
}

cn_tensor *cn_dense_grad(cn_ctx *cx, const cn_vjp_call *vjp) {
  return cn_dense_as(cx, vjp->grad, vjp->grad->dtype);
}

static bool can_add_in_place(const cn_ctx *cx, const cn_tensor *sum) {
  return cn_can_overwrite(sum) && !sum->node && !cn_is_tracking(cx);
}

void cn_replace_total(cn_ctx *cx, cn_gradient_sum *sum, cn_tensor *total) {
  if (cn_failed(cx)) return;
  cn_release(cx, sum->total);
  sum->total = cn_retain(total);
}

cn_tensor *cn_accumulator(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_dtype dtype) {
  if (!cn_wants(vjp, input) || cn_is_tracking(cx)) return NULL;
  cn_gradient_sum *sum = vjp->sums[input];
  cn_settle_parts(cx, sum);
  if (!sum->total || cn_gradient_dtype(cn_input(vjp, input)) != dtype ||
      sum->total->pool != vjp->node->pool)
    return NULL;
  /* Adding afterwards would round differently, and whether a `.grad` shares the sum is up to V8. */
  if (!can_add_in_place(cx, sum->total) || sum->total->dtype != dtype) {
    cn_blueprint plan = {sum->total->pool, dtype, cn_shape_of(sum->total)};
    cn_replace_total(cx, sum, cn_copy_into(cx, cn_allocate(cx, plan), sum->total));
  }
  return cn_failed(cx) ? NULL : sum->total;
}

void cn_give(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_tensor *grad) {
  if (cn_failed(cx) || !cn_wants(vjp, input)) return;
  cn_gradient_sum *sum = vjp->sums[input];
  cn_settle_parts(cx, sum);
  bool adds_nothing = !grad->storage && grad->constant == 0;
  if (sum->total && adds_nothing) return;

  const cn_tensor *model = cn_input(vjp, input);
  if (adds_nothing) grad = cn_number(cx, model, 0);
  if (!grad) return;
  /* A gradient that may be the only one is not widened until it has a sum to join. */
  bool stays = !sum->total && grad->dtype == model->dtype;
  grad = cn_fit_gradient(cx, grad, model, stays ? model->dtype : cn_gradient_dtype(model));
  grad = cn_transfer(cx, grad, model->pool);
  if (!grad) return;
  if (can_add_in_place(cx, sum->total) && sum->total->dtype == grad->dtype) {
    cn_add_into(cx, sum->total, grad);
  } else {
    cn_replace_total(cx, sum, sum->total ? cn_add(cx, sum->total, grad) : grad);
  }
}

static void identity_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_give(cx, vjp, 0, vjp->grad);
}

static cn_tensor *identity_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return cn_tangent(jvp, 0);
}

const cn_rule cn_identity_rule = {identity_vjp, identity_jvp};
