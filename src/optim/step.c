#include "optim/step.h"

#include <stdlib.h>

#include "autograd/anomaly.h"
#include "ops/ops.h"

typedef struct results {
  cn_tensor *of[CN_STEP_BUFFERS];
  cn_tensor *param; /* In its own dtype, where the kernel works in a wider one. */
} results;

static cn_dtype step_dtype(const cn_step_item *item) {
  return cn_compute_dtype(item->buffers[CN_STEP_PARAM]->dtype);
}

static cn_pool *step_pool(const cn_step_item *item) {
  return item->buffers[CN_STEP_PARAM]->pool;
}

/* State made before the parameter moved to another device follows it. */
static cn_tensor *laid_out_for(cn_ctx *cx, const cn_step_item *item, cn_tensor *x) {
  return cn_dense_as(cx, cn_transfer(cx, x, step_pool(item)), step_dtype(item));
}

static void prepare(cn_ctx *cx, const cn_step_item *item, cn_step_entry *entry, results *after) {
  cn_tensor *param = item->buffers[CN_STEP_PARAM];
  cn_dims shape = cn_shape_of(param);
  if (!cn_broadcasts_to(item->grad, &shape)) {
    cn_report(cx, CN_ERR_SHAPE, "a gradient of shape %s does not fit its parameter of shape %s.",
              CN_SHAPE(item->grad), CN_SHAPE(param));
    return;
  }
  cn_tensor *grad = cn_broadcast_to(cx, item->grad, shape);
  *entry = (cn_step_entry){.options = item->options,
                           .numel = param->numel,
                           .grad = cn_data(cx, laid_out_for(cx, item, grad))};

  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    cn_tensor *buffer = item->buffers[i];
    after->of[i] = NULL;
    if (!buffer) continue;
    if (!cn_same_shape(buffer, param)) {
      cn_report(cx, CN_ERR_SHAPE,
                "optimizer state of shape %s does not fit its parameter of shape %s.",
                CN_SHAPE(buffer), CN_SHAPE(param));
    }
    cn_tensor *before = laid_out_for(cx, item, buffer);
    if (!before) return;
    /* A step that is checked for NaN may yet be refused, so it overwrites nothing. */
    bool in_place = cn_owns_storage(before) && cn_is_contiguous(before) && !cx->detects_nan;
    after->of[i] = in_place ? before : cn_empty_like(cx, before);
    if (cx->profile.active)
      cx->profile.bytes += (i == CN_STEP_PARAM ? 3 : 2) * (double)before->numel *
                           (double)cn_dtype_size(before->dtype);
    entry->before[i] = cn_data(cx, before);
    entry->after[i] = cn_data(cx, after->of[i]);
  }
  after->param =
      param->dtype == step_dtype(item) ? after->of[CN_STEP_PARAM] : cn_empty_like(cx, param);
}

/* One command for each run of parameters that share a device and a precision. */
static void submit_all(cn_ctx *cx, cn_optimizer optimizer, const cn_step_item *items,
                       const cn_step_entry *entries, int64_t count) {
  for (int64_t first = 0, end = 0; first < count; first = end) {
    const cn_step_item *item = &items[first];
    while (end < count && step_pool(&items[end]) == step_pool(item) &&
           step_dtype(&items[end]) == step_dtype(item))
      end++;
    cn_command command = {CN_OPTIMIZER_STEP, .attrs.step = {optimizer, step_dtype(item),
                                                            entries + first, end - first}};
    cn_submit(cx, step_pool(item), &command);
  }
}

static void finish_param(cn_ctx *cx, results *after) {
  if (after->param != after->of[CN_STEP_PARAM])
    after->of[CN_STEP_PARAM] = cn_copy_into(cx, after->param, after->of[CN_STEP_PARAM]);
  if (cx->detects_nan) cn_check_tensor(cx, after->param, "a parameter");
}

/* State stays in the step's dtype, since a squared gradient is mostly too small for float16. */
static void adopt_results(cn_ctx *cx, const cn_step_item *item, const results *after) {
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    if (item->buffers[i]) cn_rebind(cx, item->buffers[i], after->of[i]);
  }
}

void cn_optimizer_step(cn_ctx *cx, cn_optimizer optimizer, const cn_step_item *items,
                       int64_t count) {
  cn_step_entry *entries = cn_malloc(cx, (size_t)count * sizeof *entries);
  results *after = cn_malloc(cx, (size_t)count * sizeof *after);
  cn_tracking tracking = cn_pause_tracking(cx);
  /* Everything is checked and allocated first, so that a bad parameter stops the whole step. */
  for (int64_t i = 0; i < count && !cn_failed(cx); i++)
    prepare(cx, &items[i], &entries[i], &after[i]);
  if (!cn_failed(cx)) submit_all(cx, optimizer, items, entries, count);
  for (int64_t i = 0; i < count && !cn_failed(cx); i++) finish_param(cx, &after[i]);
  for (int64_t i = 0; i < count && !cn_failed(cx); i++) adopt_results(cx, &items[i], &after[i]);
  cx->tracking = tracking;
  free(entries);
  free(after);
}
