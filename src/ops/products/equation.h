/* einsum's equations, as one label for each dimension of each operand and of the result. */
#ifndef CN_OPS_EQUATION_H
#define CN_OPS_EQUATION_H

#include "ops/ops.h"

/* A letter's label is its ASCII code. The dimensions under "..." have the labels just below
 * CN_MAX_RANK, so that they line up from the last, as in broadcasting. */
enum { CN_LABEL_COUNT = 128 };

typedef struct cn_equation {
  cn_dims inputs[CN_MAX_EINSUM_OPERANDS];
  cn_dims output;
} cn_equation;

/* Checks the text against the operands' ranks, but not against their sizes. */
bool cn_parse_equation(cn_ctx *cx, const char *text, cn_tensor *const *operands, int count,
                       cn_equation *equation);

/* The first dimension that has this label, or -1. */
static inline int cn_find_label(const cn_dims *labels, int64_t label) {
  for (int dim = 0; dim < labels->count; dim++) {
    if (labels->at[dim] == label) return dim;
  }
  return -1;
}

#endif
