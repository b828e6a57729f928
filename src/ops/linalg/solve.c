/* Linear systems, inverses and determinants. A matrix is factored once, for all their derivatives.
 */
#include "ops/linalg/matrices.h"

CN_SAVING_RULE(solve);
CN_SAVING_RULE(log_determinant);

enum { MATRIX, LU, PIVOTS, RIGHT };

/* A matrix, and what CN_LU_SOLVE takes for it. */
typedef struct factored {
  cn_tensor *matrix, *lu, *pivots;
  bool transposed;
} factored;

static factored factor(cn_ctx *cx, cn_tensor *a, bool refuses_singular) {
  cn_launch launch = {CN_LU, .attrs.matrices = cn_matrices_of(cx, a, 0)};
  if (cn_failed(cx)) return (factored){0};
  launch.attrs.matrices.refuses_singular = refuses_singular;
  launch.out[0] = cn_copy_to_factor(cx, a);
  launch.out[1] = cn_new_vectors(cx, a, CN_INT32, cn_height(a));
  return (factored){a, cn_run(cx, &launch), launch.out[1]};
}

static factored transpose_of(cn_ctx *cx, factored it) {
  return (factored){cn_flipped(cx, it.matrix), it.lu, it.pivots, !it.transposed};
}

static cn_tensor *solve(cn_ctx *cx, factored it, cn_tensor *b) {
  if (cn_failed(cx) || !it.lu) return NULL;
  cn_dims batch = cn_batch_of(it.lu);
  cn_broadcast_into(&batch, b->shape, b->rank - 2);
  cn_tensor *lu = cn_expand_batch(cx, it.lu, batch), *pivots = it.pivots;
  cn_launch launch = {CN_LU_SOLVE, .attrs.matrices = cn_matrices_of(cx, lu, cn_width(b))};
  launch.attrs.matrices.transposed = it.transposed;
  cn_blueprint plan = cn_blueprint_of(it.lu, cn_batched_shape(batch, cn_width(b), cn_height(b)));
  batch.at[batch.count++] = cn_height(b);
  launch.in[0] = cn_dense_as(cx, lu, plan.dtype);
  if (pivots) launch.in[1] = cn_dense_as(cx, cn_broadcast_to(cx, pivots, batch), CN_INT32);
  launch.out[0] = cn_copy_into(cx, cn_allocate(cx, plan), cn_flipped(cx, cn_detach(cx, b)));
  return cn_record(cx, cn_flipped(cx, cn_run(cx, &launch)), &solve_rule,
                   CN_INPUTS(it.matrix, it.lu, it.pivots, b), CN_ATTRS(it.transposed));
}

static factored saved_factors(cn_ctx *cx, const cn_vjp_call *vjp) {
  return (factored){cn_saved_input(cx, vjp, MATRIX), cn_saved_input(cx, vjp, LU),
                    cn_saved_input(cx, vjp, PIVOTS), *(const bool *)vjp->node->attrs};
}

static factored given_factors(const cn_jvp_call *jvp) {
  return (factored){jvp->inputs[MATRIX], jvp->inputs[LU], jvp->inputs[PIVOTS],
                    *(const bool *)jvp->attrs};
}

static cn_operands solve_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(MATRIX) | CN_IN(LU) | CN_IN(PIVOTS) | (tracked & CN_IN(MATRIX) ? CN_OUT : 0);
}

static void solve_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_tensor *back = solve(cx, transpose_of(cx, saved_factors(cx, vjp)), vjp->grad);
  CN_GIVE(cx, vjp, RIGHT, back);
  CN_GIVE(cx, vjp, MATRIX,
          cn_matmul(cx, CN_F(cx, neg, back), cn_flipped(cx, cn_saved_out(cx, vjp))));
}

static cn_tensor *solve_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor *moved = cn_tangent(jvp, MATRIX);
  if (moved) moved = CN_F(cx, neg, cn_matmul(cx, moved, jvp->out));
  return solve(cx, given_factors(jvp), cn_add_tangents(cx, cn_tangent(jvp, RIGHT), moved));
}

/* A batch that shares one matrix is solved as the columns of a single system. */
static cn_tensor *solve_on_side(cn_ctx *cx, factored it, cn_tensor *b, bool left) {
  if (!left)
    return cn_flipped(cx, solve_on_side(cx, transpose_of(cx, it), cn_flipped(cx, b), true));
  if (cn_failed(cx) || !it.lu) return NULL;
  if (it.lu->rank > 2 || b->rank == 2) return solve(cx, it, b);
  cn_dims shape = cn_batched_shape(cn_batch_of(b), cn_width(b), cn_height(b));
  cn_dims flat = CN_DIMS(cn_product(shape.at, shape.count - 1), cn_height(b));
  cn_tensor *columns = cn_flipped(cx, cn_reshape(cx, cn_flipped(cx, b), flat));
  return cn_flipped(cx, cn_reshape(cx, cn_flipped(cx, solve(cx, it, columns)), shape));
}

