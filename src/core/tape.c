#include "core/tape.h"

#include "core/entry.h"
#include "core/tensor.h"
#include "device/launcher.h"
#include "platform/platform.h"

/* A tape is run before it grows past these. They bound the time to plan it, and the garbage that it
 * holds. */
enum { MOST_ENTRIES = 4096, MOST_GROWTH_BYTES = 128 << 20, SURE_BYTES = 512 << 20 };

/* A device that had this much room is not asked again. */
enum { SURE_DEVICE_BYTES = 32 << 20 };

/* Some is left for scratch memory. A power of two seldom changes, so steps are cut in the same
 * places, and find their plans in the cache. */
static size_t room_on(const cn_pool *pool) {
  size_t bytes = (cn_spare_bytes(pool) + pool->launcher->free_bytes(pool->device)) / 4 * 3;
  return bytes ? (size_t)1 << (63 - __builtin_clzll(bytes)) : 0;
}

/* Nor may it put off memory that it could well fail to get. A step that is far too large then fails
 * in one of its ops, before it has changed any parameter. */
static bool has_room(cn_pool *pool, size_t bytes) {
  size_t growth =
      pool->live_bytes > pool->live_at_start ? pool->live_bytes - pool->live_at_start : 0;
  if (!pool->launcher) {
    return growth <= MOST_GROWTH_BYTES &&
           (pool->pending_bytes <= SURE_BYTES || pool->pending_bytes <= cn_unlimited_memory() / 2);
  }
  bytes += pool->pending_bytes + growth;
  if (bytes > pool->room) pool->room = room_on(pool);
  return bytes <= pool->room;
}

static void start_afresh(const cn_ctx *cx) {
  for (int i = 0; i < cx->pool_count; i++) {
    cn_pool *pool = cx->pools[i];
    pool->pending_bytes = 0;
    pool->live_at_start = pool->live_bytes;
    if (pool->room > SURE_DEVICE_BYTES) pool->room = SURE_DEVICE_BYTES;
  }
}

bool cn_empty_tape(cn_ctx *cx) {
  if (cx->tape.count > 0 && !cn_failed(cx)) cx->tape.settle(cx, NULL, true);
  return !cn_failed(cx);
}

bool cn_make_room_on_tape(cn_ctx *cx, cn_pool *pool, size_t bytes) {
  cn_tape *tape = &cx->tape;
  if (tape->count > 0 && tape->count < MOST_ENTRIES && has_room(pool, bytes)) return true;
  if (!cn_empty_tape(cx)) return false;
  start_afresh(cx);
  return has_room(pool, bytes);
}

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

/* The operands are yet to be set. Their shapes and strides, of `dims` dimensions in all, go to
 * `space`. */
static cn_entry *new_entry(cn_ctx *cx, const cn_command *command, int inputs, int operands,
                           int dims, char **space) {
  cn_tape *tape = &cx->tape;
  size_t options_bytes =
      command->kind == CN_OPTIMIZER_STEP ? (size_t)command->groups * sizeof(cn_step_options) : 0;
  size_t bytes = sizeof(cn_entry) + options_bytes + 2 * (size_t)dims * sizeof(int64_t) +
                 (size_t)operands * (sizeof(cn_view) + sizeof(cn_storage *) + sizeof(int64_t));
  if (cn_failed(cx) ||
      !cn_reserve(cx, &tape->entries, &tape->capacity, tape->count, sizeof(cn_entry *)))
    return NULL;
  cn_entry *entry = cn_new_block(cx, bytes);
  if (!entry) return NULL;

  *space = (char *)(entry->views + operands);
  *entry = (cn_entry){*command, bytes, inputs, operands};
  entry->storages = take(space, (size_t)operands * sizeof(cn_storage *));
  entry->offsets = take(space, (size_t)operands * sizeof(int64_t));
  entry->command.in = entry->views;
  entry->command.out = entry->views + inputs;
  if (options_bytes) {
    entry->command.attrs.step.options =
        memcpy(take(space, options_bytes), command->attrs.step.options, options_bytes);
  }
  return entry;
}

