#include "core/tape.h"

#include "core/tensor.h"

/* A tape is run before it grows past these. They bound the time to plan it, the garbage that it
 * holds, and the memory that it may yet fail to get: a step that is far too large fails in one of
 * its ops, before it has changed any parameter. */
enum { MOST_ENTRIES = 4096, MOST_PENDING_BYTES = 512 << 20, MOST_HELD_BYTES = 128 << 20 };

static void *take(char **space, size_t bytes) {
  void *taken = *space;
  *space += bytes;
  return taken;
}

static const int64_t *copy_list(char **space, const int64_t *list, int rank) {
  int64_t *copy = take(space, (size_t)rank * sizeof *copy);
  for (int dim = 0; dim < rank; dim++) copy[dim] = list[dim];
  return copy;
}

void cn_queue(cn_ctx *cx, const cn_command *command, cn_tensor *const *tensors, int inputs,
              int operands) {
  cn_tape *tape = &cx->tape;
  if (tape->count >= MOST_ENTRIES || tape->pending_bytes > MOST_PENDING_BYTES ||
      tape->held_bytes > MOST_HELD_BYTES)
    tape->settle(cx, NULL, true);
  if (tape->count == 0) tape->pending_bytes = tape->held_bytes = 0;
  size_t options_bytes =
      command->kind == CN_OPTIMIZER_STEP ? (size_t)command->groups * sizeof(cn_step_options) : 0;
  size_t bytes = sizeof(cn_entry) + options_bytes +
                 (size_t)operands * (sizeof(cn_view) + sizeof(cn_storage *) + sizeof(int64_t));
  for (int i = 0; i < operands; i++)
    bytes += tensors[i] ? 2 * (size_t)tensors[i]->rank * sizeof(int64_t) : 0;
  if (cn_failed(cx) ||
      !cn_reserve(cx, &tape->entries, &tape->capacity, tape->count, sizeof(cn_entry *)))
    return;
  cn_entry *entry = cn_new_block(cx, bytes);
  if (!entry) return;

  char *space = (char *)(entry->views + operands);
  *entry = (cn_entry){*command, bytes, inputs, operands};
  entry->storages = take(&space, (size_t)operands * sizeof(cn_storage *));
  entry->offsets = take(&space, (size_t)operands * sizeof(int64_t));
  entry->command.in = entry->views;
  entry->command.out = entry->views + inputs;
  if (options_bytes) {
    entry->command.attrs.step.options =
        memcpy(take(&space, options_bytes), command->attrs.step.options, options_bytes);
  }
  for (int i = 0; i < operands; i++) {
    const cn_tensor *x = tensors[i];
    cn_storage *storage = entry->storages[i] = x ? x->storage : NULL;
    entry->offsets[i] = x && x->numel > 0 ? x->offset : 0;
    if (!x) {
      entry->views[i] = (cn_view){0};
      continue;
    }
    entry->views[i] = (cn_view){true, !storage, x->dtype, x->rank, NULL, x->constant, x->numel};
    entry->views[i].shape = copy_list(&space, x->shape, x->rank);
    entry->views[i].strides = copy_list(&space, x->strides, x->rank);
    if (!storage) continue;
    if (storage->queued_uses == 0)
      *(cn_is_pending(storage) ? &tape->pending_bytes : &tape->held_bytes) += storage->bytes;
    storage->holds++;
    storage->queued_uses++;
    storage->queued_writes += cn_is_output(entry, i);
  }
  tape->entries[tape->count++] = entry;
}

void cn_free_entry(cn_ctx *cx, cn_entry *entry) {
  for (int i = 0; i < entry->operands; i++) cn_storage_let_go(cx, entry->storages[i]);
  cn_return_block(&cx->blocks, entry, entry->bytes);
}

bool cn_settle(cn_ctx *cx, cn_storage *storage, bool writes) {
  if (storage->holds > 0 && !cn_failed(cx)) cx->tape.settle(cx, storage, writes);
  return !cn_failed(cx) && cn_storage_allocate(cx, storage);
}
