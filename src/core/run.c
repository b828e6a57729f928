#include "core/run.h"

#include "core/log.h"
#include "core/saved.h"
#include "core/sparse.h"

typedef struct lender {
  cn_workspace workspace;
  cn_ctx *cx;
  cn_pool *pool;
} lender;

void *cn_borrow(cn_ctx *cx, cn_pool *pool, size_t bytes) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *block = cn_tensor_over(cx, cn_storage_new(cx, pool, bytes), CN_UINT8);
  return block && cn_storage_allocate(cx, block->storage) ? block->storage->data : NULL;
}

static void *borrow(cn_workspace *workspace, size_t bytes) {
  lender *from = (lender *)workspace;
  return cn_borrow(from->cx, from->pool, bytes);
}

static void reclaim(cn_workspace *workspace) {
  cn_pool_empty(((lender *)workspace)->pool);
}

static void submit(cn_ctx *cx, cn_pool *pool, const cn_command *command) {
  if (cn_failed(cx)) return;
  cn_scope scope = cn_scope_open(cx);
  cn_text paths;
  paths.text[0] = '\0';
  lender from = {{&cx->error, borrow, cx->log.is_on ? &paths : NULL, .reclaim = reclaim}, cx, pool};
  pool->device->run(pool->device, command, &from.workspace);
  if (cx->scoped_count > scope) cn_scope_close(cx, scope, NULL);
  if (cx->log.is_on) cn_log_command(cx, pool, command, paths.text);
}

static __attribute__((noinline)) bool make_ready(cn_ctx *cx, const cn_tensor *tensor, bool writes) {
  cn_storage *storage = tensor->storage;
  if (cn_failed(cx) || !cn_require_elements(cx, tensor)) return false;
  if (storage->marks && !tensor->ignores_marks && !cn_make_dense(cx, tensor)) return false;
  if ((storage->holds > 0 || cn_is_pending(storage)) && !cn_settle(cx, storage, writes))
    return false;
  if (storage->exposure && storage->refreshed_at != cx->epoch) {
    cx->host.refresh(cx, storage);
    if (cn_failed(cx)) return false;
    storage->refreshed_at = cx->epoch;
  }
  return true;
}

CN_SHARED void *data_of(cn_ctx *cx, const cn_tensor *tensor, bool writes) {
  const cn_storage *storage = tensor->storage;
  bool is_ready = cn_has_elements(cx, tensor) && !storage->marks && storage->holds == 0 &&
                  !cn_is_pending(storage) && !storage->exposure;
  if (!is_ready && !make_ready(cx, tensor, writes)) return NULL;
  if (tensor->numel == 0) return storage->data; /* Its offset may lie anywhere. */
  return (char *)storage->data + tensor->offset * (int64_t)cn_dtype_size(tensor->dtype);
}

void *cn_data(cn_ctx *cx, const cn_tensor *tensor) {
  return cn_failed(cx) ? NULL : data_of(cx, tensor, true);
}

bool cn_require_device(cn_ctx *cx, const cn_tensor *tensor, const cn_pool *pool) {
  if (tensor->pool == pool) return true;
  cn_report(cx, CN_ERR_DEVICE, "operands are on different devices, %s and %s. Move one with to().",
            pool->device->name, tensor->pool->device->name);
  return false;
}

static void describe(cn_ctx *cx, const cn_tensor *tensor, const cn_pool *pool, cn_view *view,
                     bool writes) {
  *view = (cn_view){.present = true,
                    .is_constant = !tensor->storage,
                    .dtype = tensor->dtype,
                    .rank = tensor->rank,
                    .constant = tensor->constant,
                    .numel = tensor->numel,
                    .shape = tensor->shape,
                    .strides = tensor->strides};
  if (!tensor->storage || !cn_require_device(cx, tensor, pool)) return;
  if (cx->profile.active)
    cx->profile.bytes += (double)tensor->numel * (double)cn_dtype_size(tensor->dtype);
  view->data = data_of(cx, tensor, writes);
}

