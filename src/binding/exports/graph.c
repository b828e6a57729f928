/* The graph as scripts see it, and the backward pass that lib/autograd/pass.js steps. */
#include <stdlib.h>

#include "binding/exposure.h"
#include "ops/ops.h"

static napi_value set_requires_grad(cn_call *call) {
  cn_tensor *x = CN_TENSOR_ARG(0);
  if (!x) return NULL;
  x->requires_grad = CN_FLAG_ARG(1, "requiresGrad");
  cn_note_owner(call->instance, x);
  return NULL;
}

static napi_value mark_scripted(cn_call *call) {
  cn_tensor *x = CN_TENSOR_ARG(0);
  if (x && x->scripting != CN_GRAPH_ASSIGNED)
    x->scripting = CN_FLAG_ARG(1, "the setting") ? CN_GRAPH_ASSIGNED : CN_GRAPH_READ;
  return NULL;
}

static napi_value first_slot(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  return cn_js_number(call, x ? x->first_slot : 0);
}

static napi_value operand_count(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  return cn_js_number(call,
                      x && x->node && cn_require_graph(call->cx, x) ? x->node->input_count : 0);
}

/* (blank, tensor, i): the operand's own handle if it has one, and otherwise an op's result. */
static napi_value operand(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(1);
  int64_t i = CN_INTEGER_ARG(2, "the operand");
  bool tracked = x && x->node && i >= 0 && i < x->node->input_count && x->node->inputs[i].tracked;
  if (!tracked) return cn_adopt(call, call->args[0], NULL);
  const cn_edge *edge = &x->node->inputs[i];
  napi_value handle = cn_handle_object(call->instance, edge->tensor);
  if (handle) return handle;
  /* The array that it was on may have gone with its handle. */
  cn_tensor *saved = edge->saved ? cn_restore(call->cx, edge->saved, edge->tensor) : NULL;
  if (saved && edge->tensor->storage->exposure) cn_rebind(call->cx, edge->tensor, saved);
  return cn_adopt(call, call->args[0], edge->tensor);
}

static cn_tensor *keep(cn_call *call) {
  return cn_keep(call->cx, CN_TENSOR_ARG(0));
}

/* (keeper, whether the tensor's own handle will do) */
static cn_tensor *kept(cn_call *call) {
  cn_tensor *x = cn_kept(call->cx, CN_TENSOR_ARG(0));
  return x && x->slot && !CN_FLAG_ARG(1, "the setting") ? cn_identity(call->cx, x) : x;
}

static cn_tensor *vjp(cn_call *call) {
  return cn_vjp_of(call->cx, CN_TENSOR_ARG(0), CN_TENSOR_ARG(1),
                   (int)CN_INTEGER_ARG(2, "the operand"), CN_FLAG_ARG(3, "createGraph"));
}

static cn_tensor *fit_gradient(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  return x ? cn_clone(call->cx, cn_fit_gradient(call->cx, CN_TENSOR_ARG(1), x, x->dtype)) : NULL;
}

/* (root, grad?, createGraph) */
static napi_value open_pass(cn_call *call) {
  cn_instance *instance = call->instance;
  if (!cn_reserve(call->cx, &instance->passes, &instance->pass_capacity, instance->pass_count,
                  sizeof(cn_open_pass)))
    return NULL;
  cn_tensor *grad = cn_optional_tensor_arg(call, 1);
  cn_hold_array(call, grad);
  cn_pass *pass = cn_pass_open(call->cx, CN_TENSOR_ARG(0), grad, CN_FLAG_ARG(2, "createGraph"));
  if (pass) instance->passes[instance->pass_count++] = (cn_open_pass){pass, false};
  return NULL;
}

static cn_open_pass *innermost(cn_call *call) {
  cn_instance *instance = call->instance;
  return instance->pass_count ? &instance->passes[instance->pass_count - 1]
                              : cn_fail(call->cx, CN_ERR_GRAPH, "no pass is open.");
}

static napi_value close_pass(cn_call *call) {
  const cn_open_pass *open = innermost(call);
  if (!open) return NULL;
  cn_pass_close(call->cx, open->pass);
  call->instance->pass_count--;
  return NULL;
}

static napi_value scripted_handle(cn_call *call, cn_tensor *tensor) {
  napi_value handle = cn_handle_object(call->instance, tensor);
  if (handle || tensor->scripting != CN_GRAPH_ASSIGNED) return handle;
  return cn_fail(call->cx, CN_ERR_GRAPH,
                 "a tensor of shape %s with its own gradFn or children was dropped, but the graph "
                 "still needs it. Keep it in a variable.",
                 CN_SHAPE(tensor));
}

/* (children?): takes the children of the handle that it returned last, and returns the next
 * handle whose children it needs. */
