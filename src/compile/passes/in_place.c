/* Lets a command write over an input that nothing reads afterwards. A copy then has nothing to do.
 */
#include "compile/plan.h"
#include "core/shape.h"

static bool is_plain_copy(const cn_entry *entry) {
  return entry->command.kind == CN_COPY && entry->views[0].dtype == entry->command.out->dtype;
}

/* Whether any member of a fused step reads the buffer outside its own slice. */
static bool crosses_slices(const cn_plan *plan, const cn_plan_step *step, const cn_buffer *buffer) {
  for (int32_t at = step->first; step->count > 1 && at < step->first + step->count; at++) {
    const cn_plan_node *node = &plan->nodes[at];
    for (int i = 0; i < node->entry->operands; i++) {
      const cn_buffer *used = cn_buffer_of(plan, node->entry, i);
      if (used && used->home == buffer->home && !(node->cut.aligned >> i & 1)) return true;
    }
  }
  return false;
}

static bool can_overwrite(const cn_plan *plan, int32_t at, int in, int out) {
  const cn_entry *entry = plan->nodes[at].entry;
  const cn_buffer *old = cn_buffer_of(plan, entry, in), *new = cn_buffer_of(plan, entry, out);
  const cn_view *from = &entry->views[in], *to = &entry->views[out];
  if (!old || old->outlives || old->is_local || new->is_local || old->last != at ||
      from->dtype != to->dtype || from->rank != to->rank ||
      !cn_lists_equal(from->shape, to->shape, to->rank) || !cn_is_whole(entry, in) ||
      cn_is_channels_last(from) != cn_is_channels_last(to))
    return false;
  /* No other operand may be there, not even an output that has just moved in. */
  for (int i = 0; i < entry->operands; i++) {
    const cn_buffer *other = cn_buffer_of(plan, entry, i);
    if (i != in && other && other->home == old->home) return false;
  }
  const cn_plan_step *step = &plan->steps[plan->nodes[at].step];
  return cn_can_change_hands(old) && !crosses_slices(plan, step, old) &&
         !crosses_slices(plan, step, new);
}

static void reuse_for(cn_plan *plan, int32_t at, int out) {
  cn_plan_node *node = &plan->nodes[at];
  const cn_entry *entry = node->entry;
  const cn_command_info *info = cn_info_of(entry->command.kind);
  cn_buffer *new = cn_buffer_of(plan, entry, out);
  if (!new || new->first != at || !cn_is_pending(new->storage) || cn_keeps_contents(entry, out))
    return;
  int group = (out - entry->inputs) / info->outputs, output = (out - entry->inputs) % info->outputs;
  for (int input = 0; input < info->inputs; input++) {
    int in = group * info->inputs + input;
    if (!(is_plain_copy(entry) || (info->traits & CN_ALIAS(output, input))) ||
        !can_overwrite(plan, at, in, out))
      continue;
    cn_buffer *home = &plan->buffers[cn_buffer_of(plan, entry, in)->home];
    new->home = home->home;
    home->heir = new->heir;
    node->is_skipped = is_plain_copy(entry);
    return;
  }
}

void cn_reuse_in_place(cn_plan *plan) {
  cn_find_lifetimes(plan);
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    plan->buffers[i].home = i;
    plan->buffers[i].heir = plan->buffers[i].outlives ? i : CN_NO_BUFFER;
  }
  for (int32_t at = 0; at < plan->node_count; at++) {
    const cn_entry *entry = plan->nodes[at].entry;
    for (int out = entry->inputs; out < entry->operands; out++) reuse_for(plan, at, out);
  }
  /* From here on, a home stands for all that share it. */
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    cn_buffer *home = &plan->buffers[plan->buffers[i].home];
    if (plan->buffers[i].last > home->last) home->last = plan->buffers[i].last;
  }
}
