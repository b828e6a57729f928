/* Writing in place, through views. */
#include "core/sparse.h"
#include "ops/ops.h"

/* Each dimension must step over all that the dimensions with shorter strides span together. */
static bool require_distinct_elements(cn_ctx *cx, const cn_tensor *view) {
  for (int dim = 0; !cn_failed(cx) && dim < view->rank && view->numel > 0; dim++) {
    int64_t stride = llabs(view->strides[dim]), span = 0;
    for (int other = 0; other < view->rank; other++) {
      if (other != dim && llabs(view->strides[other]) <= stride)
        span += llabs(view->strides[other]) * (view->shape[other] - 1);
    }
    if (view->shape[dim] == 1 || stride > span) continue;
    cn_report(cx, CN_ERR_SHAPE,
              "a view of shape %s repeats its elements along dimension %d, so they cannot be "
              "set apart. Use clone() first.",
              CN_SHAPE(view), dim);
  }
  return !cn_failed(cx);
}

static cn_reach reach_in_storage(const cn_tensor *view) {
  cn_reach reached = cn_reach_of(view->rank, view->shape, view->strides);
  return (cn_reach){view->offset + reached.first, reached.length};
}

static bool may_overlap(const cn_tensor *a, const cn_tensor *b) {
  if (!a->storage || !b->storage) return false;
  /* A script can make two tensors on one buffer. */
  if (a->storage != b->storage) return a->storage->exposure && b->storage->exposure;
  cn_reach one = reach_in_storage(a), other = reach_in_storage(b);
  return one.first < other.first + other.length && other.first < one.first + one.length;
}

/* The values in the given shape, on the target's device, and out of the write's way. */
static cn_tensor *values_for(cn_ctx *cx, const cn_tensor *target, cn_tensor *values,
                             cn_dims shape) {
  if (cn_failed(cx)) return NULL;
  if (!cn_broadcasts_to(values, &shape)) {
    return cn_fail(cx, CN_ERR_SHAPE, "values of shape %s do not broadcast to the %s to be written.",
                   CN_SHAPE(values), CN_LIST(shape));
  }
  values = cn_transfer(cx, cn_detach(cx, values), target->pool);
  if (values && may_overlap(target, values)) values = cn_clone(cx, values);
  return cn_broadcast_to(cx, values, shape);
}

static bool prepare(cn_ctx *cx, cn_tensor *view, cn_tensor *rows) {
  return !cn_failed(cx) && cn_require_elements(cx, view) && cn_make_dense(cx, view) &&
         cn_prepare_to_write_part(cx, view, rows);
}

void cn_write(cn_ctx *cx, cn_tensor *target, cn_tensor *values) {
  if (!require_distinct_elements(cx, target)) return;
  values = values_for(cx, target, values, cn_shape_of(target));
  if (target->numel > 0 && prepare(cx, target, NULL)) cn_copy_into(cx, target, values);
}

/* Whether the dimensions from `first` on make dense rows, which the others step over whole. */
static bool has_rows_from(const cn_tensor *view, int first) {
  int64_t length = 1;
  for (int dim = view->rank - 1; dim >= 0; dim--) {
    int64_t stride = view->strides[dim];
    if (view->shape[dim] > 1 && (dim >= first ? stride != length : stride % length != 0))
      return false;
    if (dim >= first) length *= view->shape[dim];
  }
  return true;
}

/* The shape of what the indices name. It has no meaning after a failure. */
static cn_dims named_shape(cn_ctx *cx, const cn_tensor *target, cn_tensor *const *indices,
                           int count) {
  cn_dims shape = {0};
  if (count < 1 || count > target->rank) {
    cn_report(cx, CN_ERR_INDEX,
              "shape %s takes an index for each of its first dimensions, but there are %d.",
              CN_SHAPE(target), count);
  }
  for (int i = 0; i < count && !cn_failed(cx); i++) {
    cn_dims before = shape;
    if (!cn_broadcast_into(&shape, indices[i]->shape, indices[i]->rank)) {
      cn_report(cx, CN_ERR_SHAPE, "indices of shapes %s and %s do not broadcast.", CN_LIST(before),
                CN_SHAPE(indices[i]));
    }
  }
  if (!cn_require_room(cx, shape.count + target->rank - count)) return shape;
  for (int dim = count; dim < target->rank; dim++) shape.at[shape.count++] = target->shape[dim];
  return shape;
}

/* `rows` plus `step` for each of the positions, which broadcast with it. In float64. */
static cn_tensor *stepped(cn_ctx *cx, cn_tensor *rows, cn_tensor *positions, int64_t step) {
  return cn_binary_with(cx, CN_MAP_weightedSum, rows, cn_cast(cx, positions, CN_FLOAT64), 1,
                        (double)step);
}

/* The storage that the target reaches is seen as one matrix, whose rows are the target's longest
 * dense runs. The indices, and any dimensions between them and those runs, then name its rows. */
void cn_write_at(cn_ctx *cx, cn_tensor *target, cn_tensor *const *indices, int count,
                 cn_tensor *values, bool accumulates) {
  if (!require_distinct_elements(cx, target)) return;
  cn_dims shape = named_shape(cx, target, indices, count);
  values = cn_dense_as(cx, values_for(cx, target, values, shape), target->dtype);
  cn_tensor *positions[CN_MAX_RANK];
  for (int dim = 0; dim < count && !cn_failed(cx); dim++)
    positions[dim] = cn_positions_in(cx, target, dim, indices[dim], true);
  if (cn_failed(cx) || values->numel == 0) return;

  int first = count;
  while (!has_rows_from(target, first)) first++;
  int64_t length = cn_product(target->shape + first, target->rank - first);
  cn_reach reached = reach_in_storage(target);
  int64_t origin = (target->offset - reached.first) / length;
  cn_tensor *rows = cn_constant(cx, target->pool, CN_FLOAT64, 0, NULL, (double)origin);
  for (int dim = 0; dim < first; dim++) {
    if (dim >= count) {
      cn_blueprint line = {target->pool, CN_FLOAT64, CN_DIMS(target->shape[dim])};
      positions[dim] = cn_sequence(cx, line, 0, 1, (double)(target->shape[dim] - 1));
      rows = cn_unsqueeze(cx, rows, CN_DIMS(-1));
    }
    rows = stepped(cx, rows, positions[dim], target->strides[dim] / length);
  }
  rows = cn_dense_as(cx, rows, CN_INT64);
  cn_extent extent = {1, reached.length / length, length};
  cn_tensor *matrix =
      cn_alias(cx, target, 2, (int64_t[]){extent.size, length}, NULL, reached.first);
  if (!prepare(cx, matrix, rows)) return;
  cn_run(cx, &(cn_launch){CN_PUT_ADD, .in = {values, rows}, .out = {matrix},
                          .attrs.take = {extent, rows->numel, false, !accumulates}});
}
