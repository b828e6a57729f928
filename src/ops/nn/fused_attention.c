/* Attention as one command in each direction, and its derivatives. */
#include "ops/ops.h"

CN_SAVING_RULE(attention);

typedef struct attention_attrs {
  cn_attention_params params; /* Without its tensors, which are the node's inputs. */
  cn_dropping dropout;
  bool has_stats;
} attention_attrs;

static cn_attending attending(const attention_attrs *attrs) {
  const cn_attention_params *params = &attrs->params;
  return (cn_attending){1 / params->divisor, params->mask_keeps, params->causal, params->diagonal,
                        attrs->dropout};
}

/* Widens a narrow float, since the fused kernels never round a score to one. NULL stays NULL. */
static cn_tensor *widened(cn_ctx *cx, cn_tensor *x) {
  return x ? cn_cast(cx, x, cn_compute_dtype(x->dtype)) : NULL;
}

static cn_tensor *weights_of(cn_ctx *cx, cn_tensor *const *in, const attention_attrs *attrs) {
  cn_attention_params params = attrs->params;
  params.bias = in[CN_SCORE_BIAS];
  params.mask = in[CN_SCORE_MASK];
  return cn_attention_weights(cx, in[CN_QUERY], in[CN_KEY], params);
}

static void composed_gradients(cn_ctx *cx, const cn_vjp_call *vjp, const attention_attrs *attrs) {
  cn_tensor *in[CN_SCORE_MASK + 1];
  for (int i = 0; i <= CN_SCORE_MASK; i++) in[i] = widened(cx, cn_saved_input(cx, vjp, i));
  cn_tensor *grad = widened(cx, cn_dense_grad(cx, vjp));
  if (cn_failed(cx)) return;
  cn_tensor *weights = weights_of(cx, in, attrs);
  CN_GIVE(cx, vjp, CN_VALUE,
          cn_matmul(cx, cn_flipped(cx, cn_dropout(cx, weights, attrs->dropout)), grad));
  cn_tensor *weight_grads =
      cn_dropout(cx, cn_matmul(cx, grad, cn_flipped(cx, in[CN_VALUE])), attrs->dropout);
  cn_tensor *score_grads =
      cn_softmax_gradient(cx, weights, weight_grads, 1U << (vjp->out->rank - 1));
  cn_give(cx, vjp, CN_SCORE_BIAS, score_grads);
  score_grads = cn_with_number(cx, CN_MAP_div, score_grads, attrs->params.divisor);
  CN_GIVE(cx, vjp, CN_QUERY, cn_matmul(cx, score_grads, in[CN_KEY]));
  CN_GIVE(cx, vjp, CN_KEY, cn_matmul(cx, cn_flipped(cx, score_grads), in[CN_QUERY]));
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
  cn_operands inputs = CN_IN(CN_SCORE_STATS + 1) - 1;
  return ((const attention_attrs *)attrs)->has_stats ? inputs | CN_OUT : inputs;
}

static void attention_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const attention_attrs *attrs = vjp->node->attrs;
  if (cn_is_tracking(cx)) {
    composed_gradients(cx, vjp, attrs);
    return;
  }
  cn_dtype dtype = vjp->node->dtype;
  cn_launch launch = {CN_ATTENTION_BACKWARD, .attrs.attention = attending(attrs)};
  for (int i = CN_QUERY; i <= CN_SCORE_STATS; i++) launch.in[i] = cn_saved_input(cx, vjp, i);
  for (int i = CN_QUERY; i <= CN_VALUE; i++) {
    launch.in[i] = row_major(cx, launch.in[i], dtype);
    launch.out[i] = empty_in_order_of(cx, launch.in[i]);
  }
  if (attrs->has_stats) launch.in[CN_ATTENDED] = row_major(cx, cn_saved_out(cx, vjp), dtype);
  launch.in[CN_ATTENDED_GRAD] = row_major(cx, vjp->grad, dtype);
  if (cn_wants(vjp, CN_SCORE_BIAS))
    launch.out[CN_SCORE_BIAS] = cn_empty_like(cx, launch.in[CN_SCORE_BIAS]);
  cn_run(cx, &launch);
  for (int i = CN_QUERY; i <= CN_SCORE_BIAS; i++) cn_give(cx, vjp, i, launch.out[i]);
}

