#ifndef CN_OPTIM_STEP_H
#define CN_OPTIM_STEP_H

#include "core/tensor.h"

typedef struct cn_step_item {
  cn_step_options options;
  cn_tensor *grad;
  cn_tensor *buffers[CN_STEP_BUFFERS]; /* The parameter, then its state; NULL where unused. */
  cn_tensor *master;                   /* A narrow parameter's values, before they were rounded. */
} cn_step_item;

static inline bool cn_lacks_master(const cn_step_item *item) {
  return !item->master && cn_is_narrow_float(item->buffers[CN_STEP_PARAM]->dtype);
}

/* Updates every parameter and its state. Each tensor ends up as if on new storage, though storage
 * that nothing else can see is written in place. */
void cn_optimizer_step(cn_ctx *cx, cn_optimizer optimizer, const cn_step_item *items,
                       int64_t count);

#endif
