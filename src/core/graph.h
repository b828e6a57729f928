/* Derivative rules, and the record that an op leaves for the backward pass. */
#ifndef CN_CORE_GRAPH_H
#define CN_CORE_GRAPH_H

#include "core/dual.h"
#include "core/saved.h"

typedef struct cn_backlog cn_backlog;
typedef struct cn_parts cn_parts;

/* One tensor's gradient, while a pass gathers it. */
typedef struct cn_gradient_sum {
  cn_tensor *total;    /* NULL until something arrives. */
  cn_backlog *backlog; /* Products that are yet to be added; see ops/rules/backlog.h. */
  cn_parts *parts;     /* Gradients for slices, likewise; see ops/rules/parts.h. */
} cn_gradient_sum;

/* One node's turn in a backward pass. */
typedef struct cn_vjp_call {
  const cn_node *node;
  cn_tensor *out;  /* For its shape; cn_saved_out has its elements. */
  cn_tensor *grad; /* The gradient for `out`, as the op made it. It may be a constant. */
  /* For each input, where its gradient is being summed; NULL if none is wanted. */
  cn_gradient_sum **sums;
  /* Nothing looks at a sum, or changes a tensor, before that sum's own turn. */
  bool can_wait;
} cn_vjp_call;

/* One op's turn in forward mode. At least one input has a tangent at this level. */
typedef struct cn_jvp_call {
  cn_tensor *const *inputs;
  int input_count;
  const void *attrs;
  cn_tensor *out;
  int level;
} cn_jvp_call;

/* Gives the inputs their gradients. */
typedef void cn_vjp(cn_ctx *cx, const cn_vjp_call *vjp);
/* The tangent of `out`, in any dtype and any shape that broadcasts to it; NULL means zero. */
typedef cn_tensor *cn_jvp(cn_ctx *cx, const cn_jvp_call *jvp);

/* A set of an op's first few inputs, one bit each, and perhaps its result. */
typedef uint32_t cn_operands;
enum { CN_MOST_SAVED_INPUTS = 24, CN_OUT = 1 << CN_MOST_SAVED_INPUTS };
#define CN_IN(input) (1U << (input))
/* The operands whose elements `vjp` reads, when it gives gradients to the `tracked` inputs. */
typedef cn_operands cn_reads(const void *attrs, cn_operands tracked);

/* Where a view's elements would lie in a row-major tensor. */
typedef struct cn_region {
  int64_t offset, strides[CN_MAX_RANK];
} cn_region;
/* For a rule whose result shows each of some elements of input 0 once: which ones. */
typedef cn_region cn_locate(const cn_tensor *out);

/* Both halves are written in ops, so they are themselves differentiable. They may use a fused
 * kernel instead, or write in place, only while cn_is_tracking is false. */
typedef struct cn_rule {
  cn_vjp *vjp;
  cn_jvp *jvp;
  cn_reads *reads;   /* NULL if `vjp` needs only shapes. */
  cn_locate *locate; /* NULL unless it is such a view. */
} cn_rule;

/* Each defines NAME_rule from the functions NAME_vjp and so on, which may come later. */
#define CN_RULE(name)       \
  static cn_vjp name##_vjp; \
  static cn_jvp name##_jvp; \
  static const cn_rule name##_rule = {name##_vjp, name##_jvp}
#define CN_SAVING_RULE(name)    \
  static cn_vjp name##_vjp;     \
  static cn_jvp name##_jvp;     \
  static cn_reads name##_reads; \
  static const cn_rule name##_rule = {name##_vjp, name##_jvp, name##_reads}
#define CN_VIEW_RULE(name)        \
  static cn_vjp name##_vjp;       \
  static cn_jvp name##_jvp;       \
  static cn_locate name##_locate; \
  static const cn_rule name##_rule = {name##_vjp, name##_jvp, NULL, name##_locate}

typedef struct cn_edge {
  cn_tensor *tensor; /* NULL for an optional input that was left out. */
  cn_saved *saved;   /* NULL unless the rule reads it and it is no constant. */
  bool tracked;      /* It required a gradient when the op ran. */
} cn_edge;

/* The saved layouts and the attributes follow the edges, in the same block. */
struct cn_node {
  const cn_rule *rule;
  const char *op; /* For profiles and messages. */
  const void *attrs;
  cn_saved *saved_out;
  cn_pool *pool; /* The result's device and dtype, which `replace` and `to_` may change since. */
  cn_dtype dtype;
  int input_count;
  size_t bytes;   /* Of the whole node. */
  uint64_t epoch; /* When it was made. */
  bool is_spent;  /* A compiled function has made it, and run a backward pass from it. */
  bool autocast;  /* The setting that the op ran under, and that its `vjp` runs under. */
  cn_edge inputs[];
};

/* Drops what a result's node holds, and leaves it with no `vjp`. A pass that meets it fails. */
void cn_release_graph(cn_ctx *cx, cn_tensor *root);

static inline bool cn_require_graph(cn_ctx *cx, const cn_tensor *x) {
  if (!x->node || x->node->rule->vjp) return true;
  cn_report(cx, CN_ERR_GRAPH,
            "a compiled function ran backward() from a tensor of shape %s, and freed its graph "
            "when it returned. Run every pass from it inside the function, or none.",
            CN_SHAPE(x));
  return false;
}

/* A script can reach a tracked input through `children`, and finds what was saved still there. */
static inline bool cn_edge_keeps_elements(const cn_edge *edge) {
  return edge->saved && edge->tracked;
}

/* For its shape; cn_saved_input has its elements. */
static inline const cn_tensor *cn_input(const cn_vjp_call *vjp, int input) {
  return vjp->node->inputs[input].tensor;
}

static inline bool cn_wants(const cn_vjp_call *vjp, int input) {
  return vjp->sums[input] != NULL;
}

/* Whether a rule's last use of its grad may write over it. */
static inline bool cn_can_overwrite(const cn_tensor *grad) {
  return grad && grad->refs == 1 && cn_owns_storage(grad);
}

/* NULL if the input has none. */
static inline cn_tensor *cn_tangent(const cn_jvp_call *jvp, int input) {
  return cn_tangent_at(jvp->inputs[input], jvp->level);
}

/* Whether a gradient flows along this edge now. */
static inline bool cn_edge_is_live(const cn_edge *edge) {
  return edge->tracked && edge->tensor->requires_grad;
}

static inline bool cn_is_tracking(const cn_ctx *cx) {
  return cx->tracking.recording || cx->tracking.levels;
}

/* Whether a rule may be run for an op on this tensor. */
static inline bool cn_is_tracked(const cn_ctx *cx, const cn_tensor *x) {
  return (cx->tracking.recording && x->requires_grad) || (cx->tracking.levels && x->duals);
}

/* Turns both modes off, and returns the setting to put back. */
static inline cn_tracking cn_pause_tracking(cn_ctx *cx) {
  cn_tracking previous = cx->tracking;
  cx->tracking = (cn_tracking){0};
  return previous;
}

#endif
