/* A = U diag(s) Vᵀ. The diagonal of Uᵀ dA V moves s, and the rest of it, over the gaps between the
 * squares of s, turns U and V. What a tall dA has outside U's span moves only U. */
#include "ops/linalg/matrices.h"

enum { U, S, V };

static cn_tensor *over_squared_gaps(cn_ctx *cx, cn_tensor *x, cn_tensor *s) {
  return cn_over_gaps(cx, x, CN_F(cx, square, s));
}

/* `turned`, plus the part of x that lies outside u's span, over s. `inside` is uᵀ x. */
static cn_tensor *with_outside(cn_ctx *cx, cn_tensor *turned, cn_tensor *x, cn_tensor *inside,
                               cn_tensor *u, cn_tensor *s) {
  if (cn_failed(cx) || cn_height(u) == cn_width(u)) return turned;
  cn_tensor *outside = cn_sub(cx, x, cn_matmul(cx, u, inside));
  return cn_add(cx, turned, cn_div(cx, outside, cn_as_row(cx, s)));
}

static void svd_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_decomposition it = cn_decomposition_in_vjp(cx, vjp);
  cn_tensor *u = cn_factor(cx, &it, U), *s = cn_factor(cx, &it, S), *v = cn_factor(cx, &it, V);
  cn_tensor *grad = cn_dense_grad(cx, vjp), *left;
  if (it.wanted == S) {
    left = cn_mul(cx, u, cn_as_row(cx, grad));
  } else {
    cn_tensor *inside = cn_matmul(cx, cn_flipped(cx, it.wanted == U ? u : v), grad);
    cn_tensor *turn = over_squared_gaps(cx, cn_with_transpose(cx, inside, -1), s);
    turn = cn_mul(cx, turn, it.wanted == U ? cn_as_row(cx, s) : cn_as_column(cx, s));
    left = cn_matmul(cx, u, turn);
    if (it.wanted == U) left = with_outside(cx, left, grad, inside, u, s);
  }
  cn_give(cx, vjp, 0, cn_matmul(cx, left, cn_flipped(cx, v)));
}

static cn_tensor *svd_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_decomposition it = cn_decomposition_in_jvp(jvp);
  cn_tensor *u = cn_factor(cx, &it, U), *s = cn_factor(cx, &it, S), *v = cn_factor(cx, &it, V);
  cn_tensor *moved = cn_matmul(cx, cn_tangent(jvp, 0), v);
  cn_tensor *inside = cn_matmul(cx, cn_flipped(cx, u), moved);
  if (it.wanted == S) return cn_diagonal(cx, inside, 0);
  cn_tensor *scaled = cn_mul(cx, inside, it.wanted == U ? cn_as_row(cx, s) : cn_as_column(cx, s));
  cn_tensor *turn = over_squared_gaps(cx, cn_with_transpose(cx, scaled, 1), s);
  if (it.wanted == V) return cn_matmul(cx, v, turn);
  return with_outside(cx, cn_matmul(cx, u, turn), moved, inside, u, s);
}

static const cn_rule svd_rule = {svd_vjp, svd_jvp, cn_decomposition_reads};

cn_results cn_plain_svd(cn_ctx *cx, cn_tensor *a, bool is_full) {
  if (cn_failed(cx)) return (cn_results){0};
  int64_t m = cn_height(a), n = cn_width(a), columns = is_full ? m : n;
  cn_launch launch = {CN_SVD, .attrs.matrices = cn_matrices_of(cx, a, columns)};
  launch.out[0] = cn_copy_to_factor(cx, a);
  launch.out[1] = cn_new_basis(cx, a, m, columns);
  launch.out[2] = cn_new_vectors(cx, a, a->dtype, n);
  launch.out[3] = cn_new_basis(cx, a, n, n);
  if (a->numel > 0) cn_run(cx, &launch);
  return (cn_results){{cn_flipped(cx, launch.out[1]), launch.out[2], launch.out[3]}};
}

cn_results cn_svd(cn_ctx *cx, cn_tensor *a, bool is_full) {
  if (!cn_require_matrices(cx, a)) return (cn_results){0};
  int64_t m = cn_height(a), n = cn_width(a);
  if (m < n) {
    cn_results tall = cn_svd(cx, cn_flipped(cx, a), is_full);
    return (cn_results){{cn_flipped(cx, tall.at[V]), tall.at[S], cn_flipped(cx, tall.at[U])}};
  }
  int last = a->rank - 1;
  cn_results plain = cn_plain_svd(cx, a, is_full);
  cn_decomposition it = {
      &svd_rule, a, {cn_narrow(cx, plain.at[U], last, 0, n, 1), plain.at[S], plain.at[V]}};
  cn_tensor *u = cn_factor(cx, &it, U);
  /* As in PyTorch, the columns that only complete U count as constants. */
  if (is_full && m > n)
    u = cn_cat(cx, (cn_tensor *[]){u, cn_narrow(cx, plain.at[U], last, n, m - n, 1)}, 2, last);
  return (cn_results){{u, cn_factor(cx, &it, S), cn_flipped(cx, cn_factor(cx, &it, V))}};
}
