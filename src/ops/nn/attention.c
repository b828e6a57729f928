/* Scaled dot-product attention: fused where the kernel applies, and composed otherwise. */
#include "ops/ops.h"

CN_SAVING_RULE(attention);

enum { QUERY, KEY, VALUE, MASK };

typedef struct attention_attrs {
  double divisor;
  bool causal;
  cn_dropping dropout;
} attention_attrs;

static double divisor_of(cn_attention_params params, const cn_tensor *query) {
  return isnan(params.divisor) ? sqrt((double)query->shape[query->rank - 1]) : params.divisor;
}

static bool check_query_and_key(cn_ctx *cx, const cn_tensor *query, const cn_tensor *key) {
  if (!cn_require_rank(cx, query, "the query", 2, CN_MAX_RANK) ||
      !cn_require_rank(cx, key, "the key", 2, CN_MAX_RANK))
    return false;
  if (query->shape[query->rank - 1] != key->shape[key->rank - 1]) {
    cn_report(cx, CN_ERR_SHAPE, "query %s and key %s must have the same last size.",
              CN_SHAPE(query), CN_SHAPE(key));
  }
  return !cn_failed(cx);
}

cn_tensor *cn_attention_weights(cn_ctx *cx, cn_tensor *query, cn_tensor *key,
                                cn_attention_params params) {
  if (!check_query_and_key(cx, query, key)) return NULL;
  cn_tensor *scores = cn_with_number(cx, CN_MAP_div, cn_matmul(cx, query, cn_flipped(cx, key)),
                                     divisor_of(params, query));
  if (params.causal) {
    cn_tensor *future = cn_triangle_mask(cx, scores, query->shape[query->rank - 2],
                                         key->shape[key->rank - 2], CN_MAP_ge, 1);
    scores = cn_masked_fill(cx, scores, future, -INFINITY);
  }
  if (params.mask) scores = cn_masked_fill(cx, scores, params.mask, -INFINITY);
  return scores ? cn_softmax(cx, scores, 1U << (scores->rank - 1), CN_SOFTMAX_MASKED) : NULL;
}

static void composed_gradients(cn_ctx *cx, const cn_vjp_call *vjp, const attention_attrs *attrs) {
  cn_tensor *query = cn_saved_input(cx, vjp, QUERY), *key = cn_saved_input(cx, vjp, KEY);
  if (cn_failed(cx)) return;
  cn_tensor *weights = cn_attention_weights(
      cx, query, key,
      (cn_attention_params){cn_saved_input(cx, vjp, MASK), attrs->causal, attrs->divisor});
  cn_tensor *grad = cn_dense_grad(cx, vjp);
  CN_GIVE(cx, vjp, VALUE,
          cn_matmul(cx, cn_flipped(cx, cn_dropout(cx, weights, attrs->dropout)), grad));
  cn_tensor *weight_grads = cn_matmul(cx, grad, cn_flipped(cx, cn_saved_input(cx, vjp, VALUE)));
  weight_grads = cn_dropout(cx, weight_grads, attrs->dropout);
  cn_tensor *score_grads = cn_with_number(
      cx, CN_MAP_div, cn_softmax_gradient(cx, weights, weight_grads, 1U << (query->rank - 1)),
      attrs->divisor);
  CN_GIVE(cx, vjp, QUERY, cn_matmul(cx, score_grads, key));
  CN_GIVE(cx, vjp, KEY, cn_matmul(cx, cn_flipped(cx, score_grads), query));
}

static cn_tensor *row_major(cn_ctx *cx, cn_tensor *x, cn_dtype dtype) {
  if (cn_failed(cx)) return NULL;
  return x->dtype == dtype && cn_has_row_major_matrices(x) ? x : cn_dense_as(cx, x, dtype);
}

/* Heads are usually split off by a transpose. A gradient whose dimensions lie in memory in the
 * same order is dense again once that transpose is undone. */
static cn_tensor *empty_in_order_of(cn_ctx *cx, const cn_tensor *model) {
  if (cn_failed(cx)) return NULL;
  cn_dims order = cn_order_with_last(model->rank, 0);
  for (int i = 1; i < model->rank - 1; i++) {
    for (int j = i; j > 0 && model->strides[order.at[j]] > model->strides[order.at[j - 1]]; j--) {
      order.at[j] = order.at[j - 1];
      order.at[j - 1] = i;
    }
  }
  cn_dims shape = {.count = model->rank};
  for (int dim = 0; dim < model->rank; dim++) shape.at[dim] = model->shape[order.at[dim]];
  return cn_permute(cx, cn_allocate(cx, cn_blueprint_of(model, shape)), cn_inverse_order(order));
}

static cn_operands attention_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(QUERY) | CN_IN(KEY) | CN_IN(VALUE) | CN_IN(MASK);
}

static void attention_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const attention_attrs *attrs = vjp->node->attrs;
  if (cn_is_tracking(cx)) {
    composed_gradients(cx, vjp, attrs);
    return;
  }
  cn_dtype dtype = vjp->node->dtype;
  cn_launch launch = {CN_ATTENTION_BACKWARD,
                      .attrs.attention = {1 / attrs->divisor, attrs->causal, attrs->dropout}};
  for (int i = QUERY; i <= VALUE; i++) {
    launch.in[i] = row_major(cx, cn_saved_input(cx, vjp, i), dtype);
    launch.out[i] = empty_in_order_of(cx, launch.in[i]);
  }
  launch.in[MASK] = cn_saved_input(cx, vjp, MASK);
  launch.in[MASK + 1] = row_major(cx, vjp->grad, dtype);
  cn_run(cx, &launch);
  for (int i = QUERY; i <= VALUE; i++) cn_give(cx, vjp, i, launch.out[i]);
}

