/* One layer for two inputs side by side, as a recurrent cell has. A single product is faster than
 * two, and unlike linear(cat(a, b)) this spends nothing on an input that needs no gradient. */
#include "ops/ops.h"
#include "ops/rules/backlog.h"

CN_SAVING_RULE(pair);

enum { FIRST, SECOND, WEIGHT, BIAS, JOINED };

static cn_tensor *side_by_side(cn_ctx *cx, cn_tensor *first, cn_tensor *second) {
  return cn_cat(cx, (cn_tensor *[]){first, second}, 2, 1);
}

/* The weight's columns for one input, when the first has `split` of them. */
static cn_tensor *columns_for(cn_ctx *cx, cn_tensor *weight, int input, int64_t split) {
  if (cn_failed(cx)) return NULL;
  return input == FIRST ? cn_narrow(cx, weight, 1, 0, split, 1)
                        : cn_narrow(cx, weight, 1, split, weight->shape[1] - split, 1);
}

static cn_operands pair_reads(const void *attrs, cn_operands tracked) {
  return (tracked & (CN_IN(FIRST) | CN_IN(SECOND)) ? CN_IN(WEIGHT) : 0) |
         (tracked & CN_IN(WEIGHT) ? CN_IN(FIRST) | CN_IN(SECOND) | CN_IN(JOINED) : 0);
}

static void pair_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_tensor *grad = cn_dense_grad(cx, vjp);
  int64_t split = cn_input(vjp, FIRST)->shape[1];
  CN_GIVE(cx, vjp, BIAS, grad);
  for (int i = FIRST; i <= SECOND; i++) {
    if (cn_wants(vjp, i))
      cn_give_product(cx, vjp, i, grad, columns_for(cx, cn_saved_input(cx, vjp, WEIGHT), i, split));
  }
  if (!cn_wants(vjp, WEIGHT)) return;
  cn_tensor *joined = cn_is_tracking(cx) ? side_by_side(cx, cn_saved_input(cx, vjp, FIRST),
                                                        cn_saved_input(cx, vjp, SECOND))
                                         : cn_saved_input(cx, vjp, JOINED);
  if (!cn_give_later(cx, vjp, WEIGHT, grad, joined))
    cn_give_product(cx, vjp, WEIGHT, cn_flipped(cx, grad), joined);
}

static cn_tensor *pair_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor *const *inputs = jvp->inputs;
  cn_tensor *total = cn_tangent(jvp, BIAS), *of_weight = cn_tangent(jvp, WEIGHT);
  for (int i = FIRST; i <= SECOND; i++) {
    if (!cn_tangent(jvp, i)) continue;
    cn_tensor *columns = columns_for(cx, inputs[WEIGHT], i, inputs[FIRST]->shape[1]);
    total = cn_add_tangents(cx, total, cn_linear(cx, cn_tangent(jvp, i), columns, NULL));
  }
  if (!of_weight) return total;
  cn_tensor *joined = side_by_side(cx, inputs[FIRST], inputs[SECOND]);
  return cn_add_tangents(cx, total, cn_linear(cx, joined, of_weight, NULL));
}

static bool is_plain_input(const cn_tensor *x, const cn_tensor *weight, int64_t columns) {
  return x->rank == 2 && x->shape[1] == columns && x->dtype == weight->dtype;
}

cn_tensor *cn_linear_pair(cn_ctx *cx, cn_tensor *first, cn_tensor *second, cn_tensor *weight,
                          cn_tensor *bias, int64_t split) {
  if (!cn_require_rank(cx, weight, "the weight", 2, 2)) return NULL;
  if (split < 0 || split > weight->shape[1]) {
    return cn_fail(cx, CN_ERR_SHAPE, "weight %s has no %" PRId64 " columns for the input.",
                   CN_SHAPE(weight), split);
  }
  if (!is_plain_input(first, weight, split) ||
      !is_plain_input(second, weight, weight->shape[1] - split) ||
      first->shape[0] != second->shape[0] || (bias && bias->rank != 1)) {
    cn_tensor *from_first = cn_linear(cx, first, columns_for(cx, weight, FIRST, split), bias);
    return cn_linear(cx, second, columns_for(cx, weight, SECOND, split), from_first);
  }
  cn_tracking tracking = cn_pause_tracking(cx);
  cn_tensor *joined = side_by_side(cx, first, second);
  cn_tensor *out = cn_linear(cx, joined, weight, bias);
  cx->tracking = tracking;
  return cn_record(cx, out, &pair_rule, CN_INPUTS(first, second, weight, bias, joined),
                   CN_NO_ATTRS);
}
