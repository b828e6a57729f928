#include "optim/step.h"

#include "autograd/anomaly.h"
#include "core/sparse.h"
#include "ops/ops.h"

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

/* An element that its master copy no longer rounds to is one that the script has overwritten. */
static cn_tensor *unrounded(cn_ctx *cx, const cn_step_item *item) {
  cn_tensor *param = item->buffers[CN_STEP_PARAM];
  cn_scope scope = cn_scope_open(cx);
  cn_tensor *master = laid_out_for(cx, item, item->master);
  cn_tensor *is_current = CN_F2(cx, eq, cn_cast(cx, master, param->dtype), param);
  return cn_scope_close(cx, scope, cn_where(cx, is_current, master, param));
}

static void require_fit(cn_ctx *cx, const cn_tensor *state, const cn_tensor *param) {
  if (!state || cn_same_shape(state, param)) return;
  cn_report(cx, CN_ERR_SHAPE, "optimizer state of shape %s does not fit its parameter of shape %s.",
            CN_SHAPE(state), CN_SHAPE(param));
}

static cn_tensor *in_shape_of(cn_ctx *cx, const cn_tensor *param, cn_tensor *grad) {
  if (cn_same_shape(grad, param)) return grad;
  cn_dims shape = cn_shape_of(param);
  if (cn_broadcasts_to(grad, &shape)) return cn_expand(cx, grad, shape);
  return cn_fail(cx, CN_ERR_SHAPE, "a gradient of shape %s does not fit its parameter of shape %s.",
                 CN_SHAPE(grad), CN_SHAPE(param));
}

/* Returns where the parameter's next values will be, in its own dtype. */
static cn_tensor *prepare(cn_ctx *cx, const cn_step_item *item, cn_launch *launch) {
  cn_tensor *param = item->buffers[CN_STEP_PARAM];
  cn_tensor *grad = laid_out_for(cx, item, in_shape_of(cx, param, item->grad));
  if (!grad) return NULL;
  cn_sparse_rows rows = cn_is_sparse(grad) ? cn_sparse_rows_of(cx, grad) : (cn_sparse_rows){grad};
  launch->in[CN_STEP_GRAD] = rows.values;
  launch->in[CN_STEP_MARKS] = rows.marks;

  require_fit(cx, item->master, param);
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    cn_tensor *buffer = item->buffers[i];
    launch->in[i] = launch->out[i] = NULL;
    if (!buffer) continue;
    require_fit(cx, buffer, param);
    if (i == CN_STEP_PARAM && item->master) buffer = unrounded(cx, item);
    cn_tensor *before = launch->in[i] = laid_out_for(cx, item, buffer);
    if (!before) return NULL;
    /* A step that is checked for NaN may yet be refused, so it overwrites nothing. */
    bool in_place =
        cn_owns_storage(before) && cn_is_contiguous(before) && !cx->detects_nan && before != grad;
    launch->out[i] = in_place ? before : cn_empty_like(cx, before);
  }
  return param->dtype == step_dtype(item) ? launch->out[CN_STEP_PARAM] : cn_empty_like(cx, param);
}

typedef struct step_plan {
  cn_launch *launches;
  cn_step_options *options;
  cn_tensor **params;
} step_plan;

/* One command for each run of parameters that share a device and a precision. */
static void run_all(cn_ctx *cx, cn_optimizer optimizer, const cn_step_item *items, step_plan plan,
                    int64_t count) {
  for (int64_t first = 0, end = 0; first < count; first = end) {
    const cn_step_item *item = &items[first];
    while (end < count && step_pool(&items[end]) == step_pool(item) &&
           step_dtype(&items[end]) == step_dtype(item))
      end++;
    cn_launch *launch = &plan.launches[first];
    launch->kind = CN_OPTIMIZER_STEP;
    launch->accumulates = false;
    launch->attrs = (cn_attrs){.step = {optimizer, plan.options + first}};
    cn_run_groups(cx, launch, end - first);
  }
}

static void finish_param(cn_ctx *cx, const cn_launch *launch, cn_tensor *param) {
  if (param != launch->out[CN_STEP_PARAM]) cn_copy_into(cx, param, launch->out[CN_STEP_PARAM]);
  if (cx->detects_nan) cn_check_tensor(cx, param, "a parameter");
}

/* State stays in the step's dtype, since a squared gradient is mostly too small for float16. */
static void adopt_results(cn_ctx *cx, const cn_step_item *item, const cn_launch *launch,
                          const cn_tensor *param) {
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    if (item->buffers[i])
      cn_rebind(cx, item->buffers[i], i == CN_STEP_PARAM ? param : launch->out[i]);
  }
  if (item->master) cn_rebind(cx, item->master, launch->out[CN_STEP_PARAM]);
}

void cn_optimizer_step(cn_ctx *cx, cn_optimizer optimizer, const cn_step_item *items,
                       int64_t count) {
  size_t bytes =
      (size_t)count * (sizeof(cn_launch) + sizeof(cn_step_options) + sizeof(cn_tensor *));
  step_plan plan = {cn_new_block(cx, bytes)};
  if (!plan.launches) return;
  plan.options = (cn_step_options *)(plan.launches + count);
  plan.params = (cn_tensor **)(plan.options + count);
  cn_tracking tracking = cn_pause_tracking(cx);
  /* Everything is checked and allocated first, so that a bad parameter stops the whole step. */
  for (int64_t i = 0; i < count && !cn_failed(cx); i++) {
    plan.options[i] = items[i].options;
    plan.params[i] = prepare(cx, &items[i], &plan.launches[i]);
  }
  if (!cn_failed(cx)) run_all(cx, optimizer, items, plan, count);
  for (int64_t i = 0; i < count && !cn_failed(cx); i++)
    finish_param(cx, &plan.launches[i], plan.params[i]);
  for (int64_t i = 0; i < count && !cn_failed(cx); i++)
    adopt_results(cx, &items[i], &plan.launches[i], plan.params[i]);
  cx->tracking = tracking;
  cn_return_block(&cx->blocks, plan.launches, bytes);
}
