#include "autograd/pass.h"

#include <stdlib.h>

#include "autograd/anomaly.h"
#include "ops/ops.h"
#include "ops/rules/backlog.h"
#include "ops/rules/parts.h"
#include "platform/platform.h"

enum { NO_ENTRY = -1, INLINE_INPUTS = 8 };

typedef struct entry {
  cn_tensor *tensor;
  cn_gradient_sum grad;
  size_t first_edge;
  int edge_count, edges_walked;
  bool follows_node; /* Its edges are its node's inputs, one for one. */
  bool reached, is_target;
} entry;

struct cn_pass {
  bool create_graph;
  bool is_restricted;
  bool has_scripts; /* A script may run, and do anything, in the middle of the pass. */
  entry *entries;
  size_t entry_count, entry_capacity, explored;
  int64_t *edges; /* Entry numbers, or NO_ENTRY. */
  size_t edge_count, edge_capacity;
  int64_t *table; /* Open addressing, from a tensor's address to its entry. */
  size_t table_size;
  int64_t *order; /* Inputs first, so the pass runs it from the end. */
  size_t remaining;
};

static void return_list(cn_ctx *cx, void *list, size_t capacity, size_t item_bytes) {
  cn_return_block(&cx->blocks, list, capacity * item_bytes);
}

/* A list with room for more items. It is the old one after a failure. */
static void *grown(cn_ctx *cx, void *list, size_t *capacity, size_t item_bytes) {
  size_t larger = 2 * *capacity + 32;
  void *block = cn_new_block(cx, larger * item_bytes);
  if (!block) return list;
  if (list) memcpy(block, list, *capacity * item_bytes);
  return_list(cx, list, *capacity, item_bytes);
  *capacity = larger;
  return block;
}

static int64_t *table_cell(const cn_pass *pass, const cn_tensor *tensor) {
  size_t cell = (size_t)(((uint64_t)(uintptr_t)tensor * 0x9E3779B97F4A7C15U) >> 32);
  for (;; cell++) {
    int64_t *at = &pass->table[cell & (pass->table_size - 1)];
    if (*at == NO_ENTRY || pass->entries[*at].tensor == tensor) return at;
  }
}

static bool grow_table(cn_ctx *cx, cn_pass *pass) {
  size_t size = pass->table_size ? 4 * pass->table_size : 64;
  int64_t *table = cn_new_block(cx, size * sizeof *table);
  if (!table) return false;
  for (size_t i = 0; i < size; i++) table[i] = NO_ENTRY;
  return_list(cx, pass->table, pass->table_size, sizeof(int64_t));
  pass->table = table;
  pass->table_size = size;
  for (size_t i = 0; i < pass->entry_count; i++)
    *table_cell(pass, pass->entries[i].tensor) = (int64_t)i;
  return true;
}

static int64_t entry_for(cn_ctx *cx, cn_pass *pass, cn_tensor *tensor) {
  if (2 * pass->entry_count >= pass->table_size && !grow_table(cx, pass)) return NO_ENTRY;
  int64_t *cell = table_cell(pass, tensor);
  if (*cell != NO_ENTRY) return *cell;
  if (pass->entry_count == pass->entry_capacity)
    pass->entries = grown(cx, pass->entries, &pass->entry_capacity, sizeof(entry));
  if (pass->entry_count < pass->entry_capacity) {
    pass->entries[pass->entry_count] = (entry){.tensor = cn_retain_for_edge(tensor)};
    *cell = (int64_t)pass->entry_count++;
  }
  return *cell;
}

cn_pass *cn_pass_open(cn_ctx *cx, cn_tensor *root, cn_tensor *grad, bool create_graph) {
  cn_pass *pass = cn_failed(cx) ? NULL : cn_malloc(cx, sizeof *pass);
  if (!pass) return NULL;
  *pass = (cn_pass){.create_graph = create_graph};
  if (entry_for(cx, pass, root) != NO_ENTRY) {
    pass->entries[0].grad.total = cn_retain(grad ? grad : cn_constant_like(cx, root, 1));
  }
  if (!cn_failed(cx)) return pass;
  cn_pass_close(cx, pass);
  return NULL;
}

void cn_pass_close(cn_ctx *cx, cn_pass *pass) {
  for (size_t i = 0; i < pass->entry_count; i++) {
    cn_drop_backlog(cx, &pass->entries[i].grad);
    cn_drop_parts(cx, &pass->entries[i].grad);
    cn_release(cx, pass->entries[i].grad.total);
    cn_release_for_edge(cx, pass->entries[i].tensor);
  }
  return_list(cx, pass->entries, pass->entry_capacity, sizeof(entry));
  return_list(cx, pass->edges, pass->edge_capacity, sizeof(int64_t));
  return_list(cx, pass->table, pass->table_size, sizeof(int64_t));
  free(pass->order);
  free(pass);
}

