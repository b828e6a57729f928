/* A slice's gradient is mostly zeros, and writing those at every step of a loop would make the pass
 * quadratic. So it is given as a part: the nonzeros, and the region that they belong in. Parts are
 * added in place where that is allowed. Otherwise they wait, either to pass through a view as they
 * are, or to be assembled by one recorded op. */
#ifndef CN_OPS_PARTS_H
#define CN_OPS_PARTS_H

#include "core/graph.h"

/* All of a tensor of this shape. */
cn_region cn_whole_region(const cn_tensor *model);
/* Gives input 0 a gradient that is `part` in the region, and 0 elsewhere. */
void cn_give_part(cn_ctx *cx, const cn_vjp_call *vjp, cn_tensor *part, const cn_region *region);
/* If all of a view's gradient is parts, hands them on to the sum of what it views. */
void cn_forward_parts(cn_ctx *cx, cn_gradient_sum *sum, cn_gradient_sum *viewed);
/* Completes `sum->total`. */
void cn_settle_parts(cn_ctx *cx, cn_gradient_sum *sum);
void cn_drop_parts(cn_ctx *cx, cn_gradient_sum *sum);

#endif
