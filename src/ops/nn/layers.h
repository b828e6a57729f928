/* The fused parts of layers, under the conventions of ops.h. */
#ifndef CN_OPS_LAYERS_H
#define CN_OPS_LAYERS_H

#include "ops/rules/rules.h"

/* ---- norm.c. Weights and biases may be NULL. */

typedef struct cn_norm_params {
  cn_tensor *weight, *bias;
  double eps;
} cn_norm_params;

/* Not centered, it is RMS norm. */
cn_tensor *cn_layer_norm(cn_ctx *cx, cn_tensor *x, cn_dims shape, cn_norm_params params,
                         bool centered);
cn_tensor *cn_group_norm(cn_ctx *cx, cn_tensor *x, int64_t groups, cn_norm_params params);
cn_tensor *cn_instance_norm(cn_ctx *cx, cn_tensor *x, cn_norm_params params);
/* Uses the batch's statistics, and rebinds the running ones, if given, to their next values. */
cn_tensor *cn_batch_norm(cn_ctx *cx, cn_tensor *x, cn_norm_params params, cn_tensor *running_mean,
                         cn_tensor *running_variance, double momentum);
/* Uses the given statistics, which get no gradient. */
cn_tensor *cn_frozen_batch_norm(cn_ctx *cx, cn_tensor *x, cn_norm_params params, cn_tensor *mean,
                                cn_tensor *variance);

/* ---- attention.c */

typedef struct cn_attention_params {
  cn_tensor *mask; /* May be NULL. It hides positions beside those that `causal` does. */
  bool causal;
  double divisor; /* Of the scores; NaN means the square root of the query's width. */
} cn_attention_params;

cn_tensor *cn_attention_weights(cn_ctx *cx, cn_tensor *query, cn_tensor *key,
                                cn_attention_params params);
cn_tensor *cn_attention(cn_ctx *cx, cn_tensor *query, cn_tensor *key, cn_tensor *value,
                        cn_attention_params params, cn_dropping dropout);

/* ---- lstm.c */

/* gates [..., 4 * size] and cell [..., size] broadcast against each other. */
cn_tensor *cn_lstm_gates(cn_ctx *cx, cn_lstm_stage stage, cn_tensor *gates, cn_tensor *cell);

/* linear(first, weight[:, :split], bias) + linear(second, weight[:, split:]) */
cn_tensor *cn_linear_pair(cn_ctx *cx, cn_tensor *first, cn_tensor *second, cn_tensor *weight,
                          cn_tensor *bias, int64_t split);

#endif
