/* A piece of one of b's panels stays in L1 while all the rows of a pass by. */
#include "cpu/kernels/products/indirect_gemm.h"

#include "cpu/kernels/simd/multiply_add.h"

/* `p` is one piece of one or two panels, and the offsets are one tile's. `vectors` is a constant at
 * every call. */
CN_SHARED void multiply_tile(const indirect_problem *restrict p, const int64_t *a_rows,
                             const int64_t *c_rows, int64_t panel_stride, int vectors) {
  const real *rows[TILE_ROWS];
  vec sums[TILE_ROWS][DOUBLE_VECTORS];
  UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
    rows[r] = p->a + a_rows[r];
    prefetch_to_write(p->c + c_rows[r], vectors * LANES);
    UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (vec){0};
  }
  const real *b = p->b;
#pragma GCC unroll 4
  for (int64_t k = 0; k < p->k; k++, b += TILE_COLUMNS) {
    int64_t column = p->a_columns[k];
    vec line[DOUBLE_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) line[v] =
        vec_load(b + v / 2 * panel_stride + v % 2 * LANES);
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
      ADD_SCALED(sums[r], rows[r][column], line, vectors);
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

CN_SHARED void multiply_panel(const indirect_problem *p, int64_t panel_stride, int vectors) {
  int64_t last_a_rows[TILE_ROWS], last_c_rows[TILE_ROWS];
  for (int64_t first = 0; first < p->m; first += TILE_ROWS) {
    bool hangs_over = first + TILE_ROWS > p->m;
    for (int r = 0; hangs_over && r < TILE_ROWS; r++) {
      last_a_rows[r] = p->a_rows[cn_min(first + r, p->m - 1)];
      last_c_rows[r] = p->c_rows[cn_min(first + r, p->m - 1)];
    }
    multiply_tile(p, hangs_over ? last_a_rows : p->a_rows + first,
                  hangs_over ? last_c_rows : p->c_rows + first, panel_stride, vectors);
  }
}

#define PANEL_KERNEL(vectors)                                                \
  static void multiply_##vectors(indirect_problem p, int64_t panel_stride) { \
    multiply_panel(&p, panel_stride, vectors);                               \
  }
PANEL_KERNEL(1)
PANEL_KERNEL(2)
PANEL_KERNEL(3)
PANEL_KERNEL(4)

static void (*const panel_kernels[DOUBLE_VECTORS])(indirect_problem, int64_t) = {
    multiply_1, multiply_2, HAS_DOUBLE_TILES ? multiply_3 : NULL,
    HAS_DOUBLE_TILES ? multiply_4 : NULL};

void indirect_gemm(const indirect_problem *p) {
  int64_t depth = indirect_block_depth(p);
  for (int64_t k = 0; k < p->k; k += depth) {
    for (int64_t column = 0, vectors; column < p->n; column += vectors * LANES) {
      int64_t left = (p->n - column) / LANES;
      /* One vector alone cannot keep the FMA units busy, so five go as two and three. */
      vectors = cn_min(left, HAS_DOUBLE_TILES && left != DOUBLE_VECTORS + 1 ? DOUBLE_VECTORS : 2);
      indirect_problem piece = *p;
      piece.k = cn_min(depth, p->k - k);
      piece.a_columns += k;
      piece.b += column * p->k + k * TILE_COLUMNS;
      piece.c += column;
      piece.bias = p->bias && k + depth >= p->k ? p->bias + column : NULL;
      piece.accumulate = p->accumulate || k > 0;
      panel_kernels[vectors - 1](piece, TILE_COLUMNS * p->k);
    }
  }
}
