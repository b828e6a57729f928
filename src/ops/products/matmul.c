/* Matrix products, and the ops that are matrix products under another shape. */
#include "ops/ops.h"
#include "ops/rules/backlog.h"

CN_SAVING_RULE(product);

enum { LEFT, RIGHT, BIAS };

static int64_t rows_of(const cn_tensor *x) {
  return x->shape[x->rank - 2];
}
static int64_t columns_of(const cn_tensor *x) {
  return x->shape[x->rank - 1];
}

bool cn_has_row_major_matrices(const cn_tensor *x) {
  return x->storage && cn_is_row_major(rows_of(x), columns_of(x), x->strides[x->rank - 2],
                                       x->strides[x->rank - 1]);
}

static cn_tensor *blas_ready(cn_ctx *cx, cn_tensor *x, cn_dtype dtype) {
  if (cn_failed(cx)) return NULL;
  bool ready = x->storage && x->dtype == dtype &&
               cn_is_blas_matrix(rows_of(x), columns_of(x), x->strides[x->rank - 2],
                                 x->strides[x->rank - 1]);
  return ready ? x : cn_dense_as(cx, x, dtype);
}

cn_dims cn_batched_shape(cn_dims batch, int64_t rows, int64_t columns) {
  batch.at[batch.count++] = rows;
  batch.at[batch.count++] = columns;
  return batch;
}

cn_tensor *cn_expand_batch(cn_ctx *cx, cn_tensor *x, cn_dims batch) {
  if (!x || cn_failed(cx)) return NULL;
  if (x->rank == batch.count + 2 && cn_lists_equal(x->shape, batch.at, batch.count)) return x;
  return cn_expand(cx, x, cn_batched_shape(batch, rows_of(x), columns_of(x)));
}

/* All the matrices of a batch, one below the other. */
static cn_tensor *stacked_rows(cn_ctx *cx, cn_tensor *x) {
  if (!x || cn_failed(cx)) return NULL;
  return x->rank == 2
             ? x
             : cn_reshape(cx, x, CN_DIMS(cn_product(x->shape, x->rank - 1), columns_of(x)));
}

bool cn_can_fuse_bias(cn_command_kind kind, const cn_tensor *a, const cn_tensor *b,
                      const cn_tensor *bias) {
  cn_dtype without = cn_promote(a->dtype, b->dtype), with = cn_promote(without, bias->dtype);
  return bias->dtype == without ||
         (cn_is_float(without) && cn_is_float(bias->dtype) &&
          cn_kernel_dtype(a->pool, kind, with) == cn_kernel_dtype(a->pool, kind, without));
}

void cn_run_product(cn_ctx *cx, const cn_launch *launch, const cn_tensor *a, const cn_tensor *b) {
  bool is_exact = a->dtype == CN_BFLOAT16 && b->dtype == CN_BFLOAT16;
  bool autocast = cn_set_autocast(cx, cx->autocast || is_exact);
  cn_run(cx, launch);
  cn_set_autocast(cx, autocast);
}

static cn_tensor *empty_product(cn_ctx *cx, const cn_tensor *a, const cn_tensor *b,
                                cn_dtype dtype) {
  cn_dims shape;
  shape.count = 0;
  cn_broadcast_into(&shape, a->shape, a->rank - 2);
  cn_broadcast_into(&shape, b->shape, b->rank - 2);
  shape.at[shape.count++] = rows_of(a);
  shape.at[shape.count++] = columns_of(b);
  return cn_empty(cx, a->pool, dtype, shape.count, shape.at);
}

