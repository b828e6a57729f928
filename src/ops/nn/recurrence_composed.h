/* What the recurrence commands compute, in ops that are themselves recorded. These serve forward
 * mode, higher derivatives, and operands that broadcast. */
#ifndef CN_OPS_RECURRENCE_COMPOSED_H
#define CN_OPS_RECURRENCE_COMPOSED_H

#include "ops/nn/layers.h"

/* The outputs of CN_RECURRENCE_BACKWARD, with the blocks one below the other. */
typedef struct cn_recurrence_grads {
  cn_tensor *hidden, *cell, *by_input, *by_hidden;
} cn_recurrence_grads;

/* The steps of x lie one after another along its first dimension, and so do the states. */
cn_tensor *cn_composed_states(cn_ctx *cx, const cn_recurrent *layer, int64_t steps);
/* For operands that the commands would take. */
cn_recurrence_grads cn_composed_grads(cn_ctx *cx, const cn_recurrent *layer, int64_t steps,
                                      cn_tensor *grad);

/* Number `index` of `count` equal parts along the first dimension. */
cn_tensor *cn_share_of(cn_ctx *cx, cn_tensor *whole, int64_t index, int64_t count);

#endif
