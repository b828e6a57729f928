/* A block of b is packed to stay in L2. Six rows of a then sit in L1 while its panels stream by,
 * so a row-major a needs no packing, and c is written along its rows. */
#include "cpu/kernels/gemm.h"

#include "cpu/kernels/pack.h"

enum { B_BLOCK_REALS = (256 << 10) / sizeof(real) };

/* One tile's rows of a, against a run of b's panels. */
typedef struct strip {
  int64_t depth, panels;
  matrix a;
  const real *b;
  int64_t b_stride, panel_stride;
  real *c;
  int64_t c_stride;
  const real *bias;
  bool accumulate;
  bool fetches_next_rows; /* Of a row-major a. They may be another piece's, or lie past its end. */
  int64_t bias_stride;
} strip;

/* Each panel fetches its share of the next strip's rows. */
CN_SHARED void fetch_next_rows(const strip *s, int64_t panel, int rows) {
  for (int64_t k = panel * LINE_REALS; k < s->depth; k += s->panels * LINE_REALS) {
    const real *next = s->a.data + rows * s->a.row_stride + k;
    UNROLLED for (int r = 0; r < TILE_ROWS; r++, next += s->a.row_stride) {
      OPAQUE(next);
      __builtin_prefetch(next, 0, 2);
    }
  }
}

#define FOR_EACH_SUM(start, stride, statement)                   \
  UNROLLED for (int r = 0; r < rows; r++, (start) += (stride)) { \
    OPAQUE(start);                                               \
    UNROLLED for (int v = 0; v < vectors; v++) statement;        \
  }

/* `rows` and `vectors` are constants at every call, so the sums live in registers. */
CN_SHARED void multiply_tile(const strip *s, int64_t panel, int rows, int vectors) {
  real *c = s->c + panel * TILE_COLUMNS;
  const real *ends = c + vectors * LANES - 1;
  vec sums[TILE_ROWS][2];
  UNROLLED for (int r = 0; r < rows; r++, ends += s->c_stride) {
    sums[r][0] = sums[r][1] = (vec){0};
    OPAQUE(ends);
    __builtin_prefetch(ends, 1);
  }
  if (s->fetches_next_rows) fetch_next_rows(s, panel, rows);
  const real *a = s->a.data, *b = s->b + panel * s->panel_stride;
#pragma GCC unroll 4
  for (int64_t k = s->depth; k > 0; k--, a += s->a.column_stride, b += s->b_stride) {
    vec line[2];
    UNROLLED for (int v = 0; v < vectors; v++) line[v] = vec_load(b + v * LANES);
    UNROLLED for (int r = 0; r < rows; r++) {
      UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] += a[r * s->a.row_stride] * line[v];
    }
  }
  if (s->accumulate) {
    const real *old = c;
    FOR_EACH_SUM(old, s->c_stride, sums[r][v] += vec_load(old + v * LANES))
  }
  if (s->bias) {
    const real *bias = s->bias + panel * TILE_COLUMNS;
    FOR_EACH_SUM(bias, s->bias_stride, sums[r][v] += vec_load(bias + v * LANES))
  }
  FOR_EACH_SUM(c, s->c_stride, vec_store(c + v * LANES, sums[r][v]))
}

/* The copy tells the compiler that storing results cannot change the strip. */
#define STRIP_KERNEL(name, rows, vectors)                                                       \
  static void name(const strip *given) {                                                        \
    const strip s = *given;                                                                     \
    for (int64_t panel = 0; panel < s.panels; panel++) multiply_tile(&s, panel, rows, vectors); \
  }
#define STRIP_KERNELS(rows) STRIP_KERNEL(narrow_##rows, rows, 1) STRIP_KERNEL(wide_##rows, rows, 2)
STRIP_KERNELS(1)
STRIP_KERNELS(2)
STRIP_KERNELS(3)
STRIP_KERNELS(4)
STRIP_KERNELS(5)
STRIP_KERNELS(6)

static void (*const strip_kernels[TILE_ROWS][2])(const strip *) = {
    {narrow_1, wide_1}, {narrow_2, wide_2}, {narrow_3, wide_3},
    {narrow_4, wide_4}, {narrow_5, wide_5}, {narrow_6, wide_6},
};

/* A tile that ends in the middle of a vector goes through a buffer. */
static void multiply_ragged_tile(const strip *s, int64_t rows, int64_t columns) {
  real buffer[TILE_ROWS * TILE_COLUMNS];
  strip whole = {s->depth, 1, s->a, s->b, s->b_stride, 0, buffer, TILE_COLUMNS, NULL, false};
  strip_kernels[rows - 1][columns > LANES](&whole);
  for (int64_t r = 0; r < rows; r++) {
    real *c = s->c + r * s->c_stride;
    for (int64_t j = 0; j < columns; j++) {
      real sum = buffer[r * TILE_COLUMNS + j];
      if (s->accumulate) sum += c[j];
      c[j] = s->bias ? sum + s->bias[r * s->bias_stride + j] : sum;
    }
  }
}

/* One block of b: its first `direct` columns are read in place, and the rest from panels. */
typedef struct b_block {
  matrix source;
  int64_t depth, columns, direct;
  const real *panels;
} b_block;

/* Points a strip at a block's columns from `column` on. */
CN_SHARED void aim(strip *s, const b_block *b, int64_t column) {
  bool in_place = column < b->direct;
  s->b = in_place ? b->source.data + column : b->panels + (column - b->direct) * b->depth;
  s->b_stride = in_place ? b->source.row_stride : TILE_COLUMNS;
  s->panel_stride = in_place ? TILE_COLUMNS : TILE_COLUMNS * b->depth;
}