/* The kernel launch, for checked operands. With `sum`, the product is added to it. */
static cn_tensor *multiply(cn_ctx *cx, cn_tensor *a, cn_tensor *b, cn_tensor *bias,
                           cn_tensor *sum) {
  if (cn_failed(cx)) return NULL;
  cn_dtype result_dtype = cn_product_dtype(a, b, bias);
  cn_dtype dtype = cn_kernel_dtype(a->pool, CN_MATMUL, result_dtype);
  if (!cn_fits_float32(a->dtype) || !cn_fits_float32(b->dtype)) dtype = CN_FLOAT64;
  cn_tensor *out = sum ? sum : empty_product(cx, a, b, dtype);
  if (!out) return NULL;

  if (columns_of(a) == 0) {
    if (!sum) cn_copy_into(cx, out, bias ? bias : cn_number(cx, out, 0));
    return cn_cast(cx, out, result_dtype);
  }
  bool keeps_narrow = dtype == CN_FLOAT32 && cn_is_float(b->dtype) &&
                      a->pool->device->takes_narrow_weights && columns_of(b) > 1;
  cn_launch launch = {
      CN_MATMUL,
      .in = {blas_ready(cx, a, dtype), blas_ready(cx, b, keeps_narrow ? b->dtype : dtype),
             cn_dense_as(cx, bias, dtype)},
      .out = {out}, .accumulates = sum != NULL};
  if (cn_failed(cx) || !launch.in[LEFT]) return NULL;
  if (b->rank == 2 && cn_is_dense(launch.in[LEFT])) {
    launch.in[LEFT] = stacked_rows(cx, launch.in[LEFT]);
    launch.out[0] = stacked_rows(cx, out);
  } else if (out->rank > 2) {
    cn_dims batch = cn_dims_from(out->shape, out->rank - 2);
    launch.in[LEFT] = cn_expand_batch(cx, launch.in[LEFT], batch);
    launch.in[RIGHT] = cn_expand_batch(cx, launch.in[RIGHT], batch);
  }
  cn_run_product(cx, &launch, a, b);
  return cn_cast(cx, out, result_dtype);
}

/* Only a b is read as it lies, so a narrow matrix and a column trade places. */
static bool is_better_flipped(const cn_tensor *a, const cn_tensor *b) {
  return a->pool->device->takes_narrow_weights && cn_is_narrow_float(a->dtype) && a->rank == 2 &&
         b->rank == 2 && columns_of(b) == 1 && rows_of(a) > 1;
}

static cn_tensor *product(cn_ctx *cx, cn_tensor *a, cn_tensor *b, cn_tensor *bias, bool flip_b);

void cn_give_product(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_tensor *left,
                     cn_tensor *right) {
  if (cn_failed(cx)) return;
  bool native = left->dtype == right->dtype &&
                cn_kernel_dtype(left->pool, CN_MATMUL, left->dtype) == left->dtype;
  const cn_tensor *model = cn_input(vjp, input);
  bool fits = right->rank == 2 && model->rank == left->rank &&
              cn_lists_equal(model->shape, left->shape, left->rank - 1);
  cn_tensor *sum = native && fits ? cn_accumulator(cx, vjp, input, left->dtype) : NULL;
  if (sum) {
    multiply(cx, left, right, NULL, sum);
  } else {
    cn_give(cx, vjp, input, product(cx, left, right, NULL, false));
  }
}

static cn_operands product_reads(const void *attrs, cn_operands tracked) {
  return cn_bilinear_reads(tracked);
}

static void product_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  bool flip_b = *(const bool *)vjp->node->attrs;
  cn_tensor *grad = cn_dense_grad(cx, vjp);
  CN_GIVE(cx, vjp, BIAS, grad);
  if (cn_wants(vjp, LEFT)) {
    cn_tensor *right = cn_saved_input(cx, vjp, RIGHT);
    cn_give_product(cx, vjp, LEFT, grad, flip_b ? right : cn_flipped(cx, right));
  }
  if (!cn_wants(vjp, RIGHT)) return;
  cn_tensor *a = cn_saved_input(cx, vjp, LEFT);
  const cn_tensor *b = cn_input(vjp, RIGHT);

  /* For one b shared by a batch, a single tall product also sums over the batch. */
  if (b->rank == 2) {
    a = stacked_rows(cx, a);
    grad = stacked_rows(cx, grad);
    if (cn_give_later(cx, vjp, RIGHT, flip_b ? grad : a, flip_b ? a : grad)) return;
  }
  if (flip_b) {
    cn_give_product(cx, vjp, RIGHT, cn_flipped(cx, grad), a);
  } else if (cn_has_row_major_matrices(b)) {
    cn_give_product(cx, vjp, RIGHT, cn_flipped(cx, a), grad);
  } else {
    /* b is a transposed view; a gradient laid out alike is dense again for b's source. */
    cn_give(cx, vjp, RIGHT, cn_flipped(cx, product(cx, cn_flipped(cx, grad), a, NULL, false)));
  }
}

