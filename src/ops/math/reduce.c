/* Reductions over any set of dimensions. */
#include "ops/ops.h"

CN_SAVING_RULE(reduce);

/* Kernels read floats. A larger tensor of another dtype is converted in halves, never whole. */
enum { MOST_CONVERTED = 1 << 22 };

typedef struct reduce_attrs {
  cn_reduction kind;
  cn_dim_set dims;
  double divisor;
  bool squares; /* Only for a sum, of a float32 or float64 tensor. */
} reduce_attrs;

static cn_dims reduced_shape(const cn_tensor *x, cn_dim_set dims, bool keep) {
  cn_dims shape;
  shape.count = 0;
  for (int dim = 0; dim < x->rank; dim++) {
    if (keep || !cn_has_dim(dims, dim))
      shape.at[shape.count++] = cn_has_dim(dims, dim) ? 1 : x->shape[dim];
  }
  return shape;
}

static int64_t reduced_count(const cn_tensor *x, cn_dim_set dims) {
  int64_t count = 1;
  for (int dim = 0; dim < x->rank; dim++) count *= cn_has_dim(dims, dim) ? x->shape[dim] : 1;
  return count;
}

static bool require_elements(cn_ctx *cx, const cn_tensor *x, cn_dim_set dims) {
  if (reduced_count(x, dims) == 0)
    cn_report(cx, CN_ERR_SHAPE,
              "an empty dimension of shape %s has no largest or smallest element.", CN_SHAPE(x));
  return !cn_failed(cx);
}

/* Takes the last run of adjacent dimensions out of `dims`, and sets their sizes to 1. */
static cn_extent take_last_run(cn_dims *shape, cn_dim_set *dims) {
  int end = shape->count;
  while (end > 0 && !cn_has_dim(*dims, end - 1)) end--;
  int first = end;
  while (first > 0 && (cn_has_dim(*dims, first - 1) || shape->at[first - 1] == 1)) first--;
  cn_extent extent = {cn_product(shape->at, first), cn_product(shape->at + first, end - first),
                      cn_product(shape->at + end, shape->count - end)};
  for (int dim = first; dim < end; dim++) shape->at[dim] = 1;
  *dims &= cn_dim_range(0, first);
  return extent;
}

/* The dimension to halve `x` along before it is converted, or -1 if it goes whole. */
static int dim_to_halve(const cn_tensor *x, cn_dim_set unsplittable) {
  if (x->numel <= MOST_CONVERTED || x->dtype == cn_kernel_dtype(x->pool, CN_REDUCE, x->dtype))
    return -1;
  /* A view that repeats its storage may be vast, and is better refused than walked. */
  if (!x->storage || x->numel > cn_storage_length(x)) return -1;
  for (int dim = 0; dim < x->rank; dim++) {
    if (x->shape[dim] > 1 && !cn_has_dim(unsplittable, dim)) return dim;
  }
  return -1;
}

static cn_tensor *half_of(cn_ctx *cx, cn_tensor *x, int dim, int which) {
  int64_t middle = x->shape[dim] / 2;
  return cn_narrow(cx, x, dim, which * middle, which ? x->shape[dim] - middle : middle, 1);
}

/* One kernel launch for each run of adjacent dimensions. The result has the arithmetic's dtype. */
static cn_tensor *run_reduction(cn_ctx *cx, cn_tensor *x, reduce_attrs attrs, bool keep) {
  if (cn_failed(cx)) return NULL;
  int halved = dim_to_halve(x, 0);
  if (halved >= 0) {
    cn_tensor *halves[2];
    for (int i = 0; i < 2; i++) {
      cn_scope scope = cn_scope_open(cx);
      reduce_attrs undivided = {attrs.kind, attrs.dims, 1};
      halves[i] =
          cn_scope_close(cx, scope, run_reduction(cx, half_of(cx, x, halved, i), undivided, true));
    }
    return run_reduction(cx, cn_cat(cx, halves, 2, halved), attrs, keep);
  }
  cn_dims shape = cn_shape_of(x);
  cn_dim_set remaining = attrs.dims;
  /* Partial results keep the precision of the arithmetic. */
  cn_dtype dtype = cn_compute_dtype(x->dtype);
  cn_tensor *partial = cn_dense_as(cx, x, cn_kernel_dtype(x->pool, CN_REDUCE, x->dtype));
  do {
    cn_extent extent = take_last_run(&shape, &remaining);
    cn_tensor *out = cn_allocate(
        cx, (cn_blueprint){x->pool, dtype, remaining ? shape : reduced_shape(x, attrs.dims, keep)});
    partial =
        cn_run(cx, &(cn_launch){CN_REDUCE, .in = {partial}, .out = {out},
                                .attrs.reduce = {extent, attrs.kind, remaining ? 1 : attrs.divisor,
                                                 attrs.squares}});
    attrs.squares = false;
  } while (remaining);
  return partial;
}

