/* Drops the commands whose results nothing reads. */
#include "compile/plan.h"

static bool is_needed(const cn_plan *plan, const cn_entry *entry) {
  if (cn_info_of(entry->command.kind)->traits & CN_CHECKS) return true;
  for (int i = entry->inputs; i < entry->operands; i++) {
    const cn_buffer *buffer = cn_buffer_of(plan, entry, i);
    if (buffer && buffer->is_needed) return true;
  }
  return false;
}

void cn_remove_dead_code(cn_plan *plan) {
  for (int32_t i = 0; i < plan->buffer_count; i++)
    plan->buffers[i].is_needed = plan->buffers[i].outlives;
  int32_t kept = plan->node_count;
  for (int32_t at = plan->node_count - 1; at >= 0; at--) {
    cn_entry *entry = plan->nodes[at].entry;
    if (!is_needed(plan, entry)) continue;
    /* Outputs come first here, since an input may be one of them. */
    for (int i = entry->operands - 1; i >= 0; i--) {
      cn_buffer *buffer = cn_buffer_of(plan, entry, i);
      if (buffer) buffer->is_needed = !cn_is_output(entry, i) || cn_keeps_contents(entry, i);
    }
    plan->nodes[--kept] = plan->nodes[at];
  }
  plan->node_count -= kept;
  memmove(plan->nodes, plan->nodes + kept, (size_t)plan->node_count * sizeof(cn_plan_node));
}
