#include "core/graph.h"

cn_tensor *cn_record(cn_ctx *cx, cn_tensor *out, cn_rule *rule, cn_tensor *const *inputs,
                     int input_count, const void *attrs, size_t attrs_bytes) {
  if (cn_failed(cx)) return NULL;
  bool needed = false;
  for (int i = 0; i < input_count; i++) needed = needed || (inputs[i] && inputs[i]->requires_grad);
  if (!needed || !cx->recording) return out;

  size_t bytes = sizeof(cn_node) + (size_t)input_count * sizeof(cn_edge) + attrs_bytes;
  cn_node *node = cn_new_block(cx, bytes);
  if (!node) return NULL;
  node->rule = rule;
  node->op = cx->op;
  node->bytes = bytes;
  node->attrs = attrs ? memcpy(node->inputs + input_count, attrs, attrs_bytes) : NULL;
  node->input_count = input_count;
  for (int i = 0; i < input_count; i++) {
    node->inputs[i] = (cn_edge){cn_retain(inputs[i]), inputs[i] && inputs[i]->requires_grad};
  }
  out->node = node;
  out->requires_grad = true;
  return out;
}
