#include "compile/plan.h"

#include "compile/executor.h"

static void list_buffers(cn_plan *plan) {
  for (int32_t at = 0; at < plan->node_count; at++) {
    CN_FOR_EACH_STORAGE (it, i, plan->nodes[at].entry) {
      if (it->buffer >= plan->buffer_count || plan->buffers[it->buffer].storage != it) {
        it->buffer = plan->buffer_count++;
        plan->buffers[it->buffer] = (cn_buffer){it};
      }
      plan->buffers[it->buffer].uses++;
    }
  }
  for (cn_buffer *it = plan->buffers; it < plan->buffers + plan->buffer_count; it++)
    it->outlives = it->storage->refs > 0 || it->storage->queued_uses > it->uses;
}

static void find_cuts(cn_plan *plan) {
  if (plan->pool->launcher) {
    for (cn_plan_node *node = plan->nodes; node < plan->nodes + plan->node_count; node++)
      node->cut = cn_chain_cut_of(node->entry);
    return;
  }
  bool writes_much = false;
  for (const cn_buffer *it = plan->buffers; it < plan->buffers + plan->buffer_count; it++)
    writes_much |= it->storage->bytes >= CN_LARGE_BYTES && it->storage->queued_writes > 0;
  for (int32_t at = 0; at < plan->node_count && writes_much; at++)
    plan->nodes[at].cut = cn_cut_of(plan->nodes[at].entry);
}

cn_plan *cn_new_plan(cn_ctx *cx, size_t count) {
  size_t operands = 0;
  for (size_t at = 0; at < count; at++) {
    CN_FOR_EACH_STORAGE (it, i, cx->tape.entries[at]) operands++;
  }
  cn_plan *plan = cn_malloc(cx, sizeof *plan);
  if (!plan) return NULL;
  *plan = (cn_plan){.pool = cn_pool_of_entry(cx->tape.entries[0]),
                    .cx = cx,
                    .nodes = cn_malloc(cx, count * sizeof(cn_plan_node)),
                    .steps = cn_malloc(cx, count * sizeof(cn_plan_step)),
                    .buffers = cn_malloc(cx, operands * sizeof(cn_buffer)),
                    .node_count = (int32_t)count};
  if (cn_failed(cx)) {
    cn_free_plan(cx, plan);
    return NULL;
  }
  for (int32_t at = 0; at < plan->node_count; at++)
    plan->nodes[at] = (cn_plan_node){cx->tape.entries[at], .position = at};
  list_buffers(plan);
  find_cuts(plan);
  return plan;
}

void cn_forget_buffers(const cn_ctx *cx, size_t count) {
  for (size_t at = 0; at < count; at++) {
    CN_FOR_EACH_STORAGE (it, i, cx->tape.entries[at]) it->buffer = 0;
  }
}

void cn_find_lifetimes(cn_plan *plan) {
  for (cn_buffer *it = plan->buffers; it < plan->buffers + plan->buffer_count; it++)
    it->first = it->last = it->writer = it->reader = CN_NO_NODE;
  for (int32_t at = 0; at < plan->node_count; at++) {
    CN_FOR_EACH_STORAGE (it, i, plan->nodes[at].entry) {
      cn_buffer *buffer = &plan->buffers[it->buffer];
      if (buffer->first == CN_NO_NODE) buffer->first = at;
      buffer->last = at;
    }
  }
}

void cn_free_plan(cn_ctx *cx, cn_plan *plan) {
  cn_return_arena(cx, plan->arena);
  if (plan->owns_progress) cn_free_progress(plan->progress);
  free(plan->nodes);
  free(plan->steps);
  free(plan->buffers);
  free(plan);
}

cn_storage *cn_new_temporary(cn_ctx *cx, cn_pool *pool, size_t bytes) {
  bool was_recording = cx->tape.is_recording;
  cx->tape.is_recording = true;
  cn_storage *storage = cn_storage_new(cx, pool, bytes);
  cx->tape.is_recording = was_recording;
  return storage;
}