/* For each element of the rows of a matrix, the product of the others in its row. Pairing
 * them off needs no division, so zeros are handled exactly, to any order. */
static cn_tensor *product_of_others(cn_ctx *cx, cn_tensor *rows) {
  if (cn_failed(cx)) return NULL;
  int64_t size = rows->shape[1], pairs = cn_ceil_div(size, 2);
  if (size <= 1) return cn_constant_like(cx, rows, 1);
  cn_tensor *even = size % 2 ? cn_pad(cx, rows, (int64_t[]){0, 1}, 2, 1) : rows;
  cn_tensor *left = cn_narrow(cx, even, 1, 0, pairs, 1),
            *right = cn_narrow(cx, even, 1, pairs, pairs, 1);
  cn_tensor *other_pairs = product_of_others(cx, cn_mul(cx, left, right));
  cn_tensor *sides[] = {cn_mul(cx, other_pairs, right), cn_mul(cx, other_pairs, left)};
  return cn_narrow(cx, cn_cat(cx, sides, 2, 1), 1, 0, size, 1);
}

static cn_tensor *product_slope(cn_ctx *cx, cn_tensor *x, cn_dim_set dims) {
  if (x->numel == 0) return x;
  cn_dims order = cn_order_with_last(x->rank, dims);
  cn_tensor *moved = cn_permute(cx, x, order);
  cn_tensor *slope =
      product_of_others(cx, cn_reshape(cx, moved, CN_DIMS(-1, reduced_count(x, dims))));
  return slope ? cn_permute(cx, cn_reshape(cx, slope, cn_shape_of(moved)), cn_inverse_order(order))
               : NULL;
}

/* Equal extremes share the gradient. */
static cn_tensor *extreme_gradient(cn_ctx *cx, cn_tensor *x, cn_tensor *out, cn_tensor *grad,
                                   cn_dim_set dims) {
  cn_tensor *extreme = cn_reshape(cx, cn_detach(cx, out), reduced_shape(x, dims, true));
  cn_tensor *winners = CN_F2(cx, eq, cn_detach(cx, x), extreme);
  cn_tensor *ties = cn_sum(cx, cn_cast(cx, winners, cn_compute_dtype(x->dtype)), dims, true);
  return cn_select(cx, winners, cn_div(cx, grad, ties), cn_number(cx, grad, 0));
}

static cn_operands reduce_reads(const void *attrs, cn_operands tracked) {
  if (((const reduce_attrs *)attrs)->squares) return CN_IN(0);
  cn_reduction kind = ((const reduce_attrs *)attrs)->kind;
  return kind == CN_SUM ? 0 : kind == CN_PROD ? CN_IN(0) : CN_IN(0) | CN_OUT;
}

static void reduce_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const reduce_attrs *attrs = vjp->node->attrs;
  cn_tensor *x = cn_saved_input(cx, vjp, 0), *out = cn_saved_out(cx, vjp);
  cn_tensor *grad = cn_reshape(cx, vjp->grad, reduced_shape(cn_input(vjp, 0), attrs->dims, true));
  if (cn_failed(cx)) return;
  if (attrs->squares) {
    cn_give(cx, vjp, 0, cn_mul(cx, x, cn_with_number(cx, CN_MAP_div, grad, attrs->divisor / 2)));
  } else if (attrs->kind == CN_SUM) {
    cn_give(cx, vjp, 0,
            attrs->divisor == 1 ? grad : cn_with_number(cx, CN_MAP_div, grad, attrs->divisor));
  } else if (attrs->kind == CN_PROD) {
    cn_give(cx, vjp, 0, cn_mul(cx, grad, product_slope(cx, x, attrs->dims)));
  } else {
    cn_give(cx, vjp, 0, extreme_gradient(cx, x, out, grad, attrs->dims));
  }
}

