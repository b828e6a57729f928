/* A piece of one of b's panels stays in L1 while all the rows of a pass by. */
#include "cpu/kernels/indirect_gemm.h"

/* `p` is one piece of one panel, and the offsets are one tile's. `vectors` is a constant at every
 * call. */
CN_SHARED void multiply_tile(const indirect_problem *p, const int64_t *a_rows,
                             const int64_t *c_rows, int vectors) {
  const real *rows[TILE_ROWS];
  vec sums[TILE_ROWS][2];
  UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
    rows[r] = p->a + a_rows[r];
    __builtin_prefetch(p->c + c_rows[r], 1);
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
  OPAQUE(c_rows);
  /* Every row is read before any is written, as the last tile may repeat one. */
  UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
    UNROLLED for (int v = 0; v < vectors; v++) {
      if (p->accumulate) sums[r][v] += vec_load(p->c + c_rows[r] + v * LANES);
      if (p->bias) sums[r][v] += vec_load(p->bias + v * LANES);
    }
  }
  UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
    real *c = p->c + c_rows[r];
    UNROLLED for (int v = 0; v < vectors; v++) vec_store(c + v * LANES, sums[r][v]);
  }
}

CN_SHARED void multiply_panel(const indirect_problem *p, int vectors) {
  int64_t last_a_rows[TILE_ROWS], last_c_rows[TILE_ROWS];
  for (int64_t first = 0; first < p->m; first += TILE_ROWS) {
    bool hangs_over = first + TILE_ROWS > p->m;
    for (int r = 0; hangs_over && r < TILE_ROWS; r++) {
      last_a_rows[r] = p->a_rows[cn_min(first + r, p->m - 1)];
      last_c_rows[r] = p->c_rows[cn_min(first + r, p->m - 1)];
    }
    multiply_tile(p, hangs_over ? last_a_rows : p->a_rows + first,
                  hangs_over ? last_c_rows : p->c_rows + first, vectors);
  }
}

static void multiply_wide(indirect_problem p) {
  multiply_panel(&p, 2);
}

static void multiply_narrow(indirect_problem p) {
  multiply_panel(&p, 1);
}

void indirect_gemm(const indirect_problem *p) {
  int64_t depth = indirect_block_depth(p);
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
