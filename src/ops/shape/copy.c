/* Ops that keep every value and change where or how it is stored. */
#include "ops/ops.h"

cn_tensor *cn_copy_into(cn_ctx *cx, cn_tensor *out, cn_tensor *x) {
  return cn_run(cx, &(cn_launch){CN_COPY, .in = {x}, .out = {out}});
}

static cn_tensor *copy_as(cn_ctx *cx, cn_tensor *x, cn_dtype dtype) {
  cn_tensor *out = cn_copy_into(cx, cn_empty(cx, x->pool, dtype, x->rank, x->shape), x);
  return cn_record(cx, out, &cn_identity_rule, CN_INPUTS(x), CN_NO_ATTRS);
}

cn_tensor *cn_clone(cn_ctx *cx, cn_tensor *x) {
  return cn_failed(cx) ? NULL : copy_as(cx, x, x->dtype);
}

cn_tensor *cn_cast(cn_ctx *cx, cn_tensor *x, cn_dtype dtype) {
  if (cn_failed(cx)) return NULL;
  return x->dtype == dtype ? x : copy_as(cx, x, dtype);
}

cn_tensor *cn_dense_as(cn_ctx *cx, cn_tensor *x, cn_dtype dtype) {
  if (cn_failed(cx) || !x) return NULL;
  return x->dtype == dtype && cn_is_dense(x) ? x : copy_as(cx, x, dtype);
}

cn_tensor *cn_contiguous(cn_ctx *cx, cn_tensor *x) {
  if (cn_failed(cx)) return NULL;
  return x->storage && cn_is_contiguous(x) ? x : cn_clone(cx, x);
}

cn_tensor *cn_detach(cn_ctx *cx, cn_tensor *x) {
  return cn_failed(cx) ? NULL : cn_alias(cx, x, x->rank, x->shape, x->strides, x->offset);
}

cn_tensor *cn_identity(cn_ctx *cx, cn_tensor *x) {
  return cn_record(cx, cn_detach(cx, x), &cn_identity_rule, CN_INPUTS(x), CN_NO_ATTRS);
}

void cn_read(cn_ctx *cx, cn_tensor *x, cn_dtype dtype, void *host) {
  cn_run(cx,
         &(cn_launch){CN_DOWNLOAD, .in = {cn_dense_as(cx, cn_detach(cx, x), dtype)}, .host = host});
}

/* Between two accelerators, the elements go by way of the host. */
static cn_tensor *copy_to_device(cn_ctx *cx, cn_tensor *x, cn_pool *pool) {
  cn_tensor *moved = cn_dense_as(cx, cn_detach(cx, x), x->dtype);
  if (x->pool != cx->cpu) {
    cn_tensor *on_host = cn_empty(cx, cx->cpu, x->dtype, x->rank, x->shape);
    moved = cn_run(cx, &(cn_launch){CN_DOWNLOAD, .in = {moved}, .out = {on_host}});
  }
  if (pool == cx->cpu) return moved;
  cn_tensor *out = cn_empty(cx, pool, x->dtype, x->rank, x->shape);
  return cn_run(cx, &(cn_launch){CN_UPLOAD, .in = {moved}, .out = {out}});
}

cn_tensor *cn_transfer(cn_ctx *cx, cn_tensor *x, cn_pool *pool) {
  if (cn_failed(cx)) return NULL;
  if (x->pool == pool) return x;
  return cn_record(cx, copy_to_device(cx, x, pool), &cn_identity_rule, CN_INPUTS(x), CN_NO_ATTRS);
}
