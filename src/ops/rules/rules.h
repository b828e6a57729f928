/* What every op is built on: checks on dimensions, recording, and handing over gradients. */
#ifndef CN_OPS_RULES_H
#define CN_OPS_RULES_H

#include "core/graph.h"
#include "core/run.h"

/* A set of dimensions, one bit each. */
typedef uint32_t cn_dim_set;

/* ---- dims.c */

/* The dimension as a number from 0; 0 after a failure. A scalar counts as having one. */
int cn_dim(cn_ctx *cx, const cn_tensor *x, int64_t dim);
/* NULL means all of them. */
cn_dim_set cn_dim_set_of(cn_ctx *cx, const cn_tensor *x, const cn_dims *dims);
static inline bool cn_has_dim(cn_dim_set set, int dim) {
  return (set >> dim) & 1U;
}
static inline cn_dim_set cn_dim_range(int first, int end) {
  return (1U << end) - (1U << first);
}
static inline bool cn_has_shape(const cn_tensor *x, const cn_dims *shape) {
  return x->rank == shape->count && cn_lists_equal(x->shape, shape->at, x->rank);
}
/* Whether x can be broadcast to exactly this shape. */
bool cn_broadcasts_to(const cn_tensor *x, const cn_dims *shape);
/* Each fails unless the condition in its name holds, and returns whether all is well. */
bool cn_require_rank(cn_ctx *cx, const cn_tensor *x, const char *role, int least, int most);
bool cn_require_room(cn_ctx *cx, int rank);
bool cn_require_int32_size(cn_ctx *cx, int64_t size);
bool cn_require_float(cn_ctx *cx, cn_dtype dtype, const char *role);
cn_extent cn_extent_around(const cn_tensor *x, int dim);

/* ---- record.c */

/* Gives `out` a node if an input requires a gradient, and a tangent if an input has one, and
 * returns it. `attrs` is copied. An intermediate that only the rule needs is one more input. */
cn_tensor *cn_record(cn_ctx *cx, cn_tensor *out, const cn_rule *rule, cn_tensor *const *inputs,
                     int input_count, const void *attrs, size_t attrs_bytes);
/* Arguments for cn_record. */
#define CN_INPUTS(...) \
  (cn_tensor *[]){__VA_ARGS__}, (int)(sizeof((cn_tensor *[]){__VA_ARGS__}) / sizeof(cn_tensor *))
#define CN_ATTRS(value) &(value), sizeof(value)
#define CN_NO_ATTRS NULL, 0

/* An operand with the elements that it had in the forward pass. NULL if it was left out, or if the
 * rule did not say that it reads it. */
cn_tensor *cn_saved_input(cn_ctx *cx, const cn_vjp_call *vjp, int input);
cn_tensor *cn_saved_out(cn_ctx *cx, const cn_vjp_call *vjp);
/* The same for a script's rule: a token that saves x, and x as it was then. */
cn_tensor *cn_keep(cn_ctx *cx, cn_tensor *x);
cn_tensor *cn_kept(cn_ctx *cx, const cn_tensor *keeper);

/* Fits a tangent to a tensor, in place of any that it has at this level. NULL changes nothing. */
void cn_set_tangent(cn_ctx *cx, cn_tensor *primal, int level, cn_tensor *tangent);
cn_tensor *cn_tangent_or_zero(cn_ctx *cx, const cn_jvp_call *jvp, int input);
/* Either may be NULL. */
cn_tensor *cn_add_tangents(cn_ctx *cx, cn_tensor *a, cn_tensor *b);

/* ---- gradient.c */

/* `grad` summed over the dimensions that `model` was broadcast along, in its shape. */
cn_tensor *cn_fit_gradient(cn_ctx *cx, cn_tensor *grad, const cn_tensor *model, cn_dtype dtype);
/* The dtype that a tensor's gradient is summed in. A float16 sum would stop growing at 2048 terms.
 */
static inline cn_dtype cn_gradient_dtype(const cn_tensor *x) {
  return cn_is_float(x->dtype) ? cn_compute_dtype(x->dtype) : x->dtype;
}
/* Fits a gradient to an input, and adds it to that input's sum if one is wanted. */
void cn_give(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_tensor *grad);
/* Gives an input the gradient left * right, inside the GEMM if a sum is already there. */
void cn_give_product(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_tensor *left,
                     cn_tensor *right);
/* After a failure, the sum keeps its old total. */
void cn_replace_total(cn_ctx *cx, cn_gradient_sum *sum, cn_tensor *total);
/* The input's sum so far, for a kernel of this dtype to add to in place. NULL if there is none yet,
 * or if the addition has to be recorded. */
cn_tensor *cn_accumulator(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_dtype dtype);
/* A grad's strides depend on whether its tensor's handle has been collected. A rule takes it from
 * here if strides could change the rounding, as in a matrix product. */
cn_tensor *cn_dense_grad(cn_ctx *cx, const cn_vjp_call *vjp);
/* The rule of an op that only copies, converts or broadcasts. */
extern const cn_rule cn_identity_rule;
/* What a product of inputs 0 and 1 reads: for the gradient of each, the other. */
static inline cn_operands cn_bilinear_reads(cn_operands tracked) {
  return (tracked & CN_IN(0) ? CN_IN(1) : 0) | (tracked & CN_IN(1) ? CN_IN(0) : 0);
}
/* Evaluates `grad` only if it is wanted. */
#define CN_GIVE(cx, vjp, input, grad) \
  (cn_wants(vjp, input) ? cn_give(cx, vjp, input, grad) : (void)0)

#endif
