/* Gives every buffer an address. Results get blocks of their own. Temporaries share one arena, or
 * if they never leave a fused step, each thread's memory for its slice. */
#include "compile/plan.h"

enum { CACHE_LINE = 64 };

typedef struct interval {
  size_t offset, bytes;
  int32_t last; /* It is free after this time. */
} interval;

/* What is in use, by offset. */
typedef struct packing {
  interval *used;
  int64_t alignment;
  int32_t count;
  size_t peak;
} packing;

/* Takes the smallest gap that fits. Times must not go down. */
static size_t place(packing *it, size_t bytes, int32_t now, int32_t last) {
  bytes = (size_t)cn_round_up((int64_t)bytes, it->alignment);
  int32_t kept = 0, best = -1;
  size_t end = 0, offset = 0, best_gap = SIZE_MAX;
  for (int32_t i = 0; i < it->count; i++) {
    if (it->used[i].last < now) continue;
    size_t gap = it->used[i].offset - end;
    if (gap >= bytes && gap < best_gap) {
      best = kept;
      best_gap = gap;
      offset = end;
    }
    end = it->used[i].offset + it->used[i].bytes;
    it->used[kept++] = it->used[i];
  }
  if (best < 0) {
    best = kept;
    offset = end;
  }
  memmove(it->used + best + 1, it->used + best, (size_t)(kept - best) * sizeof(interval));
  it->used[best] = (interval){offset, bytes, last};
  it->count = kept + 1;
  if (offset + bytes > it->peak) it->peak = offset + bytes;
  return offset;
}

static cn_buffer *home_of(const cn_plan *plan, const cn_entry *entry, int operand) {
  return entry->storages[operand] ? &plan->buffers[cn_buffer_of(plan, entry, operand)->home] : NULL;
}

static bool is_temporary(const cn_buffer *home) {
  return home->heir == CN_NO_BUFFER && cn_is_pending(home->storage);
}

static void find_locals(cn_plan *plan) {
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    cn_buffer *it = &plan->buffers[i];
    if (it->home != i || it->first == CN_NO_NODE || !is_temporary(it)) continue;
    int32_t step = plan->nodes[it->first].step;
    it->is_local = step == plan->nodes[it->last].step && plan->steps[step].count > 1;
  }
  for (int32_t at = 0; at < plan->node_count; at++) {
    const cn_plan_node *node = &plan->nodes[at];
    for (int i = 0; i < node->entry->operands; i++) {
      cn_buffer *home = home_of(plan, node->entry, i);
      if (home && home->is_local && !(node->cut.aligned >> i & 1)) home->is_local = false;
    }
  }
}

void cn_pack_lifetimes(cn_ctx *cx, cn_plan *plan) {
  interval *intervals = cn_malloc(cx, 2 * (size_t)plan->buffer_count * sizeof *intervals);
  if (!intervals) return;
  if (!plan->pool->launcher) find_locals(plan);
  packing arena = {intervals, plan->pool->launcher ? CN_DEVICE_ALIGNMENT : CACHE_LINE};
  for (cn_plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    packing local = {intervals + plan->buffer_count, CACHE_LINE};
    for (int32_t at = step->first; at < step->first + step->count; at++) {
      const cn_entry *entry = plan->nodes[at].entry;
      for (int i = 0; i < entry->operands; i++) {
        cn_buffer *home = home_of(plan, entry, i);
        if (!home || !is_temporary(home) || home->is_placed) continue;
        home->is_placed = true;
        size_t bytes = home->storage->bytes;
        /* The last slice also takes the units that are left over. */
        home->offset = home->is_local ? place(&local,
                                              bytes / (size_t)step->units *
                                                  (size_t)(step->grain + step->units % step->grain),
                                              at, home->last)
                                      : place(&arena, bytes, plan->nodes[at].step,
                                              plan->nodes[home->last].step);
      }
    }
    step->local_bytes = local.peak;
  }
  plan->arena_bytes = arena.peak;
  free(intervals);
}

static cn_storage *owner_of(const cn_plan *plan, const cn_buffer *home) {
  return cn_is_pending(home->storage) ? plan->buffers[home->heir].storage : home->storage;
}

static void set_addresses(const cn_plan *plan, cn_plan_node *node) {
  cn_entry *entry = node->entry;
  for (int i = 0; i < entry->operands; i++) {
    const cn_buffer *home = home_of(plan, entry, i);
    if (!home) continue;
    size_t offset = (size_t)entry->offsets[i] * cn_dtype_size(entry->views[i].dtype);
    if (home->is_local) {
      node->cut.local |= 1U << i;
      entry->offsets[i] = (int64_t)(home->offset + offset);
    } else if (is_temporary(home)) {
      entry->views[i].data = (char *)plan->arena->data + home->offset + offset;
    } else {
      entry->views[i].data = (char *)owner_of(plan, home)->data + offset;
    }
  }
}

void cn_bind_memory(cn_ctx *cx, cn_plan *plan, cn_storage *spare_arena) {
  if (cn_failed(cx)) return;
  if (spare_arena && spare_arena->bytes >= plan->arena_bytes) {
    plan->arena = spare_arena;
    spare_arena->refs++;
  } else {
    plan->arena = cn_take_arena(cx, plan->pool, plan->arena_bytes);
  }
  for (int32_t i = 0; i < plan->buffer_count && !cn_failed(cx); i++) {
    const cn_buffer *it = &plan->buffers[i];
    if (it->home == i && !is_temporary(it)) cn_storage_allocate(cx, owner_of(plan, it));
  }
  if (cn_failed(cx)) return;
  for (int32_t at = 0; at < plan->node_count; at++) set_addresses(plan, &plan->nodes[at]);
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    const cn_buffer *it = &plan->buffers[i];
    if (it->home == i && it->heir != CN_NO_BUFFER && it->heir != i && !cn_is_pending(it->storage))
      cn_storage_hand_over(it->storage, plan->buffers[it->heir].storage);
  }
}
