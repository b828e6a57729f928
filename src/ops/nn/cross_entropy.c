/* Losses over classes: cross-entropy from logits, where plain class indices take a fused kernel,
 * and the negative log-likelihood from log-probabilities. */
#include "ops/ops.h"

CN_SAVING_RULE(class_loss);

enum { LOGITS, CLASSES, STATS };
#define CLASS_DIM (1U << 1) /* Of logits [rows, classes]. */

/* The derivative of each row's loss by its logits. */
static cn_tensor *slopes(cn_ctx *cx, cn_tensor *logits, cn_tensor *classes) {
  int64_t rows = logits->shape[0], count = logits->shape[1];
  cn_dtype dtype = cn_compute_dtype(logits->dtype);
  cn_tensor *all_classes = cn_sequence(cx, (cn_blueprint){logits->pool, CN_FLOAT64, CN_DIMS(count)},
                                       0, 1, (double)(count - 1));
  cn_tensor *chosen = cn_reshape(cx, cn_cast(cx, classes, CN_FLOAT64), CN_DIMS(rows, 1));
  cn_tensor *one_hot = cn_cast(cx, CN_F2(cx, eq, all_classes, chosen), dtype);
  return cn_sub(cx, cn_softmax(cx, cn_cast(cx, logits, dtype), CLASS_DIM, CN_SOFTMAX_PLAIN),
                one_hot);
}

static cn_operands class_loss_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(LOGITS) | CN_IN(CLASSES) | CN_IN(STATS);
}

static void class_loss_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_tensor *logits = cn_saved_input(cx, vjp, LOGITS), *classes = cn_saved_input(cx, vjp, CLASSES),
            *stats = cn_saved_input(cx, vjp, STATS);
  if (cn_failed(cx)) return;
  if (cn_is_tracking(cx)) {
    cn_tensor *row_grads = cn_unsqueeze(cx, vjp->grad, CN_DIMS(1));
    cn_give(cx, vjp, LOGITS, cn_mul(cx, slopes(cx, logits, classes), row_grads));
    return;
  }
  cn_tensor *dense = cn_dense_as(cx, logits, logits->dtype);
  cn_launch launch = {CN_CROSS_ENTROPY_BACKWARD,
                      .in = {dense, classes, stats, cn_dense_as(cx, vjp->grad, stats->dtype)},
                      .out = {cn_empty_like(cx, dense)},
                      .attrs.extent = cn_extent_around(logits, 1)};
  cn_give(cx, vjp, LOGITS, cn_run(cx, &launch));
}

static cn_tensor *class_loss_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor *slope = slopes(cx, jvp->inputs[LOGITS], jvp->inputs[CLASSES]);
  return cn_sum(cx, cn_mul(cx, slope, cn_tangent(jvp, LOGITS)), CLASS_DIM, false);
}

/* Each row's -log of the softmax at its class. */
static cn_tensor *class_loss(cn_ctx *cx, cn_tensor *logits, cn_tensor *classes) {
  if (cn_failed(cx)) return NULL;
  int64_t rows = logits->shape[0];
  cn_dtype dtype = cn_compute_dtype(logits->dtype);
  cn_launch launch = {
      CN_CROSS_ENTROPY, .in = {logits, classes},
      .out = {cn_allocate(cx, (cn_blueprint){logits->pool, dtype, CN_DIMS(rows)}),
              cn_allocate(cx, (cn_blueprint){logits->pool, dtype, CN_DIMS(rows, 2)})},
      .attrs.extent = cn_extent_around(logits, 1)};
  return cn_record(cx, cn_run(cx, &launch), &class_loss_rule,
                   CN_INPUTS(logits, classes, launch.out[1]), CN_NO_ATTRS);
}

/* Each row's cross-entropy against `shares`, which broadcasts to the logits. */
static cn_tensor *against_shares(cn_ctx *cx, cn_tensor *logits, cn_tensor *shares,
                                 cn_tensor *weight) {
  cn_tensor *terms = cn_mul(cx, cn_softmax(cx, logits, CLASS_DIM, CN_SOFTMAX_LOG),
                            weight ? cn_mul(cx, shares, weight) : shares);
  return CN_F(cx, neg, cn_sum(cx, terms, CLASS_DIM, false));
}

/* A loss for each row, and what their mean divides by. */
typedef struct row_losses {
  cn_tensor *losses, *total_weight;
} row_losses;

static row_losses from_probabilities(cn_ctx *cx, cn_tensor *logits, cn_tensor *shares,
                                     cn_class_loss_params params) {
  if (params.smoothing > 0) {
    cn_tensor *kept = cn_with_number(cx, CN_MAP_mul, shares, 1 - params.smoothing);
    shares = cn_with_number(cx, CN_MAP_add, kept, params.smoothing / (double)logits->shape[1]);
  }
  return (row_losses){against_shares(cx, logits, shares, params.weight),
                      cn_number(cx, logits, (double)logits->shape[0])};
}

/* Each row's loss at its class, before any weight. */
static cn_tensor *at_classes(cn_ctx *cx, cn_tensor *scores, cn_tensor *classes, bool from_logits) {
  if (from_logits)
    return class_loss(cx, scores, cn_checked_indices(cx, classes, scores->shape[1], false));
  cn_tensor *chosen = cn_take_elements(cx, scores, 1, cn_unsqueeze(cx, classes, CN_DIMS(1)));
  return CN_F(cx, neg, cn_reshape(cx, chosen, CN_DIMS(scores->shape[0])));
}