static napi_value plan_pass(cn_call *call) {
  const cn_open_pass *open = innermost(call);
  if (!open) return NULL;
  cn_pass *pass = open->pass;
  if (!cn_is_missing(call, call->args[0])) {
    int count;
    cn_tensor **children = cn_tensor_list_arg(call, 0, &count);
    cn_pass_use_children(call->cx, pass, children, count);
    free(children);
  }
  for (cn_tensor *tensor; (tensor = cn_pass_explore(call->cx, pass));) {
    napi_value handle = scripted_handle(call, tensor);
    if (handle) return handle;
    cn_pass_use_node(call->cx, pass);
  }
  return NULL;
}

/* (targets) */
static napi_value restrict_pass(cn_call *call) {
  const cn_open_pass *open = innermost(call);
  int count;
  cn_tensor **targets = cn_tensor_list_arg(call, 0, &count);
  if (!cn_failed(call->cx)) cn_pass_restrict(open->pass, targets, count);
  free(targets);
  return NULL;
}

/* (listener): calls it with the handles on the pass's tensors, some at a time. */
static napi_value list_pass_handles(cn_call *call) {
  const cn_open_pass *open = innermost(call);
  cn_batch batch;
  batch.count = 0;
  for (int64_t i = 0; open && i < cn_pass_size(open->pass); i++) {
    if (cn_add_to_batch(&batch, cn_handle_object(call->instance, cn_pass_tensor(open->pass, i))))
      cn_send_batch(call->env, &batch, call->args[0]);
  }
  cn_send_batch(call->env, &batch, call->args[0]);
  return NULL;
}

/* (list): fills it with the handles that have come to require a gradient since the last call. */
static napi_value take_new_owners(cn_call *call) {
  uint32_t length = 0;
  for (cn_tensor *tensor; (tensor = cn_take_new_owner(call->instance));) {
    napi_value handle = cn_handle_object(call->instance, tensor);
    if (handle) napi_set_element(call->env, call->args[0], length++, handle);
  }
  return NULL;
}

/* A compiled function frees the graphs that it has both made and differentiated. */
static void note_root(cn_instance *instance, cn_tensor *root) {
  cn_ctx *cx = &instance->cx;
  if (!cx->tape.is_recording || !root->node || root->node->epoch < cx->tape.opened_at ||
      !cn_reserve(cx, &instance->roots, &instance->root_capacity, instance->root_count,
                  sizeof(int32_t)))
    return;
  root->node->is_spent = true;
  instance->roots[instance->root_count++] = root->slot;
}

/* (createGraph) */
static napi_value collect_before_pass(cn_call *call) {
  const cn_open_pass *open = innermost(call);
  if (open && !CN_FLAG_ARG(0, "createGraph"))
    note_root(call->instance, cn_pass_tensor(open->pass, 0));
  size_t held_bytes = 0;
  for (int64_t i = 0; open && i < cn_pass_size(open->pass); i++) {
    const cn_tensor *tensor = cn_pass_tensor(open->pass, i);
    if (tensor->slot && tensor->node)
      held_bytes += (size_t)tensor->numel * cn_dtype_size(tensor->dtype);
  }
  cn_collect_before_backward(call->instance, held_bytes);
  return NULL;
}

/* (grad?): sends on the gradient of the handle that it returned last, and runs until the next
 * tensor that has a handle. */
static napi_value advance_pass(cn_call *call) {
  cn_open_pass *open = innermost(call);
  if (!open) return NULL;
  cn_tensor *grad = cn_optional_tensor_arg(call, 0);
  cn_hold_array(call, grad);
  if (open->paused) cn_pass_step(call->cx, open->pass, grad);
  open->paused = true;
  for (cn_tensor *tensor; !cn_failed(call->cx) && (tensor = cn_pass_current(open->pass));) {
    napi_value handle = cn_pass_shows_gradient(open->pass) ? scripted_handle(call, tensor) : NULL;
    if (handle) return handle;
    cn_pass_step(call->cx, open->pass, NULL);
  }
  return NULL;
}

static cn_tensor *take_gradient(cn_call *call) {
  const cn_open_pass *open = innermost(call);
  return open ? cn_pass_take_gradient(call->cx, open->pass) : NULL;
}

const cn_export cn_graph_exports[] = {
    {"setRequiresGrad", .function = set_requires_grad},
    {"markScripted", .function = mark_scripted},
    {"keep", keep, .profiled_as = "customOp"},
    {"kept", kept, .profiled_as = "customOp"},
    {"firstSlot", .function = first_slot},
    {"operandCount", .function = operand_count},
    {"operand", .function = operand},
    {"vjp", vjp, .profiled_as = "gradFn"},
    {"fitGradient", fit_gradient, .profiled_as = "addGrad"},
    {"takeNewOwners", .function = take_new_owners},
    {"openPass", .function = open_pass},
    {"planPass", .function = plan_pass},
    {"restrictPass", .function = restrict_pass},
    {"listPassHandles", .function = list_pass_handles},
    {"collectBeforePass", .function = collect_before_pass, .profiled_as = "(collection)"},
    {"advancePass", .function = advance_pass},
    {"takeGradient", take_gradient, .profiled_as = "(.grad)"},
    {"closePass", .function = close_pass},
    {NULL},
};
