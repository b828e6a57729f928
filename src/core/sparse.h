/* An embedding's gradient is zero in most rows, which are not worth writing or reading.
 *
 * A sparse storage has one mark for each row, and only the marked rows have been written. The zeros
 * are filled in as soon as anything asks for its data, so only code that wants to gain from this
 * has to know of it: the rule that takes rows, and the optimizers.
 */
#ifndef CN_CORE_SPARSE_H
#define CN_CORE_SPARSE_H

#include "core/tensor.h"

typedef struct cn_sparse_rows {
  cn_tensor *values; /* [rows, length], which commands get as it lies. */
  cn_tensor *marks;  /* float32 [rows, 1], which is 0 where the row counts as zeros. */
} cn_sparse_rows;

static inline bool cn_is_sparse(const cn_tensor *x) {
  return x && x->storage && x->storage->marks && cn_is_dense(x) && x->numel == cn_storage_length(x);
}

/* Makes a new, dense tensor all zeros, without writing to it. Returns it. */
cn_tensor *cn_sparse_zeros(cn_ctx *cx, cn_tensor *x, int64_t rows);
/* For a tensor that passes cn_is_sparse. */
cn_sparse_rows cn_sparse_rows_of(cn_ctx *cx, const cn_tensor *x);
/* Writes the zeros of x's storage, if it is sparse. False after a failure. */
bool cn_make_dense(cn_ctx *cx, const cn_tensor *x);

#endif
