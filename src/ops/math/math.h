/* Element-wise ops, masks and reductions. */
#ifndef CN_OPS_MATH_H
#define CN_OPS_MATH_H

#include "ops/rules/rules.h"

/* ---- elementwise.c */

cn_tensor *cn_unary(cn_ctx *cx, cn_map_op op, cn_tensor *a, double p, double q);
cn_tensor *cn_binary(cn_ctx *cx, cn_map_op op, cn_tensor *a, cn_tensor *b);
/* For the binary rows that have parameters. */
cn_tensor *cn_binary_with(cn_ctx *cx, cn_map_op op, cn_tensor *a, cn_tensor *b, double p, double q);
cn_tensor *cn_lerp(cn_ctx *cx, cn_tensor *from, cn_tensor *to, cn_tensor *weight);
/* sum += a, in a tensor that nothing else has seen yet. Not recorded. */
void cn_add_into(cn_ctx *cx, cn_tensor *sum, cn_tensor *a);
/* The result has the promoted dtype of the two choices. */
cn_tensor *cn_select(cn_ctx *cx, cn_tensor *condition, cn_tensor *if_true, cn_tensor *if_false);

/* Table rows by name, as in CN_F2(cx, add, a, b). */
#define CN_F(cx, name, a) cn_unary(cx, CN_MAP_##name, a, 0, 0)
#define CN_F2(cx, name, a, b) cn_binary(cx, CN_MAP_##name, a, b)
#define cn_add(cx, a, b) CN_F2(cx, add, a, b)
#define cn_sub(cx, a, b) CN_F2(cx, sub, a, b)
#define cn_mul(cx, a, b) CN_F2(cx, mul, a, b)
#define cn_div(cx, a, b) CN_F2(cx, div, a, b)

/* Plain numbers count as having a's dtype, unless a holds integers and they are not all whole. They
 * are never rounded to it. */
cn_tensor *cn_plain_number(cn_ctx *cx, cn_map_op op, const cn_tensor *a, double number);
cn_tensor *cn_with_number(cn_ctx *cx, cn_map_op op, cn_tensor *a, double number);
/* `plain` holds an array of them, in any dtype that is wide enough. */
cn_tensor *cn_with_plain(cn_ctx *cx, cn_map_op op, cn_tensor *a, cn_tensor *plain, bool are_whole,
                         double p, double q);

/* ---- mask.c */

cn_tensor *cn_where(cn_ctx *cx, cn_tensor *condition, cn_tensor *if_true, cn_tensor *if_false);
cn_tensor *cn_masked_fill(cn_ctx *cx, cn_tensor *x, cn_tensor *mask, double value);
/* [rows, columns]: 1 where column - row is at least (CN_MAP_ge) or at most (CN_MAP_le) `diagonal`.
 */
cn_tensor *cn_triangle_mask(cn_ctx *cx, const cn_tensor *model, int64_t rows, int64_t columns,
                            cn_map_op side, int64_t diagonal);
cn_tensor *cn_triangle(cn_ctx *cx, cn_tensor *x, cn_map_op side, int64_t diagonal);

/* ---- reduce.c */

cn_tensor *cn_reduce(cn_ctx *cx, cn_reduction kind, cn_tensor *x, cn_dim_set dims, bool keep);
#define cn_sum(cx, x, dims, keep) cn_reduce(cx, CN_SUM, x, dims, keep)
/* Sums of narrow integers are widened so as not to wrap. This fails if one, still in float64, is
 * too large even for int32. It waits for the device only if so many terms could make that happen.
 */
void cn_check_sums(cn_ctx *cx, cn_tensor *sums, cn_dtype dtype, int64_t terms);
cn_tensor *cn_mean(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep);
cn_tensor *cn_nanmean(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep);
/* Of a float32 or float64 tensor, over a divisor. */
cn_tensor *cn_sum_of_squares(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep, double divisor);
cn_tensor *cn_variance(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep);
cn_tensor *cn_std(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep);
cn_tensor *cn_all(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep);
cn_tensor *cn_any(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep);
/* The dimensions must be adjacent; a position counts through them row-major. Not recorded. */
cn_tensor *cn_arg_reduce(cn_ctx *cx, cn_reduction kind, cn_tensor *x, cn_dim_set dims, bool keep);
/* The CN_MAX or CN_MIN of all the elements, for a check on the host. It waits for the device. */
double cn_read_extreme(cn_ctx *cx, cn_reduction kind, cn_tensor *x);

/* ---- vector_norm.c */

cn_tensor *cn_vector_norm(cn_ctx *cx, cn_tensor *x, double p, cn_dim_set dims, bool keep);

/* ---- scan.c */

cn_tensor *cn_cumsum(cn_ctx *cx, cn_tensor *x, int64_t dim);
cn_tensor *cn_cumprod(cn_ctx *cx, cn_tensor *x, int64_t dim);

/* ---- softmax.c */

typedef enum cn_softmax_kind {
  CN_SOFTMAX_PLAIN,
  CN_SOFTMAX_LOG,
  CN_SOFTMAX_MASKED /* A row that is all -Infinity gives zeros. */
} cn_softmax_kind;

cn_tensor *cn_softmax(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, cn_softmax_kind kind);
cn_tensor *cn_softmin(cn_ctx *cx, cn_tensor *x, cn_dim_set dims);
cn_tensor *cn_logsumexp(cn_ctx *cx, cn_tensor *x, cn_dim_set dims);
/* The gradient for the input of a softmax that gave y. */
cn_tensor *cn_softmax_gradient(cn_ctx *cx, cn_tensor *y, cn_tensor *grad, cn_dim_set dims);

#endif