void cn_check_sums(cn_ctx *cx, cn_tensor *sums, cn_dtype dtype, int64_t terms) {
  if (cn_failed(cx) || cn_total_dtype(dtype) == dtype || sums->numel == 0 ||
      terms <= INT32_MAX >> 8 * cn_dtype_size(dtype))
    return;
  double highest = cn_read_extreme(cx, CN_MAX, sums), lowest = cn_read_extreme(cx, CN_MIN, sums);
  if (highest <= INT32_MAX && lowest >= INT32_MIN) return;
  cn_report(
      cx, CN_ERR_VALUE,
      "a sum of %s values is %s, which int32 cannot hold. Use mean(), or cast to float64 first.",
      cn_dtype_name(dtype), cn_number_text(highest > INT32_MAX ? highest : lowest).text);
}

static cn_tensor *reduce(cn_ctx *cx, cn_tensor *x, reduce_attrs attrs, bool keep, cn_dtype dtype) {
  if (x->rank == 0) return cn_cast(cx, x, dtype);
  cn_tracking tracking = cn_pause_tracking(cx);
  cn_tensor *wide = run_reduction(cx, x, attrs, keep);
  if (attrs.kind == CN_SUM && dtype == CN_INT32)
    cn_check_sums(cx, wide, x->dtype, reduced_count(x, attrs.dims));
  cn_tensor *out = cn_cast(cx, wide, dtype);
  cx->tracking = tracking;
  return cn_record(cx, out, &reduce_rule, CN_INPUTS(x), CN_ATTRS(attrs));
}

static cn_tensor *reduce_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  const reduce_attrs *attrs = jvp->attrs;
  cn_tensor *x = jvp->inputs[0], *terms = cn_tangent(jvp, 0);
  if (attrs->squares) terms = cn_binary_with(cx, CN_MAP_scaledMul, terms, x, 2, 0);
  if (attrs->kind == CN_PROD) terms = cn_mul(cx, terms, product_slope(cx, x, attrs->dims));
  if (attrs->kind == CN_MAX || attrs->kind == CN_MIN)
    terms = extreme_gradient(cx, x, jvp->out, terms, attrs->dims);
  reduce_attrs summing = {CN_SUM, attrs->dims, attrs->divisor};
  return terms ? reduce(cx, terms, summing, jvp->out->rank == x->rank, jvp->out->dtype) : NULL;
}

cn_tensor *cn_reduce(cn_ctx *cx, cn_reduction kind, cn_tensor *x, cn_dim_set dims, bool keep) {
  bool picks = kind == CN_MAX || kind == CN_MIN;
  if (cn_failed(cx) || (picks && !require_elements(cx, x, dims))) return NULL;
  return reduce(cx, x, (reduce_attrs){kind, dims, 1}, keep,
                picks ? x->dtype : cn_total_dtype(x->dtype));
}

cn_tensor *cn_mean(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep) {
  if (cn_failed(cx)) return NULL;
  reduce_attrs attrs = {CN_SUM, dims, (double)reduced_count(x, dims)};
  return reduce(cx, x, attrs, keep, cn_real_dtype(x->dtype));
}

cn_tensor *cn_nanmean(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *wide = cn_cast(cx, x, cn_compute_dtype(x->dtype)), *values = cn_detach(cx, wide);
  cn_tensor *is_number = CN_F2(cx, eq, values, values);
  cn_tensor *sum = cn_sum(cx, cn_select(cx, is_number, wide, cn_number(cx, wide, 0)), dims, keep);
  return cn_cast(cx, cn_div(cx, sum, cn_sum(cx, is_number, dims, keep)), cn_real_dtype(x->dtype));
}

cn_tensor *cn_sum_of_squares(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep, double divisor) {
  if (cn_failed(cx)) return NULL;
  if (x->rank == 0) return cn_with_number(cx, CN_MAP_div, CN_F(cx, square, x), divisor);
  return reduce(cx, x, (reduce_attrs){CN_SUM, dims, divisor, true}, keep, x->dtype);
}