static row_losses from_classes(cn_ctx *cx, cn_tensor *scores, cn_tensor *target,
                               cn_class_loss_params params) {
  bool fits = cn_fits_float32(target->dtype) && (float)params.ignore_index == params.ignore_index;
  cn_tensor *given = cn_cast(cx, cn_detach(cx, target), fits ? CN_FLOAT32 : CN_FLOAT64);
  given = cn_reshape(cx, given, CN_DIMS(scores->shape[0]));
  cn_tensor *counted = cn_with_number(cx, CN_MAP_ne, given, params.ignore_index);
  cn_tensor *usable = cn_select(cx, counted, given, cn_number(cx, given, 0));
  cn_tensor *losses = at_classes(cx, scores, usable, params.from_logits);
  cn_tensor *row_weights = cn_cast(cx, counted, cn_compute_dtype(scores->dtype));
  if (params.weight) {
    row_weights = cn_mul(cx, row_weights, cn_index(cx, params.weight, usable));
    losses = cn_mul(cx, losses, row_weights);
  }
  if (params.smoothing > 0) {
    cn_tensor *spread = cn_number(cx, scores, params.smoothing / (double)scores->shape[1]);
    losses = cn_add(cx, cn_with_number(cx, CN_MAP_mul, losses, 1 - params.smoothing),
                    against_shares(cx, scores, spread, params.weight));
  }
  return (row_losses){cn_select(cx, counted, losses, cn_number(cx, row_weights, 0)),
                      params.reduction == CN_LOSS_MEAN ? cn_sum(cx, row_weights, 1U, false) : NULL};
}

/* Dense [rows, classes], where every dimension but the classes' counts towards the rows. */
static cn_tensor *as_rows(cn_ctx *cx, cn_tensor *x, int class_dim, cn_dtype dtype) {
  int64_t classes = x->shape[class_dim];
  if (x->rank == 2) return cn_dense_as(cx, x, dtype);
  cn_tensor *moved = cn_permute(cx, x, cn_order_with_last(x->rank, 1U << class_dim));
  return cn_reshape(cx, cn_dense_as(cx, moved, dtype), CN_DIMS(x->numel / classes, classes));
}

static bool check_params(cn_ctx *cx, const cn_tensor *x, int64_t classes,
                         cn_class_loss_params params) {
  cn_require_float(cx, x->dtype, "the input");
  if (classes == 0) cn_report(cx, CN_ERR_SHAPE, "input %s has no classes.", CN_SHAPE(x));
  if (params.weight && !(params.weight->rank == 1 && params.weight->numel == classes)) {
    cn_report(cx, CN_ERR_SHAPE,
              "weight %s must have one entry for each of the %" PRId64 " classes.",
              CN_SHAPE(params.weight), classes);
  }
  if (!(params.smoothing >= 0 && params.smoothing <= 1)) {
    cn_report(cx, CN_ERR_VALUE, "labelSmoothing must be from 0 to 1, not %s.",
              cn_number_text(params.smoothing).text);
  }
  return !cn_failed(cx);
}

cn_tensor *cn_class_loss(cn_ctx *cx, cn_tensor *x, cn_tensor *target, cn_class_loss_params params) {
  if (!cn_require_rank(cx, x, "the input", 1, CN_MAX_RANK)) return NULL;
  int class_dim = x->rank > 1 ? 1 : 0;
  if (!check_params(cx, x, x->shape[class_dim], params)) return NULL;
  cn_dims row_shape = {0};
  for (int dim = 0; dim < x->rank; dim++) {
    if (dim != class_dim) row_shape.at[row_shape.count++] = x->shape[dim];
  }
  bool probabilities = params.from_logits && cn_same_shape(x, target);
  if (!probabilities && !cn_has_shape(target, &row_shape)) {
    return cn_fail(
        cx, CN_ERR_SHAPE, "for input %s, the target must be class indices of shape %s%s, not %s.",
        CN_SHAPE(x), CN_LIST(row_shape),
        params.from_logits ? " or probabilities of the input's shape" : "", CN_SHAPE(target));
  }

  cn_dtype dtype = cn_compute_dtype(x->dtype);
  bool is_one_kernel = params.from_logits && !probabilities && params.smoothing == 0;
  cn_tensor *scores =
      as_rows(cx, x, class_dim,
              is_one_kernel ? cn_kernel_dtype(x->pool, CN_CROSS_ENTROPY, x->dtype) : dtype);
  params.weight = cn_dense_as(cx, params.weight, dtype);
  if (!scores) return NULL;
  row_losses rows =
      probabilities ? from_probabilities(cx, scores, as_rows(cx, target, class_dim, dtype), params)
                    : from_classes(cx, scores, target, params);
  cn_tensor *loss = params.reduction == CN_LOSS_NONE ? cn_reshape(cx, rows.losses, row_shape)
                                                     : cn_sum(cx, rows.losses, 1U, false);
  return cn_cast(cx, params.reduction == CN_LOSS_MEAN ? cn_div(cx, loss, rows.total_weight) : loss,
                 x->dtype);
}
