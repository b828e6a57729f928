#include "core/sparse.h"

#include "core/run.h"

cn_tensor *cn_sparse_zeros(cn_ctx *cx, cn_tensor *x, int64_t rows) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *marks = cn_empty(cx, x->pool, CN_FLOAT32, 1, &rows);
  if (!marks || !cn_run(cx, &(cn_launch){CN_COPY, .in = {cn_number(cx, marks, 0)}, .out = {marks}}))
    return NULL;
  x->storage->marks = marks->storage;
  marks->storage->refs++;
  return x;
}

cn_sparse_rows cn_sparse_rows_of(cn_ctx *cx, const cn_tensor *x) {
  cn_tensor marks = {.pool = x->pool, .storage = x->storage->marks, .dtype = CN_FLOAT32};
  int64_t rows = cn_storage_length(&marks);
  cn_sparse_rows sparse = {
      cn_alias(cx, x, 2, (int64_t[]){rows, cn_storage_length(x) / rows}, NULL, 0),
      cn_alias(cx, &marks, 2, (int64_t[]){rows, 1}, NULL, 0)};
  if (sparse.values) sparse.values->ignores_marks = true;
  return sparse;
}

bool cn_make_dense(cn_ctx *cx, const cn_tensor *x) {
  if (!x->storage->marks || cn_failed(cx)) return !cn_failed(cx);
  cn_scope scope = cn_scope_open(cx);
  cn_sparse_rows sparse = cn_sparse_rows_of(cx, x);
  if (cn_run(cx, &(cn_launch){CN_SELECT, .in = {sparse.marks, sparse.values, cn_number(cx, x, 0)},
                              .out = {sparse.values},
                              .attrs.map.compute = cn_compute_dtype(x->dtype)})) {
    cn_storage_release(cx, x->storage->marks);
    x->storage->marks = NULL;
  }
  cn_scope_close(cx, scope, NULL);
  return !cn_failed(cx);
}
