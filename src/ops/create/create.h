/* Ops that make tensors. */
#ifndef CN_OPS_CREATE_H
#define CN_OPS_CREATE_H

#include "ops/rules/rules.h"

/* ---- create.c. Only dropout is recorded. */

/* What to make, and where. */
typedef struct cn_blueprint {
  cn_pool *pool;
  cn_dtype dtype;
  cn_dims shape;
} cn_blueprint;

static inline cn_blueprint cn_blueprint_of(const cn_tensor *model, cn_dims shape) {
  return (cn_blueprint){model->pool, model->dtype, shape};
}
static inline cn_tensor *cn_allocate(cn_ctx *cx, cn_blueprint plan) {
  return cn_empty(cx, plan.pool, plan.dtype, plan.shape.count, plan.shape.at);
}
/* A constant, with no memory, in the shape, dtype and device of `model`. */
static inline cn_tensor *cn_constant_like(cn_ctx *cx, const cn_tensor *model, double value) {
  if (cn_failed(cx)) return NULL;
  return cn_constant(cx, model->pool, model->dtype, model->rank, model->shape, value);
}

cn_tensor *cn_full(cn_ctx *cx, cn_blueprint plan, double value);
cn_tensor *cn_eye(cn_ctx *cx, cn_blueprint plan);
cn_tensor *cn_sequence(cn_ctx *cx, cn_blueprint plan, double start, double step, double last);
cn_tensor *cn_random(cn_ctx *cx, cn_blueprint plan, cn_random_key key, cn_distribution distribution,
                     double a, double b);
cn_tensor *cn_randint(cn_ctx *cx, cn_blueprint plan, cn_random_key key, double low, double high);
cn_tensor *cn_randperm(cn_ctx *cx, cn_blueprint plan, cn_random_key key);
cn_dropping cn_dropping_at(cn_ctx *cx, cn_random_key key, double rate);
/* x itself, unless the dropping is on. */
cn_tensor *cn_dropout(cn_ctx *cx, cn_tensor *x, cn_dropping dropping);
cn_tensor *cn_multinomial(cn_ctx *cx, cn_tensor *weights, cn_random_key key, int64_t count,
                          bool replacement);

#endif
