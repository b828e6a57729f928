/* The general tensor ops, from which those of indexing.h, layers.h, losses.h and spatial.h are
 * built. All follow the conventions in core/context.h, and record themselves for autograd unless
 * they say otherwise. An op may return one of its arguments. Dimensions may be negative, counting
 * from the end. */
#ifndef CN_OPS_H
#define CN_OPS_H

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
cn_tensor *cn_saved_input(cn_ctx *cx, const cn_pullback *back, int input);
cn_tensor *cn_saved_out(cn_ctx *cx, const cn_pullback *back);
/* The same for a script's rule: a token that saves x, and x as it was then. */
cn_tensor *cn_keep(cn_ctx *cx, cn_tensor *x);
cn_tensor *cn_kept(cn_ctx *cx, const cn_tensor *keeper);
/* Another tensor with the elements and the edges of x, which has a node that saved nothing. */
cn_tensor *cn_copy_node(cn_ctx *cx, cn_tensor *x);

/* Fits a tangent to a tensor, in place of any that it has at this level. NULL changes nothing. */
void cn_set_tangent(cn_ctx *cx, cn_tensor *primal, int level, cn_tensor *tangent);
cn_tensor *cn_tangent_or_zero(cn_ctx *cx, const cn_pushforward *ahead, int input);
/* Either may be NULL. */
cn_tensor *cn_add_tangents(cn_ctx *cx, cn_tensor *a, cn_tensor *b);

/* ---- gradient.c */

/* `grad` summed over the dimensions that `model` was broadcast along, in its shape. */
cn_tensor *cn_fit_gradient(cn_ctx *cx, cn_tensor *grad, const cn_tensor *model, cn_dtype dtype);
/* The dtype that a tensor's gradient is summed in. A float16 sum would stop growing at 2048 terms.
 */
static inline cn_dtype cn_gradient_dtype(const cn_tensor *x) {
  return x->dtype == CN_FLOAT16 ? CN_FLOAT32 : x->dtype;
}
/* Fits a gradient to an input, and adds it to that input's sum if one is wanted. */
void cn_give(cn_ctx *cx, const cn_pullback *back, int input, cn_tensor *grad);
/* Gives an input the gradient left * right, inside the GEMM if a sum is already there. */
void cn_give_product(cn_ctx *cx, const cn_pullback *back, int input, cn_tensor *left,
                     cn_tensor *right);
/* After a failure, the sum keeps its old total. */
void cn_replace_total(cn_ctx *cx, cn_gradient_sum *sum, cn_tensor *total);
/* The input's sum so far, for a kernel of this dtype to add to in place. NULL if there is none yet,
 * or if the addition has to be recorded. */
cn_tensor *cn_accumulator(cn_ctx *cx, const cn_pullback *back, int input, cn_dtype dtype);
/* A seed's strides depend on whether its tensor's handle has been collected. A rule takes it from
 * here if strides could change the rounding, as in a matrix product. */
cn_tensor *cn_dense_seed(cn_ctx *cx, const cn_pullback *back);
/* The rule of an op that only copies, converts or broadcasts. */
extern const cn_rule cn_identity_rule;
/* What a product of inputs 0 and 1 reads: for the gradient of each, the other. */
static inline cn_operands cn_bilinear_reads(cn_operands tracked) {
  return (tracked & CN_IN(0) ? CN_IN(1) : 0) | (tracked & CN_IN(1) ? CN_IN(0) : 0);
}
/* Evaluates `grad` only if it is wanted. */
#define CN_GIVE(cx, back, input, grad) \
  (cn_wants(back, input) ? cn_give(cx, back, input, grad) : (void)0)

/* ---- copy.c */

/* Writes into a tensor that nothing else has seen yet. Not recorded. */
cn_tensor *cn_copy_into(cn_ctx *cx, cn_tensor *out, cn_tensor *x);
/* Overwrites elements that other tensors may show. No earlier gradient changes. Not recorded. */
void cn_write(cn_ctx *cx, cn_tensor *target, cn_tensor *x);
cn_tensor *cn_clone(cn_ctx *cx, cn_tensor *x);
cn_tensor *cn_cast(cn_ctx *cx, cn_tensor *x, cn_dtype dtype);
/* Dense and of this dtype, as most kernels need. NULL stays NULL. */
cn_tensor *cn_dense_as(cn_ctx *cx, cn_tensor *x, cn_dtype dtype);
cn_tensor *cn_contiguous(cn_ctx *cx, cn_tensor *x);
cn_tensor *cn_detach(cn_ctx *cx, cn_tensor *x);
/* Always a new tensor, on the same storage. */
cn_tensor *cn_identity(cn_ctx *cx, cn_tensor *x);
cn_tensor *cn_transfer(cn_ctx *cx, cn_tensor *x, cn_pool *pool);
/* Copies the elements, in row-major order and converted, to the host's memory. */
void cn_read(cn_ctx *cx, cn_tensor *x, cn_dtype dtype, void *host);

