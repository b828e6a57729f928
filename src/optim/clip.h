/* Gradient clipping. Nothing is recorded, and on a GPU nothing waits for the norm. As in a step,
 * each gradient ends up as if on new storage. */
#ifndef CN_OPTIM_CLIP_H
#define CN_OPTIM_CLIP_H

#include "core/tensor.h"

/* The p-norm of all their elements together, on the first one's device. There is at least one. */
cn_tensor *cn_joint_norm(cn_ctx *cx, cn_tensor *const *grads, int count, double p);
/* Scales gradients whose joint norm is `norm` so that it is at most `limit`. */
void cn_clip_to_norm(cn_ctx *cx, cn_tensor *const *grads, int count, cn_tensor *norm, double limit);
void cn_clip_to_value(cn_ctx *cx, cn_tensor *const *grads, int count, double limit);

#endif
