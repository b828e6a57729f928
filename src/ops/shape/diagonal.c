/* A diagonal is every (columns + 1)th element of its flattened matrix. */
#include "ops/ops.h"

static int64_t first_of(int64_t columns, int64_t offset) {
  return offset >= 0 ? offset : -offset * columns;
}

cn_tensor *cn_diagonal(cn_ctx *cx, cn_tensor *matrices, int64_t offset) {
  if (cn_failed(cx)) return NULL;
  cn_dims flat = cn_shape_of(matrices);
  int last = --flat.count - 1;
  int64_t rows = flat.at[last], columns = flat.at[last + 1];
  flat.at[last] = rows * columns;
  offset = cn_clamp(offset, -rows, columns);
  int64_t length = cn_min(rows + cn_min(offset, 0), columns - cn_max(offset, 0));
  return cn_narrow(cx, cn_reshape(cx, matrices, flat), last, first_of(columns, offset), length,
                   columns + 1);
}

cn_tensor *cn_diagonal_matrices(cn_ctx *cx, cn_tensor *vectors, int64_t offset) {
  enum { LONGEST_SIDE = 1 << 24 };
  if (cn_failed(cx) || !cn_require_room(cx, vectors->rank + 1)) return NULL;
  int last = vectors->rank - 1;
  int64_t side = vectors->shape[last] + cn_max(offset, -offset);
  if (side > LONGEST_SIDE) {
    return cn_fail(cx, CN_ERR_SIZE,
                   "a matrix of side %" PRId64 " passes the limit of 2^48 elements.", side);
  }
  cn_tensor *flat = cn_widen(cx, vectors, last, first_of(side, offset), side * side, side + 1);
  return cn_reshape(cx, flat, cn_batched_shape(cn_dims_from(vectors->shape, last), side, side));
}

cn_tensor *cn_diag(cn_ctx *cx, cn_tensor *x, int64_t offset) {
  if (!cn_require_rank(cx, x, "the tensor", 1, 2)) return NULL;
  return x->rank == 1 ? cn_diagonal_matrices(cx, x, offset)
                      : cn_clone(cx, cn_diagonal(cx, x, offset));
}
