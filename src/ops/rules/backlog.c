#include "ops/rules/backlog.h"

#include <stdlib.h>

#include "ops/ops.h"
#include "ops/rules/parts.h"

/* A deeper product is efficient by itself. */
enum { MOST_ROWS_EACH = CN_MOST_TERM_ROWS / 3, MOST_TERMS = 64 };

struct cn_backlog {
  cn_tensor *total; /* Of the terms that no longer wait; NULL until there are some. */
  int64_t rows;
  int count;
  bool autocast; /* Of the nodes that the waiting terms came from. */
  cn_tensor *lefts[MOST_TERMS], *rights[MOST_TERMS];
};

static void release_terms(cn_ctx *cx, cn_backlog *backlog) {
  for (int i = 0; i < backlog->count; i++) {
    cn_release(cx, backlog->lefts[i]);
    cn_release(cx, backlog->rights[i]);
  }
  backlog->rows = backlog->count = 0;
}

static void multiply_terms(cn_ctx *cx, cn_backlog *backlog) {
  cn_tensor *left = backlog->lefts[0], *right = backlog->rights[0];
  cn_launch terms[MOST_TERMS];
  for (int i = 0; i < backlog->count; i++)
    terms[i] = (cn_launch){CN_PRODUCT_SUM, .in = {backlog->lefts[i], backlog->rights[i]}};
  terms[0].accumulates = backlog->total != NULL;
  if (!backlog->total) {
    cn_dims shape = CN_DIMS(left->shape[1], right->shape[1]);
    backlog->total = cn_retain(cn_allocate(cx, cn_blueprint_of(left, shape)));
  }
  terms[0].out[0] = backlog->total;
  bool autocast = cn_set_autocast(cx, backlog->autocast);
  cn_run_groups(cx, terms, backlog->count);
  cn_set_autocast(cx, autocast);
  release_terms(cx, backlog);
}

static bool is_term_for(const cn_tensor *factor, const cn_tensor *model, int dim) {
  return factor->pool == model->pool && factor->dtype == model->dtype && factor->rank == 2 &&
         factor->numel > 0 && factor->shape[0] <= MOST_ROWS_EACH &&
         factor->shape[1] == model->shape[dim];
}

bool cn_give_later(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_tensor *left,
                   cn_tensor *right) {
  /* An input that is used only once never gets here with a total. */
  cn_gradient_sum *sum = vjp->sums[input];
  cn_settle_parts(cx, sum);
  const cn_tensor *model = sum->total;
  if (cn_failed(cx) || !vjp->can_wait || cn_is_tracking(cx) || !model || model->rank != 2 ||
      model->dtype != cn_gradient_dtype(model) || !is_term_for(left, model, 0) ||
      !is_term_for(right, model, 1) ||
      !model->pool->device->supports(model->pool->device, CN_PRODUCT_SUM, model->dtype))
    return false;
  left = cn_dense_as(cx, left, model->dtype);
  right = cn_dense_as(cx, right, model->dtype);
  if (cn_failed(cx)) return false;
  if (!sum->backlog) {
    sum->backlog = cn_malloc(cx, sizeof *sum->backlog);
    if (!sum->backlog) return false;
    sum->backlog->total = NULL;
    sum->backlog->rows = sum->backlog->count = 0;
  }
  cn_backlog *backlog = sum->backlog;
  if (backlog->count == MOST_TERMS || backlog->rows + left->shape[0] > CN_MOST_TERM_ROWS ||
      (backlog->count > 0 && backlog->autocast != cx->autocast))
    multiply_terms(cx, backlog);
  backlog->autocast = cx->autocast;
  backlog->lefts[backlog->count] = cn_retain(left);
  backlog->rights[backlog->count++] = cn_retain(right);
  backlog->rows += left->shape[0];
  return true;
}

void cn_settle_backlog(cn_ctx *cx, cn_gradient_sum *sum) {
  cn_backlog *backlog = sum->backlog;
  if (!backlog) return;
  multiply_terms(cx, backlog);
  cn_add_into(cx, backlog->total, sum->total);
  cn_replace_total(cx, sum, backlog->total);
  cn_drop_backlog(cx, sum);
}

void cn_drop_backlog(cn_ctx *cx, cn_gradient_sum *sum) {
  if (!sum->backlog) return;
  release_terms(cx, sum->backlog);
  cn_release(cx, sum->backlog->total);
  free(sum->backlog);
  sum->backlog = NULL;
}
