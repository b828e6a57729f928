/* Attention under catniff's rules and under PyTorch's: the checks, grouped heads, and the choice
 * between the fused command and composed ops. */
#include "ops/ops.h"

/* Dimensions, from the end. */
enum { HEADS = 3, ROWS = 2, COLUMNS = 1 };

/* As in broadcasting, a dimension that is missing has size 1. */
static int64_t size_of(const cn_tensor *x, int from_end) {
  return x->rank < from_end ? 1 : x->shape[x->rank - from_end];
}

static double divisor_of(cn_attention_params params, const cn_tensor *query) {
  return isnan(params.divisor) ? sqrt((double)size_of(query, COLUMNS)) : params.divisor;
}

static bool check_query_and_key(cn_ctx *cx, const cn_tensor *query, const cn_tensor *key) {
  if (!cn_require_rank(cx, query, "the query", 2, CN_MAX_RANK) ||
      !cn_require_rank(cx, key, "the key", 2, CN_MAX_RANK))
    return false;
  if (size_of(query, COLUMNS) != size_of(key, COLUMNS)) {
    cn_report(cx, CN_ERR_SHAPE, "query %s and key %s must have the same last size.",
              CN_SHAPE(query), CN_SHAPE(key));
  }
  return !cn_failed(cx);
}

static bool check_operands(cn_ctx *cx, cn_tensor *const *in) {
  if (!check_query_and_key(cx, in[CN_QUERY], in[CN_KEY]) ||
      !cn_require_rank(cx, in[CN_VALUE], "the value", 2, CN_MAX_RANK))
    return false;
  if (size_of(in[CN_KEY], ROWS) != size_of(in[CN_VALUE], ROWS)) {
    cn_report(cx, CN_ERR_SHAPE, "key %s and value %s must have the same number of positions.",
              CN_SHAPE(in[CN_KEY]), CN_SHAPE(in[CN_VALUE]));
  }
  return !cn_failed(cx);
}

cn_tensor *cn_attention_weights(cn_ctx *cx, cn_tensor *query, cn_tensor *key,
                                cn_attention_params params) {
  if (!check_query_and_key(cx, query, key)) return NULL;
  cn_tensor *scores = cn_with_number(cx, CN_MAP_div, cn_matmul(cx, query, cn_flipped(cx, key)),
                                     divisor_of(params, query));
  if (params.bias) scores = cn_add(cx, scores, params.bias);
  if (params.causal) {
    cn_tensor *future = cn_triangle_mask(cx, scores, size_of(query, ROWS), size_of(key, ROWS),
                                         CN_MAP_ge, params.diagonal + 1);
    scores = cn_masked_fill(cx, scores, future, -INFINITY);
  }
  if (params.mask && scores) {
    scores = params.mask_keeps
                 ? cn_select(cx, params.mask, scores, cn_number(cx, scores, -INFINITY))
                 : cn_masked_fill(cx, scores, params.mask, -INFINITY);
  }
  return scores ? cn_softmax(cx, scores, 1U << (scores->rank - 1), CN_SOFTMAX_MASKED) : NULL;
}

/* False if the batch shapes do not broadcast. */
static bool find_batch(cn_tensor *const *in, cn_dims *batch) {
  *batch = (cn_dims){0};
  for (int i = CN_QUERY; i <= CN_VALUE; i++) {
    if (!cn_broadcast_into(batch, in[i]->shape, in[i]->rank - 2)) return false;
  }
  return true;
}

static bool has_empty_operand(cn_tensor *const *in) {
  return in[CN_QUERY]->numel == 0 || in[CN_KEY]->numel == 0 || in[CN_VALUE]->numel == 0;
}

/* One query has few scores, and composed products read each key and value once, as they lie. The
 * fused kernels take queries in blocks, except for the CPU's plain forward pass. */
