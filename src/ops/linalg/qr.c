/* A = Q R. Qᵀ dA R⁻¹ is the sum of Qᵀ dQ, which is skew, and dR R⁻¹, which is upper triangular, and
 * that tells them apart. */
#include "ops/linalg/matrices.h"

CN_RULE(completion);

enum { Q, R };

static void qr_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_decomposition it = cn_decomposition_in_vjp(cx, vjp);
  cn_tensor *q = cn_factor(cx, &it, Q), *lower = cn_flipped(cx, cn_factor(cx, &it, R));
  cn_tensor *grad = cn_dense_grad(cx, vjp);
  cn_tensor *inner =
      it.wanted == Q ? cn_matmul(cx, cn_flipped(cx, q), grad) : cn_matmul(cx, grad, lower);
  cn_tensor *along = cn_matmul(cx, q, cn_with_transpose(cx, cn_upper_half(cx, inner), 1));
  cn_tensor *total = it.wanted == Q ? cn_sub(cx, grad, along) : along;
  cn_give(cx, vjp, 0, cn_substitute(cx, lower, total, false, false));
}

static cn_tensor *qr_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_decomposition it = cn_decomposition_in_jvp(jvp);
  cn_tensor *q = cn_factor(cx, &it, Q), *r = cn_factor(cx, &it, R);
  cn_tensor *moved = cn_substitute(cx, r, cn_tangent(jvp, 0), true, false);
  cn_tensor *upper =
      cn_upper_half(cx, cn_with_transpose(cx, cn_matmul(cx, cn_flipped(cx, q), moved), 1));
  return it.wanted == Q ? cn_sub(cx, moved, cn_matmul(cx, q, upper)) : cn_matmul(cx, upper, r);
}

static const cn_rule qr_rule = {qr_vjp, qr_jvp, cn_decomposition_reads};

static void *refuse_completion(cn_ctx *cx) {
  return cn_fail(cx, CN_ERR_GRAPH,
                 "a tall matrix does not determine its complete Q, so that has no derivative. Use "
                 "the mode \"reduced\".");
}

static void completion_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  refuse_completion(cx);
}

static cn_tensor *completion_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return refuse_completion(cx);
}

/* The square on the left decides Q. */
static cn_results wide_qr(cn_ctx *cx, cn_tensor *a) {
  int last = a->rank - 1;
  int64_t rows = cn_height(a);
  cn_results square = cn_qr(cx, cn_narrow(cx, a, last, 0, rows, 1), false);
  cn_tensor *rest = cn_narrow(cx, a, last, rows, cn_width(a) - rows, 1);
  cn_tensor *parts[] = {square.at[R], cn_matmul(cx, cn_flipped(cx, square.at[Q]), rest)};
  return (cn_results){{square.at[Q], cn_cat(cx, parts, 2, last)}};
}

cn_results cn_qr(cn_ctx *cx, cn_tensor *a, bool is_full) {
  if (!cn_require_matrices(cx, a)) return (cn_results){0};
  int64_t m = cn_height(a), n = cn_width(a), columns = is_full ? m : cn_min(m, n);
  cn_launch launch = {CN_QR, .attrs.matrices = cn_matrices_of(cx, a, columns)};
  if (m < n) {
    cn_copy_to_factor(cx, a); /* For its check, which the columns on the right would miss. */
    return wide_qr(cx, a);
  }
  launch.out[0] = cn_copy_to_factor(cx, a);
  launch.out[1] = cn_new_basis(cx, a, m, columns);
  if (a->numel > 0) cn_run(cx, &launch);
  cn_tensor *q = cn_flipped(cx, launch.out[1]);
  cn_tensor *top = cn_narrow(cx, cn_flipped(cx, launch.out[0]), a->rank - 2, 0, n, 1);
  cn_decomposition it = {&qr_rule, a, {cn_narrow(cx, q, a->rank - 1, 0, n, 1), cn_upper(cx, top)}};
  cn_tensor *r = cn_factor(cx, &it, R);
  if (columns == n) return (cn_results){{cn_factor(cx, &it, Q), r}};
  return (cn_results){{cn_record(cx, q, &completion_rule, CN_INPUTS(a), CN_NO_ATTRS),
                       cn_widen(cx, r, a->rank - 2, 0, m, 1)}};
}