static cn_tensor *attention_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  const attention_attrs *attrs = jvp->attrs;
  cn_tensor *query = jvp->inputs[QUERY], *key = jvp->inputs[KEY];
  cn_tensor *weights = cn_attention_weights(
      cx, query, key, (cn_attention_params){jvp->inputs[MASK], attrs->causal, attrs->divisor});
  cn_tensor *of_query = cn_tangent(jvp, QUERY), *of_key = cn_tangent(jvp, KEY),
            *of_value = cn_tangent(jvp, VALUE);
  if (of_query) of_query = cn_matmul(cx, of_query, cn_flipped(cx, key));
  if (of_key) of_key = cn_matmul(cx, query, cn_flipped(cx, of_key));
  if (of_value) of_value = cn_matmul(cx, cn_dropout(cx, weights, attrs->dropout), of_value);
  cn_tensor *of_scores = cn_add_tangents(cx, of_query, of_key);
  if (!of_scores) return of_value;
  of_scores = cn_with_number(cx, CN_MAP_div, of_scores, attrs->divisor);
  cn_tensor *of_weights = cn_softmax_gradient(cx, weights, of_scores, 1U << (query->rank - 1));
  of_weights = cn_dropout(cx, of_weights, attrs->dropout);
  return cn_add_tangents(cx, cn_matmul(cx, of_weights, jvp->inputs[VALUE]), of_value);
}

/* Finds the common batch shape. False if the kernel does not cover these operands. */
static bool is_fusable(cn_tensor *const *operands, const cn_tensor *mask, cn_dims *batch) {
  const cn_tensor *query = operands[QUERY], *key = operands[KEY];
  for (int i = QUERY; i <= VALUE; i++) {
    const cn_tensor *operand = operands[i];
    if (operand->dtype != query->dtype || operand->numel == 0 ||
        !cn_broadcast_into(batch, operand->shape, operand->rank - 2))
      return false;
  }
  if (!mask) return cn_is_float(query->dtype);
  cn_dims scores =
      cn_batched_shape(*batch, query->shape[query->rank - 2], key->shape[key->rank - 2]);
  return cn_is_float(query->dtype) && cn_promote(query->dtype, mask->dtype) == query->dtype &&
         !mask->requires_grad && cn_broadcasts_to(mask, &scores);
}

cn_tensor *cn_attention(cn_ctx *cx, cn_tensor *query, cn_tensor *key, cn_tensor *value,
                        cn_attention_params params, cn_dropping dropout) {
  if (!check_query_and_key(cx, query, key) ||
      !cn_require_rank(cx, value, "the value", 2, CN_MAX_RANK))
    return NULL;
  int64_t queries = query->shape[query->rank - 2], keys = key->shape[key->rank - 2];
  if (value->shape[value->rank - 2] != keys) {
    return cn_fail(cx, CN_ERR_SHAPE, "key %s and value %s must have the same number of positions.",
                   CN_SHAPE(key), CN_SHAPE(value));
  }
  cn_tensor *mask = params.mask;
  cn_launch launch = {CN_ATTENTION, .in = {query, key, value}};
  cn_dims batch = {0};
  if (!is_fusable(launch.in, mask, &batch))
    return cn_matmul(cx, cn_dropout(cx, cn_attention_weights(cx, query, key, params), dropout),
                     value);
  /* The kernel's lanes are queries. One query has few scores, and its products read each key and
   * value just once. */
  if (queries == 1) {
    cn_tensor *wide = cn_cast(cx, query, cn_compute_dtype(query->dtype));
    cn_tensor *weights = cn_attention_weights(cx, wide, key, params);
    weights =
        cn_dropout(cx, dropout.is_on ? cn_expand_batch(cx, weights, batch) : weights, dropout);
    return cn_cast(cx, cn_matmul(cx, weights, value), query->dtype);
  }

  attention_attrs attrs = {divisor_of(params, query), params.causal, dropout};
  cn_dtype dtype = cn_kernel_dtype(query->pool, CN_ATTENTION, query->dtype);
  for (int i = QUERY; i <= VALUE; i++)
    launch.in[i] = cn_expand_batch(cx, row_major(cx, launch.in[i], dtype), batch);
  if (mask)
    launch.in[MASK] =
        cn_expand(cx, cn_dense_as(cx, mask, dtype), cn_batched_shape(batch, queries, keys));
  launch.out[0] = cn_allocate(
      cx, (cn_blueprint){query->pool, dtype,
                         cn_batched_shape(batch, queries, value->shape[value->rank - 1])});
  launch.attrs.attention.scale = 1 / attrs.divisor;
  launch.attrs.attention.causal = attrs.causal;
  launch.attrs.attention.dropout = dropout;
  return cn_cast(
      cx, cn_record(cx, cn_run(cx, &launch), &attention_rule, launch.in, MASK + 1, CN_ATTRS(attrs)),
      query->dtype);
}
