/* Ops that keep some elements and replace the rest. */
#include "ops/ops.h"

cn_tensor *cn_where(cn_ctx *cx, cn_tensor *condition, cn_tensor *if_true, cn_tensor *if_false) {
  cn_tensor *out = cn_select(cx, condition, if_true, if_false);
  return out ? cn_cast(cx, out, cn_promote(out->dtype, condition->dtype)) : NULL;
}

cn_tensor *cn_masked_fill(cn_ctx *cx, cn_tensor *x, cn_tensor *mask, double value) {
  if (cn_failed(cx)) return NULL;
  cn_dtype dtype = cn_promote(x->dtype, mask->dtype);
  if (!isfinite(value) || value != floor(value)) dtype = cn_real_dtype(dtype);
  return cn_select(cx, mask, cn_constant(cx, x->pool, dtype, 0, NULL, cn_round_to(dtype, value)),
                   x);
}

cn_tensor *cn_triangle_mask(cn_ctx *cx, const cn_tensor *model, int64_t rows, int64_t columns,
                            cn_map_op side, int64_t diagonal) {
  if (cn_failed(cx)) return NULL;
  /* Positions are compared in float32 where that holds them exactly. */
  cn_dtype dtype =
      fabs((double)diagonal) + (double)cn_max(rows, columns) < 0x1p24 ? CN_FLOAT32 : CN_FLOAT64;
  cn_tensor *column = cn_sequence(cx, (cn_blueprint){model->pool, dtype, CN_DIMS(columns)}, 0, 1,
                                  (double)(columns - 1));
  cn_tensor *edge = cn_sequence(cx, (cn_blueprint){model->pool, dtype, CN_DIMS(rows, 1)},
                                (double)diagonal, 1, (double)(diagonal + rows - 1));
  return cn_cast(cx, cn_binary(cx, side, column, edge), model->dtype);
}

cn_tensor *cn_triangle(cn_ctx *cx, cn_tensor *x, cn_map_op side, int64_t diagonal) {
  if (!cn_require_rank(cx, x, "the tensor", 2, CN_MAX_RANK)) return NULL;
  cn_tensor *kept =
      cn_triangle_mask(cx, x, x->shape[x->rank - 2], x->shape[x->rank - 1], side, diagonal);
  return cn_select(cx, kept, x, cn_number(cx, x, 0));
}