static bool fuses_one_query(const cn_ctx *cx, cn_tensor *const *in, cn_dropping dropout) {
  cn_dtype dtype = cn_compute_dtype(in[CN_QUERY]->dtype);
  for (int i = CN_QUERY; i <= CN_VALUE; i++) {
    if (cn_is_tracked(cx, in[i]) || in[i]->dtype != dtype || !cn_has_row_major_matrices(in[i]))
      return false;
  }
  return in[CN_QUERY]->pool->device->is_host && !dropout.is_on;
}

/* For checked operands. The query is a float that holds the dtypes of the other two. */
static cn_tensor *attend(cn_ctx *cx, cn_tensor *const *in, cn_attention_params params,
                         cn_dropping dropout, bool has_one_query) {
  if (cn_failed(cx)) return NULL;
  cn_dims batch;
  find_batch(in, &batch);
  if (!has_empty_operand(in) && (!has_one_query || fuses_one_query(cx, in, dropout)))
    return cn_fused_attention(cx, in, batch, params, dropout);
  cn_dtype dtype = in[CN_QUERY]->dtype;
  cn_tensor *wide = cn_cast(cx, in[CN_QUERY], cn_compute_dtype(dtype));
  cn_tensor *weights = cn_attention_weights(cx, wide, in[CN_KEY], params);
  weights = cn_dropout(cx, dropout.is_on ? cn_expand_batch(cx, weights, batch) : weights, dropout);
  return cn_cast(cx, cn_matmul(cx, weights, in[CN_VALUE]), dtype);
}

/* In catniff a mask may widen the result's dtype and shape, and gets a gradient of zeros. */
static bool is_fusable(cn_tensor *const *in, const cn_tensor *mask) {
  cn_dtype dtype = in[CN_QUERY]->dtype;
  cn_dims batch;
  if (!cn_is_float(dtype) || in[CN_KEY]->dtype != dtype || in[CN_VALUE]->dtype != dtype ||
      has_empty_operand(in) || !find_batch(in, &batch))
    return false;
  cn_dims scores = cn_batched_shape(batch, size_of(in[CN_QUERY], ROWS), size_of(in[CN_KEY], ROWS));
  return !mask || (cn_promote(dtype, mask->dtype) == dtype && !mask->requires_grad &&
                   cn_broadcasts_to(mask, &scores));
}

cn_tensor *cn_scaled_dot_product_attention(cn_ctx *cx, cn_tensor *query, cn_tensor *key,
                                           cn_tensor *value, cn_attention_params params,
                                           cn_dropping dropout) {
  cn_tensor *in[] = {query, key, value};
  if (!check_operands(cx, in)) return NULL;
  params.divisor = divisor_of(params, query);
  if (is_fusable(in, params.mask))
    return attend(cx, in, params, dropout, size_of(query, ROWS) == 1);
  return cn_matmul(cx, cn_dropout(cx, cn_attention_weights(cx, query, key, params), dropout),
                   value);
}

/* How many query heads share each head of the keys and values. */
static int64_t group_size(cn_ctx *cx, cn_tensor *const *in) {
  int64_t heads = size_of(in[CN_QUERY], HEADS), shared = size_of(in[CN_KEY], HEADS);
  if (shared == 1) shared = size_of(in[CN_VALUE], HEADS);
  if (heads <= 1 || heads == shared) return 1;
  if (shared > 0 && heads % shared == 0) return heads / shared;
  cn_report(cx, CN_ERR_SHAPE,
            "query %s has %" PRId64 " heads, which is not a multiple of the %" PRId64
            " of key %s and value %s. Each is [..., heads, positions, features].",
            CN_SHAPE(in[CN_QUERY]), heads, shared, CN_SHAPE(in[CN_KEY]), CN_SHAPE(in[CN_VALUE]));
  return 1;
}