static void add_edge(cn_ctx *cx, cn_pass *pass, cn_tensor *target) {
  int64_t number = target ? entry_for(cx, pass, target) : NO_ENTRY;
  if (pass->edge_count == pass->edge_capacity)
    pass->edges = grown(cx, pass->edges, &pass->edge_capacity, sizeof(int64_t));
  if (pass->edge_count < pass->edge_capacity) pass->edges[pass->edge_count++] = number;
}

static void finish_entry(cn_pass *pass, size_t first_edge, bool follows_node) {
  entry *it = &pass->entries[pass->explored++];
  it->first_edge = first_edge;
  it->edge_count = (int)(pass->edge_count - first_edge);
  it->follows_node = follows_node;
}

void cn_pass_use_children(cn_ctx *cx, cn_pass *pass, cn_tensor *const *children, int count) {
  if (cn_failed(cx) || pass->explored == pass->entry_count) return;
  size_t first_edge = pass->edge_count;
  for (int i = 0; i < count; i++) {
    if (children[i]->requires_grad) add_edge(cx, pass, children[i]);
  }
  finish_entry(pass, first_edge, false);
}

void cn_pass_use_node(cn_ctx *cx, cn_pass *pass) {
  size_t first_edge = pass->edge_count;
  const cn_node *node = pass->entries[pass->explored].tensor->node;
  for (int i = 0; node && i < node->input_count; i++)
    add_edge(cx, pass, cn_edge_is_live(&node->inputs[i]) ? node->inputs[i].tensor : NULL);
  finish_entry(pass, first_edge, node != NULL);
}

/* Depth-first postorder. The stack grows down from the end of the array that the order fills. */
static void settle_order(cn_ctx *cx, cn_pass *pass) {
  int64_t *order = pass->order = cn_malloc(cx, pass->entry_count * sizeof *order);
  if (!order) return;
  size_t top = pass->entry_count;
  order[--top] = 0;
  pass->entries[0].reached = true;
  while (top < pass->entry_count) {
    entry *it = &pass->entries[order[top]];
    if (it->edges_walked == it->edge_count) {
      order[pass->remaining++] = order[top++];
      continue;
    }
    int64_t next = pass->edges[it->first_edge + (size_t)it->edges_walked++];
    if (next == NO_ENTRY || pass->entries[next].reached) continue;
    pass->entries[next].reached = true;
    order[--top] = next;
  }
}

cn_tensor *cn_pass_explore(cn_ctx *cx, cn_pass *pass) {
  while (!cn_failed(cx) && pass->explored < pass->entry_count) {
    cn_tensor *tensor = pass->entries[pass->explored].tensor;
    if (!cn_require_graph(cx, tensor)) return NULL;
    if (tensor->scripting != CN_UNSCRIPTED) {
      pass->has_scripts = true;
      return tensor;
    }
    cn_pass_use_node(cx, pass);
  }
  if (!cn_failed(cx) && !pass->order) settle_order(cx, pass);
  return NULL;
}

void cn_pass_restrict(cn_pass *pass, cn_tensor *const *targets, int count) {
  for (int i = 0; i < count; i++) {
    int64_t number = *table_cell(pass, targets[i]);
    if (number != NO_ENTRY) pass->entries[number].is_target = true;
  }
  pass->is_restricted = true;
  size_t kept = 0;
  for (size_t position = 0; position < pass->remaining; position++) {
    entry *it = &pass->entries[pass->order[position]];
    it->reached = it->is_target;
    for (int i = 0; i < it->edge_count; i++) {
      int64_t *edge = &pass->edges[it->first_edge + (size_t)i];
      if (*edge != NO_ENTRY && !pass->entries[*edge].reached) *edge = NO_ENTRY;
      it->reached = it->reached || *edge != NO_ENTRY;
    }
    if (it->reached) pass->order[kept++] = pass->order[position];
  }
  pass->remaining = kept;
}

int64_t cn_pass_size(const cn_pass *pass) {
  return (int64_t)pass->entry_count;
}

cn_tensor *cn_pass_tensor(const cn_pass *pass, int64_t index) {
  return pass->entries[index].tensor;
}

static entry *current_entry(const cn_pass *pass) {
  return pass->remaining ? &pass->entries[pass->order[pass->remaining - 1]] : NULL;
}

cn_tensor *cn_pass_current(const cn_pass *pass) {
  return pass->remaining ? current_entry(pass)->tensor : NULL;
}

bool cn_pass_shows_gradient(const cn_pass *pass) {
  return !pass->is_restricted || pass->has_scripts || current_entry(pass)->is_target;
}

/* Moves an entry's gradient into the innermost scope. */
static cn_tensor *withdraw(cn_ctx *cx, entry *it) {
  cn_settle_parts(cx, &it->grad);
  cn_settle_backlog(cx, &it->grad);
  cn_tensor *grad = cn_hold(cx, it->grad.total);
  cn_release(cx, it->grad.total);
  it->grad.total = NULL;
  return grad;
}

