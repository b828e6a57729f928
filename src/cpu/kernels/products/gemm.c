/* A block of b is packed to stay in L2. Six rows of a then sit in L1 while its panels stream by,
 * so a row-major a needs no packing, and c is written along its rows. */
#include "cpu/kernels/products/gemm.h"

#include "cpu/kernels/products/pack.h"
#include "cpu/kernels/products/rounded_gemm.h"
#include "cpu/kernels/simd/multiply_add.h"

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
  /* The last vector of a row is moved back to end with it, and so repeats this many columns. */
  int64_t overlap;
} strip;

/* A whole tile is one panel wide. */
typedef enum tile_width { NARROW_EDGE, WIDE_EDGE, WHOLE, DOUBLE } tile_width;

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

#ifdef MULTIPLIES_BY_LANE
/* Adds a tile's terms, in order. `b_starts` places its vectors in a line of b. */
CN_SHARED void add_terms(vec sums[TILE_ROWS][DOUBLE_VECTORS], const strip *s, const real *b,
                         const int64_t *b_starts, int rows, int vectors) {
  const real *a = s->a.data;
  int64_t left = s->depth;
  if (s->a.column_stride == 1) {
    /* A vector holds one row's factors for LANES lines of b. */
    for (; left >= LANES; left -= LANES, a += LANES) {
      vec factors[TILE_ROWS];
      UNROLLED for (int r = 0; r < rows; r++) factors[r] = vec_load(a + r * s->a.row_stride);
      UNROLLED for (int lane = 0; lane < LANES; lane++, b += s->b_stride) {
        OPAQUE(b);
        UNROLLED for (int v = 0; v < vectors; v++) {
          vec line = vec_load(b + b_starts[v]);
          UNROLLED for (int r = 0; r < rows; r++) sums[r][v] =
              multiply_add_lane(sums[r][v], factors[r], lane, line);
        }
      }
    }
  } else if (rows >= LANES && s->a.row_stride == 1) {
    /* It holds LANES rows' factors for one line. The last vector may overlap the one before it. */
    for (; left > 0; left--, a += s->a.column_stride, b += s->b_stride) {
      vec line[DOUBLE_VECTORS], factors = {0};
      UNROLLED for (int v = 0; v < vectors; v++) line[v] = vec_load(b + b_starts[v]);
      UNROLLED for (int r = 0; r < rows; r++) {
        int first = (int)cn_min(r / LANES * LANES, rows - LANES);
        if (r % LANES == 0) factors = vec_load(a + first);
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] =
            multiply_add_lane(sums[r][v], factors, r - first, line[v]);
      }
    }
  }
  for (; left > 0; left--, a += s->a.column_stride, b += s->b_stride) {
    vec line[DOUBLE_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) line[v] = vec_load(b + b_starts[v]);
    UNROLLED for (int r = 0; r < rows; r++)
        ADD_SCALED(sums[r], a[r * s->a.row_stride], line, vectors);
  }
}
#endif

/* `rows` and `width` are constants at every call, so the sums live in registers. */
CN_SHARED void multiply_tile(const strip *s, int64_t panel, int rows, tile_width width) {
  const int vectors = width == NARROW_EDGE ? 1 : width == DOUBLE ? DOUBLE_VECTORS : 2;
  const int64_t starts[DOUBLE_VECTORS] = {width == NARROW_EDGE ? -s->overlap : 0,
                                          width == WIDE_EDGE ? LANES - s->overlap : LANES,
                                          2 * LANES, 3 * LANES};
  const int64_t b_starts[DOUBLE_VECTORS] = {starts[0], starts[1], s->panel_stride,
                                            s->panel_stride + LANES};
  real *c = s->c + panel * TILE_COLUMNS;
  const real *ends = c + starts[vectors - 1] + LANES - 1;
  vec sums[TILE_ROWS][DOUBLE_VECTORS];
  UNROLLED for (int r = 0; r < rows; r++, ends += s->c_stride) {
    UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (vec){0};
    OPAQUE(ends);
    UNROLLED for (int back = 0; back < vectors * LANES; back += LINE_REALS)
        __builtin_prefetch(ends - back, 1);
  }
  if (width >= WHOLE && s->fetches_next_rows) fetch_next_rows(s, panel, rows);
  if (width == DOUBLE && s->fetches_next_rows) fetch_next_rows(s, panel + 1, rows);
#ifdef MULTIPLIES_BY_LANE
  add_terms(sums, s, s->b + panel * s->panel_stride, b_starts, rows, vectors);
#else
  const real *a = s->a.data, *b = s->b + panel * s->panel_stride;
#pragma GCC unroll 4
  for (int64_t k = s->depth; k > 0; k--, a += s->a.column_stride, b += s->b_stride) {
    vec line[DOUBLE_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) line[v] = vec_load(b + b_starts[v]);
    UNROLLED for (int r = 0; r < rows; r++) {
      UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] += a[r * s->a.row_stride] * line[v];
    }
  }
