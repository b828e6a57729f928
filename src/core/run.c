#include "core/run.h"

typedef struct lender {
  cn_workspace workspace;
  cn_ctx *cx;
  cn_pool *pool;
} lender;

static void *borrow(cn_workspace *workspace, size_t bytes) {
  lender *from = (lender *)workspace;
  if (cn_failed(from->cx)) return NULL;
  cn_tensor *block =
      cn_tensor_over(from->cx, cn_storage_new(from->cx, from->pool, bytes), CN_UINT8);
  return block ? block->storage->data : NULL;
}

void cn_submit(cn_ctx *cx, cn_pool *pool, const cn_command *command) {
  if (cn_failed(cx)) return;
  cn_scope scope = cn_scope_open(cx);
  lender from = {{&cx->error, borrow}, cx, pool};
  pool->device->run(pool->device, command, &from.workspace);
  if (cx->scoped_count > scope) cn_scope_close(cx, scope, NULL);
}

void *cn_data(cn_ctx *cx, const cn_tensor *tensor) {
  if (cn_failed(cx)) return NULL;
  cn_storage *storage = tensor->storage;
  if (!cn_require_elements(cx, tensor)) return NULL;
  if (storage->exposure && storage->refreshed_at != cx->epoch) {
    cx->host.refresh(cx, storage);
    if (cn_failed(cx)) return NULL;
    storage->refreshed_at = cx->epoch;
  }
  if (tensor->numel == 0) return storage->data; /* Its offset may lie anywhere. */
  return (char *)storage->data + tensor->offset * (int64_t)cn_dtype_size(tensor->dtype);
}

bool cn_require_device(cn_ctx *cx, const cn_tensor *tensor, const cn_pool *pool) {
  if (tensor->pool == pool) return true;
  cn_report(cx, CN_ERR_DEVICE, "operands are on different devices, %s and %s. Move one with to().",
            pool->device->name, tensor->pool->device->name);
  return false;
}

static void describe(cn_ctx *cx, const cn_tensor *tensor, const cn_pool *pool, cn_view *view) {
  view->present = tensor != NULL;
  view->data = NULL;
  if (!tensor) return;
  view->is_constant = !tensor->storage;
  view->dtype = tensor->dtype;
  view->rank = tensor->rank;
  view->constant = tensor->constant;
  view->numel = tensor->numel;
  view->shape = tensor->shape;
  view->strides = tensor->strides;
  if (view->is_constant) return;
  cn_require_device(cx, tensor, pool);
  if (cx->profile.active)
    cx->profile.bytes += (double)tensor->numel * (double)cn_dtype_size(tensor->dtype);
  view->data = cn_data(cx, tensor);
}

cn_tensor *cn_run(cn_ctx *cx, const cn_launch *launch) {
  if (cn_failed(cx)) return NULL;
  cn_pool *pool = NULL;
  bool has_work = false;
  for (int i = 0; i < CN_MAX_OUTPUTS; i++) {
    if (!launch->out[i]) continue;
    pool = launch->out[i]->pool;
    has_work = has_work || launch->out[i]->numel > 0;
  }
  if (!pool) return NULL;

  cn_command command;
  command.kind = launch->kind;
  command.attrs = launch->attrs;
  for (int i = 0; i < CN_MAX_INPUTS; i++) describe(cx, launch->in[i], pool, &command.in[i]);
  for (int i = 0; i < CN_MAX_OUTPUTS; i++) describe(cx, launch->out[i], pool, &command.out[i]);
  if (has_work) cn_submit(cx, pool, &command);
  return cn_failed(cx) ? NULL : launch->out[0];
}

cn_dtype cn_kernel_dtype(const cn_pool *pool, cn_command_kind kind, cn_dtype dtype) {
  return pool->device->supports(pool->device, kind, dtype) ? dtype : cn_compute_dtype(dtype);
}
