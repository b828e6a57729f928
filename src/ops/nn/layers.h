/* The fused parts of layers, under the conventions of ops.h. */
#ifndef CN_OPS_LAYERS_H
#define CN_OPS_LAYERS_H

#include "device/recurrence.h"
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
  double divisor;  /* Of the scores; NaN means the square root of the query's width. */
  cn_tensor *bias; /* May be NULL. */
  /* As in cn_attending. Left at 0, they give catniff's meanings. */
  bool mask_keeps;
  int64_t diagonal;
} cn_attention_params;

cn_tensor *cn_attention_weights(cn_ctx *cx, cn_tensor *query, cn_tensor *key,
                                cn_attention_params params);
cn_tensor *cn_scaled_dot_product_attention(cn_ctx *cx, cn_tensor *query, cn_tensor *key,
                                           cn_tensor *value, cn_attention_params params,
                                           cn_dropping dropout);
/* The mask keeps, the last query lines up with the last key, and heads may be grouped. */
cn_tensor *cn_attention(cn_ctx *cx, cn_tensor *query, cn_tensor *key, cn_tensor *value,
                        cn_attention_params params, cn_dropping dropout);

/* ---- fused_attention.c */

/* For a checked query, key and value that broadcast to `batch` and are not empty. The result has
 * the query's dtype, which is a float. The divisor is given. */
cn_tensor *cn_fused_attention(cn_ctx *cx, cn_tensor *const *operands, cn_dims batch,
                              cn_attention_params params, cn_dropping dropout);

/* ---- recurrence.c */

/* The gates' parameters, in one block for all the gates or in one for each. Biases may be NULL. */
typedef struct cn_cell_params {
  int blocks;
  cn_tensor *of[CN_MOST_GATES][CN_BLOCK_PARAMS];
} cn_cell_params;

/* A recurrent layer in one direction. Only an LSTM has a cell state. */
typedef struct cn_recurrent {
  cn_cell kind;
  bool reverse;
  cn_tensor *x, *hidden, *cell;
  cn_cell_params params;
} cn_recurrent;

/* From x [steps, batch, features] and states [batch, size], the hidden state after each step and
 * then an LSTM's last cell state: [steps or steps + 1, batch, size]. */
cn_tensor *cn_run_sequence(cn_ctx *cx, cn_recurrent layer);
/* The result of one step, for x [..., features] and states [..., size] that broadcast. */
cn_tensor *cn_run_cell(cn_ctx *cx, cn_recurrent layer);

#endif
