/* A piece of one of b's panels stays in L1 while all the rows of a pass by. */
#include "cpu/kernels/indirect_gemm.h"

/* `p` is one piece of one panel. `vectors` is a constant at every call. */
CN_SHARED void multiply_rows(const indirect_problem *p, int64_t first, int vectors) {
  const real *rows[TILE_ROWS];
  vec sums[TILE_ROWS][2];
  /* A tile that hangs over the end repeats the last row, and does not store it again. */
  UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
    int64_t row = cn_min(first + r, p->m - 1);
    rows[r] = p->a + p->a_rows[row];
    __builtin_prefetch(p->c + p->c_rows[row], 1);
    sums[r][0] = sums[r][1] = (vec){0};
  }
  const real *b = p->b;
#pragma GCC unroll 4
  for (int64_t k = 0; k < p->k; k++, b += TILE_COLUMNS) {
    int64_t column = p->a_columns[k];
    vec line[2];
    UNROLLED for (int v = 0; v < vectors; v++) line[v] = vec_load(b + v * LANES);
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
      UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] += rows[r][column] * line[v];
    }
  }
  UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
    if (first + r >= p->m) return;
    real *c = p->c + p->c_rows[first + r];
    UNROLLED for (int v = 0; v < vectors; v++) {
      if (p->accumulate) sums[r][v] += vec_load(c + v * LANES);
      if (p->bias) sums[r][v] += vec_load(p->bias + v * LANES);
      vec_store(c + v * LANES, sums[r][v]);
    }
  }
}

static void multiply_wide(indirect_problem p) {
  for (int64_t first = 0; first < p.m; first += TILE_ROWS) multiply_rows(&p, first, 2);
}

static void multiply_narrow(indirect_problem p) {
  for (int64_t first = 0; first < p.m; first += TILE_ROWS) multiply_rows(&p, first, 1);
}

void indirect_gemm(const indirect_problem *p) {
  int64_t depth = cn_even_share(p->k, INDIRECT_DEPTH);
  for (int64_t k = 0; k < p->k; k += depth) {
    for (int64_t column = 0; column < p->n; column += TILE_COLUMNS) {
      indirect_problem piece = *p;
      piece.k = cn_min(depth, p->k - k);
      piece.a_columns += k;
      piece.b += column * p->k + k * TILE_COLUMNS;
      piece.c += column;
      piece.bias = p->bias && k + depth >= p->k ? p->bias + column : NULL;
      piece.accumulate = p->accumulate || k > 0;
      (p->n - column > LANES ? multiply_wide : multiply_narrow)(piece);
    }
  }
}