cn_tensor *cn_solve(cn_ctx *cx, cn_tensor *a, cn_tensor *b, bool left) {
  if (!cn_require_square(cx, a)) return NULL;
  bool is_vector = cn_is_vector_for(a, b);
  if (is_vector) b = left ? cn_as_column(cx, b) : cn_as_row(cx, b);
  if (!cn_require_system(cx, a, b, left)) return NULL;
  cn_tensor *x = solve_on_side(cx, factor(cx, a, true), b, left);
  return is_vector ? cn_slice_at(cx, x, left ? -1 : -2, 0) : x;
}

cn_tensor *cn_inverse(cn_ctx *cx, cn_tensor *a) {
  if (!cn_require_square(cx, a)) return NULL;
  factored it = factor(cx, a, true);
  return solve(cx, it, cn_identity_for(cx, a));
}

cn_tensor *cn_substitute(cn_ctx *cx, cn_tensor *a, cn_tensor *b, bool upper, bool left) {
  if (cn_failed(cx)) return NULL;
  /* A lower triangle's rows are the columns of an upper one. */
  cn_tensor *rows = upper ? cn_flipped(cx, cn_detach(cx, a)) : cn_detach(cx, a);
  return solve_on_side(cx, (factored){a, cn_dense_as(cx, rows, a->dtype), NULL, !upper}, b, left);
}

cn_tensor *cn_solve_triangular(cn_ctx *cx, cn_tensor *a, cn_tensor *b, bool upper, bool left,
                               bool has_unit_diagonal) {
  if (!cn_require_square(cx, a) || !cn_require_system(cx, a, b, left)) return NULL;
  cn_matrices_of(cx, a, 0);
  cn_tensor *triangle = upper ? cn_upper(cx, a) : cn_lower(cx, a);
  if (has_unit_diagonal) {
    triangle = cn_select(cx, cn_identity_for(cx, a), cn_number(cx, a, 1), triangle);
  } else if (a->numel > 0) {
    cn_tensor *diagonal = cn_diagonal(cx, cn_detach(cx, triangle), 0);
    if (cn_read_extreme(cx, CN_MAX, cn_with_number(cx, CN_MAP_eq, diagonal, 0)) == 1)
      cn_report(cx, CN_ERR_VALUE, "the matrix is singular: its diagonal holds a 0.");
  }
  return cn_substitute(cx, triangle, b, upper, left);
}

static cn_operands log_determinant_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(MATRIX) | CN_IN(LU) | CN_IN(PIVOTS);
}

static void log_determinant_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  factored it = transpose_of(cx, saved_factors(cx, vjp));
  cn_tensor *grad = cn_unsqueeze(cx, vjp->grad, CN_DIMS(-2, -1));
  cn_give(cx, vjp, MATRIX, cn_mul(cx, grad, solve(cx, it, cn_identity_for(cx, it.lu))));
}

static cn_tensor *log_determinant_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor *relative = solve(cx, given_factors(jvp), cn_tangent(jvp, MATRIX));
  return cn_sum(cx, cn_diagonal(cx, relative, 0), 1U << jvp->out->rank, false);
}

cn_results cn_slogdet(cn_ctx *cx, cn_tensor *a) {
  if (!cn_require_square(cx, a)) return (cn_results){0};
  factored it = factor(cx, a, false);
  cn_dim_set last = 1U << (a->rank - 2);
  cn_tensor *diagonal = cn_diagonal(cx, it.lu, 0), *signs = CN_F(cx, sign, diagonal);
  cn_blueprint line = {a->pool, CN_INT32, CN_DIMS(cn_height(a))};
  cn_tensor *stayed = CN_F2(cx, eq, it.pivots, cn_sequence(cx, line, 1, 1, (double)cn_height(a)));
  cn_tensor *sign =
      cn_reduce(cx, CN_PROD, cn_select(cx, stayed, signs, CN_F(cx, neg, signs)), last, false);
  cn_tensor *logarithm = cn_sum(cx, CN_F(cx, log, CN_F(cx, abs, diagonal)), last, false);
  /* Adding 0 turns a singular matrix's -0 into 0. */
  return (cn_results){{cn_with_number(cx, CN_MAP_add, sign, 0),
                       cn_record(cx, logarithm, &log_determinant_rule,
                                 CN_INPUTS(a, it.lu, it.pivots), CN_ATTRS(it.transposed))}};
}
