/* Computes some of what the backward pass reads a second time, rather than keep it until then.
 *
 * That is a batch norm's result and the activation after it, since the norm's input is kept anyway,
 * and a dropout mask. Fused with their readers, they then seldom go to memory at all. */
#include "compile/plan.h"
#include "core/entry.h"

enum {
  MOST_MAPS = 2, /* After the norm. */
  /* A buffer has left the cache once this many times its size has been written. */
  FAR = 8,
};

typedef struct pass {
  cn_ctx *cx;
  cn_plan *plan;
  int32_t at;      /* The node that is being looked at. */
  size_t inserted; /* The entries that have been put before it. */
} pass;

/* The one input that is about as large as the result. -1 if there is none, and -2 if there are
 * more. */
static int source_of(const cn_entry *entry) {
  int source = -1;
  for (int i = 0; i < entry->inputs; i++) {
    if (entry->storages[i] && entry->storages[i]->bytes * FAR > cn_view_bytes(entry->command.out))
      source = source == -1 ? i : -2;
  }
  return source;
}

/* Whether the commands that made a buffer would give the same now, from buffers that are still
 * there. */
static bool can_recompute(const pass *it, const cn_buffer *buffer, int maps) {
  if (buffer->outlives || !cn_is_pending(buffer->storage) || buffer->storage->queued_writes != 1 ||
      buffer->writer != buffer->first)
    return false;
  const cn_plan_node *node = &it->plan->nodes[buffer->first];
  const cn_entry *maker = node->entry;
  cn_command_kind kind = maker->command.kind;
  if ((kind != CN_MAP && kind != CN_CHANNEL_AFFINE && kind != CN_RANDOM) || !cn_is_fusable(node) ||
      !cn_is_whole(maker, maker->inputs))
    return false;
  for (int i = 0; i < maker->inputs; i++) {
    const cn_buffer *input = cn_buffer_of(it->plan, maker, i);
    if (input && input->writer >= buffer->first) return false;
  }
  if (kind == CN_RANDOM) return maps == 0;
  int source = source_of(maker);
  if (source < 0) return false;
  const cn_buffer *input = cn_buffer_of(it->plan, maker, source);
  if (kind == CN_MAP) return maps < MOST_MAPS && can_recompute(it, input, maps + 1);
  return input->outlives || input->last >= it->at;
}

/* A twin of the buffer, which the caller releases. NULL after a failure. */
static cn_storage *recompute(pass *it, const cn_buffer *buffer) {
  const cn_entry *maker = it->plan->nodes[buffer->first].entry;
  cn_operand operands[CN_FIXED_OPERANDS];
  for (int i = 0; i < CN_FIXED_OPERANDS; i++) operands[i] = cn_operand_of(maker, i);
  cn_storage *input = NULL;
  if (maker->command.kind == CN_MAP) {
    int source = source_of(maker);
    input = operands[source].storage = recompute(it, cn_buffer_of(it->plan, maker, source));
  }
  cn_storage *twin = cn_new_temporary(it->cx, buffer->storage->pool, buffer->storage->bytes);
  operands[maker->inputs].storage = twin;
  /* A later twin may be made from a command that reads this one. */
  if (twin) twin->buffer = buffer->storage->buffer;
  it->inserted += cn_insert_entry(it->cx, (size_t)it->at + it->inserted, &maker->command, operands);
  cn_storage_release(it->cx, input);
  if (!cn_failed(it->cx)) return twin;
  cn_storage_release(it->cx, twin);
  return NULL;
}

static bool is_far(const pass *it, const cn_buffer *buffer) {
  size_t bytes = 0, enough = FAR * buffer->storage->bytes;
  for (int32_t at = buffer->reader + 1; at < it->at && bytes < enough; at++) {
    const cn_view *out = it->plan->nodes[at].entry->command.out;
    if (out->present) bytes += cn_view_bytes(out);
  }
  return bytes >= enough;
}

int64_t cn_recompute(cn_ctx *cx, cn_plan *plan) {
  pass it = {cx, plan};
  int64_t count = 0;
  for (; it.at < plan->node_count && !cn_failed(cx); it.at++) {
    cn_entry *entry = plan->nodes[it.at].entry;
    CN_FOR_EACH_STORAGE (storage, i, entry) {
      cn_buffer *buffer = cn_buffer_of(plan, entry, i);
      if (cn_is_output(entry, i)) {
        buffer->writer = it.at;
      } else if (buffer->reader != CN_NO_NODE && can_recompute(&it, buffer, 0) &&
                 is_far(&it, buffer)) {
        if ((buffer->twin = recompute(&it, buffer))) cn_redirect(cx, entry, i, buffer->twin);
        cn_storage_release(cx, buffer->twin);
        count++;
      } else if (buffer->twin) {
        cn_redirect(cx, entry, i, buffer->twin);
      }
      buffer->reader = it.at;
    }
  }
  return count;
}