/* Sweeps one tile's rows across a block. */
CN_SHARED void multiply_strip(strip s, int64_t rows, const b_block *b) {
  int64_t whole = b->columns / TILE_COLUMNS * TILE_COLUMNS;
  s.panels = whole / TILE_COLUMNS;
  aim(&s, b, 0);
  if (whole > 0) strip_kernels[rows - 1][1](&s);
  if (whole == b->columns) return;

  s.panels = 1;
  s.fetches_next_rows = false;
  s.c += whole;
  if (s.bias) s.bias += whole;
  aim(&s, b, whole);
  if (b->columns - whole == LANES) {
    strip_kernels[rows - 1][0](&s);
  } else {
    multiply_ragged_tile(&s, rows, b->columns - whole);
  }
}

/* Up to A_BLOCK_ROWS rows, from `first` on. Without `a_panels`, a is read where it lies. */
static void multiply_rows(const gemm_problem *p, const b_block *b, int64_t column, int64_t k,
                          int64_t first, const real *a_panels) {
  strip s = {.depth = b->depth,
             .c_stride = p->c_stride,
             .bias_stride = p->bias_stride,
             .accumulate = k > 0 || p->accumulate};
  int64_t end = cn_min(first + A_BLOCK_ROWS, p->m);
  for (int64_t row = first, rows; row < end; row += rows) {
    rows = next_rows(end - row);
    s.a = a_panels ? (matrix){a_panels, 1, TILE_ROWS} : starting_at(p->a, row, k);
    if (a_panels) a_panels += b->depth * TILE_ROWS;
    s.fetches_next_rows = p->a.column_stride == 1 && !p->in_cache;
    s.c = p->c + row * p->c_stride + column;
    if (p->bias && k + b->depth == p->k) s.bias = p->bias + row * p->bias_stride + column;
    multiply_strip(s, rows, b);
  }
}

static void multiply_block(const gemm_problem *p, const b_block *b, int64_t column, int64_t k,
                           real *a_panels) {
  bool packs_a = p->a.column_stride != 1 && !p->in_cache;
  for (int64_t first = 0; first < p->m; first += A_BLOCK_ROWS) {
    int64_t rows = cn_min(A_BLOCK_ROWS, p->m - first);
    if (packs_a) pack_a(a_panels, b->depth, starting_at(p->a, first, k), rows, b->depth);
    multiply_rows(p, b, column, k, first, packs_a ? a_panels : NULL);
  }
}

void gemm_packed(const gemm_problem *p, const real *a_panels, const real *b_panels) {
  b_block b = {.depth = p->k, .columns = p->n, .panels = b_panels};
  multiply_rows(p, &b, 0, 0, 0, a_panels);
}

bool gemm_can_keep_b(int64_t n, int64_t k) {
  return cn_round_up(n, TILE_COLUMNS) <= B_BLOCK_REALS / k;
}

static int64_t a_block_reals(int64_t k) {
  return cn_round_up(cn_min(k, GEMM_DEPTH) * A_BLOCK_ROWS, TILE_COLUMNS);
}

int64_t gemm_scratch_reals(int64_t n, int64_t k) {
  return a_block_reals(k) +
         (gemm_can_keep_b(n, k) ? k * cn_round_up(n, TILE_COLUMNS) : B_BLOCK_REALS);
}

/* Few strips pass over b, and its rows are close enough together to stream well. */
static bool is_barely_reused(const gemm_problem *p) {
  enum { MOST_ROWS = 3 * TILE_ROWS, LONGEST_STRIDE = 16 * LINE_REALS };
  return p->m <= MOST_ROWS && p->b.row_stride <= LONGEST_STRIDE;
}

void gemm(const gemm_problem *p, real *scratch) {
  int64_t block_depth = gemm_block_depth(p->k);
  int64_t block_columns =
      even_block(p->n, B_BLOCK_REALS / block_depth / TILE_COLUMNS * TILE_COLUMNS, TILE_COLUMNS);
  real *a_panels = scratch, *b_panels = scratch + a_block_reals(p->k);
  bool already_packed =
      p->kept && p->kept->source == p->b.data && p->kept->columns == p->n && p->kept->depth == p->k;
  bool reads_b_in_place = !already_packed && p->b.column_stride == 1 &&
                          (p->in_cache || p->n <= TILE_COLUMNS || is_barely_reused(p));
  /* Only a b that is packed whole is kept. */
  bool keeps_b = p->kept && !reads_b_in_place && gemm_can_keep_b(p->n, p->k);
  if (p->kept) *p->kept = (packed_b){keeps_b ? p->b.data : NULL, p->n, p->k};

  for (int64_t column = 0; column < p->n; column += block_columns) {
    for (int64_t k = 0; k < p->k; k += block_depth) {
      real *panels = keeps_b ? b_panels + k * cn_round_up(p->n, TILE_COLUMNS) : b_panels;
      b_block b = {starting_at(p->b, k, column), cn_min(block_depth, p->k - k),
                   cn_min(block_columns, p->n - column), 0, panels};
      if (reads_b_in_place) {
        b.direct = b.columns % LANES == 0 ? b.columns : b.columns / TILE_COLUMNS * TILE_COLUMNS;
      }
      if (b.direct < b.columns && !already_packed) {
        pack_panels(panels, starting_at(b.source, 0, b.direct), b.depth, b.columns - b.direct);
      }
      multiply_block(p, &b, column, k, a_panels);
    }
  }
}
