/* A few rows times a column-major b, as when a small batch meets a layer's weight. Packing b would
 * cost nearly as much as the product. So this computes the transposed product, in which b is the
 * left operand and is read where it lies, and only the few rows are transposed. */
#include "cpu/kernels/products/gemm.h"
#include "cpu/kernels/simd/transpose.h"

enum { BLOCK_COLUMNS = 16 * TILE_ROWS };

int64_t few_rows_scratch_reals(int64_t m, int64_t k) {
  return cn_round_up((k + BLOCK_COLUMNS) * cn_round_up(m, LANES), TILE_COLUMNS) +
         gemm_scratch_reals(m, k);
}

void gemm_few_rows(const gemm_problem *p, real *scratch) {
  int64_t lanes = cn_round_up(p->m, LANES);
  real *rows = scratch, *results = rows + p->k * lanes;
  real *gemm_scratch = scratch + cn_round_up((p->k + BLOCK_COLUMNS) * lanes, TILE_COLUMNS);
  if (p->m < lanes) memset(rows, 0, (size_t)(p->k * lanes) * sizeof(real));
  transpose_block(rows, lanes, p->a.data, p->a.row_stride, p->m, p->k);
  packed_b kept = {0};
  for (int64_t first = 0; first < p->n; first += BLOCK_COLUMNS) {
    int64_t columns = cn_min(BLOCK_COLUMNS, p->n - first);
    gemm(&(gemm_problem){columns, lanes, p->k, transposed(starting_at(p->b, 0, first)),
                         row_major(rows, lanes), results, lanes, .kept = &kept},
         gemm_scratch);
    transpose_block(p->c + first, p->c_stride, results, lanes, columns, p->m);
    for (int64_t row = 0; p->bias && row < p->m; row++) {
      real *restrict c = p->c + row * p->c_stride + first;
      const real *restrict bias = p->bias + row * p->bias_stride + first;
      for (int64_t j = 0; j < columns; j++) c[j] += bias[j];
    }
  }
}
