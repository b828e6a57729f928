/* Ops that take each element as often as a count or a mask says. */
#include "ops/ops.h"

/* The dtype holds the counts' sum exactly, and no script can change them. */
static cn_tensor *repeated_positions(cn_ctx *cx, cn_tensor *counts) {
  if (cn_failed(cx)) return NULL;
  double total = 0;
  cn_read(cx, cn_sum(cx, counts, cn_dim_range(0, counts->rank), false), CN_FLOAT64, &total);
  if (total > CN_MAX_ELEMENTS) {
    return cn_fail(cx, CN_ERR_SIZE, "the repeats add up to %s; the limit is 2^48 elements.",
                   cn_number_text(total).text);
  }
  cn_tensor *out = cn_allocate(cx, (cn_blueprint){counts->pool, CN_INT64, CN_DIMS((int64_t)total)});
  return cn_run(cx, &(cn_launch){CN_REPEAT_POSITIONS, .in = {counts}, .out = {out}});
}

/* In row-major order, once x is broadcast to the shape. */
static cn_tensor *nonzero_positions(cn_ctx *cx, cn_tensor *x, cn_dims shape) {
  cn_tensor *mask = cn_broadcast_to(cx, cn_with_number(cx, CN_MAP_ne, cn_detach(cx, x), 0), shape);
  if (!mask) return NULL;
  return repeated_positions(cx,
                            cn_dense_as(cx, mask, mask->numel < 1 << 24 ? CN_FLOAT32 : CN_FLOAT64));
}

cn_tensor *cn_nonzero(cn_ctx *cx, cn_tensor *x) {
  for (int dim = 0; !cn_failed(cx) && dim < x->rank; dim++)
    cn_require_int32_size(cx, x->shape[dim]);
  if (cn_failed(cx)) return NULL;
  cn_tensor *rest = cn_cast(cx, nonzero_positions(cx, x, cn_shape_of(x)), CN_FLOAT64);
  if (!rest) return NULL;
  cn_tensor *out =
      cn_allocate(cx, (cn_blueprint){x->pool, CN_INT32, CN_DIMS(rest->numel, x->rank)});
  for (int dim = x->rank - 1; dim > 0; dim--) {
    double size = (double)x->shape[dim];
    cn_tensor *outer = CN_F(cx, floor, cn_with_number(cx, CN_MAP_div, rest, size));
    cn_copy_into(cx, cn_slice_at(cx, out, 1, dim),
                 cn_binary_with(cx, CN_MAP_weightedSum, rest, outer, 1, -size));
    rest = outer;
  }
  if (x->rank > 0) cn_copy_into(cx, cn_slice_at(cx, out, 1, 0), rest);
  return cn_failed(cx) ? NULL : out;
}

cn_tensor *cn_masked_select(cn_ctx *cx, cn_tensor *x, cn_tensor *mask) {
  if (cn_failed(cx)) return NULL;
  cn_dims shape = cn_shape_of(x);
  if (!cn_broadcast_into(&shape, mask->shape, mask->rank)) {
    return cn_fail(cx, CN_ERR_SHAPE, "shape %s and mask %s do not broadcast.", CN_SHAPE(x),
                   CN_SHAPE(mask));
  }
  cn_tensor *positions = nonzero_positions(cx, mask, shape);
  return cn_take_at(cx, cn_reshape(cx, cn_broadcast_to(cx, x, shape), CN_DIMS(-1)), 0, positions);
}

/* A float64 copy. */
static cn_tensor *checked_counts(cn_ctx *cx, cn_tensor *repeats) {
  cn_tensor *counts = cn_clone(cx, cn_cast(cx, cn_detach(cx, repeats), CN_FLOAT64));
  if (!counts || counts->numel == 0) return counts;
  cn_tensor *is_bad = CN_F2(cx, ne, counts, CN_F(cx, abs, CN_F(cx, floor, counts)));
  if (cn_read_extreme(cx, CN_MAX, is_bad) == 0) return cn_failed(cx) ? NULL : counts;
  double example = cn_read_extreme(cx, CN_MAX, cn_masked_select(cx, counts, is_bad));
  return cn_fail(cx, CN_ERR_VALUE, "repeats must be whole numbers of at least 0, but one is %s.",
                 cn_number_text(example).text);
}

cn_tensor *cn_repeat_interleave(cn_ctx *cx, cn_tensor *x, cn_tensor *repeats, int dim) {
  if (cn_failed(cx)) return NULL;
  cn_dims line = CN_DIMS(x->shape[dim]);
  if (!cn_broadcasts_to(repeats, &line)) {
    return cn_fail(cx, CN_ERR_SHAPE,
                   "repeats of shape %s must be one count, or one for each entry along dimension "
                   "%d of shape %s.",
                   CN_SHAPE(repeats), dim, CN_SHAPE(x));
  }
  cn_tensor *counts = cn_broadcast_to(cx, checked_counts(cx, repeats), line);
  cn_tensor *positions = repeated_positions(cx, cn_dense_as(cx, counts, CN_FLOAT64));
  return cn_take_at(cx, x, dim, cn_transfer(cx, positions, x->pool));
}
