#include "core/saved.h"

#include "core/run.h"

typedef struct cn_undo {
  cn_snapshot *later;
  cn_tensor *layout; /* Of the view that was written, without its storage. */
  cn_tensor *rows, *old_values;
} cn_undo;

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

/* Returns the later snapshot, whose reference passes to the caller. */
static cn_snapshot *drop_undo(cn_ctx *cx, cn_snapshot *snapshot) {
  cn_undo undo = *snapshot->undo;
  cn_return_block(&cx->blocks, snapshot->undo, sizeof undo);
  snapshot->undo = NULL;
  cn_release(cx, undo.layout);
  cn_release(cx, undo.rows);
  cn_release(cx, undo.old_values);
  return undo.later;
}

static void release_snapshot(cn_ctx *cx, cn_snapshot *snapshot) {
  while (snapshot && --snapshot->refs == 0) {
    cn_snapshot *later = snapshot->undo ? drop_undo(cx, snapshot) : NULL;
    if (snapshot->storage) snapshot->storage->snapshot = NULL;
    cn_storage_release(cx, snapshot->storage);
    cn_return_block(&cx->blocks, snapshot, sizeof(cn_snapshot));
    snapshot = later;
  }
}

void cn_release_saved(cn_ctx *cx, const cn_saved *saved) {
  if (saved) release_snapshot(cx, saved->snapshot);
}

/* It belongs to the innermost scope. NULL after a failure. */
static cn_storage *copy_of_storage(cn_ctx *cx, cn_storage *storage) {
  /* The widest integers that fit are the quickest to copy, and keep every bit of a NaN. */
  cn_dtype unit = storage->bytes % sizeof(int32_t) == 0 ? CN_INT32 : CN_UINT8;
  storage->refs++;
  cn_tensor *copy = dense_copy(cx, cn_tensor_over(cx, storage, unit));
  return copy ? copy->storage : NULL;
}

static void move_snapshot(cn_ctx *cx, cn_snapshot *snapshot, cn_storage *to) {
  if (snapshot->storage) snapshot->storage->snapshot = NULL;
  cn_storage_release(cx, snapshot->storage);
  snapshot->storage = to;
  to->snapshot = snapshot;
  to->refs++;
}

/* A CN_TAKE of some rows from a matrix, or the CN_PUT_ADD that stores them there. */
static cn_tensor *move_rows(cn_ctx *cx, cn_command_kind kind, cn_tensor *from, cn_tensor *rows,
                            cn_tensor *to) {
  if (cn_failed(cx)) return NULL;
  const int64_t *shape = (kind == CN_TAKE ? from : to)->shape;
  return cn_run(cx,
                &(cn_launch){kind, .in = {from, rows}, .out = {to},
                             .attrs.take = {{1, shape[0], shape[1]}, rows->numel, false, true}});
}

static void apply_undo(cn_ctx *cx, const cn_undo *undo, cn_storage *storage) {
  const cn_tensor *layout = undo->layout;
  cn_tensor base = {.pool = storage->pool, .storage = storage, .dtype = layout->dtype};
  cn_tensor *view =
      cn_alias(cx, &base, layout->rank, layout->shape, layout->strides, layout->offset);
  if (undo->rows) {
    move_rows(cx, CN_PUT_ADD, undo->old_values, undo->rows, view);
  } else {
    cn_run(cx, &(cn_launch){CN_COPY, .in = {undo->old_values}, .out = {view}});
  }
}

/* Gives a snapshot that has an undo its own storage. False after a failure. */
static bool rebuild(cn_ctx *cx, cn_snapshot *snapshot) {
  cn_scope scope = cn_scope_open(cx);
  const cn_undo **undos = NULL;
  size_t count = 0, capacity = 0;
  cn_snapshot *last = snapshot;
  for (; last->undo && cn_reserve(cx, &undos, &capacity, count, sizeof(cn_undo *));
       last = last->undo->later)
    undos[count++] = last->undo;
  cn_storage *copy = cn_failed(cx) ? NULL : copy_of_storage(cx, last->storage);
  while (copy && count > 0) apply_undo(cx, undos[--count], copy);
  free(undos);
  if (copy && !cn_failed(cx)) {
    release_snapshot(cx, drop_undo(cx, snapshot));
    move_snapshot(cx, snapshot, copy);
  }
  cn_scope_close(cx, scope, NULL);
  return !cn_failed(cx);
}

cn_tensor *cn_restore(cn_ctx *cx, const cn_saved *saved, cn_tensor *tensor) {
  if (saved->snapshot->undo && !rebuild(cx, saved->snapshot)) return NULL;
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
  cn_storage *copy = copy_of_storage(cx, storage);
  /* That allocation may have collected the graph. */
  if (copy && storage->snapshot) move_snapshot(cx, storage->snapshot, copy);
  return !cn_failed(cx);
}

/* Has the storage's snapshot go on as a new one with `undo` applied. */
static void add_undo(cn_ctx *cx, cn_storage *storage, cn_undo undo, size_t undo_bytes) {
  cn_snapshot *snapshot = storage->snapshot;
  if (cn_failed(cx) || !snapshot) return;
  undo.later = cn_new_block(cx, sizeof(cn_snapshot));
  snapshot->undo = undo.later ? cn_new_block(cx, sizeof undo) : NULL;
  if (!snapshot->undo) {
    if (undo.later) cn_return_block(&cx->blocks, undo.later, sizeof(cn_snapshot));
    return;
  }
  *snapshot->undo = (cn_undo){undo.later, cn_retain(undo.layout), cn_retain(undo.rows),
                              cn_retain(undo.old_values)};
  *undo.later = (cn_snapshot){.refs = 1, .storage = storage, .undo_bytes = undo_bytes};
  storage->snapshot = undo.later;
  snapshot->storage = NULL;
}

bool cn_prepare_to_write_part(cn_ctx *cx, cn_tensor *view, cn_tensor *rows) {
  enum { OVERHEAD_BYTES = 1024 };
  if (cn_failed(cx) || !view->storage->snapshot) return !cn_failed(cx);
  cn_storage *storage = view->storage;
  double written = rows ? (double)rows->numel * (double)view->shape[1] : (double)view->numel;
  double undo_bytes = (double)storage->snapshot->undo_bytes + OVERHEAD_BYTES +
                      written * (double)cn_dtype_size(view->dtype);
  /* By then the writes have paid for a whole copy, which ends the chain of snapshots. */
  if (undo_bytes >= (double)storage->bytes) return cn_prepare_to_write(cx, storage);

  cn_undo undo = {.layout = cn_constant(cx, view->pool, view->dtype, view->rank, view->shape, 0),
                  .rows = rows};
  if (!undo.layout) return false;
  undo.layout->offset = view->offset;
  for (int dim = 0; dim < view->rank; dim++) undo.layout->strides[dim] = view->strides[dim];
  if (rows) {
    int64_t shape[] = {rows->numel, view->shape[1]};
    undo.old_values =
        move_rows(cx, CN_TAKE, view, rows, cn_empty(cx, view->pool, view->dtype, 2, shape));
  } else {
    undo.old_values = dense_copy(cx, view);
  }
  add_undo(cx, storage, undo, (size_t)undo_bytes);
  return !cn_failed(cx);
}
