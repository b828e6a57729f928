/* Finds the products and convolutions that would pack the same weights again: the slices of one
 * command, and alike commands between which the weights do not change. */
#include "compile/plan.h"
#include "core/shape.h"

enum { WEIGHTS = 1 };

static bool packs_weights(const cn_entry *entry) {
  cn_command_kind kind = entry->command.kind;
  return kind == CN_CONV || kind == CN_CONV_INPUT_GRAD ||
         (kind == CN_MATMUL && entry->views[WEIGHTS].rank == 2);
}

static bool packs_alike(const cn_entry *a, const cn_entry *b) {
  const cn_command *first = &a->command, *second = &b->command;
  if (first->kind != second->kind || first->autocast != second->autocast ||
      a->offsets[WEIGHTS] != b->offsets[WEIGHTS])
    return false;
  for (int i = 0; i <= WEIGHTS; i++) {
    const cn_view *one = &a->views[i], *other = &b->views[i];
    if (one->dtype != other->dtype || !cn_lists_equal(one->shape, other->shape, one->rank) ||
        !cn_lists_equal(one->strides, other->strides, one->rank))
      return false;
  }
  return first->kind == CN_MATMUL ||
         (cn_lists_equal(first->out->shape, second->out->shape, first->out->rank) &&
          memcmp(&first->attrs.conv, &second->attrs.conv, sizeof first->attrs.conv) == 0);
}

void cn_share_packed_weights(cn_plan *plan) {
  for (int32_t at = 0; at < plan->node_count; at++) {
    cn_plan_node *node = &plan->nodes[at];
    const cn_entry *entry = node->entry;
    node->packer = CN_NO_NODE;
    if (packs_weights(entry)) {
      cn_buffer *weights = cn_buffer_of(plan, entry, WEIGHTS);
      bool is_first = weights->reader <= weights->writer ||
                      !packs_alike(plan->nodes[weights->reader].entry, entry);
      if (is_first) weights->reader = at;
      cn_plan_node *first = &plan->nodes[weights->reader];
      first->last_packed_step = node->step;
      if (!is_first || plan->steps[node->step].count > 1)
        first->packer = node->packer = weights->reader;
    }
    for (int i = entry->inputs; i < entry->operands; i++) {
      if (entry->storages[i]) cn_buffer_of(plan, entry, i)->writer = at;
    }
  }
  for (cn_plan_node *node = plan->nodes; node < plan->nodes + plan->node_count; node++) {
    if (node->packer != CN_NO_NODE)
      node->last_packed_step = plan->nodes[node->packer].last_packed_step;
  }
}
