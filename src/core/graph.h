/* The record that an op leaves for the backward pass. */
#ifndef CN_CORE_GRAPH_H
#define CN_CORE_GRAPH_H

#include "core/tensor.h"

/* One node's turn in a backward pass. */
typedef struct cn_pullback {
  const cn_node *node;
  cn_tensor *out;
  cn_tensor *seed; /* The gradient for `out`, with its shape and dtype. It may be a constant. */
  /* For each input, where its gradient is being summed; NULL if none is wanted. */
  cn_tensor ***sums;
} cn_pullback;

/* A derivative rule. Written in ops, it is itself differentiable; a rule may use a fused kernel
 * instead only while `cx->recording` is off. */
typedef void cn_rule(cn_ctx *cx, const cn_pullback *back);

typedef struct cn_edge {
  cn_tensor *tensor; /* NULL for an optional input that was left out. */
  bool tracked;      /* It required a gradient when the op ran. */
} cn_edge;

struct cn_node {
  cn_rule *rule;
  const char *op; /* For profiles. */
  const void *attrs;
  size_t bytes; /* Of the whole node. */
  int input_count;
  cn_edge inputs[];
};

/* Links `out` to its inputs if any of them requires a gradient, and returns it. `attrs` is copied.
 * An intermediate that only the rule needs is listed as one more input. */
cn_tensor *cn_record(cn_ctx *cx, cn_tensor *out, cn_rule *rule, cn_tensor *const *inputs,
                     int input_count, const void *attrs, size_t attrs_bytes);

/* Arguments for cn_record. */
#define CN_INPUTS(...) \
  (cn_tensor *[]){__VA_ARGS__}, (int)(sizeof((cn_tensor *[]){__VA_ARGS__}) / sizeof(cn_tensor *))
#define CN_ATTRS(value) &(value), sizeof(value)
#define CN_NO_ATTRS NULL, 0

static inline cn_tensor *cn_input(const cn_pullback *back, int input) {
  return back->node->inputs[input].tensor;
}

static inline bool cn_wants(const cn_pullback *back, int input) {
  return back->sums[input] != NULL;
}

/* Whether a gradient flows along this edge now. */
static inline bool cn_edge_is_live(const cn_edge *edge) {
  return edge->tracked && edge->tensor->requires_grad;
}

/* Turns recording off, and returns the setting to put back. */
static inline bool cn_pause_recording(cn_ctx *cx) {
  bool was_recording = cx->recording;
  cx->recording = false;
  return was_recording;
}

#endif
