/* What every op does with its result: a node for reverse mode, and tangents for forward mode. */
#include "ops/ops.h"

static cn_operands operands_to_save(const cn_rule *rule, const cn_jvp_call *op) {
  if (!rule->reads) return 0;
  cn_operands tracked = 0, stored = op->out->storage ? CN_OUT : 0;
  for (int i = 0; i < op->input_count; i++) {
    if (op->inputs[i] && op->inputs[i]->requires_grad) tracked |= CN_IN(i);
    if (op->inputs[i] && op->inputs[i]->storage) stored |= CN_IN(i);
  }
  return rule->reads(op->attrs, tracked) & stored;
}

static bool has_input(cn_operands set, int input) {
  return input < CN_MOST_SAVED_INPUTS && (set & CN_IN(input));
}

/* Saves a tensor in the free space at a node's end. NULL after a failure. */
static cn_saved *save_at(cn_ctx *cx, char **space, const cn_tensor *tensor) {
  cn_saved *saved = (cn_saved *)*space;
  *space += cn_saved_bytes(tensor);
  return cn_save(cx, saved, tensor) ? saved : NULL;
}

static void add_node(cn_ctx *cx, const cn_rule *rule, const cn_jvp_call *op, size_t attrs_bytes) {
  cn_operands saves = operands_to_save(rule, op);
  size_t bytes = sizeof(cn_node) + (size_t)op->input_count * sizeof(cn_edge) + attrs_bytes;
  if (saves & CN_OUT) bytes += cn_saved_bytes(op->out);
  for (int i = 0; i < op->input_count; i++)
    bytes += has_input(saves, i) ? cn_saved_bytes(op->inputs[i]) : 0;
  cn_node *node = cn_new_block(cx, bytes);
  if (!node) return;
  *node = (cn_node){.rule = rule,
                    .op = cx->op,
                    .pool = op->out->pool,
                    .dtype = op->out->dtype,
                    .input_count = op->input_count,
                    .bytes = bytes,
                    .epoch = cx->epoch,
                    .autocast = cx->autocast};

  char *space = (char *)(node->inputs + op->input_count);
  for (int i = 0; i < op->input_count; i++) {
    cn_tensor *input = op->inputs[i];
    cn_edge *edge = &node->inputs[i];
    *edge = (cn_edge){input, has_input(saves, i) ? save_at(cx, &space, input) : NULL,
                      input && input->requires_grad};
    if (input) cn_edge_keeps_elements(edge) ? cn_retain(input) : cn_retain_for_edge(input);
  }
  if (saves & CN_OUT) node->saved_out = save_at(cx, &space, op->out);
  if (op->attrs) node->attrs = memcpy(space, op->attrs, attrs_bytes);
  op->out->node = node;
  op->out->requires_grad = true;
}

/* If the tensor has moved on, a view of its old elements takes its place in higher derivatives. */
static cn_tensor *as_it_was(cn_ctx *cx, const cn_saved *saved, cn_tensor *tensor) {
  if (!saved) return tensor && !tensor->storage ? tensor : NULL;
  cn_tensor *value = cn_restore(cx, saved, tensor);
  return value == tensor ? tensor
                         : cn_record(cx, value, &cn_identity_rule, CN_INPUTS(tensor), CN_NO_ATTRS);
}

cn_tensor *cn_saved_input(cn_ctx *cx, const cn_vjp_call *vjp, int input) {
  const cn_edge *edge = &vjp->node->inputs[input];
  return as_it_was(cx, edge->saved, edge->tensor);
}

cn_tensor *cn_saved_out(cn_ctx *cx, const cn_vjp_call *vjp) {
  return as_it_was(cx, vjp->node->saved_out, vjp->out);
}

static cn_operands keep_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(0);
}