static void hold(cn_entry *entry, int operand, cn_storage *storage) {
  entry->storages[operand] = storage;
  if (!storage) return;
  storage->holds++;
  storage->queued_uses++;
  storage->queued_writes += cn_is_output(entry, operand);
}

CN_SHARED void set_operand(cn_entry *entry, int i, cn_operand it, char **space) {
  entry->views[i] = it.view;
  entry->views[i].shape = copy_list(space, it.view.shape, it.view.rank);
  entry->views[i].strides = copy_list(space, it.view.strides, it.view.rank);
  entry->offsets[i] = it.offset;
  hold(entry, i, it.storage);
}

void cn_queue(cn_ctx *cx, const cn_command *command, cn_tensor *const *tensors, int inputs,
              int operands) {
  cn_tape *tape = &cx->tape;
  int dims = 0;
  for (int i = 0; i < operands; i++) dims += tensors[i] ? tensors[i]->rank : 0;
  char *space;
  cn_entry *entry = new_entry(cx, command, inputs, operands, dims, &space);
  if (!entry) return;
  for (int i = 0; i < operands; i++) {
    const cn_tensor *x = tensors[i];
    if (!x) {
      set_operand(entry, i, (cn_operand){0}, &space);
      continue;
    }
    cn_storage *storage = x->storage;
    if (storage && storage->queued_uses == 0 && cn_is_pending(storage))
      storage->pool->pending_bytes += storage->bytes;
    cn_view view = {true,        !storage, x->dtype, x->rank,   NULL,
                    x->constant, x->numel, x->shape, x->strides};
    set_operand(entry, i, (cn_operand){view, storage, x->numel > 0 ? x->offset : 0}, &space);
  }
  tape->entries[tape->count++] = entry;
}

bool cn_insert_entry(cn_ctx *cx, size_t at, const cn_command *command, const cn_operand *operands) {
  enum { OPERANDS = CN_MAX_INPUTS + CN_MAX_OUTPUTS };
  int dims = 0;
  for (int i = 0; i < OPERANDS; i++) dims += operands[i].view.rank;
  char *space;
  cn_entry *entry = new_entry(cx, command, CN_MAX_INPUTS, OPERANDS, dims, &space);
  if (!entry) return false;
  for (int i = 0; i < OPERANDS; i++) set_operand(entry, i, operands[i], &space);
  cn_entry **place = cx->tape.entries + at;
  memmove(place + 1, place, (cx->tape.count++ - at) * sizeof(cn_entry *));
  *place = entry;
  return true;
}

void cn_unqueue(const cn_entry *entry) {
  for (int i = 0; i < entry->operands; i++) {
    if (!entry->storages[i]) continue;
    entry->storages[i]->queued_uses--;
    entry->storages[i]->queued_writes -= cn_is_output(entry, i);
  }
}

void cn_remove_entry(cn_ctx *cx, size_t at) {
  cn_entry **place = cx->tape.entries + at;
  cn_unqueue(*place);
  cn_free_entry(cx, *place);
  memmove(place, place + 1, (--cx->tape.count - at) * sizeof(cn_entry *));
}

void cn_redirect(cn_ctx *cx, cn_entry *entry, int operand, cn_storage *storage) {
  cn_storage *old = entry->storages[operand];
  hold(entry, operand, storage);
  old->queued_uses--;
  old->queued_writes -= cn_is_output(entry, operand);
  cn_storage_let_go(cx, old);
}

void cn_free_entry(cn_ctx *cx, cn_entry *entry) {
  for (int i = 0; i < entry->operands; i++) cn_storage_let_go(cx, entry->storages[i]);
  cn_return_block(&cx->blocks, entry, entry->bytes);
}

bool cn_settle(cn_ctx *cx, cn_storage *storage, bool writes) {
  if (storage->holds > 0 && !cn_failed(cx)) cx->tape.settle(cx, storage, writes);
  return !cn_failed(cx) && cn_storage_allocate(cx, storage);
}