static cn_tensor *product_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  bool flip_b = *(const bool *)jvp->attrs;
  cn_tensor *of_a = cn_tangent(jvp, LEFT), *of_b = cn_tangent(jvp, RIGHT);
  if (of_a) of_a = product(cx, of_a, jvp->inputs[RIGHT], NULL, flip_b);
  if (of_b) of_b = product(cx, jvp->inputs[LEFT], of_b, NULL, flip_b);
  return cn_add_tangents(cx, cn_add_tangents(cx, of_a, of_b), cn_tangent(jvp, BIAS));
}

/* a * b, or a * transpose(b), plus a bias. Both have at least two dimensions. */
static cn_tensor *product(cn_ctx *cx, cn_tensor *a, cn_tensor *b, cn_tensor *bias, bool flip_b) {
  cn_scope scope = cn_scope_open(cx);
  cn_tracking tracking = cn_pause_tracking(cx);
  cn_tensor *out = multiply(cx, a, flip_b ? cn_flipped(cx, b) : b, bias, NULL);
  cx->tracking = tracking;
  return cn_record(cx, cn_scope_close(cx, scope, out), &product_rule, CN_INPUTS(a, b, bias),
                   CN_ATTRS(flip_b));
}

static bool can_multiply(cn_ctx *cx, const cn_tensor *a, const cn_tensor *b) {
  if (!cn_require_rank(cx, a, "the left operand", 1, CN_MAX_RANK) ||
      !cn_require_rank(cx, b, "the right operand", 1, CN_MAX_RANK))
    return false;
  int64_t inner = b->rank == 1 ? b->shape[0] : rows_of(b);
  cn_dims batch = cn_dims_from(a->shape, (int)cn_max(a->rank - 2, 0));
  if (columns_of(a) != inner) {
    cn_report(cx, CN_ERR_SHAPE,
              "cannot multiply %s by %s: inner sizes %" PRId64 " and %" PRId64 " differ.%s",
              CN_SHAPE(a), CN_SHAPE(b), columns_of(a), inner,
              columns_of(a) == columns_of(b) ? " Did you mean other.transpose(-2, -1)?" : "");
  } else if (!cn_broadcast_into(&batch, b->shape, (int)cn_max(b->rank - 2, 0))) {
    cn_report(cx, CN_ERR_SHAPE,
              "cannot multiply %s by %s: their batch dimensions do not broadcast.", CN_SHAPE(a),
              CN_SHAPE(b));
  }
  return !cn_failed(cx);
}

cn_tensor *cn_matmul(cn_ctx *cx, cn_tensor *a, cn_tensor *b) {
  if (!can_multiply(cx, a, b)) return NULL;
  cn_tensor *left = a->rank == 1 ? cn_unsqueeze(cx, a, CN_DIMS(0)) : a;
  cn_tensor *right = b->rank == 1 ? cn_unsqueeze(cx, b, CN_DIMS(1)) : b;
  if (cn_failed(cx)) return NULL;
  cn_tensor *out = is_better_flipped(left, right)
                       ? cn_reshape(cx, product(cx, cn_flipped(cx, right), left, NULL, true),
                                    CN_DIMS(rows_of(left), 1))
                       : product(cx, left, right, NULL, false);
  /* Against a batch, a vector keeps the dimension that it was padded with. */
  if (a->rank + b->rank > 3) return out;
  return cn_reshape(
      cx, out,
      a->rank == b->rank ? (cn_dims){0} : CN_DIMS(a->rank == 2 ? a->shape[0] : b->shape[1]));
}

cn_tensor *cn_matmul_of_ranks(cn_ctx *cx, cn_tensor *a, cn_tensor *b, int rank_a, int rank_b) {
  if (!cn_require_rank(cx, a, "the left operand", rank_a, rank_a) ||
      !cn_require_rank(cx, b, "the right operand", rank_b, rank_b))
    return NULL;
  if (rank_a == 3 && a->shape[0] != b->shape[0]) {
    return cn_fail(cx, CN_ERR_SHAPE, "cannot multiply %s by %s: their batch sizes differ.",
                   CN_SHAPE(a), CN_SHAPE(b));
  }
  return cn_matmul(cx, a, b);
}

