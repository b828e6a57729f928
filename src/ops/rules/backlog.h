/* A recurrent net uses one weight at every time step. Adding each step's shallow product to the
 * weight's gradient would cost more in passes over that gradient than in arithmetic. So the steps'
 * operands wait in a backlog, and are multiplied several at a time. */
#ifndef CN_OPS_BACKLOG_H
#define CN_OPS_BACKLOG_H

#include "core/graph.h"

/* Gives an input the gradient transpose(left) * right, by the time of cn_settle_backlog. False if
 * that is not worthwhile, and nothing was given. */
bool cn_give_later(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_tensor *left,
                   cn_tensor *right);
/* Completes `sum->total`. */
void cn_settle_backlog(cn_ctx *cx, cn_gradient_sum *sum);
void cn_drop_backlog(cn_ctx *cx, cn_gradient_sum *sum);

#endif
