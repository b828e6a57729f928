/* Ops that read or write at the positions that an index tensor names along one dimension. */
#include "ops/ops.h"

/* A scalar is treated as a vector of one. */
static cn_tensor *at_least_vector(cn_ctx *cx, cn_tensor *x) {
  return !cn_failed(cx) && x->rank == 0 ? cn_reshape(cx, x, CN_DIMS(1)) : x;
}

/* The corner of x that an index tensor spans. All of dimension `whole_dim`, if any, is kept. */
static cn_tensor *spanned_part(cn_ctx *cx, cn_tensor *x, const char *role, const cn_tensor *index,
                               int whole_dim) {
  if (cn_failed(cx)) return NULL;
  if (x->rank != index->rank) {
    return cn_fail(cx, CN_ERR_SHAPE, "index %s must have as many dimensions as %s, %s.",
                   CN_SHAPE(index), role, CN_SHAPE(x));
  }
  cn_tensor *part = x;
  for (int dim = 0; dim < x->rank; dim++) {
    if (dim == whole_dim || index->shape[dim] == x->shape[dim]) continue;
    if (index->shape[dim] > x->shape[dim]) {
      return cn_fail(cx, CN_ERR_SHAPE, "index %s is larger than %s, %s, in dimension %d.",
                     CN_SHAPE(index), role, CN_SHAPE(x), dim);
    }
    part = cn_narrow(cx, part, dim, 0, index->shape[dim], 1);
  }
  return part;
}

cn_tensor *cn_gather(cn_ctx *cx, cn_tensor *x, int64_t dim, cn_tensor *index) {
  int along = cn_dim(cx, x, dim);
  cn_tensor *positions = at_least_vector(cx, index);
  cn_tensor *part = spanned_part(cx, at_least_vector(cx, x), "the tensor", positions, along);
  cn_tensor *out = cn_take_elements(cx, part, along, positions);
  return out && index->rank == 0 ? cn_reshape(cx, out, cn_shape_of(index)) : out;
}

/* x with another corner. */
static cn_tensor *with_corner(cn_ctx *cx, cn_tensor *x, cn_tensor *corner) {
  if (cn_failed(cx) || cn_same_shape(x, corner)) return corner;
  int64_t amounts[2 * CN_MAX_RANK] = {0};
  for (int dim = 0; dim < x->rank; dim++)
    amounts[2 * (x->rank - dim) - 1] = x->shape[dim] - corner->shape[dim];
  cn_tensor *inside = cn_constant(cx, x->pool, CN_UINT8, corner->rank, corner->shape, 1);
  return cn_select(cx, cn_pad(cx, inside, amounts, 2 * x->rank, 0),
                   cn_pad(cx, corner, amounts, 2 * x->rank, 0), x);
}

cn_tensor *cn_scatter(cn_ctx *cx, cn_tensor *x, int64_t dim, cn_tensor *index, cn_tensor *source,
                      bool overwrite) {
  int along = cn_dim(cx, x, dim);
  cn_tensor *whole = at_least_vector(cx, x), *positions = at_least_vector(cx, index);
  cn_tensor *part = spanned_part(cx, whole, "the tensor", positions, along);
  if (!part) return NULL;
  cn_tensor *values = source->rank == 0 ? cn_expand(cx, source, cn_shape_of(positions))
                                        : spanned_part(cx, source, "src", positions, -1);
  cn_tensor *out =
      with_corner(cx, whole, cn_put_elements(cx, part, along, positions, values, overwrite));
  return x->rank == 0 ? cn_reshape(cx, out, cn_shape_of(x)) : out;
}

cn_tensor *cn_index_select(cn_ctx *cx, cn_tensor *x, int64_t dim, cn_tensor *index) {
  int along = cn_dim(cx, x, dim);
  if (!cn_require_rank(cx, index, "the index", 0, 1)) return NULL;
  if (x->rank == 0 && index->numel != 1) {
    return cn_fail(cx, CN_ERR_SHAPE, "a scalar takes one index, not shape %s.", CN_SHAPE(index));
  }
  cn_tensor *out =
      cn_take_slices(cx, at_least_vector(cx, x), along, at_least_vector(cx, index), false);
  return x->rank == 0 ? cn_reshape(cx, out, cn_shape_of(x)) : out;
}

/* Indices that name no class are left for the usual check to report. */
static int64_t inferred_class_count(cn_ctx *cx, cn_tensor *indices) {
  if (indices->numel == 0) {
    cn_report(cx, CN_ERR_VALUE, "shape %s has no indices to infer numClasses from.",
              CN_SHAPE(indices));
    return 0;
  }
  return (int64_t)fmin(fmax(cn_read_extreme(cx, CN_MAX, indices), 0) + 1, INT32_MAX);
}

cn_tensor *cn_one_hot(cn_ctx *cx, cn_tensor *indices, int64_t classes) {
  if (cn_failed(cx)) return NULL;
  if (classes == -1) classes = inferred_class_count(cx, indices);
  if (classes < 1)
    return cn_fail(cx, CN_ERR_VALUE, "numClasses must be positive, not %" PRId64 ".", classes);
  cn_require_int32_size(cx, classes);
  if (!cn_require_room(cx, indices->rank + 1)) return NULL;
  cn_tensor *chosen = cn_checked_indices(cx, indices, classes, false);
  cn_blueprint plan = {indices->pool, CN_INT32, cn_shape_of(indices)};
  cn_tensor *ones = cn_full(cx, plan, 1);
  plan.shape.at[plan.shape.count++] = classes;
  cn_tensor *out = cn_full(cx, plan, 0);
  cn_run(cx, &(cn_launch){CN_PUT_ADD, .in = {ones, chosen}, .out = {out},
                          .attrs.take = {{indices->numel, classes, 1}, 1, true, true}});
  return cn_failed(cx) ? NULL : out;
}