/* The kernel adds one row to all, or a whole matrix. */
static bool can_fuse_bias(const cn_tensor *x, const cn_tensor *weight, const cn_tensor *bias) {
  bool is_matrix = bias->rank == 2 && x->rank == 2 && rows_of(bias) == rows_of(x);
  return weight->rank == 2 && (bias->rank == 1 || is_matrix) &&
         columns_of(bias) == rows_of(weight) && cn_can_fuse_bias(CN_MATMUL, x, weight, bias);
}

cn_tensor *cn_linear(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias) {
  if (!cn_require_rank(cx, x, "the input", 1, CN_MAX_RANK) ||
      !cn_require_rank(cx, weight, "the weight", 2, CN_MAX_RANK))
    return NULL;
  if (columns_of(x) != columns_of(weight)) {
    return cn_fail(cx, CN_ERR_SHAPE,
                   "input %s has %" PRId64 " features, but weight %s takes %" PRId64 ".",
                   CN_SHAPE(x), columns_of(x), CN_SHAPE(weight), columns_of(weight));
  }
  bool fuses_bias = bias && can_fuse_bias(x, weight, bias);
  cn_tensor *fused_bias = fuses_bias ? bias : NULL;
  cn_tensor *out;
  if (weight->rank > 2) {
    out = cn_matmul(cx, x, cn_flipped(cx, weight));
  } else if (x->rank == 1) {
    out = cn_reshape(cx, product(cx, cn_unsqueeze(cx, x, CN_DIMS(0)), weight, fused_bias, true),
                     CN_DIMS(rows_of(weight)));
  } else {
    out = product(cx, x, weight, fused_bias, true);
  }
  return bias && !fuses_bias ? cn_add(cx, out, bias) : out;
}

/* x as a matrix whose columns run over `contracted`. The other sizes are appended to `shape`. */
static cn_tensor *contraction_matrix(cn_ctx *cx, cn_tensor *x, const cn_dims *contracted,
                                     cn_dims *shape) {
  if (cn_failed(cx)) return NULL;
  cn_dims order = cn_order_with_last(x->rank, cn_dim_set_of(cx, x, contracted));
  int free_count = x->rank - contracted->count;
  for (int i = 0; i < contracted->count; i++) order.at[free_count + i] = contracted->at[i];
  cn_tensor *moved = cn_permute(cx, x, order);
  if (!moved) return NULL;
  for (int dim = 0; dim < free_count; dim++) shape->at[shape->count++] = moved->shape[dim];
  return cn_reshape(cx, moved,
                    CN_DIMS(cn_product(moved->shape, free_count),
                            cn_product(moved->shape + free_count, contracted->count)));
}

cn_tensor *cn_tensordot(cn_ctx *cx, cn_tensor *a, cn_tensor *b, cn_dims dims_a, cn_dims dims_b) {
  int count = dims_a.count;
  bool matched = __builtin_popcount(cn_dim_set_of(cx, a, &dims_a)) == count &&
                 __builtin_popcount(cn_dim_set_of(cx, b, &dims_b)) == count &&
                 dims_b.count == count;
  if (cn_failed(cx)) return NULL;
  for (int i = 0; matched && i < count; i++)
    matched = a->shape[cn_dim(cx, a, dims_a.at[i])] == b->shape[cn_dim(cx, b, dims_b.at[i])];
  if (!matched) {
    return cn_fail(cx, CN_ERR_SHAPE,
                   "cannot contract dimensions %s of %s with %s of %s: they must pair up, once "
                   "each, with equal sizes.",
                   CN_LIST(dims_a), CN_SHAPE(a), CN_LIST(dims_b), CN_SHAPE(b));
  }
  cn_require_room(cx, a->rank + b->rank - 2 * count);
  cn_dims shape = {0};
  cn_tensor *left = contraction_matrix(cx, a, &dims_a, &shape);
  cn_tensor *right = contraction_matrix(cx, b, &dims_b, &shape);
  return cn_reshape(cx, product(cx, left, right, NULL, true), shape);
}