CN_SHARED void describe_all(cn_ctx *cx, cn_tensor *const *tensors, int count, const cn_pool *pool,
                            cn_view *views, bool writes) {
  for (int i = 0; i < count; i++) {
    views[i].present = views[i].is_constant = false;
    views[i].data = NULL;
    if (pool && tensors[i]) describe(cx, tensors[i], pool, &views[i], writes);
  }
}

static void transfer(cn_ctx *cx, const cn_launch *launch, cn_command *command, cn_view *in,
                     cn_view *out) {
  bool uploads = cn_info_of(launch->kind)->traits & CN_FROM_HOST;
  const cn_tensor *there = uploads ? launch->out[0] : launch->in[0];
  const cn_tensor *here = uploads ? launch->in[0] : launch->out[0];
  cn_view *on_device = uploads ? out : in, *on_host = uploads ? in : out;
  describe(cx, there, there->pool, on_device, uploads);
  *on_host = *on_device;
  on_host->data = here ? data_of(cx, here, !uploads) : launch->host;
  submit(cx, there->pool, command);
}

static bool must_run_now(const cn_pool *pool, cn_command_kind kind) {
  /* A plugin's device reports a bad index at its next download anyway. */
  if (kind == CN_CHECK_INDICES && pool->launcher) return false;
  return cn_info_of(kind)->traits & (CN_CHECKS | CN_FROM_HOST | CN_TO_HOST | CN_COLLECTIVE);
}

/* A script can write its arrays at any time, so a queued command reads copies of them. A command
 * that would copy much more than it writes is better run at once. */
static bool can_wait(cn_ctx *cx, cn_command_kind kind, cn_tensor *const *tensors, int inputs,
                     int operands) {
  enum { CHEAP_COPY = 1 << 16, MOST_SHARE = 16 };
  int first = inputs;
  while (first < operands && !tensors[first]) first++;
  if (first == operands) return false;
  cn_pool *pool = tensors[first]->pool;
  if (must_run_now(pool, kind)) return false;
  size_t pending = 0;
  int64_t copied = 0, written = 0;
  for (int i = 0; i < operands; i++) {
    const cn_tensor *x = tensors[i];
    if (!x || !x->storage) continue;
    if (x->pool != pool || !cn_has_elements(cx, x) || (i >= inputs && x->storage->exposure))
      return false;
    if (i >= inputs) written += x->numel;
    if (x->storage->exposure) copied += cn_min(x->numel, cn_storage_length(x));
    if (cn_is_pending(x->storage) && x->storage->queued_uses == 0) pending += x->storage->bytes;
  }
  return written > 0 && (cx->tape.is_async || copied <= CHEAP_COPY + MOST_SHARE * written) &&
         cn_make_room_on_tape(cx, pool, pending);
}

/* Returns false if the command must run now. It may replace some of the tensors. */
static bool queue(cn_ctx *cx, const cn_launch *launch, int64_t groups, cn_tensor **tensors,
                  int inputs, int operands) {
  if (!can_wait(cx, launch->kind, tensors, inputs, operands)) return false;
  cn_scope scope = cn_scope_open(cx);
  for (int i = 0; i < operands && !cn_failed(cx); i++) {
    const cn_tensor *x = tensors[i];
    if (!x || !x->storage) continue;
    if (x->storage->exposure) tensors[i] = cn_private_copy(cx, x);
    if (!x->ignores_marks) cn_make_dense(cx, x);
  }
  cn_command command = {launch->kind,        NULL,          NULL,        groups,
                        launch->accumulates, launch->attrs, cx->autocast};
  if (!cn_failed(cx)) cn_queue(cx, &command, tensors, inputs, operands);
  cn_scope_close(cx, scope, NULL);
  return true;
}

