/* Losses with PyTorch's meanings, under the conventions of ops.h. */
#ifndef CN_OPS_LOSSES_H
#define CN_OPS_LOSSES_H

#include "ops/rules/rules.h"

/* The batch mean is the sum over the size of the input's first dimension. */
typedef enum cn_loss_reduction {
  CN_LOSS_NONE,
  CN_LOSS_MEAN,
  CN_LOSS_SUM,
  CN_LOSS_BATCH_MEAN
} cn_loss_reduction;

/* ---- cross_entropy.c. Classes run along dimension 1, or along a vector's only one. */

typedef struct cn_class_loss_params {
  cn_tensor *weight; /* For each class; may be NULL. */
  double ignore_index, smoothing;
  cn_loss_reduction reduction; /* Not the batch mean. */
  bool from_logits;            /* Cross-entropy; otherwise the negative log-likelihood. */
} cn_class_loss_params;

/* The target holds class indices. For logits, one with their shape holds probabilities. */
cn_tensor *cn_class_loss(cn_ctx *cx, cn_tensor *x, cn_tensor *target, cn_class_loss_params params);

/* ---- losses.c. Weights may be NULL. */

/* The loss is this unary row of the difference, and `p` is the row's parameter. */
cn_tensor *cn_distance_loss(cn_ctx *cx, cn_tensor *x, cn_tensor *target, cn_map_op row, double p,
                            cn_loss_reduction reduction);
cn_tensor *cn_huber_loss(cn_ctx *cx, cn_tensor *x, cn_tensor *target, double delta,
                         cn_loss_reduction reduction);
cn_tensor *cn_binary_cross_entropy(cn_ctx *cx, cn_tensor *x, cn_tensor *target, cn_tensor *weight,
                                   cn_loss_reduction reduction);
cn_tensor *cn_binary_cross_entropy_with_logits(cn_ctx *cx, cn_tensor *x, cn_tensor *target,
                                               cn_tensor *weight, cn_tensor *positive_weight,
                                               cn_loss_reduction reduction);
cn_tensor *cn_kl_divergence(cn_ctx *cx, cn_tensor *x, cn_tensor *target, bool log_target,
                            cn_loss_reduction reduction);

#endif
