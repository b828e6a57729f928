#include "compile/choice.h"

#include "compile/plan.h"

/* Marks in a storage's `buffer`, while the commands for one storage are chosen. */
enum { UNTOUCHED = 0, READ = 1, WRITTEN = 2 };

/* Whether a command must run before the later ones that have been chosen: it writes what one of
 * them touches, or touches what one writes. */
static bool is_needed(const cn_entry *entry) {
  bool is_needed = false;
  CN_FOR_EACH_STORAGE (it, i, entry)
    is_needed |= it->buffer >= (cn_is_output(entry, i) ? READ : WRITTEN);
  if (!is_needed) return false;
  CN_FOR_EACH_STORAGE (it, i, entry) it->buffer |= cn_is_output(entry, i) ? WRITTEN : READ;
  return true;
}

/* All of a pool's commands, or with no pool those that the marks call for. */
static size_t choose(cn_ctx *cx, const cn_pool *pool) {
  cn_tape *tape = &cx->tape;
  if (tape->count == 0 || (pool && cx->pool_count == 1)) return tape->count;
  cn_entry **chosen = cn_malloc(cx, tape->count * sizeof(cn_entry *));
  if (!chosen) return 0;
  size_t count = 0, rest = tape->count;
  for (size_t at = tape->count; at-- > 0;) {
    cn_entry *entry = tape->entries[at];
    if (pool ? cn_pool_of_entry(entry) == pool : is_needed(entry)) {
      chosen[count++] = entry;
    } else {
      tape->entries[--rest] = entry;
    }
  }
  for (size_t i = 0; i < count; i++) tape->entries[i] = chosen[count - 1 - i];
  free(chosen);
  return count;
}

size_t cn_choose_for_pool(cn_ctx *cx, const cn_pool *pool) {
  return choose(cx, pool);
}

size_t cn_choose_for_storage(cn_ctx *cx, cn_storage *storage, bool writes) {
  if ((writes ? storage->queued_uses : storage->queued_writes) == 0) return 0;
  /* Nothing waits for a device's launches, and one graph is better than several. */
  if (storage->pool->launcher) return choose(cx, storage->pool);
  storage->buffer = writes ? WRITTEN : READ;
  size_t count = choose(cx, NULL);
  cn_forget_buffers(cx, count);
  storage->buffer = UNTOUCHED;
  return count;
}