static bool queue_launch(cn_ctx *cx, const cn_launch *launch) {
  const cn_tensor *out = launch->out[0];
  size_t bytes = out ? (size_t)out->numel * cn_dtype_size(out->dtype) : 0;
  if (!cn_defers(&cx->tape, out ? out->pool : cx->cpu, bytes)) return false;
  cn_tensor *tensors[CN_MAX_INPUTS + CN_MAX_OUTPUTS];
  memcpy(tensors, launch->in, sizeof launch->in);
  memcpy(tensors + CN_MAX_INPUTS, launch->out, sizeof launch->out);
  return queue(cx, launch, 1, tensors, CN_MAX_INPUTS, CN_COUNT_OF(tensors));
}

static bool queue_groups(cn_ctx *cx, const cn_launch *groups, int64_t count) {
  const cn_command_info *info = cn_info_of(groups->kind);
  int inputs = (int)count * info->inputs, operands = inputs + (int)count * info->outputs;
  cn_tensor **tensors = cn_malloc(cx, (size_t)operands * sizeof(cn_tensor *));
  if (!tensors) return true;
  for (int i = 0; i < inputs; i++) tensors[i] = groups[i / info->inputs].in[i % info->inputs];
  for (int i = 0; i < operands - inputs; i++)
    tensors[inputs + i] = groups[i / info->outputs].out[i % info->outputs];
  bool is_queued = queue(cx, groups, count, tensors, inputs, operands);
  free(tensors);
  return is_queued;
}

cn_tensor *cn_run(cn_ctx *cx, const cn_launch *launch) {
  if (cn_failed(cx)) return NULL;
  if (cx->tape.is_recording && queue_launch(cx, launch))
    return cn_failed(cx) ? NULL : launch->out[0];
  cn_view in[CN_MAX_INPUTS], out[CN_MAX_OUTPUTS];
  cn_command command = {launch->kind, in, out, 1, launch->accumulates, launch->attrs, cx->autocast};
  bool is_transfer = cn_info_of(launch->kind)->traits & (CN_FROM_HOST | CN_TO_HOST);
  cn_pool *pool = NULL;
  bool has_work = false;
  for (int i = 0; i < CN_MAX_OUTPUTS && !is_transfer; i++) {
    if (!launch->out[i]) continue;
    pool = launch->out[i]->pool;
    has_work = has_work || launch->out[i]->numel > 0;
  }
  describe_all(cx, launch->in, CN_MAX_INPUTS, pool, in, false);
  describe_all(cx, launch->out, CN_MAX_OUTPUTS, pool, out, true);
  if (is_transfer) transfer(cx, launch, &command, in, out);
  if (has_work) submit(cx, pool, &command);
  return cn_failed(cx) ? NULL : launch->out[0];
}

void cn_run_groups(cn_ctx *cx, const cn_launch *groups, int64_t count) {
  if (cn_failed(cx) || count == 0) return;
  if (cn_defers(&cx->tape, groups->out[0]->pool, 0) && queue_groups(cx, groups, count)) return;
  const cn_command_info *info = cn_info_of(groups->kind);
  size_t bytes = (size_t)(count * (info->inputs + info->outputs)) * sizeof(cn_view);
  cn_view *in = cn_new_block(cx, bytes);
  if (!in) return;
  cn_view *out = in + count * info->inputs;
  cn_pool *pool = groups->out[0]->pool;
  for (int64_t group = 0; group < count; group++) {
    const cn_launch *it = &groups[group];
    describe_all(cx, it->in, info->inputs, pool, in + group * info->inputs, false);
    describe_all(cx, it->out, info->outputs, pool, out + group * info->outputs, true);
  }
  submit(cx, pool,
         &(cn_command){groups->kind, in, out, count, groups->accumulates, groups->attrs,
                       cx->autocast});
  cn_return_block(&cx->blocks, in, bytes);
}

cn_dtype cn_kernel_dtype(const cn_pool *pool, cn_command_kind kind, cn_dtype dtype) {
  return pool->device->supports(pool->device, kind, dtype) ? dtype : cn_compute_dtype(dtype);
}
