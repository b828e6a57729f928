#include "core/saved.h"

#include "core/run.h"

static cn_tensor *dense_copy(cn_ctx *cx, cn_tensor *view) {
  return cn_run(cx, &(cn_launch){CN_COPY, .in = {view}, .out = {cn_empty_like(cx, view)}});
}

/* A weight that the script can see is saved at every time step, so an equal copy is used again. */
static cn_tensor *copy_of_run(cn_ctx *cx, cn_tensor *run) {
  const void *data = cn_data(cx, run);
  if (cn_failed(cx)) return NULL;
  cn_storage *earlier = run->storage->copy;
  size_t bytes = (size_t)run->numel * cn_dtype_size(run->dtype);
  if (earlier && !earlier->exposure && earlier->queued_writes == 0 && earlier->last_write == 0 &&
      earlier->bytes == bytes && memcmp(earlier->data, data, bytes) == 0) {
    earlier->refs++;
    return cn_tensor_over(cx, earlier, run->dtype);
  }
  cn_tensor *copy = dense_copy(cx, run);
  if (copy) cn_storage_link_copy(run->storage, copy->storage);
  return copy;
}

/* Keeps the view's strides, and so a rule's rounding, unless its gaps would cost too much. */
static cn_tensor *copy_of_view(cn_ctx *cx, const cn_tensor *view) {
  cn_reach reached = cn_reach_of(view->rank, view->shape, view->strides);
  reached.first += view->offset;
  if (view->numel == 0 || reached.length > 2 * view->numel)
    return dense_copy(cx, cn_alias(cx, view, view->rank, view->shape, view->strides, view->offset));
  cn_tensor *run = copy_of_run(cx, cn_alias(cx, view, 1, &reached.length, NULL, reached.first));
  return cn_alias(cx, run, view->rank, view->shape, view->strides, view->offset - reached.first);
}

cn_tensor *cn_private_copy(cn_ctx *cx, const cn_tensor *view) {
  bool was_recording = cx->tape.is_recording;
  cx->tape.is_recording = false; /* The elements are wanted as they are now. */
  cn_tensor *copy = copy_of_view(cx, view);
  cx->tape.is_recording = was_recording;
  return copy;
}

static bool save_unexposed(cn_ctx *cx, cn_saved *saved, const cn_tensor *tensor) {
  if (cn_failed(cx)) return false;
  cn_storage *storage = tensor->storage;
  if (!storage->snapshot) {
    storage->snapshot = cn_new_block(cx, sizeof(cn_snapshot));
    if (!storage->snapshot) return false;
    *storage->snapshot = (cn_snapshot){.storage = storage};
    storage->refs++;
  }
  saved->snapshot = storage->snapshot;
  saved->snapshot->refs++;
  saved->offset = tensor->offset;
  saved->dtype = tensor->dtype;
  for (int dim = 0; dim < tensor->rank; dim++) saved->strides[dim] = tensor->strides[dim];
  return true;
}

bool cn_save(cn_ctx *cx, cn_saved *saved, const cn_tensor *tensor) {
  if (!tensor->storage->exposure) return save_unexposed(cx, saved, tensor);
  cn_scope scope = cn_scope_open(cx);
  bool succeeded = save_unexposed(cx, saved, cn_private_copy(cx, tensor));
  cn_scope_close(cx, scope, NULL);
  return succeeded;
}

void cn_release_saved(cn_ctx *cx, const cn_saved *saved) {
  if (!saved || --saved->snapshot->refs > 0) return;
  saved->snapshot->storage->snapshot = NULL;
  cn_storage_release(cx, saved->snapshot->storage);
  cn_return_block(&cx->blocks, saved->snapshot, sizeof(cn_snapshot));
}

cn_tensor *cn_restore(cn_ctx *cx, const cn_saved *saved, cn_tensor *tensor) {
  cn_storage *storage = saved->snapshot->storage;
  if (tensor->storage == storage && tensor->offset == saved->offset &&
      tensor->dtype == saved->dtype &&
      cn_lists_equal(tensor->strides, saved->strides, tensor->rank))
    return cn_hold(cx, tensor); /* Or a collection could free its elements under the rule. */
  cn_tensor base = {.pool = storage->pool, .storage = storage, .dtype = saved->dtype};
  return cn_alias(cx, &base, tensor->rank, tensor->shape, saved->strides, saved->offset);
}

bool cn_prepare_to_write(cn_ctx *cx, cn_storage *storage) {
  if (cn_failed(cx) || !storage->snapshot) return !cn_failed(cx);
  /* The widest integers that fit are the quickest to copy, and keep every bit of a NaN. */
  cn_dtype unit = storage->bytes % sizeof(int32_t) == 0 ? CN_INT32 : CN_UINT8;
  storage->refs++;
  cn_tensor *copy = dense_copy(cx, cn_tensor_over(cx, storage, unit));
  /* That allocation may have collected the graph. */
  cn_snapshot *snapshot = storage->snapshot;
  if (!copy || !snapshot) return !cn_failed(cx);
  snapshot->storage = copy->storage;
  copy->storage->snapshot = snapshot;
  copy->storage->refs++;
  storage->snapshot = NULL;
  cn_storage_release(cx, storage);
  return true;
}