static cn_tensor *attention_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  const attention_attrs *attrs = jvp->attrs;
  cn_tensor *in[CN_SCORE_MASK + 1];
  for (int i = 0; i <= CN_SCORE_MASK; i++) in[i] = widened(cx, jvp->inputs[i]);
  cn_tensor *weights = weights_of(cx, in, attrs);
  cn_tensor *of_query = cn_tangent(jvp, CN_QUERY), *of_key = cn_tangent(jvp, CN_KEY),
            *of_value = cn_tangent(jvp, CN_VALUE);
  if (of_query) of_query = cn_matmul(cx, of_query, cn_flipped(cx, in[CN_KEY]));
  if (of_key) of_key = cn_matmul(cx, in[CN_QUERY], cn_flipped(cx, of_key));
  if (of_value) of_value = cn_matmul(cx, cn_dropout(cx, weights, attrs->dropout), of_value);
  cn_tensor *of_scores = cn_add_tangents(cx, of_query, of_key);
  if (of_scores) of_scores = cn_with_number(cx, CN_MAP_div, of_scores, attrs->params.divisor);
  of_scores = cn_add_tangents(cx, of_scores, cn_tangent(jvp, CN_SCORE_BIAS));
  if (!of_scores) return of_value;
  cn_tensor *of_weights = cn_softmax_gradient(cx, weights, of_scores, 1U << (jvp->out->rank - 1));
  of_weights = cn_dropout(cx, of_weights, attrs->dropout);
  return cn_add_tangents(cx, cn_matmul(cx, of_weights, in[CN_VALUE]), of_value);
}

/* A mask or a bias keeps its strides, so one that is shared or cut from a table is not copied. */
static cn_tensor *per_score(cn_ctx *cx, cn_tensor *x, cn_dtype dtype, cn_dims scores) {
  if (!x) return NULL;
  return cn_expand(cx, x->storage ? cn_cast(cx, x, dtype) : cn_dense_as(cx, x, dtype), scores);
}

cn_tensor *cn_fused_attention(cn_ctx *cx, cn_tensor *const *operands, cn_dims batch,
                              cn_attention_params params, cn_dropping dropout) {
  if (cn_failed(cx)) return NULL;
  const cn_tensor *query = operands[CN_QUERY], *value = operands[CN_VALUE];
  int64_t queries = query->shape[query->rank - 2];
  cn_pool *pool = query->pool;
  cn_dtype dtype = cn_kernel_dtype(pool, CN_ATTENTION, query->dtype);
  cn_dtype score_dtype = cn_compute_dtype(dtype);
  cn_dims scores = cn_batched_shape(batch, queries, value->shape[value->rank - 2]);

  cn_launch launch = {CN_ATTENTION};
  for (int i = CN_QUERY; i <= CN_VALUE; i++)
    launch.in[i] = cn_expand_batch(cx, row_major(cx, operands[i], dtype), batch);
  launch.in[CN_SCORE_BIAS] = per_score(cx, params.bias, score_dtype, scores);
  launch.in[CN_SCORE_MASK] = per_score(cx, params.mask, score_dtype, scores);
  cn_dims shape = cn_batched_shape(batch, queries, value->shape[value->rank - 1]);
  launch.out[0] = cn_allocate(cx, (cn_blueprint){pool, dtype, shape});

  params.bias = params.mask = NULL;
  attention_attrs attrs = {params, dropout, !pool->device->is_host};
  if (attrs.has_stats) {
    launch.out[1] =
        cn_allocate(cx, (cn_blueprint){pool, score_dtype, cn_batched_shape(batch, queries, 2)});
  }
  launch.attrs.attention = attending(&attrs);
  cn_tensor *out = cn_run(cx, &launch);
  launch.in[CN_SCORE_STATS] = launch.out[1];
  out = cn_record(cx, out, &attention_rule, launch.in, CN_SCORE_STATS + 1, CN_ATTRS(attrs));
  return cn_cast(cx, out, query->dtype);
}