/* Gradients often pass through unchanged, but no two `.grad`s may share memory. */
static cn_tensor *as_grad_of(cn_ctx *cx, const cn_tensor *owner, cn_tensor *grad) {
  if (!grad || !(grad = cn_cast(cx, grad, owner->dtype))) return NULL;
  return grad->refs == 1 && cn_owns_storage(grad) && cn_is_contiguous(grad) ? grad
                                                                            : cn_clone(cx, grad);
}

cn_tensor *cn_pass_take_gradient(cn_ctx *cx, cn_pass *pass) {
  if (cn_failed(cx) || !pass->remaining) return NULL;
  bool was_recording = cx->tracking.recording;
  cx->tracking.recording = pass->create_graph;
  cn_tensor *grad = as_grad_of(cx, cn_pass_current(pass), withdraw(cx, current_entry(pass)));
  cx->tracking.recording = was_recording;
  return grad;
}

/* `sums` has a cell for each of the node's inputs. */
static void run_rule(cn_ctx *cx, cn_tensor *out, cn_tensor *grad, cn_gradient_sum **sums,
                     bool can_wait) {
  grad = cn_transfer(cx, cn_fit_gradient(cx, grad, out, out->node->dtype), out->node->pool);
  if (!grad) return;
  cn_vjp_call vjp = {out->node, out, grad, sums, can_wait && !cx->detects_nan};
  bool autocast = cn_set_autocast(cx, out->node->autocast);
  out->node->rule->vjp(cx, &vjp);
  cn_set_autocast(cx, autocast);
  if (cx->detects_nan) cn_check_gradients(cx, &vjp);
}

static void propagate(cn_ctx *cx, cn_pass *pass, const entry *it, cn_tensor *grad) {
  cn_gradient_sum *few[INLINE_INPUTS];
  cn_gradient_sum **sums = it->edge_count <= INLINE_INPUTS
                               ? few
                               : cn_malloc(cx, (size_t)it->edge_count * sizeof(cn_gradient_sum *));
  if (!sums) return;
  bool wanted = false;
  for (int i = 0; i < it->edge_count; i++) {
    int64_t target = pass->edges[it->first_edge + (size_t)i];
    sums[i] = target == NO_ENTRY ? NULL : &pass->entries[target].grad;
    wanted = wanted || sums[i];
  }
  double start = cx->profile.active ? cn_now() : 0;
  cx->op = it->tensor->node->op;
  if (wanted) run_rule(cx, it->tensor, grad, sums, !pass->has_scripts);
  if (cx->profile.active) cn_profile_event(cx, cx->op, true, start);
  if (sums != few) free(sums);
}

void cn_pass_step(cn_ctx *cx, cn_pass *pass, cn_tensor *grad) {
  if (cn_failed(cx) || !pass->remaining) return;
  entry *it = current_entry(pass);
  pass->remaining--;
  cn_scope scope = cn_scope_open(cx);
  bool was_recording = cx->tracking.recording;
  cx->tracking.recording = pass->create_graph;
  if (!grad && it->grad.parts && it->follows_node && pass->edges[it->first_edge] != NO_ENTRY)
    cn_forward_parts(cx, &it->grad, &pass->entries[pass->edges[it->first_edge]].grad);
  cn_tensor *arrived = withdraw(cx, it);
  /* A `.grad` would be a node of its own. With the same node here, the next pass adds in the same
   * order whether or not this tensor's handle was collected. */
  if (pass->create_graph && arrived && arrived->refs > 1) arrived = cn_identity(cx, arrived);
  if (it->follows_node && (grad || arrived)) propagate(cx, pass, it, grad ? grad : arrived);
  cx->tracking.recording = was_recording;
  cn_scope_close(cx, scope, NULL);
}

cn_tensor *cn_vjp_of(cn_ctx *cx, cn_tensor *out, cn_tensor *grad, int input, bool create_graph) {
  if (cn_failed(cx)) return NULL;
  if (!out->node || input < 0 || input >= out->node->input_count ||
      !out->node->inputs[input].tracked) {
    return cn_fail(cx, CN_ERR_GRAPH,
                   "this tensor was not computed from an operand %d that requires a gradient.",
                   input);
  }
  cn_gradient_sum **sums =
      cn_malloc(cx, (size_t)out->node->input_count * sizeof(cn_gradient_sum *));
  if (!sums) return NULL;
  entry target = {0};
  for (int i = 0; i < out->node->input_count; i++) sums[i] = i == input ? &target.grad : NULL;
  bool was_recording = cx->tracking.recording;
  cx->tracking.recording = create_graph;
  run_rule(cx, out, grad, sums, false);
  cn_tensor *result = as_grad_of(cx, out->node->inputs[input].tensor, withdraw(cx, &target));
  cx->tracking.recording = was_recording;
  free(sums);
  return result;
}
