#include "ops/linalg/matrices.h"

bool cn_require_matrices(cn_ctx *cx, const cn_tensor *a) {
  return cn_require_rank(cx, a, "the matrix", 2, CN_MAX_RANK);
}

bool cn_require_square(cn_ctx *cx, const cn_tensor *a) {
  if (cn_require_matrices(cx, a) && cn_height(a) != cn_width(a))
    cn_report(cx, CN_ERR_SHAPE, "the matrix must be square, but its shape is %s.", CN_SHAPE(a));
  return !cn_failed(cx);
}

bool cn_is_vector_for(const cn_tensor *a, const cn_tensor *b) {
  return b->rank == 1 || (b->rank == a->rank - 1 && cn_lists_equal(a->shape, b->shape, b->rank));
}

bool cn_require_system(cn_ctx *cx, const cn_tensor *a, const cn_tensor *b, bool left) {
  if (!cn_require_rank(cx, b, "the right-hand side", 2, CN_MAX_RANK)) return false;
  cn_dims batch = cn_batch_of(a);
  if ((left ? cn_height(b) : cn_width(b)) != cn_height(a) ||
      !cn_broadcast_into(&batch, b->shape, b->rank - 2)) {
    cn_report(cx, CN_ERR_SHAPE, "a matrix of shape %s does not fit a right-hand side of shape %s.",
              CN_SHAPE(a), CN_SHAPE(b));
  }
  return !cn_failed(cx);
}

cn_matrices cn_matrices_of(cn_ctx *cx, const cn_tensor *a, int64_t columns) {
  if (cn_failed(cx)) return (cn_matrices){0};
  int64_t rows = cn_height(a), widest = cn_max(cn_width(a), columns);
  if ((double)cn_max(rows, 1) * (double)cn_max(widest, 1) > CN_MOST_MATRIX_ELEMENTS) {
    cn_report(cx, CN_ERR_SIZE,
              "this needs a matrix of %" PRId64 " by %" PRId64 "; the limit is 2^28 elements.",
              rows, widest);
    return (cn_matrices){0};
  }
  return (cn_matrices){cn_product(a->shape, a->rank - 2), (int)rows, (int)cn_width(a),
                       (int)columns};
}

cn_tensor *cn_copy_to_factor(cn_ctx *cx, cn_tensor *a) {
  cn_tensor *copy = cn_clone(cx, cn_flipped(cx, cn_detach(cx, a)));
  if (!copy || copy->numel == 0 || cn_read_extreme(cx, CN_MIN, CN_F(cx, isFinite, copy)) == 1)
    return copy;
  return cn_fail(cx, CN_ERR_VALUE, "the matrix holds NaN or an infinity.");
}

cn_tensor *cn_new_vectors(cn_ctx *cx, const cn_tensor *a, cn_dtype dtype, int64_t length) {
  cn_dims shape = cn_batch_of(a);
  shape.at[shape.count++] = length;
  return cn_allocate(cx, (cn_blueprint){a->pool, dtype, shape});
}

cn_tensor *cn_new_basis(cn_ctx *cx, const cn_tensor *a, int64_t rows, int64_t columns) {
  cn_tensor *basis =
      cn_allocate(cx, cn_blueprint_of(a, cn_batched_shape(cn_batch_of(a), columns, rows)));
  if (a->numel > 0) return basis;
  return cn_copy_into(cx, basis, cn_eye(cx, cn_blueprint_of(a, CN_DIMS(columns, rows))));
}

cn_tensor *cn_identity_for(cn_ctx *cx, const cn_tensor *a) {
  return cn_failed(cx) ? NULL : cn_eye(cx, cn_blueprint_of(a, CN_DIMS(cn_height(a), cn_height(a))));
}

cn_tensor *cn_lower(cn_ctx *cx, cn_tensor *a) {
  return cn_triangle(cx, a, CN_MAP_le, 0);
}

cn_tensor *cn_upper(cn_ctx *cx, cn_tensor *a) {
  return cn_triangle(cx, a, CN_MAP_ge, 0);
}

cn_tensor *cn_upper_half(cn_ctx *cx, cn_tensor *a) {
  return cn_mul(cx, cn_upper(cx, a), cn_unary(cx, CN_MAP_affine, cn_identity_for(cx, a), -0.5, 1));
}

cn_tensor *cn_with_transpose(cn_ctx *cx, cn_tensor *a, double sign) {
  return cn_binary_with(cx, CN_MAP_weightedSum, a, cn_flipped(cx, a), 1, sign);
}

cn_tensor *cn_symmetric_part(cn_ctx *cx, cn_tensor *a) {
  return cn_binary_with(cx, CN_MAP_weightedSum, a, cn_flipped(cx, a), 0.5, 0.5);
}

cn_tensor *cn_as_row(cn_ctx *cx, cn_tensor *vectors) {
  return cn_unsqueeze(cx, vectors, CN_DIMS(-2));
}

cn_tensor *cn_as_column(cn_ctx *cx, cn_tensor *vectors) {
  return cn_unsqueeze(cx, vectors, CN_DIMS(-1));
}

cn_tensor *cn_over_gaps(cn_ctx *cx, cn_tensor *a, cn_tensor *values) {
  cn_tensor *eye = cn_identity_for(cx, a);
  cn_tensor *gaps = cn_add(cx, cn_sub(cx, cn_as_row(cx, values), cn_as_column(cx, values)), eye);
  return cn_select(cx, eye, cn_number(cx, a, 0), cn_div(cx, a, gaps));
}

cn_tensor *cn_product_of_three(cn_ctx *cx, cn_tensor *a, cn_tensor *b, cn_tensor *c) {
  return cn_matmul(cx, a, cn_matmul(cx, b, c));
}

/* A node's inputs are `a`, and then the plain factors. */
typedef struct factor_attrs {
  const cn_rule *rule;
  int which;
} factor_attrs;

cn_tensor *cn_factor(cn_ctx *cx, const cn_decomposition *it, int which) {
  factor_attrs attrs = {it->rule, which};
  return cn_record(cx, cn_detach(cx, it->plain[which]), it->rule,
                   CN_INPUTS(it->a, it->plain[0], it->plain[1], it->plain[2]), CN_ATTRS(attrs));
}

cn_operands cn_decomposition_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(0) | CN_IN(1) | CN_IN(2) | CN_IN(3);
}

cn_decomposition cn_decomposition_in_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const factor_attrs *attrs = vjp->node->attrs;
  cn_decomposition it = {attrs->rule, cn_saved_input(cx, vjp, 0), .wanted = attrs->which};
  for (int i = 0; i < CN_COUNT_OF(it.plain); i++) it.plain[i] = cn_saved_input(cx, vjp, 1 + i);
  return it;
}

cn_decomposition cn_decomposition_in_jvp(const cn_jvp_call *jvp) {
  const factor_attrs *attrs = jvp->attrs;
  cn_tensor *const *inputs = jvp->inputs;
  return (cn_decomposition){
      attrs->rule, inputs[0], {inputs[1], inputs[2], inputs[3]}, attrs->which};
}