/* The batch shape of the result, whose last size counts the query's heads. */
static cn_dims checked_batch(cn_ctx *cx, cn_tensor *const *in, int64_t group) {
  cn_dims batch = cn_dims_from(in[CN_QUERY]->shape, in[CN_QUERY]->rank - 2);
  if (group > 1) batch.at[batch.count - 1] /= group;
  if (!cn_broadcast_into(&batch, in[CN_KEY]->shape, in[CN_KEY]->rank - 2) ||
      !cn_broadcast_into(&batch, in[CN_VALUE]->shape, in[CN_VALUE]->rank - 2)) {
    cn_report(cx, CN_ERR_SHAPE,
              "the batch dimensions of query %s, key %s and value %s do not broadcast.",
              CN_SHAPE(in[CN_QUERY]), CN_SHAPE(in[CN_KEY]), CN_SHAPE(in[CN_VALUE]));
  }
  if (group > 1) batch.at[batch.count - 1] *= group;
  return batch;
}

static void require_per_score(cn_ctx *cx, const cn_tensor *x, const char *role, cn_dims scores) {
  if (!x || cn_failed(cx) || cn_broadcasts_to(x, &scores)) return;
  cn_report(cx, CN_ERR_SHAPE,
            "%s %s does not broadcast to the scores %s, which are [..., heads, queries, keys].",
            role, CN_SHAPE(x), CN_LIST(scores));
}

/* A view of x [..., heads, rows, columns] as [..., heads / group, group, rows, columns]. If there
 * is one query, its row is left out, and the group's queries become the rows. */
static cn_tensor *in_groups(cn_ctx *cx, cn_tensor *x, int64_t group, bool has_one_query) {
  if (!x || cn_failed(cx) || x->rank < HEADS) return x;
  x = cn_unflatten(cx, x, x->rank - HEADS, size_of(x, HEADS) == 1 ? 1 : group);
  return has_one_query ? cn_squeeze(cx, x, &CN_DIMS(-ROWS)) : x;
}

cn_tensor *cn_attention(cn_ctx *cx, cn_tensor *query, cn_tensor *key, cn_tensor *value,
                        cn_attention_params params, cn_dropping dropout) {
  cn_tensor *in[] = {query, key, value};
  if (!check_operands(cx, in)) return NULL;
  int64_t queries = size_of(query, ROWS), keys = size_of(key, ROWS), group = group_size(cx, in);
  cn_dims batch = checked_batch(cx, in, group);
  require_per_score(cx, params.mask, "mask", cn_batched_shape(batch, queries, keys));
  require_per_score(cx, params.bias, "bias", cn_batched_shape(batch, queries, keys));
  if (cn_failed(cx) || (group > 1 && !cn_require_room(cx, batch.count + HEADS))) return NULL;

  cn_dtype dtype = cn_real_dtype(cn_promote(query->dtype, cn_promote(key->dtype, value->dtype)));
  in[CN_QUERY] = cn_cast(cx, query, dtype);
  if (params.bias) params.bias = cn_cast(cx, params.bias, cn_compute_dtype(dtype));
  if (params.mask && cn_is_tracked(cx, params.mask)) params.mask = cn_detach(cx, params.mask);
  params.mask_keeps = true;
  params.causal = params.causal && queries > 1; /* The last query sees every key. */
  params.diagonal = keys - queries;
  params.divisor = size_of(query, COLUMNS) == 0 ? 1 : divisor_of(params, query);
  if (group == 1) return attend(cx, in, params, dropout, queries == 1);

  /* A head of keys is broadcast over its group, or else meets all the group's queries at once. */
  in[CN_QUERY] = in_groups(cx, in[CN_QUERY], group, queries == 1);
  params.mask = in_groups(cx, params.mask, group, queries == 1);
  params.bias = in_groups(cx, params.bias, group, queries == 1);
  for (int i = CN_KEY; i <= CN_VALUE && queries != 1; i++) in[i] = in_groups(cx, in[i], 1, false);
  return cn_reshape(cx, attend(cx, in, params, dropout, queries == 1),
                    cn_batched_shape(batch, queries, size_of(value, COLUMNS)));
}
