#include "autograd/anomaly.h"

#include "ops/ops.h"
#include "ops/rules/parts.h"

static bool has_nan(cn_ctx *cx, cn_tensor *x) {
  if (cn_failed(cx) || !x || !cn_is_float(x->dtype) || x->numel == 0 || !cn_has_elements(cx, x))
    return false;
  cn_scope scope = cn_scope_open(cx);
  double largest = cn_read_extreme(cx, CN_MAX, x); /* NaN wins a maximum. */
  cn_scope_close(cx, scope, NULL);
  return isnan(largest);
}

void cn_check_tensor(cn_ctx *cx, cn_tensor *x, const char *what) {
  if (has_nan(cx, x))
    cn_report(cx, CN_ERR_ANOMALY, "made a NaN in %s, of shape %s.", what, CN_SHAPE(x));
}

void cn_check_result(cn_ctx *cx, cn_tensor *result, cn_scope scope) {
  for (const cn_dual *dual = result->duals; dual && !has_nan(cx, result);
       dual = dual->next_of_primal)
    cn_check_tensor(cx, dual->tangent, "the tangent of its result");
  if (!has_nan(cx, result)) return;
  for (size_t i = scope; i < cx->scoped_count; i++) {
    cn_tensor *operand = cx->scoped[i];
    if (operand->slot && has_nan(cx, operand)) {
      cn_report(
          cx, CN_ERR_ANOMALY,
          "an operand of shape %s already held a NaN, which no op inside detectAnomaly() made.",
          CN_SHAPE(operand));
    }
  }
  cn_check_tensor(cx, result, "its result");
}

void cn_check_gradients(cn_ctx *cx, const cn_vjp_call *vjp) {
  for (int i = 0; i < vjp->node->input_count; i++) {
    if (!cn_wants(vjp, i)) continue;
    cn_settle_parts(cx, vjp->sums[i]);
    if (!has_nan(cx, vjp->sums[i]->total)) continue;
    cn_report(cx, CN_ERR_ANOMALY,
              "the derivative of %s made a NaN in the gradient of its operand of shape %s.",
              vjp->node->op ? vjp->node->op : "an op", CN_SHAPE(cn_input(vjp, i)));
  }
}
