#include "core/graph.h"

cn_tensor *cn_record(cn_ctx *cx, cn_tensor *out, cn_rule *rule, cn_tensor *const *inputs,
                     int input_count, const void *attrs, size_t attrs_bytes) {
  if (cn_failed(cx)) return NULL;
  bool needed = false;
  for (int i = 0; i < input_count; i++) needed = needed || (inputs[i] && inputs[i]->requires_grad);
  if (!needed || !cx->recording) return out;

  cn_node *node = cn_malloc(cx, sizeof *node + (size_t)input_count * sizeof(cn_edge) + attrs_bytes);
  if (!node) return NULL;
  node->rule = rule;
  node->attrs = attrs ? memcpy(node->inputs + input_count, attrs, attrs_bytes) : NULL;
  node->input_count = input_count;
  for (int i = 0; i < input_count; i++) {
    node->inputs[i] = (cn_edge){cn_retain(inputs[i]), inputs[i] && inputs[i]->requires_grad};
  }
  out->node = node;
  out->requires_grad = true;
  return out;
}
