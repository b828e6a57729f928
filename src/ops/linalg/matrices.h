/* What the ops of linear algebra are built from. */
#ifndef CN_OPS_MATRICES_H
#define CN_OPS_MATRICES_H

#include "ops/ops.h"

static inline int64_t cn_height(const cn_tensor *a) {
  return a->shape[a->rank - 2];
}
static inline int64_t cn_width(const cn_tensor *a) {
  return a->shape[a->rank - 1];
}
static inline cn_dims cn_batch_of(const cn_tensor *a) {
  return cn_dims_from(a->shape, a->rank - 2);
}

/* Each fails unless the condition in its name holds, and returns whether all is well. */
bool cn_require_matrices(cn_ctx *cx, const cn_tensor *a);
bool cn_require_square(cn_ctx *cx, const cn_tensor *a);
/* Whether b is the right-hand side of a system with a, as one or more vectors. */
bool cn_is_vector_for(const cn_tensor *a, const cn_tensor *b);
bool cn_require_system(cn_ctx *cx, const cn_tensor *a, const cn_tensor *b, bool left);

/* A command's attributes for these matrices, if the libraries can take them. */
cn_matrices cn_matrices_of(cn_ctx *cx, const cn_tensor *a, int64_t columns);
/* An unrecorded copy for a command to factor, which it sees as column-major: it is a's transpose.
 * It fails if an element is not finite. */
cn_tensor *cn_copy_to_factor(cn_ctx *cx, cn_tensor *a);
/* Room for a vector for each of a's matrices. */
cn_tensor *cn_new_vectors(cn_ctx *cx, const cn_tensor *a, cn_dtype dtype, int64_t length);
/* Room for a command's orthogonal factor, which is the identity if `a` is empty. */
cn_tensor *cn_new_basis(cn_ctx *cx, const cn_tensor *a, int64_t rows, int64_t columns);

/* The identity that fits square matrices. */
cn_tensor *cn_identity_for(cn_ctx *cx, const cn_tensor *a);
cn_tensor *cn_lower(cn_ctx *cx, cn_tensor *a);
cn_tensor *cn_upper(cn_ctx *cx, cn_tensor *a);
/* The upper triangle, with half of the diagonal. */
cn_tensor *cn_upper_half(cn_ctx *cx, cn_tensor *a);
/* a + sign * its transpose */
cn_tensor *cn_with_transpose(cn_ctx *cx, cn_tensor *a, double sign);
cn_tensor *cn_symmetric_part(cn_ctx *cx, cn_tensor *a);
/* Vectors as one row of a matrix each, so that they scale its columns; or as one column. */
cn_tensor *cn_as_row(cn_ctx *cx, cn_tensor *vectors);
cn_tensor *cn_as_column(cn_ctx *cx, cn_tensor *vectors);
/* a[i][j] / (values[j] - values[i]), and 0 on the diagonal. */
cn_tensor *cn_over_gaps(cn_ctx *cx, cn_tensor *a, cn_tensor *values);
/* a b c */
cn_tensor *cn_product_of_three(cn_ctx *cx, cn_tensor *a, cn_tensor *b, cn_tensor *c);

/* x in a x = b or x a = b, with no checks. The other triangle of `a` holds zeros. In solve.c. */
cn_tensor *cn_substitute(cn_ctx *cx, cn_tensor *a, cn_tensor *b, bool upper, bool left);

/* A decomposition of `a` into several factors, which a command has made.
 *
 * Each factor has a node of its own, so one that the script leaves unused costs nothing, and cannot
 * spoil the gradient with a NaN. A rule needs the other factors too, with their own derivatives,
 * but nodes cannot refer to each other. So each saves the plain factors, and its rule records them
 * anew.
 */
typedef struct cn_decomposition {
  const cn_rule *rule; /* Its `reads` is cn_decomposition_reads. */
  cn_tensor *a, *plain[3];
  int wanted; /* In a rule: the factor that it is for. */
} cn_decomposition;

cn_tensor *cn_factor(cn_ctx *cx, const cn_decomposition *it, int which);
cn_operands cn_decomposition_reads(const void *attrs, cn_operands tracked);
cn_decomposition cn_decomposition_in_vjp(cn_ctx *cx, const cn_vjp_call *vjp);
cn_decomposition cn_decomposition_in_jvp(const cn_jvp_call *jvp);

/* The plain U, S and V of matrices that are no wider than tall. In svd.c. */
cn_results cn_plain_svd(cn_ctx *cx, cn_tensor *a, bool is_full);

#endif
