#include "cpu/kernels/products/gemv.h"

enum { OUTPUT_BLOCK = 2048, LINES_AT_ONCE = 4, COLUMN_RUN = 256, PAGE_REALS = 4096 / sizeof(real) };

/* Row-major: `rows` dot products that share each load of x. */
CN_SHARED void dot_rows(double *totals, const real *a, int64_t stride, const real *x, int64_t depth,
                        int rows) {
  for (int r = 0; r < rows; r++) totals[r] = 0;
  if (depth < LANES) {
    for (int64_t k = 0; k < depth; k++) {
      for (int r = 0; r < rows; r++) totals[r] += (double)a[r * stride + k] * x[k];
    }
    return;
  }
  /* A row within a page ends before the processor has learnt to fetch ahead. Longer ones would
   * push each other out of the nearest cache. */
  bool fetches_ahead = depth <= PAGE_REALS;
  for (int64_t k = 0, end; k < depth; k = end) {
    /* An initializer would put the sums in memory. */
    vec sums[LINES_AT_ONCE][2];
    UNROLLED for (int r = 0; r < rows; r++) sums[r][0] = sums[r][1] = (vec){0};
    for (end = cn_min(depth, k + SUM_RUN); k + 2 * LANES <= end; k += 2 * LANES) {
      UNROLLED for (int r = 0; r < rows; r++) {
        if (fetches_ahead) prefetch_to_read(a + (r + rows) * stride + k, 2 * LANES);
        UNROLLED for (int v = 0; v < 2; v++) sums[r][v] +=
            vec_load(a + r * stride + k + v * LANES) * vec_load(x + k + v * LANES);
      }
    }
    /* The last vector overlaps the one before it. */
    for (; k < end; k += LANES) {
      int64_t count = cn_min(LANES, end - k), at = k + count - LANES;
      UNROLLED for (int r = 0; r < rows; r++) {
        sums[r][0] += vec_last(vec_load(a + r * stride + at) * vec_load(x + at), count);
      }
    }
    UNROLLED for (int r = 0; r < rows; r++) totals[r] += vec_sum(sums[r][0] + sums[r][1]);
  }
}

/* Column-major: a weighted sum of columns. */
static void sum_columns(double *totals, const real *a, int64_t stride, const real *x, int64_t depth,
                        int64_t rows) {
  real sums[OUTPUT_BLOCK];
  for (int64_t r = 0; r < rows; r++) totals[r] = 0;
  for (int64_t k = 0; k < depth;) {
    int64_t end = cn_min(depth, k + COLUMN_RUN);
    for (int64_t r = 0; r < rows; r++) sums[r] = 0;
    for (; k + LINES_AT_ONCE <= end; k += LINES_AT_ONCE) {
      for (int64_t r = 0; r < rows; r++) {
        for (int j = 0; j < LINES_AT_ONCE; j++) sums[r] += a[(k + j) * stride + r] * x[k + j];
      }
    }
    for (; k < end; k++) {
      for (int64_t r = 0; r < rows; r++) sums[r] += a[k * stride + r] * x[k];
    }
    for (int64_t r = 0; r < rows; r++) totals[r] += sums[r];
  }
}

static void add_to_totals(double *totals, const real *terms, int64_t stride, int64_t rows) {
  for (int64_t r = 0; r < rows; r++) totals[r] += terms[r * stride];
}

static void store_totals(real *c, int64_t stride, const double *totals, int64_t rows) {
  /* Compilers vectorize only the first. */
  if (stride == 1) {
    for (int64_t r = 0; r < rows; r++) c[r] = (real)totals[r];
  } else {
    for (int64_t r = 0; r < rows; r++) c[r * stride] = (real)totals[r];
  }
}

void gemv(const gemm_problem *p, bool row_vector, real *scratch) {
  /* A row vector times b is b's transpose times a column vector. */
  matrix a = row_vector ? transposed(p->b) : p->a;
  matrix vector = row_vector ? transposed(p->a) : p->b;
  int64_t outputs = row_vector ? p->n : p->m;
  int64_t c_stride = row_vector ? 1 : p->c_stride, bias_stride = row_vector ? 1 : p->bias_stride;
  const real *x = vector.data;
  if (vector.row_stride != 1) {
    for (int64_t k = 0; k < p->k; k++) scratch[k] = x[k * vector.row_stride];
    x = scratch;
  }

  for (int64_t first = 0; first < outputs; first += OUTPUT_BLOCK) {
    int64_t rows = cn_min(OUTPUT_BLOCK, outputs - first);
    const real *block = a.data + first * a.row_stride;
    double totals[OUTPUT_BLOCK];
    if (a.column_stride == 1) {
      int64_t r = 0;
      for (; r + LINES_AT_ONCE <= rows; r += LINES_AT_ONCE)
        dot_rows(totals + r, block + r * a.row_stride, a.row_stride, x, p->k, LINES_AT_ONCE);
      for (; r < rows; r++)
        dot_rows(totals + r, block + r * a.row_stride, a.row_stride, x, p->k, 1);
    } else {
      sum_columns(totals, block, a.column_stride, x, p->k, rows);
    }
    /* Separate passes, since Clang does not vectorize one with these branches in it. */
    real *c = p->c + first * c_stride;
    if (p->bias) add_to_totals(totals, p->bias + first * bias_stride, bias_stride, rows);
    if (p->accumulate) add_to_totals(totals, c, c_stride, rows);
    store_totals(c, c_stride, totals, rows);
  }
}