#endif
  if (s->accumulate) {
    const real *old = c;
    FOR_EACH_SUM(old, s->c_stride, sums[r][v] += vec_load(old + starts[v]))
  }
  if (s->bias) {
    const real *bias = s->bias + panel * TILE_COLUMNS;
    FOR_EACH_SUM(bias, s->bias_stride, sums[r][v] += vec_load(bias + starts[v]))
  }
  if (width == NARROW_EDGE && s->overlap > 0) {
    /* The repeated columns are another tile's. */
    const real *old = c + starts[0];
    vec_mask is_own = vec_last_lanes(LANES - s->overlap);
    FOR_EACH_SUM(old, s->c_stride, sums[r][v] = vec_select(is_own, sums[r][v], vec_load(old)))
  }
  FOR_EACH_SUM(c, s->c_stride, vec_store(c + starts[v], sums[r][v]))
}

CN_SHARED void multiply_panels(const strip *s, int rows) {
  int64_t panel = 0;
  for (; HAS_DOUBLE_TILES && panel + 1 < s->panels; panel += 2)
    multiply_tile(s, panel, rows, DOUBLE);
  for (; panel < s->panels; panel++) multiply_tile(s, panel, rows, WHOLE);
}

/* The copy tells the compiler that storing results cannot change the strip. */
#define STRIP_KERNELS(rows)                            \
  static void whole_##rows(const strip *given) {       \
    const strip s = *given;                            \
    multiply_panels(&s, rows);                         \
  }                                                    \
  static void narrow_edge_##rows(const strip *given) { \
    const strip s = *given;                            \
    multiply_tile(&s, s.panels, rows, NARROW_EDGE);    \
  }                                                    \
  static void wide_edge_##rows(const strip *given) {   \
    const strip s = *given;                            \
    multiply_tile(&s, s.panels, rows, WIDE_EDGE);      \
  }
STRIP_KERNELS(1)
STRIP_KERNELS(2)
STRIP_KERNELS(3)
STRIP_KERNELS(4)
STRIP_KERNELS(5)
STRIP_KERNELS(6)

