/* A = L Lᵀ. Moving A moves L by L times the lower half of L⁻¹ dA L⁻ᵀ. */
#include "ops/linalg/matrices.h"

CN_SAVING_RULE(cholesky);

static cn_tensor *lower_half(cn_ctx *cx, cn_tensor *a) {
  return cn_flipped(cx, cn_upper_half(cx, cn_flipped(cx, a)));
}

/* T⁻¹ x T⁻ᵀ, for a triangular T. */
static cn_tensor *divided_on_both_sides(cn_ctx *cx, cn_tensor *x, cn_tensor *triangle, bool upper) {
  cn_tensor *half_done = cn_substitute(cx, triangle, x, upper, true);
  return cn_substitute(cx, cn_flipped(cx, triangle), half_done, !upper, false);
}

static cn_operands cholesky_reads(const void *attrs, cn_operands tracked) {
  return CN_OUT;
}

static void cholesky_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_tensor *upper = cn_flipped(cx, cn_saved_out(cx, vjp));
  cn_tensor *inner = lower_half(cx, cn_matmul(cx, upper, cn_lower(cx, cn_dense_grad(cx, vjp))));
  cn_give(cx, vjp, 0, cn_symmetric_part(cx, divided_on_both_sides(cx, inner, upper, true)));
}

static cn_tensor *cholesky_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor *moved = cn_symmetric_part(cx, cn_tangent(jvp, 0));
  return cn_matmul(cx, jvp->out, lower_half(cx, divided_on_both_sides(cx, moved, jvp->out, false)));
}

cn_tensor *cn_cholesky(cn_ctx *cx, cn_tensor *a, bool upper) {
  if (!cn_require_square(cx, a)) return NULL;
  if (upper) return cn_flipped(cx, cn_cholesky(cx, cn_flipped(cx, a), false));
  cn_launch launch = {CN_CHOLESKY, .attrs.matrices = cn_matrices_of(cx, a, 0)};
  launch.out[0] = cn_copy_to_factor(cx, cn_lower(cx, cn_detach(cx, a)));
  /* A library may use the other triangle as scratch. */
  cn_tensor *lower = cn_lower(cx, cn_flipped(cx, cn_run(cx, &launch)));
  return cn_record(cx, lower, &cholesky_rule, CN_INPUTS(a), CN_NO_ATTRS);
}
