/* A block of b is packed to stay in L2. Six rows of a then sit in L1 while its panels stream by,
 * so a row-major a needs no packing, and c is written along its rows. */
#include "cpu/kernels/gemm.h"

#include "cpu/kernels/transpose.h"

enum {
  MAX_DEPTH = 256,
  B_BLOCK_REALS = (256 << 10) / sizeof(real),
  /* The rows of a column-major a that are packed at a time. */
  A_BLOCK_ROWS = 8 * TILE_ROWS,
};

typedef struct tile {
  int64_t depth;
  matrix a;
  const real *b;
  int64_t b_stride;
  real *c;
  int64_t c_stride;
  const real *bias;
  bool accumulate;
} tile;

/* `rows` and `vectors` are constants at every call, so the sums live in registers. */
CN_SHARED void multiply_tile(const tile *t, int rows, int vectors) {
  vec sums[TILE_ROWS][2];
  for (int r = 0; r < rows; r++) {
    for (int v = 0; v < vectors; v++) sums[r][v] = (vec){0};
    __builtin_prefetch(t->c + r * t->c_stride + vectors * LANES - 1, 1);
  }
  const real *a = t->a.data, *b = t->b;
  int64_t a_row = t->a.row_stride, a_step = t->a.column_stride, b_step = t->b_stride;
#pragma GCC unroll 2
  for (int64_t k = t->depth; k > 0; k--, a += a_step, b += b_step) {
    vec line[2];
    for (int v = 0; v < vectors; v++) line[v] = vec_load(b + v * LANES);
    for (int r = 0; r < rows; r++) {
      for (int v = 0; v < vectors; v++) sums[r][v] += a[r * a_row] * line[v];
    }
  }
  real *c = t->c;
  const real *bias = t->bias;
  int64_t c_stride = t->c_stride;
  bool accumulate = t->accumulate;
#pragma GCC unroll 6
  for (int r = 0; r < rows; r++) {
#pragma GCC unroll 2
    for (int v = 0; v < vectors; v++) {
      vec sum = sums[r][v];
      if (bias) sum += vec_load(bias + v * LANES);
      if (accumulate) sum += vec_load(c + r * c_stride + v * LANES);
      vec_store(c + r * c_stride + v * LANES, sum);
    }
  }
}

#define TILE_KERNELS(rows)                   \
  static void narrow_##rows(const tile *t) { \
    multiply_tile(t, rows, 1);               \
  }                                          \
  static void wide_##rows(const tile *t) {   \
    multiply_tile(t, rows, 2);               \
  }
TILE_KERNELS(1)
TILE_KERNELS(2)
TILE_KERNELS(3) TILE_KERNELS(4) TILE_KERNELS(5) TILE_KERNELS(6)

    static void (*const tile_kernels[TILE_ROWS][2])(const tile *) = {
        {narrow_1, wide_1}, {narrow_2, wide_2}, {narrow_3, wide_3},
        {narrow_4, wide_4}, {narrow_5, wide_5}, {narrow_6, wide_6},
};

/* A tile that ends in the middle of a vector goes through a buffer. */
static void multiply_ragged_tile(const tile *t, int64_t rows, int64_t columns) {
  real buffer[TILE_ROWS * TILE_COLUMNS];
  tile whole = {t->depth, t->a, t->b, t->b_stride, buffer, TILE_COLUMNS, NULL, false};
  tile_kernels[rows - 1][columns > LANES](&whole);
  for (int64_t r = 0; r < rows; r++) {
    real *c = t->c + r * t->c_stride;
    for (int64_t j = 0; j < columns; j++) {
      real sum = buffer[r * TILE_COLUMNS + j];
      if (t->bias) sum += t->bias[j];
      c[j] = t->accumulate ? sum + c[j] : sum;
    }
  }
}

/* Fewer than four rows cannot keep the FMA units busy, so a short remainder is shared out. */
CN_SHARED int64_t next_rows(int64_t remaining) {
  if (remaining <= TILE_ROWS) return remaining;
  return remaining < TILE_ROWS + 4 ? (remaining + 1) / 2 : TILE_ROWS;
}

/* Into panels of [depth, TILE_COLUMNS], the last one padded with zeros. */
static void pack_b(real *panels, matrix b, int64_t depth, int64_t columns) {
  int64_t whole = columns / TILE_COLUMNS * TILE_COLUMNS;
  if (whole < columns)
    memset(panels + whole * depth, 0, (size_t)(depth * TILE_COLUMNS) * sizeof(real));
  if (b.column_stride != 1) {
    for (int64_t j = 0; j < columns; j += TILE_COLUMNS) {
      transpose_block(panels + j * depth, TILE_COLUMNS, b.data + j * b.column_stride,
                      b.column_stride, cn_min(TILE_COLUMNS, columns - j), depth);
    }
    return;
  }
  /* A few rows at a time: reads run along rows, and writes along panels. */
  for (int64_t first = 0; first < depth; first += 8) {
    int64_t last = cn_min(depth, first + 8);
    for (int64_t j = 0; j < whole; j += TILE_COLUMNS) {
      for (int64_t k = first; k < last; k++) {
        const real *from = b.data + k * b.row_stride + j;
        real *to = panels + j * depth + k * TILE_COLUMNS;
        vec_store(to, vec_load(from));
        vec_store(to + LANES, vec_load(from + LANES));
      }
    }
    for (int64_t k = first; whole < columns && k < last; k++) {
      for (int64_t j = whole; j < columns; j++)
        panels[whole * depth + k * TILE_COLUMNS + j - whole] = b.data[k * b.row_stride + j];
    }
  }
}

