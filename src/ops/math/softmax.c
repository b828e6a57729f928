/* Softmax and its relatives, over any set of dimensions. */
#include "ops/ops.h"

CN_SAVING_RULE(softmax);

/* With fewer columns than this, moving the dimensions last costs less than idle lanes. */
enum { FEWEST_COLUMNS = 32 };

typedef struct softmax_attrs {
  cn_softmax_kind kind;
  int first_dim, end_dim; /* It runs over the dimensions from the first up to the end. */
} softmax_attrs;

static cn_launch softmax_launch(cn_command_kind command, const cn_tensor *x, softmax_attrs attrs) {
  cn_extent extent = {cn_product(x->shape, attrs.first_dim),
                      cn_product(x->shape + attrs.first_dim, attrs.end_dim - attrs.first_dim),
                      cn_product(x->shape + attrs.end_dim, x->rank - attrs.end_dim)};
  return (cn_launch){command, .attrs.softmax = {extent, attrs.kind == CN_SOFTMAX_LOG,
                                                attrs.kind == CN_SOFTMAX_MASKED}};
}

cn_tensor *cn_softmax_gradient(cn_ctx *cx, cn_tensor *y, cn_tensor *grad, cn_dim_set dims) {
  return cn_mul(cx, y, cn_sub(cx, grad, cn_sum(cx, cn_mul(cx, grad, y), dims, true)));
}

static cn_operands softmax_reads(const void *attrs, cn_operands tracked) {
  return CN_OUT;
}

static void softmax_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const softmax_attrs *attrs = vjp->node->attrs;
  cn_tensor *y = cn_saved_out(cx, vjp), *grad = vjp->grad;
  if (!y) return;
  cn_dim_set dims = cn_dim_range(attrs->first_dim, attrs->end_dim);
  if (!cn_is_tracking(cx)) {
    cn_dtype dtype = cn_kernel_dtype(y->pool, CN_SOFTMAX_BACKWARD, y->dtype);
    cn_launch launch = softmax_launch(CN_SOFTMAX_BACKWARD, y, *attrs);
    launch.in[0] = cn_dense_as(cx, grad, dtype);
    launch.in[1] = cn_dense_as(cx, y, dtype);
    launch.out[0] = cn_empty_like(cx, launch.in[1]);
    cn_give(cx, vjp, 0, cn_run(cx, &launch));
  } else if (attrs->kind == CN_SOFTMAX_LOG) {
    cn_give(cx, vjp, 0,
            cn_sub(cx, grad, cn_mul(cx, CN_F(cx, exp, y), cn_sum(cx, grad, dims, true))));
  } else {
    cn_give(cx, vjp, 0, cn_softmax_gradient(cx, y, grad, dims));
  }
}

static cn_tensor *softmax_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  const softmax_attrs *attrs = jvp->attrs;
  cn_tensor *y = jvp->out, *tangent = cn_tangent(jvp, 0);
  cn_dim_set dims = cn_dim_range(attrs->first_dim, attrs->end_dim);
  /* A softmax's Jacobian is symmetric. */
  if (attrs->kind != CN_SOFTMAX_LOG) return cn_softmax_gradient(cx, y, tangent, dims);
  return cn_sub(cx, tangent, cn_sum(cx, cn_mul(cx, CN_F(cx, exp, y), tangent), dims, true));
}

static cn_tensor *run_softmax(cn_ctx *cx, cn_tensor *x, softmax_attrs attrs) {
  if (cn_failed(cx)) return NULL;
  cn_launch launch = softmax_launch(CN_SOFTMAX, x, attrs);
  launch.in[0] = cn_dense_as(cx, x, cn_kernel_dtype(x->pool, CN_SOFTMAX, x->dtype));
  launch.out[0] = cn_empty_like(cx, launch.in[0]);
  cn_tensor *y =
      cn_record(cx, cn_run(cx, &launch), &softmax_rule, CN_INPUTS(launch.in[0]), CN_ATTRS(attrs));
  return cn_cast(cx, y, cn_real_dtype(x->dtype));
}

cn_tensor *cn_softmax(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, cn_softmax_kind kind) {
  if (cn_failed(cx)) return NULL;
  int count = __builtin_popcount(dims), first = dims ? __builtin_ctz(dims) : x->rank;
  int end = first + count;
  if (dims == cn_dim_range(first, end) &&
      (end >= x->rank || cn_product(x->shape + end, x->rank - end) >= FEWEST_COLUMNS))
    return run_softmax(cx, x, (softmax_attrs){kind, first, end});
  softmax_attrs attrs = {kind, x->rank - count, x->rank};
  cn_dims order = cn_order_with_last(x->rank, dims);
  cn_tensor *moved = run_softmax(cx, cn_permute(cx, x, order), attrs);
  return cn_contiguous(cx, cn_permute(cx, moved, cn_inverse_order(order)));
}

cn_tensor *cn_softmin(cn_ctx *cx, cn_tensor *x, cn_dim_set dims) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *negated = CN_F(cx, neg, cn_cast(cx, x, cn_compute_dtype(x->dtype)));
  return cn_cast(cx, cn_softmax(cx, negated, dims, CN_SOFTMAX_PLAIN), cn_real_dtype(x->dtype));
}

cn_tensor *cn_logsumexp(cn_ctx *cx, cn_tensor *x, cn_dim_set dims) {
  if (cn_failed(cx)) return NULL;
  if (x->rank == 0) return cn_cast(cx, x, cn_real_dtype(x->dtype));
  cn_tensor *wide = cn_cast(cx, x, cn_compute_dtype(x->dtype));
  cn_tensor *peak = cn_reduce(cx, x->numel ? CN_MAX : CN_SUM, cn_detach(cx, wide), dims, true);
  /* An infinite peak would cancel itself into NaN. */
  cn_tensor *shift = cn_select(cx, cn_with_number(cx, CN_MAP_lt, CN_F(cx, abs, peak), INFINITY),
                               peak, cn_number(cx, peak, 0));
  cn_tensor *total = cn_sum(cx, CN_F(cx, exp, cn_sub(cx, wide, shift)), dims, true);
  return cn_cast(cx, cn_add(cx, CN_F(cx, log, total), shift), cn_real_dtype(x->dtype));
}