/* ---- view.c */

/* One size may be -1. cn_view_as fails where cn_reshape would copy. */
cn_tensor *cn_view_as(cn_ctx *cx, cn_tensor *x, cn_dims shape);
cn_tensor *cn_reshape(cn_ctx *cx, cn_tensor *x, cn_dims shape);
cn_tensor *cn_flatten(cn_ctx *cx, cn_tensor *x, int64_t first, int64_t last);
cn_tensor *cn_permute(cn_ctx *cx, cn_tensor *x, cn_dims order);
cn_tensor *cn_transpose(cn_ctx *cx, cn_tensor *x, int64_t first, int64_t second);
static inline cn_tensor *cn_flipped(cn_ctx *cx, cn_tensor *matrices) {
  return cn_transpose(cx, matrices, -2, -1);
}
cn_tensor *cn_expand(cn_ctx *cx, cn_tensor *x, cn_dims shape);
/* As cn_expand, but x itself if it has that shape. */
cn_tensor *cn_broadcast_to(cn_ctx *cx, cn_tensor *x, cn_dims shape);
/* NULL means every dimension of size 1. */
cn_tensor *cn_squeeze(cn_ctx *cx, cn_tensor *x, const cn_dims *dims);
/* The dimensions are positions in the result. */
cn_tensor *cn_unsqueeze(cn_ctx *cx, cn_tensor *x, cn_dims dims);
/* The order that moves these dimensions to the end, and the order that undoes an order. */
cn_dims cn_order_with_last(int rank, cn_dim_set last);
cn_dims cn_inverse_order(cn_dims order);

/* ---- window.c */

/* As a script gives it: negative positions count from the end, and all are clamped. */
typedef struct cn_range {
  double start, end;
  int64_t step;
} cn_range;

cn_tensor *cn_slice(cn_ctx *cx, cn_tensor *x, const cn_range *ranges, int count);
/* `count` elements, `step` apart, along one dimension. The caller keeps them in range. */
cn_tensor *cn_narrow(cn_ctx *cx, cn_tensor *x, int dim, int64_t start, int64_t count, int64_t step);
/* Amounts come in pairs, last dimension first; a negative one crops. */
cn_tensor *cn_pad(cn_ctx *cx, cn_tensor *x, const int64_t *amounts, int count, double value);
cn_tensor *cn_unfold(cn_ctx *cx, cn_tensor *x, int64_t dim, int64_t size, int64_t step);

/* ---- join.c */

cn_tensor *cn_cat(cn_ctx *cx, cn_tensor *const *parts, int count, int64_t dim);
/* Overwrites the entries of `parts`. */
cn_tensor *cn_stack(cn_ctx *cx, cn_tensor **parts, int count, int64_t dim);

/* ---- elementwise.c */

cn_tensor *cn_unary(cn_ctx *cx, cn_map_op op, cn_tensor *x, double p, double q);
cn_tensor *cn_binary(cn_ctx *cx, cn_map_op op, cn_tensor *x, cn_tensor *z);
/* For the binary rows that have parameters. */
cn_tensor *cn_binary_with(cn_ctx *cx, cn_map_op op, cn_tensor *x, cn_tensor *z, double p, double q);
cn_tensor *cn_lerp(cn_ctx *cx, cn_tensor *from, cn_tensor *to, cn_tensor *weight);
/* sum += x, in a tensor that nothing else has seen yet. Not recorded. */
void cn_add_into(cn_ctx *cx, cn_tensor *sum, cn_tensor *x);
/* The result has the promoted dtype of the two choices. */
cn_tensor *cn_select(cn_ctx *cx, cn_tensor *condition, cn_tensor *if_true, cn_tensor *if_false);