/* A column-major a, into one panel of [depth, TILE_ROWS] for each tile's rows. */
static void pack_a(real *restrict panels, matrix a, int64_t rows, int64_t depth) {
  for (int64_t k = 0; k < depth; k++) {
    const real *restrict from = a.data + k * a.column_stride;
    real *to = panels + k * TILE_ROWS;
    for (int64_t row = 0, count; row < rows; row += count, to += depth * TILE_ROWS) {
      count = next_rows(rows - row);
      if (row + TILE_ROWS <= rows) {
        memcpy(to, from + row, TILE_ROWS * sizeof(real));
      } else {
        for (int64_t r = 0; r < count; r++) to[r] = from[row + r];
      }
    }
  }
}

/* One block of b: its first `direct` columns are read in place, and the rest from panels. */
typedef struct b_block {
  matrix source;
  int64_t depth, columns, direct;
  const real *panels;
} b_block;

/* Sweeps one tile's rows across a block. `t` arrives pointing at the block's first column. */
CN_SHARED void multiply_strip(tile t, int64_t rows, const b_block *b) {
  for (int64_t j = 0; j < b->columns; j += TILE_COLUMNS) {
    int64_t columns = cn_min(TILE_COLUMNS, b->columns - j);
    t.b = j < b->direct ? b->source.data + j : b->panels + (j - b->direct) * b->depth;
    t.b_stride = j < b->direct ? b->source.row_stride : TILE_COLUMNS;
    if (columns % LANES == 0) {
      tile_kernels[rows - 1][columns > LANES](&t);
    } else {
      multiply_ragged_tile(&t, rows, columns);
    }
    t.c += columns;
    if (t.bias) t.bias += columns;
  }
}

static void multiply_block(const gemm_problem *p, const b_block *b, int64_t column, int64_t k,
                           real *a_panels) {
  bool packs_a = p->a.column_stride != 1 && !p->in_cache;
  tile t = {.depth = b->depth,
            .c_stride = p->c_stride,
            .bias = k == 0 && p->bias ? p->bias + column : NULL,
            .accumulate = k > 0 || p->accumulate};
  for (int64_t first = 0; first < p->m; first += A_BLOCK_ROWS) {
    int64_t block_rows = cn_min(A_BLOCK_ROWS, p->m - first);
    matrix a = starting_at(p->a, first, k);
    if (packs_a) pack_a(a_panels, a, block_rows, b->depth);
    const real *panel = a_panels;
    for (int64_t row = 0, rows; row < block_rows; row += rows, panel += b->depth * TILE_ROWS) {
      rows = next_rows(block_rows - row);
      t.a = packs_a ? (matrix){panel, 1, TILE_ROWS} : starting_at(a, row, 0);
      t.c = p->c + (first + row) * p->c_stride + column;
      multiply_strip(t, rows, b);
    }
  }
}

int64_t gemm_scratch_reals(int64_t n, int64_t k) {
  int64_t depth = cn_min(k, MAX_DEPTH);
  return cn_min(depth * cn_round_up(n, TILE_COLUMNS), B_BLOCK_REALS) + depth * A_BLOCK_ROWS;
}

/* The size of equal blocks, each at most `most`, that cover `total`. */
static int64_t even_block(int64_t total, int64_t most, int64_t multiple) {
  return total <= most ? total
                       : cn_round_up(cn_ceil_div(total, cn_ceil_div(total, most)), multiple);
}

void gemm(const gemm_problem *p, real *scratch) {
  int64_t block_depth = even_block(p->k, MAX_DEPTH, LANES);
  int64_t block_columns =
      even_block(p->n, B_BLOCK_REALS / block_depth / TILE_COLUMNS * TILE_COLUMNS, TILE_COLUMNS);
  real *a_panels = scratch + block_depth * cn_round_up(block_columns, TILE_COLUMNS);
  bool reads_b_in_place = p->b.column_stride == 1 && (p->in_cache || p->n <= TILE_COLUMNS);

  for (int64_t column = 0; column < p->n; column += block_columns) {
    for (int64_t k = 0; k < p->k; k += block_depth) {
      b_block b = {starting_at(p->b, k, column), cn_min(block_depth, p->k - k),
                   cn_min(block_columns, p->n - column), 0, scratch};
      if (reads_b_in_place)
        b.direct = b.columns % LANES == 0 ? b.columns : b.columns / TILE_COLUMNS * TILE_COLUMNS;
      if (b.direct < b.columns)
        pack_b(scratch, starting_at(b.source, 0, b.direct), b.depth, b.columns - b.direct);
      multiply_block(p, &b, column, k, a_panels);
    }
  }
}
