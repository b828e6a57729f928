/* A = V diag(w) Vᵀ, for a symmetric A. In V's basis, the diagonal of dA moves w, and the rest of
 * it, over the gaps between the eigenvalues, turns V. */
#include "ops/linalg/matrices.h"

enum { VALUES, VECTORS };

static void eigh_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_decomposition it = cn_decomposition_in_vjp(cx, vjp);
  cn_tensor *v = cn_factor(cx, &it, VECTORS), *grad = cn_dense_grad(cx, vjp), *left;
  if (it.wanted == VALUES) {
    left = cn_mul(cx, v, cn_as_row(cx, grad));
  } else {
    cn_tensor *turn = cn_with_transpose(cx, cn_matmul(cx, cn_flipped(cx, v), grad), -1);
    turn = cn_over_gaps(cx, cn_with_number(cx, CN_MAP_mul, turn, 0.5), cn_factor(cx, &it, VALUES));
    left = cn_matmul(cx, v, turn);
  }
  cn_give(cx, vjp, 0, cn_matmul(cx, left, cn_flipped(cx, v)));
}

static cn_tensor *eigh_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_decomposition it = cn_decomposition_in_jvp(jvp);
  cn_tensor *v = cn_factor(cx, &it, VECTORS);
  cn_tensor *moved =
      cn_product_of_three(cx, cn_flipped(cx, v), cn_symmetric_part(cx, cn_tangent(jvp, 0)), v);
  if (it.wanted == VALUES) return cn_diagonal(cx, moved, 0);
  return cn_matmul(cx, v, cn_over_gaps(cx, moved, cn_factor(cx, &it, VALUES)));
}

static const cn_rule eigh_rule = {eigh_vjp, eigh_jvp, cn_decomposition_reads};

cn_results cn_eigh(cn_ctx *cx, cn_tensor *a, bool upper) {
  if (!cn_require_square(cx, a)) return (cn_results){0};
  cn_launch launch = {CN_EIGH, .attrs.matrices = cn_matrices_of(cx, a, 0)};
  cn_tensor *plain = cn_detach(cx, a);
  launch.out[0] = cn_copy_to_factor(cx, cn_lower(cx, upper ? cn_flipped(cx, plain) : plain));
  launch.out[1] = cn_new_vectors(cx, a, a->dtype, cn_height(a));
  cn_decomposition it = {&eigh_rule, a, {launch.out[1], cn_flipped(cx, cn_run(cx, &launch))}};
  return (cn_results){{cn_factor(cx, &it, VALUES), cn_factor(cx, &it, VECTORS)}};
}
