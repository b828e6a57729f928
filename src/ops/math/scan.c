/* Running sums and products. The gradient of a scan is a scan from the other end. */
#include "ops/ops.h"

CN_RULE(scan);
CN_SAVING_RULE(linear_scan);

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

/* A running product is the linear scan h[i] = factors[i] * h[i - 1] + terms[i] with no terms. Its
 * derivatives are linear scans too, and divide by nothing, so zeros are exact to any order. */

enum { FACTORS, TERMS };

typedef struct linear_scan_attrs {
  int dim;
  bool backwards;
} linear_scan_attrs;

static cn_tensor *linear_scan(cn_ctx *cx, cn_tensor *factors, cn_tensor *terms,
                              linear_scan_attrs attrs) {
  if (cn_failed(cx)) return NULL;
  cn_dtype dtype = cn_kernel_dtype(factors->pool, CN_LINEAR_SCAN, factors->dtype);
  cn_launch launch = {CN_LINEAR_SCAN,
                      .in = {cn_dense_as(cx, factors, dtype), cn_dense_as(cx, terms, dtype)},
                      .attrs.scan = {cn_extent_around(factors, attrs.dim), attrs.backwards}};
  launch.out[0] = cn_empty_like(cx, launch.in[FACTORS]);
  return cn_record(cx, cn_run(cx, &launch), &linear_scan_rule, launch.in, 2, CN_ATTRS(attrs));
}

/* Moves each element one place on, in the scan's direction, and starts with `first`. */
static cn_tensor *delayed(cn_ctx *cx, cn_tensor *x, linear_scan_attrs attrs, double first) {
  if (cn_failed(cx)) return NULL;
  int64_t amounts[2 * CN_MAX_RANK] = {0};
  int count = 2 * (x->rank - attrs.dim);
  amounts[count - 2] = attrs.backwards ? -1 : 1;
  amounts[count - 1] = -amounts[count - 2];
  return cn_pad(cx, x, amounts, count, first);
}

static cn_operands linear_scan_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(FACTORS) | (tracked & CN_IN(FACTORS) ? CN_OUT : 0);
}

static void linear_scan_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const linear_scan_attrs *attrs = vjp->node->attrs;
  linear_scan_attrs back = {attrs->dim, !attrs->backwards};
  cn_tensor *factors = delayed(cx, cn_saved_input(cx, vjp, FACTORS), back, 0);
  cn_tensor *total = linear_scan(cx, factors, vjp->grad, back);
  CN_GIVE(cx, vjp, TERMS, total);
  double start = cn_input(vjp, TERMS) ? 0 : 1;
  CN_GIVE(cx, vjp, FACTORS, cn_mul(cx, total, delayed(cx, cn_saved_out(cx, vjp), *attrs, start)));
}

static cn_tensor *linear_scan_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  const linear_scan_attrs *attrs = jvp->attrs;
  cn_tensor *terms = cn_tangent(jvp, TERMS), *moved = cn_tangent(jvp, FACTORS);
  if (moved) {
    cn_tensor *before = delayed(cx, jvp->out, *attrs, jvp->inputs[TERMS] ? 0 : 1);
    terms = cn_add_tangents(cx, terms, cn_mul(cx, moved, before));
  }
  return linear_scan(cx, jvp->inputs[FACTORS], terms, *attrs);
}

cn_tensor *cn_cumprod(cn_ctx *cx, cn_tensor *x, int64_t dim) {
  int along = cn_dim(cx, x, dim);
  if (cn_failed(cx)) return NULL;
  cn_dtype dtype = cn_total_dtype(x->dtype);
  if (x->rank == 0) return cn_clone(cx, cn_cast(cx, x, dtype));
  return cn_cast(cx, linear_scan(cx, x, NULL, (linear_scan_attrs){along, false}), dtype);
}
