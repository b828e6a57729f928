/* One layer for two inputs side by side, as a recurrent cell has. A single product is faster than
 * two, and unlike linear(cat(a, b)) this spends nothing on an input that needs no gradient. */
#include "ops/backlog.h"
#include "ops/layers.h"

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

static void pair_pull(cn_ctx *cx, const cn_pullback *back) {
  cn_tensor *seed = cn_dense_seed(cx, back);
  int64_t split = cn_input(back, FIRST)->shape[1];
  CN_GIVE(cx, back, BIAS, seed);
  for (int i = FIRST; i <= SECOND; i++) {
    if (cn_wants(back, i))
      cn_give_product(cx, back, i, seed,
                      columns_for(cx, cn_saved_input(cx, back, WEIGHT), i, split));
  }
  if (!cn_wants(back, WEIGHT)) return;
  cn_tensor *joined = cn_is_tracking(cx) ? side_by_side(cx, cn_saved_input(cx, back, FIRST),
                                                        cn_saved_input(cx, back, SECOND))
                                         : cn_saved_input(cx, back, JOINED);
  if (!cn_give_later(cx, back, WEIGHT, seed, joined))
    cn_give_product(cx, back, WEIGHT, cn_flipped(cx, seed), joined);
}

static cn_tensor *pair_push(cn_ctx *cx, const cn_pushforward *ahead) {
  cn_tensor *const *inputs = ahead->inputs;
  cn_tensor *total = cn_tangent(ahead, BIAS), *of_weight = cn_tangent(ahead, WEIGHT);
  for (int i = FIRST; i <= SECOND; i++) {
    if (!cn_tangent(ahead, i)) continue;
    cn_tensor *columns = columns_for(cx, inputs[WEIGHT], i, inputs[FIRST]->shape[1]);
    total = cn_add_tangents(cx, total, cn_linear(cx, cn_tangent(ahead, i), columns, NULL));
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