/* Table rows by name, as in CN_F2(cx, add, a, b). */
#define CN_F(cx, name, x) cn_unary(cx, CN_MAP_##name, x, 0, 0)
#define CN_F2(cx, name, x, z) cn_binary(cx, CN_MAP_##name, x, z)
#define cn_add(cx, x, z) CN_F2(cx, add, x, z)
#define cn_sub(cx, x, z) CN_F2(cx, sub, x, z)
#define cn_mul(cx, x, z) CN_F2(cx, mul, x, z)
#define cn_div(cx, x, z) CN_F2(cx, div, x, z)

/* Plain numbers count as having x's dtype, unless x holds integers and they are not all whole. They
 * are never rounded to it. */
cn_tensor *cn_plain_number(cn_ctx *cx, cn_map_op op, const cn_tensor *x, double number);
cn_tensor *cn_with_number(cn_ctx *cx, cn_map_op op, cn_tensor *x, double number);
/* `plain` holds an array of them, in any dtype that is wide enough. */
cn_tensor *cn_with_plain(cn_ctx *cx, cn_map_op op, cn_tensor *x, cn_tensor *plain, bool are_whole,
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
cn_tensor *cn_mean(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep);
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
cn_tensor *cn_softmax_gradient(cn_ctx *cx, cn_tensor *y, cn_tensor *seed, cn_dim_set dims);

/* ---- matmul.c */

cn_tensor *cn_matmul(cn_ctx *cx, cn_tensor *a, cn_tensor *b);
/* dot, mv, mm and bmm: matmul for exactly these ranks, with no broadcasting. */
cn_tensor *cn_matmul_of_ranks(cn_ctx *cx, cn_tensor *a, cn_tensor *b, int rank_a, int rank_b);
cn_tensor *cn_linear(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias);
cn_tensor *cn_tensordot(cn_ctx *cx, cn_tensor *a, cn_tensor *b, cn_dims dims_a, cn_dims dims_b);
/* The shape [...batch, rows, columns], and x broadcast to that batch. */
cn_dims cn_batched_shape(cn_dims batch, int64_t rows, int64_t columns);
cn_tensor *cn_expand_batch(cn_ctx *cx, cn_tensor *x, cn_dims batch);
/* Whether the last two dimensions pass cn_is_row_major. */
bool cn_has_row_major_matrices(const cn_tensor *x);

/* ---- einsum.c */

enum { CN_MAX_EINSUM_OPERANDS = 64 };
cn_tensor *cn_einsum(cn_ctx *cx, const char *text, cn_tensor *const *operands, int count);

/* ---- create.c. Only dropout is recorded. */

/* What to make, and where. */
typedef struct cn_blueprint {
  cn_pool *pool;
  cn_dtype dtype;
  cn_dims shape;
} cn_blueprint;

static inline cn_blueprint cn_blueprint_of(const cn_tensor *model, cn_dims shape) {
  return (cn_blueprint){model->pool, model->dtype, shape};
}
static inline cn_tensor *cn_allocate(cn_ctx *cx, cn_blueprint plan) {
  return cn_empty(cx, plan.pool, plan.dtype, plan.shape.count, plan.shape.at);
}
/* A constant, with no memory, in the shape, dtype and device of `model`. */
static inline cn_tensor *cn_constant_like(cn_ctx *cx, const cn_tensor *model, double value) {
  if (cn_failed(cx)) return NULL;
  return cn_constant(cx, model->pool, model->dtype, model->rank, model->shape, value);
}

cn_tensor *cn_full(cn_ctx *cx, cn_blueprint plan, double value);
cn_tensor *cn_eye(cn_ctx *cx, cn_blueprint plan);
cn_tensor *cn_sequence(cn_ctx *cx, cn_blueprint plan, double start, double step, double last);
cn_tensor *cn_random(cn_ctx *cx, cn_blueprint plan, cn_random_key key, cn_distribution distribution,
                     double a, double b);
cn_tensor *cn_randint(cn_ctx *cx, cn_blueprint plan, cn_random_key key, double low, double high);
cn_tensor *cn_randperm(cn_ctx *cx, cn_blueprint plan, cn_random_key key);
cn_tensor *cn_dropout(cn_ctx *cx, cn_tensor *x, cn_random_key key, double rate);
cn_tensor *cn_multinomial(cn_ctx *cx, cn_tensor *weights, cn_random_key key, int64_t count,
                          bool replacement);

#endif