static cn_tensor *mean_square_deviation(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *deviations = cn_sub(cx, x, cn_mean(cx, x, dims, true));
  return cn_sum_of_squares(cx, deviations, dims, keep, (double)reduced_count(x, dims));
}

cn_tensor *cn_variance(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *wide = cn_cast(cx, x, cn_compute_dtype(x->dtype));
  return cn_cast(cx, mean_square_deviation(cx, wide, dims, keep), cn_real_dtype(x->dtype));
}

/* Equal values have a deviation of 0, where the root's slope is taken to be 0. Their mean may round
 * to something else, so they are first measured from one of their own. */
cn_tensor *cn_std(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *wide = cn_cast(cx, x, cn_compute_dtype(x->dtype)), *first = cn_detach(cx, wide);
  for (int dim = 0; dim < x->rank; dim++) {
    if (cn_has_dim(dims, dim) && x->shape[dim] > 1) first = cn_narrow(cx, first, dim, 0, 1, 1);
  }
  cn_tensor *variance = mean_square_deviation(cx, cn_sub(cx, wide, first), dims, keep);
  cn_tensor *nonzero = cn_select(cx, variance, variance, cn_number(cx, variance, 1));
  cn_tensor *root = cn_select(cx, variance, CN_F(cx, sqrt, nonzero), cn_number(cx, variance, 0));
  return cn_cast(cx, root, cn_real_dtype(x->dtype));
}

static cn_tensor *reduce_truth(cn_ctx *cx, cn_reduction kind, cn_tensor *x, cn_dim_set dims,
                               bool keep) {
  cn_tensor *truth = cn_with_number(cx, CN_MAP_ne, x, 0);
  return truth ? reduce(cx, truth, (reduce_attrs){kind, dims, 1}, keep, x->dtype) : NULL;
}

/* Over no elements, a product or a sum gives the answer that a minimum or maximum lacks. */
cn_tensor *cn_all(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep) {
  return cn_failed(cx) ? NULL : reduce_truth(cx, x->numel ? CN_MIN : CN_PROD, x, dims, keep);
}

cn_tensor *cn_any(cn_ctx *cx, cn_tensor *x, cn_dim_set dims, bool keep) {
  return cn_failed(cx) ? NULL : reduce_truth(cx, x->numel ? CN_MAX : CN_SUM, x, dims, keep);
}

cn_tensor *cn_arg_reduce(cn_ctx *cx, cn_reduction kind, cn_tensor *x, cn_dim_set dims, bool keep) {
  if (cn_failed(cx) || !require_elements(cx, x, dims) ||
      !cn_require_int32_size(cx, reduced_count(x, dims)))
    return NULL;
  int halved = dim_to_halve(x, dims);
  if (halved >= 0) {
    cn_tensor *halves[2], *detached = cn_detach(cx, x);
    for (int i = 0; i < 2; i++) {
      cn_scope scope = cn_scope_open(cx);
      cn_tensor *half = half_of(cx, detached, halved, i);
      halves[i] = cn_scope_close(cx, scope, cn_arg_reduce(cx, kind, half, dims, true));
    }
    return cn_reshape(cx, cn_cat(cx, halves, 2, halved), reduced_shape(x, dims, keep));
  }
  cn_tensor *out = cn_allocate(cx, (cn_blueprint){x->pool, CN_INT32, reduced_shape(x, dims, keep)});
  cn_dims shape = cn_shape_of(x);
  cn_extent extent = take_last_run(&shape, &dims);
  cn_tensor *dense =
      cn_dense_as(cx, cn_detach(cx, x), cn_kernel_dtype(x->pool, CN_ARG_REDUCE, x->dtype));
  return cn_run(
      cx, &(cn_launch){CN_ARG_REDUCE, .in = {dense}, .out = {out}, .attrs.reduce = {extent, kind}});
}

double cn_read_extreme(cn_ctx *cx, cn_reduction kind, cn_tensor *x) {
  if (cn_failed(cx)) return 0;
  double extreme = 0;
  cn_read(cx, cn_reduce(cx, kind, cn_detach(cx, x), cn_dim_range(0, x->rank), false), CN_FLOAT64,
          &extreme);
  return extreme;
}