cn_tensor *cn_keep(cn_ctx *cx, cn_tensor *x) {
  static const cn_rule keep_rule = {.reads = keep_reads};
  cn_tensor *keeper = cn_empty(cx, cx->cpu, CN_UINT8, 0, NULL);
  if (!keeper) return NULL;
  add_node(cx, &keep_rule, &(cn_jvp_call){CN_INPUTS(x), .out = keeper}, 0);
  keeper->requires_grad = false;
  return cn_failed(cx) ? NULL : keeper;
}

cn_tensor *cn_kept(cn_ctx *cx, const cn_tensor *keeper) {
  if (cn_failed(cx)) return NULL;
  if (!keeper->node || keeper->node->rule->reads != keep_reads)
    return cn_fail(cx, CN_ERR_GRAPH, "this tensor keeps no other.");
  return cn_saved_input(cx, &(cn_vjp_call){keeper->node}, 0);
}

static void drop_tangent(cn_ctx *cx, cn_tensor *primal, int level) {
  cn_dual *dual = primal->duals;
  while (dual && dual->level != level) dual = dual->next_of_primal;
  if (dual) cn_release(cx, cn_remove_dual(cx, dual));
}

void cn_set_tangent(cn_ctx *cx, cn_tensor *primal, int level, cn_tensor *tangent) {
  if (cn_failed(cx) || !tangent) return;
  drop_tangent(cx, primal, level);
  bool is_zero = primal->numel == 0 || (!tangent->storage && tangent->constant == 0);
  if (is_zero) return;
  tangent = cn_cast(cx, cn_transfer(cx, tangent, primal->pool), primal->dtype);
  tangent = cn_broadcast_to(cx, tangent, cn_shape_of(primal));
  cn_add_dual(cx, primal, level, tangent);
}

/* The rule sees only the levels outside its own, so nested derivatives are never confused. */
static void carry_tangent(cn_ctx *cx, const cn_rule *rule, const cn_jvp_call *op) {
  bool has_tangent = false, needs_graph = op->out->requires_grad;
  for (int i = 0; i < op->input_count; i++) {
    const cn_tensor *tangent = cn_tangent(op, i);
    has_tangent = has_tangent || tangent;
    needs_graph = needs_graph || (tangent && tangent->requires_grad);
  }
  if (!has_tangent) return;
  cn_tracking outer = cx->tracking;
  cx->tracking.levels &= (1U << op->level) - 1;
  cx->tracking.recording = outer.recording && (needs_graph || cx->tracking.levels);
  cn_scope scope = cn_scope_open(cx);
  cn_set_tangent(cx, op->out, op->level, rule->jvp(cx, op));
  cn_scope_close(cx, scope, NULL);
  cx->tracking = outer;
}

cn_tensor *cn_record(cn_ctx *cx, cn_tensor *out, const cn_rule *rule, cn_tensor *const *inputs,
                     int input_count, const void *attrs, size_t attrs_bytes) {
  if (cn_failed(cx)) return NULL;
  cn_jvp_call op = {inputs, input_count, attrs, out};
  bool needs_node = false;
  for (int i = 0; i < input_count; i++)
    needs_node = needs_node || (inputs[i] && inputs[i]->requires_grad);
  if (needs_node && cx->tracking.recording) add_node(cx, rule, &op, attrs_bytes);
  for (uint32_t levels = cx->tracking.levels; levels && !cn_failed(cx); levels &= levels - 1) {
    op.level = __builtin_ctz(levels);
    carry_tangent(cx, rule, &op);
  }
  return cn_failed(cx) ? NULL : out;
}

cn_tensor *cn_tangent_or_zero(cn_ctx *cx, const cn_jvp_call *jvp, int input) {
  cn_tensor *tangent = cn_tangent(jvp, input);
  return tangent ? tangent : cn_constant_like(cx, jvp->inputs[input], 0);
}

cn_tensor *cn_add_tangents(cn_ctx *cx, cn_tensor *a, cn_tensor *b) {
  if (a && b) return cn_add(cx, a, b);
  return a ? a : b;
}
