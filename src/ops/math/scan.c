/* Running sums. The gradient of one is the same sum from the other end. */
#include "ops/ops.h"

CN_RULE(scan);

typedef struct scan_attrs {
  cn_extent extent;
  bool backwards;
} scan_attrs;

static cn_tensor *scan(cn_ctx *cx, cn_tensor *x, scan_attrs attrs) {
  cn_tensor *dense =
      cn_dense_as(cx, x, cn_kernel_dtype(x->pool, CN_CUMSUM, cn_total_dtype(x->dtype)));
  if (!dense) return NULL;
  cn_tensor *out =
      cn_run(cx, &(cn_launch){CN_CUMSUM, .in = {dense}, .out = {cn_empty_like(cx, dense)},
                              .attrs.scan = {attrs.extent, attrs.backwards}});
  cn_check_sums(cx, out, x->dtype, attrs.extent.size);
  out = cn_record(cx, out, &scan_rule, CN_INPUTS(dense), CN_ATTRS(attrs));
  return cn_cast(cx, out, cn_total_dtype(x->dtype));
}

static void scan_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const scan_attrs *attrs = vjp->node->attrs;
  cn_give(cx, vjp, 0, scan(cx, vjp->grad, (scan_attrs){attrs->extent, !attrs->backwards}));
}

static cn_tensor *scan_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return scan(cx, cn_tangent(jvp, 0), *(const scan_attrs *)jvp->attrs);
}

cn_tensor *cn_cumsum(cn_ctx *cx, cn_tensor *x, int64_t dim) {
  int along = cn_dim(cx, x, dim);
  if (cn_failed(cx)) return NULL;
  if (x->rank == 0) return cn_clone(cx, cn_cast(cx, x, cn_total_dtype(x->dtype)));
  return scan(cx, x, (scan_attrs){cn_extent_around(x, along), false});
}
