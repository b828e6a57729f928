/* Reading b is what takes the time, so it is read once, along its lines, and widened in registers.
 */
#include "cpu/kernels/products/narrow_gemv.h"

#include "cpu/kernels/simd/halves.h"
#include "cpu/kernels/simd/transpose.h"

#if CN_REAL_BITS == 32

enum {
  LINES = 4,
  /* The rows of a that share a widened vector, as far as there are registers for their sums. */
  ROWS = VEC_REGISTERS / 2 / LINES,
  LINE_ELEMENTS = 64 / sizeof(uint16_t), /* In a cache line. */
  /* The sums for a row-major b stay in L1. */
  BLOCK_REALS = 4096,
};

static void store_sum(const gemm_problem *p, int64_t row, int64_t column, real sum) {
  real *c = p->c + row * p->c_stride + column;
  if (p->accumulate) sum += *c;
  *c = p->bias ? sum + p->bias[row * p->bias_stride + column] : sum;
}

#define FOR_EACH_SUM(statement)                         \
  UNROLLED for (int r = 0; r < rows; r++) {             \
    UNROLLED for (int j = 0; j < LINES; j++) statement; \
  }

/* Column-major: the dot products of `rows` rows with LINES columns, of which the last may repeat.
 * `rows` and `dtype` are constants at every call. */
CN_SHARED void dot_tile(const gemm_problem *p, int64_t row, int64_t column, int rows,
                        cn_dtype dtype) {
  const int64_t depth = p->k, stride = p->narrow_b.column_stride, a_stride = p->a.row_stride;
  const real *a = p->a.data + row * a_stride;
  const uint16_t *lines[LINES];
  vec sums[ROWS][LINES], wide[LINES];
  UNROLLED for (int j = 0; j < LINES; j++) lines[j] =
      (const uint16_t *)p->narrow_b.data + cn_min(column + j, p->n - 1) * stride;
  FOR_EACH_SUM(sums[r][j] = (vec){0})
  int64_t k = 0;
  for (; k + LINE_ELEMENTS <= depth; k += LINE_ELEMENTS) {
    /* Short lines end before the processor has learnt to fetch ahead. */
    UNROLLED for (int j = 0; j < LINES; j++) __builtin_prefetch(lines[j] + LINES * stride + k);
#pragma GCC unroll 2
    for (int64_t at = k; at < k + LINE_ELEMENTS; at += LANES) {
      UNROLLED for (int j = 0; j < LINES; j++) wide[j] = vec_load_narrow(lines[j] + at, dtype);
      FOR_EACH_SUM(sums[r][j] += vec_load(a + r * a_stride + at) * wide[j])
    }
  }
  /* The last vector overlaps the one before it. */
  for (; k < depth && depth >= LANES; k += LANES) {
    int64_t count = cn_min(LANES, depth - k), at = k + count - LANES;
    UNROLLED for (int j = 0; j < LINES; j++) wide[j] = vec_load_narrow(lines[j] + at, dtype);
    FOR_EACH_SUM(sums[r][j] += vec_last(vec_load(a + r * a_stride + at) * wide[j], count))
  }
  real totals[ROWS][LINES];
  FOR_EACH_SUM(totals[r][j] = vec_sum(sums[r][j]))
  for (int r = 0; r < rows; r++) {
    for (int j = 0; j < LINES && column + j < p->n; j++) {
      for (int64_t at = k; at < depth; at++)
        totals[r][j] += a[r * a_stride + at] * narrow_to_real(lines[j][at], dtype);
      store_sum(p, row + r, column + j, totals[r][j]);
    }
  }
}

CN_SHARED void dot_columns(const gemm_problem *p, cn_dtype dtype) {
  for (int64_t column = 0; column < p->n; column += LINES) {
    int64_t row = 0;
    for (; row + ROWS <= p->m; row += ROWS) dot_tile(p, row, column, ROWS, dtype);
    for (; row < p->m; row++) dot_tile(p, row, column, 1, dtype);
  }
}

/* Row-major: adds `lines` of b's rows, weighted by each row of a, to sums of [m, stride]. The last
 * vector may overlap the one before it, but has its own sums. `lines` is a constant too. */
CN_SHARED void add_lines(const gemm_problem *p, real *sums, int64_t stride, int64_t k,
                         int64_t first, int64_t columns, int lines, cn_dtype dtype) {
  const int64_t b_stride = p->narrow_b.row_stride, a_stride = p->a.row_stride, rows = p->m;
  const uint16_t *b = (const uint16_t *)p->narrow_b.data + k * b_stride + first;
  const real *a = p->a.data + k;
  for (int64_t next = 0; next < columns; next += LANES) {
    const uint16_t *at = b + cn_min(next, columns - LANES);
    vec wide[LINES];
    UNROLLED for (int j = 0; j < lines; j++) {
      __builtin_prefetch(at + (j + 2 * LINES) * b_stride);
      wide[j] = vec_load_narrow(at + j * b_stride, dtype);
    }
    for (int64_t row = 0; row < rows; row++) {
      vec sum = vec_load(sums + row * stride + next);
      UNROLLED for (int j = 0; j < lines; j++) sum += a[row * a_stride + j] * wide[j];
      vec_store(sums + row * stride + next, sum);
    }
  }
}

CN_SHARED void sum_rows(const gemm_problem *p, cn_dtype dtype) {
  _Alignas(64) real sums[BLOCK_REALS];
  int64_t stride = cn_round_up(even_block(p->n, BLOCK_REALS / p->m / LANES * LANES, LANES), LANES);
  for (int64_t first = 0; first < p->n; first += stride) {
    int64_t columns = cn_min(stride, p->n - first), k = 0;
    memset(sums, 0, (size_t)(p->m * stride) * sizeof(real));
    for (; k + LINES <= p->k; k += LINES)
      add_lines(p, sums, stride, k, first, columns, LINES, dtype);
    for (; k < p->k; k++) add_lines(p, sums, stride, k, first, columns, 1, dtype);
    int64_t whole = columns / LANES * LANES, overlap = LANES - columns % LANES;
    for (int64_t row = 0; row < p->m; row++) {
      for (int64_t j = 0; j < columns; j++)
        store_sum(p, row, first + j, sums[row * stride + j + (j < whole ? 0 : overlap)]);
    }
  }
}

CN_SHARED void multiply(const gemm_problem *p, cn_dtype dtype) {
  if (p->narrow_b.column_stride == 1) {
    sum_rows(p, dtype);
  } else {
    dot_columns(p, dtype);
  }
}

void narrow_gemv(const gemm_problem *problem, real *scratch) {
  gemm_problem p = *problem;
  if (p.a.column_stride != 1) {
    transpose_block(scratch, p.k, p.a.data, p.a.column_stride, p.k, p.m);
    p.a = row_major(scratch, p.k);
  }
  if (p.narrow_b.dtype == CN_BFLOAT16) {
    multiply(&p, CN_BFLOAT16);
  } else {
    multiply(&p, CN_FLOAT16);
  }
}

#endif