#define KERNELS_OF(rows) \
  { narrow_edge_##rows, wide_edge_##rows, whole_##rows }
static void (*const strip_kernels[TILE_ROWS][WHOLE + 1])(const strip *) = {
    KERNELS_OF(1), KERNELS_OF(2), KERNELS_OF(3), KERNELS_OF(4), KERNELS_OF(5), KERNELS_OF(6)};

/* Rows shorter than a vector go through a buffer. */
static void multiply_short_rows(const strip *s, int64_t rows, int64_t columns) {
  real buffer[TILE_ROWS * LANES];
  strip padded = {s->depth, 0, s->a, s->b, s->b_stride, 0, buffer, LANES};
  strip_kernels[rows - 1][NARROW_EDGE](&padded);
  for (int64_t r = 0; r < rows; r++) {
    real *c = s->c + r * s->c_stride;
    for (int64_t j = 0; j < columns; j++) {
      real sum = buffer[r * LANES + j];
      if (s->accumulate) sum += c[j];
      c[j] = s->bias ? sum + s->bias[r * s->bias_stride + j] : sum;
    }
  }
}

/* Sweeps one tile's rows across a block. The edge goes first: it reads some of its neighbour's
 * columns, and would wait for them if they had just been stored. */
CN_SHARED void multiply_strip(const strip *s, int64_t rows, int64_t columns) {
  int64_t edge = columns % TILE_COLUMNS;
  if (columns < LANES) {
    multiply_short_rows(s, rows, columns);
  } else if (edge > 0) {
    strip_kernels[rows - 1][edge > LANES ? WIDE_EDGE : NARROW_EDGE](s);
  }
  if (s->panels > 0) strip_kernels[rows - 1][WHOLE](s);
}

/* One block of b, which is read in place unless it has panels. */
typedef struct b_block {
  matrix source;
  int64_t depth, columns;
  const real *panels;
} b_block;

/* Up to A_BLOCK_ROWS rows, from `first` on. Without `a_panels`, a is read where it lies. */
static void multiply_rows(const gemm_problem *p, const b_block *b, int64_t column, int64_t k,
                          int64_t first, const real *a_panels) {
  strip s = {.depth = b->depth,
             .panels = b->columns / TILE_COLUMNS,
             .b = b->panels ? b->panels : b->source.data,
             .b_stride = b->panels ? TILE_COLUMNS : b->source.row_stride,
             .panel_stride = b->panels ? TILE_COLUMNS * b->depth : TILE_COLUMNS,
             .overlap = cn_round_up(b->columns, LANES) - b->columns,
             .fetches_next_rows = p->a.column_stride == 1 && !p->in_cache,
             .c_stride = p->c_stride,
             .bias_stride = p->bias_stride,
             .accumulate = k > 0 || p->accumulate};
  int64_t end = cn_min(first + A_BLOCK_ROWS, p->m);
  for (int64_t row = first, rows; row < end; row += rows) {
    rows = next_rows(end - row);
    s.a = a_panels ? (matrix){a_panels, 1, TILE_ROWS} : starting_at(p->a, row, k);
    if (a_panels) a_panels += b->depth * TILE_ROWS;
    s.c = p->c + row * p->c_stride + column;
    if (p->bias && k + b->depth == p->k) s.bias = p->bias + row * p->bias_stride + column;
    multiply_strip(&s, rows, b->columns);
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

void gemm_pack_b(const gemm_problem *p, real *b_panels) {
#if CN_REAL_BITS == 32
  if (p->rounding) {
    pack_b_pairs(b_panels, stored_b(p), p->k, p->n);
    return;
  }
#endif
  pack_stored_panels(b_panels, stored_b(p), p->k, p->n);
}

void gemm_packed(const gemm_problem *p, const real *a_panels, const real *b_panels) {
#if CN_REAL_BITS == 32
  if (p->rounding) {
    rounded_gemm_packed(p, b_panels);
    return;
  }
#endif
  b_block b = {.depth = p->k, .columns = p->n, .panels = b_panels};
  multiply_rows(p, &b, 0, 0, 0, a_panels);
}

void gemm_in_place(const gemm_problem *p) {
  b_block b = {p->b, p->k, p->n};
  for (int64_t first = 0; first < p->m; first += A_BLOCK_ROWS)
    multiply_rows(p, &b, 0, 0, first, NULL);
}

bool gemm_can_keep_b(int64_t n, int64_t k) {
  return cn_round_up(n, TILE_COLUMNS) <= B_BLOCK_REALS / k;
}

static int64_t a_block_reals(int64_t k) {
  return cn_round_up(cn_min(k, GEMM_DEPTH) * A_BLOCK_ROWS, TILE_COLUMNS);
}

int64_t gemm_scratch_reals(int64_t n, int64_t k) {
  int64_t b_reals = gemm_can_keep_b(n, k) ? k * cn_round_up(n, TILE_COLUMNS) : B_BLOCK_REALS;
  return cn_max(a_block_reals(k) + b_reals, rounded_scratch_reals(n, k));
}

/* Few strips pass over b, and its rows are close enough together to stream well. */
static bool is_barely_reused(const gemm_problem *p) {
  enum { MOST_ROWS = 3 * TILE_ROWS, LONGEST_STRIDE = 16 * LINE_REALS };
  return p->m <= MOST_ROWS && p->b.row_stride <= LONGEST_STRIDE;
}

void gemm(const gemm_problem *p, real *scratch) {
#if CN_REAL_BITS == 32
  if (p->rounding) {
    rounded_gemm(p, scratch);
    return;
  }
#endif
  stored_matrix source = stored_b(p);
  int64_t block_depth = gemm_block_depth(p->k);
  int64_t block_columns =
      even_block(p->n, B_BLOCK_REALS / block_depth / TILE_COLUMNS * TILE_COLUMNS, TILE_COLUMNS);
  real *a_panels = scratch, *b_panels = scratch + a_block_reals(p->k);
  bool already_packed = p->kept && p->kept->source == source.data && p->kept->columns == p->n &&
                        p->kept->depth == p->k;
  bool reads_b_in_place = !already_packed && !p->narrow_b.data && p->b.column_stride == 1 &&
                          (p->in_cache || p->n <= TILE_COLUMNS || is_barely_reused(p));
  /* Only a b that is packed whole is kept. */
  bool keeps_b = p->kept && !reads_b_in_place && gemm_can_keep_b(p->n, p->k);
  if (p->kept) *p->kept = (packed_b){keeps_b ? source.data : NULL, p->n, p->k};

  for (int64_t column = 0; column < p->n; column += block_columns) {
    for (int64_t k = 0; k < p->k; k += block_depth) {
      real *panels = keeps_b ? b_panels + k * cn_round_up(p->n, TILE_COLUMNS) : b_panels;
      b_block b = {.depth = cn_min(block_depth, p->k - k),
                   .columns = cn_min(block_columns, p->n - column),
                   .panels = panels};
      if (reads_b_in_place && b.columns >= LANES) {
        b.source = starting_at(p->b, k, column);
        b.panels = NULL;
      } else if (!already_packed) {
        pack_stored_panels(panels, stored_at(source, k, column), b.depth, b.columns);
      }
      multiply_block(p, &b, column, k, a_panels);
    }
  }
}
