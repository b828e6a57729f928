/* Least squares, through the pseudoinverse P of a matrix that is no wider than tall. While its rank
 * stays, dP = -P dA P + P Pᵀ dAᵀ (I - A P) + (I - P A) dAᵀ Pᵀ P. That has no trouble with equal
 * singular values, as the derivatives of their vectors would. No product here is tall by tall. */
#include <float.h>

#include "ops/linalg/matrices.h"

CN_SAVING_RULE(pseudoinverse);

static cn_operands pseudoinverse_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(0) | CN_OUT;
}

static void pseudoinverse_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_tensor *a = cn_saved_input(cx, vjp, 0), *p = cn_saved_out(cx, vjp), *pt = cn_flipped(cx, p);
  cn_tensor *grad = cn_dense_grad(cx, vjp), *gt = cn_flipped(cx, grad);
  cn_tensor *second = cn_product_of_three(cx, gt, p, pt),
            *third = cn_product_of_three(cx, pt, p, gt);
  second = cn_sub(cx, second, cn_product_of_three(cx, a, p, second));
  third = cn_sub(cx, third, cn_product_of_three(cx, third, p, a));
  cn_give(cx, vjp, 0, cn_sub(cx, cn_add(cx, second, third), cn_product_of_three(cx, pt, grad, pt)));
}

static cn_tensor *pseudoinverse_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor *a = jvp->inputs[0], *p = jvp->out, *moved = cn_tangent(jvp, 0);
  cn_tensor *inner = cn_matmul(cx, p, moved);
  cn_tensor *second = cn_matmul(cx, cn_matmul(cx, p, cn_flipped(cx, p)), cn_flipped(cx, moved));
  cn_tensor *third = cn_matmul(cx, cn_flipped(cx, inner), p);
  second = cn_sub(cx, second, cn_matmul(cx, cn_matmul(cx, second, a), p));
  third = cn_sub(cx, third, cn_matmul(cx, cn_matmul(cx, p, a), third));
  return cn_sub(cx, cn_add(cx, second, third), cn_matmul(cx, inner, p));
}

enum { SOLUTION, RESIDUALS, RANK, SINGULAR_VALUES };

/* Also fills in the rank and the singular values. */
static cn_tensor *pseudoinverse(cn_ctx *cx, cn_tensor *a, double cutoff, cn_results *results) {
  if (cn_failed(cx)) return NULL;
  if (cn_height(a) < cn_width(a))
    return cn_flipped(cx, pseudoinverse(cx, cn_flipped(cx, a), cutoff, results));
  cn_results svd = cn_plain_svd(cx, a, false);
  int last = a->rank - 2;
  cn_tensor *u = svd.at[0], *s = svd.at[1], *v = svd.at[2];
  cn_tensor *largest = cn_narrow(cx, s, last, 0, cn_min(cn_width(a), 1), 1);
  cn_tensor *counts = CN_F2(cx, gt, s, cn_with_number(cx, CN_MAP_mul, largest, cutoff));
  cn_tensor *inverses = cn_select(cx, counts, CN_F(cx, reciprocal, s), cn_number(cx, s, 0));
  results->at[RANK] = cn_sum(cx, cn_cast(cx, counts, CN_INT32), 1U << last, false);
  results->at[SINGULAR_VALUES] = s;
  cn_tensor *p = cn_matmul(cx, cn_mul(cx, v, cn_as_row(cx, inverses)), cn_flipped(cx, u));
  return cn_record(cx, p, &pseudoinverse_rule, CN_INPUTS(a), CN_NO_ATTRS);
}

cn_results cn_lstsq(cn_ctx *cx, cn_tensor *a, cn_tensor *b, double cutoff) {
  cn_results results = {0};
  if (!cn_require_matrices(cx, a)) return results;
  bool is_vector = cn_is_vector_for(a, b);
  if (is_vector) b = cn_as_column(cx, b);
  if (!cn_require_system(cx, a, b, true)) return results;
  int64_t m = cn_height(a), n = cn_width(a);
  if (cutoff < 0)
    cutoff = (a->dtype == CN_FLOAT32 ? FLT_EPSILON : DBL_EPSILON) * (double)cn_max(m, n);
  cn_tensor *x = cn_matmul(cx, pseudoinverse(cx, a, cutoff, &results), b);
  if (!x) return results;
  results.at[SOLUTION] = is_vector ? cn_slice_at(cx, x, -1, 0) : x;
  if (m > n && a->numel > 0 && cn_read_extreme(cx, CN_MIN, results.at[RANK]) == (double)n) {
    cn_tensor *misses = cn_sub(cx, cn_matmul(cx, a, x), b);
    results.at[RESIDUALS] = cn_sum_of_squares(cx, misses, 1U << (x->rank - 2), false, 1);
  } else {
    results.at[RESIDUALS] = cn_allocate(cx, cn_blueprint_of(a, CN_DIMS(0)));
  }
  return results;
}
