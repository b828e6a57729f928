/* Losses that compare each element with its own target. */
#include "ops/ops.h"

/* A loss's operands in the dtype that it is computed in, so that float16 sums cannot overflow. */
typedef struct comparison {
  cn_tensor *x, *target;
  cn_dtype result_dtype;
  int64_t batch_size;
} comparison;

static comparison compare(cn_ctx *cx, cn_tensor *x, cn_tensor *target) {
  if (cn_failed(cx)) return (comparison){0};
  cn_dtype dtype = cn_promote(x->dtype, target->dtype);
  cn_require_float(cx, dtype, "the input");
  cn_dims shape = cn_shape_of(x);
  if (!cn_broadcast_into(&shape, target->shape, target->rank) ||
      cn_product(shape.at, shape.count) != x->numel) {
    cn_report(cx, CN_ERR_SHAPE,
              "input %s does not fit target %s: the target may be broadcast to the input's shape, "
              "but may not stretch it. Give both one shape with reshape() or squeeze().",
              CN_SHAPE(x), CN_SHAPE(target));
  }
  return (comparison){cn_cast(cx, x, cn_compute_dtype(dtype)),
                      cn_cast(cx, target, cn_compute_dtype(dtype)), dtype,
                      x->rank ? x->shape[0] : 1};
}

static cn_tensor *reduced(cn_ctx *cx, comparison pair, cn_tensor *losses,
                          cn_loss_reduction reduction) {
  if (cn_failed(cx)) return NULL;
  cn_dim_set all = cn_dim_range(0, losses->rank);
  if (reduction == CN_LOSS_MEAN) {
    losses = cn_mean(cx, losses, all, false);
  } else if (reduction != CN_LOSS_NONE) {
    losses = cn_sum(cx, losses, all, false);
  }
  if (reduction == CN_LOSS_BATCH_MEAN)
    losses = cn_with_number(cx, CN_MAP_div, losses, (double)pair.batch_size);
  return cn_cast(cx, losses, pair.result_dtype);
}

cn_tensor *cn_distance_loss(cn_ctx *cx, cn_tensor *x, cn_tensor *target, cn_map_op row, double p,
                            cn_loss_reduction reduction) {
  comparison pair = compare(cx, x, target);
  return reduced(cx, pair, cn_unary(cx, row, cn_sub(cx, pair.x, pair.target), p, 0), reduction);
}

cn_tensor *cn_huber_loss(cn_ctx *cx, cn_tensor *x, cn_tensor *target, double delta,
                         cn_loss_reduction reduction) {
  if (!(delta > 0))
    return cn_fail(cx, CN_ERR_VALUE, "delta must be positive, not %s.", cn_number_text(delta).text);
  return cn_distance_loss(cx, x, target, CN_MAP_huber, delta, reduction);
}

/* The binary losses do not broadcast their targets. */
static comparison compare_same_shapes(cn_ctx *cx, cn_tensor *x, cn_tensor *target) {
  if (!cn_failed(cx) && !cn_same_shape(x, target)) {
    cn_report(cx, CN_ERR_SHAPE, "the target must have the input's shape, %s, not %s.", CN_SHAPE(x),
              CN_SHAPE(target));
  }
  return compare(cx, x, target);
}

static cn_tensor *weighted(cn_ctx *cx, cn_tensor *losses, cn_tensor *weight, const char *role) {
  if (cn_failed(cx) || !weight) return losses;
  cn_dims shape = cn_shape_of(losses);
  if (!cn_broadcasts_to(weight, &shape)) {
    return cn_fail(cx, CN_ERR_SHAPE, "%s %s does not broadcast to the input's shape, %s.", role,
                   CN_SHAPE(weight), CN_SHAPE(losses));
  }
  return cn_mul(cx, losses, weight);
}

static void require_probabilities(cn_ctx *cx, cn_tensor *x, const char *role, const char *advice) {
  if (cn_failed(cx) || x->numel == 0) return;
  double least = cn_read_extreme(cx, CN_MIN, x);
  double suspect = least >= 0 ? cn_read_extreme(cx, CN_MAX, x) : least;
  if (suspect >= 0 && suspect <= 1) return;
  cn_report(cx, CN_ERR_VALUE, "every element of %s must be from 0 to 1, but one is %s.%s", role,
            cn_number_text(suspect).text, isnan(suspect) ? "" : advice);
}

cn_tensor *cn_binary_cross_entropy(cn_ctx *cx, cn_tensor *x, cn_tensor *target, cn_tensor *weight,
                                   cn_loss_reduction reduction) {
  comparison pair = compare_same_shapes(cx, x, target);
  require_probabilities(cx, pair.x, "the input",
                        " For logits, use binaryCrossEntropyWithLogits().");
  require_probabilities(cx, pair.target, "the target", "");
  cn_tensor *losses = CN_F2(cx, probabilityLoss, pair.x, pair.target);
  return reduced(cx, pair, weighted(cx, losses, weight, "weight"), reduction);
}

/* softplus(-x) is -log(sigmoid(x)), and neither overflows nor has a kink at 0. */
static cn_tensor *reweighted_logit_losses(cn_ctx *cx, comparison pair, cn_tensor *positive_weight) {
  cn_tensor *positive = cn_mul(cx, pair.target, CN_F(cx, softplus, CN_F(cx, neg, pair.x)));
  cn_tensor *negative =
      cn_mul(cx, cn_unary(cx, CN_MAP_affine, pair.target, -1, 1), CN_F(cx, softplus, pair.x));
  return cn_add(cx, weighted(cx, positive, positive_weight, "posWeight"), negative);
}

cn_tensor *cn_binary_cross_entropy_with_logits(cn_ctx *cx, cn_tensor *x, cn_tensor *target,
                                               cn_tensor *weight, cn_tensor *positive_weight,
                                               cn_loss_reduction reduction) {
  comparison pair = compare_same_shapes(cx, x, target);
  cn_tensor *losses = positive_weight ? reweighted_logit_losses(cx, pair, positive_weight)
                                      : CN_F2(cx, logitLoss, pair.x, pair.target);
  return reduced(cx, pair, weighted(cx, losses, weight, "weight"), reduction);
}

cn_tensor *cn_kl_divergence(cn_ctx *cx, cn_tensor *x, cn_tensor *target, bool log_target,
                            cn_loss_reduction reduction) {
  comparison pair = compare(cx, x, target);
  cn_tensor *shares = log_target ? CN_F(cx, exp, pair.target) : pair.target;
  /* A share of 0 adds nothing, and its infinite logarithm must stay out of the gradients too. */
  cn_tensor *logs = log_target
                        ? pair.target
                        : CN_F(cx, log, cn_select(cx, shares, shares, cn_number(cx, shares, 1)));
  cn_tensor *gaps = cn_select(cx, shares, cn_sub(cx, logs, pair.x), cn_number(cx, shares, 0));
  return reduced(cx, pair, cn_mul(cx, shares, gaps), reduction);
}
