/* One row's sums for a band of columns are held in registers, and each nonzero of the row adds one
 * line of b to them. That takes a load for every multiplication, so a slab of b, MASK_BITS lines
 * deep, is copied to L1 and stays there while all the rows pass by. */
#include "cpu/kernels/products/sparse_gemm.h"

#include "cpu/kernels/products/nonzeros.h"
#include "cpu/kernels/simd/transpose.h"

enum {
  /* With wider vectors, the size of L1 is the limit rather than the registers. */
  MOST_PANELS = VEC_BYTES == 64 ? 4 : 6,
  MOST_VECTORS = 2 * MOST_PANELS,
  MOST_COLUMNS = MOST_VECTORS * LANES,
  MOST_ROWS = 256,
  MOST_SLABS = INDIRECT_DEPTH / MASK_BITS,
};
_Static_assert((int)GEMM_DEPTH <= (int)INDIRECT_DEPTH, "either kind of block must fit the masks");

#define ALL_VECTORS UNROLL_FULLY(12)

typedef struct sparse_scratch {
  real slab[MASK_BITS * MOST_COLUMNS];
  real sums[MOST_ROWS * MOST_COLUMNS];
  uint64_t masks[MOST_SLABS][MOST_ROWS];
  uint64_t full_masks[MOST_ROWS];
} sparse_scratch;

/* At most MOST_ROWS rows, and one of the dense kernels' blocks of the inner dimension. */
typedef struct block {
  int64_t m, n, k;
  indirect_matrix a;
  matrix b; /* Its first TILE_COLUMNS columns. The others follow at steps of `panel_stride`. */
  int64_t panel_stride;
  real *c;
  const int64_t *c_rows;
  const real *bias;
  int64_t bias_stride;
  bool accumulate;
} block;

/* A block's rows against one slab. */
typedef struct sweep {
  block at; /* Its columns of a, c and the bias start with the slab's. */
  const uint64_t *masks;
  const real *slab;
  real *sums;
  bool is_first, writes_c;
} sweep;

/* `vectors` is a constant at every call, so the sums live in registers. */
CN_SHARED void sweep_row(const sweep *s, int64_t row, int vectors) {
  real *kept = s->sums + row * vectors * LANES, *c = s->at.c + s->at.c_rows[row];
  const real *a = s->at.a.data + s->at.a.rows[row];
  vec sums[MOST_VECTORS];
  if (s->is_first) {
    ALL_VECTORS for (int v = 0; v < vectors; v++) sums[v] = (vec){0};
  } else {
    ALL_VECTORS for (int v = 0; v < vectors; v++) sums[v] = vec_load(kept + v * LANES);
  }
  if (s->writes_c) {
    ALL_VECTORS for (int v = 0; v < vectors; v += 2) __builtin_prefetch(c + v * LANES, 1);
  }
  for (uint64_t mask = s->masks[row]; mask; mask &= mask - 1) {
    uint64_t k = (unsigned)__builtin_ctzll(mask);
    real factor = a[s->at.a.columns[k]];
    const real *line = s->slab + k * (uint64_t)(vectors * LANES);
    OPAQUE(line);
    ALL_VECTORS for (int v = 0; v < vectors; v++) sums[v] += factor * vec_load(line + v * LANES);
  }
  if (s->writes_c && s->at.accumulate) {
    ALL_VECTORS for (int v = 0; v < vectors; v++) sums[v] += vec_load(c + v * LANES);
  }
  if (s->writes_c && s->at.bias) {
    const real *bias = s->at.bias + row * s->at.bias_stride;
    ALL_VECTORS for (int v = 0; v < vectors; v++) sums[v] += vec_load(bias + v * LANES);
  }
  real *to = s->writes_c ? c : kept;
  ALL_VECTORS for (int v = 0; v < vectors; v++) vec_store(to + v * LANES, sums[v]);
}

#define SWEEP_KERNEL(panels)                                                     \
  static void sweep_##panels(sweep s) {                                          \
    for (int64_t row = 0; row < s.at.m; row++) sweep_row(&s, row, 2 * (panels)); \
  }
SWEEP_KERNEL(1)
SWEEP_KERNEL(2)
SWEEP_KERNEL(3)
SWEEP_KERNEL(4)
#if VEC_BYTES < 64
SWEEP_KERNEL(5)
SWEEP_KERNEL(6)
#endif

static void (*const sweep_kernels[MOST_PANELS])(sweep) = {sweep_1, sweep_2, sweep_3, sweep_4,
#if VEC_BYTES < 64
                                                          sweep_5, sweep_6
#endif
};

/* Returns the sum of what it copied. */
static real copy_lines(real *to, int64_t width, const block *band, const real *from,
                       int64_t depth) {
  enum { LINES_AHEAD = 8 };
  const int64_t columns = band->n, whole = columns / TILE_COLUMNS * TILE_COLUMNS;
  const int64_t line_stride = band->b.row_stride, panel_stride = band->panel_stride;
  vec sums[2] = {{0}};
  real rest = 0;
  for (int64_t k = 0; k < depth; k++, from += line_stride, to += width) {
    const real *panel = from;
    vec line[2] = {{0}};
    for (int64_t j = 0; j < whole; j += TILE_COLUMNS, panel += panel_stride) {
      prefetch_to_read(panel + LINES_AHEAD * line_stride, TILE_COLUMNS);
      for (int v = 0; v < 2; v++) {
        vec values = vec_load(panel + v * LANES);
        vec_store(to + j + v * LANES, values);
        line[v] += values;
      }
    }
    for (int v = 0; v < 2; v++) sums[v] += line[v];
    for (int64_t j = whole; j < columns; j++) rest += to[j] = *panel++;
  }
  return vec_sum(sums[0] + sums[1]) + rest;
}

/* Fills a slab of [depth, width] from the band's columns of b. False if a number is not finite, or
 * their sum overflows, which only makes this slab slower. */
static bool load_slab(real *slab, int64_t width, const block *band, int64_t first, int64_t depth) {
  matrix b = starting_at(band->b, first, 0);
  for (int64_t k = 1; band->n < width && k <= depth; k++)
    memset(slab + k * width - TILE_COLUMNS, 0, TILE_COLUMNS * sizeof(real));
  if (b.column_stride == 1) return isfinite(copy_lines(slab, width, band, b.data, depth));
  transpose_block(slab, width, b.data, b.column_stride, band->n, depth);
  return isfinite(sum_of(slab, depth * width));
}

/* For a band that ends in the middle of a panel. */
static void write_ragged_band(const block *band, const real *sums, int64_t width) {
  for (int64_t row = 0; row < band->m; row++, sums += width) {
    real *restrict c = band->c + band->c_rows[row];
    for (int64_t j = 0; j < band->n; j++) {
      real sum = band->accumulate ? sums[j] + c[j] : sums[j];
      c[j] = band->bias ? sum + band->bias[row * band->bias_stride + j] : sum;
    }
  }
}

/* A band is a block of at most MOST_PANELS panels. */
static void multiply_band(const block *band, sparse_scratch *scratch) {
  int64_t width = cn_round_up(band->n, TILE_COLUMNS);
  for (int64_t k = 0; k < band->k; k += MASK_BITS) {
    int64_t depth = cn_min(MASK_BITS, band->k - k);
    sweep s = {*band,  scratch->masks[k / MASK_BITS],           scratch->slab, scratch->sums,
               k == 0, k + depth == band->k && band->n == width};
    s.at.a.columns += k;
    if (!load_slab(scratch->slab, width, band, k, depth)) {
      for (int64_t row = 0; row < band->m; row++)
        scratch->full_masks[row] = UINT64_MAX >> (MASK_BITS - depth);
      s.masks = scratch->full_masks;
    }
    sweep_kernels[width / TILE_COLUMNS - 1](s);
  }
  if (band->n < width) write_ragged_band(band, scratch->sums, width);
}

static void multiply_block(const block *whole, sparse_scratch *scratch) {
  for (int64_t k = 0; k < whole->k; k += MASK_BITS) {
    indirect_matrix slab_columns = {whole->a.data, whole->a.rows, whole->a.columns + k};
    find_nonzeros(scratch->masks[k / MASK_BITS], slab_columns, whole->m,
                  cn_min(MASK_BITS, whole->k - k));
  }
  int64_t panels = cn_ceil_div(whole->n, TILE_COLUMNS);
  for (int64_t first = 0, count; first < panels; first += count) {
    count = cn_even_share(panels - first, MOST_PANELS);
    block band = *whole;
    band.n = cn_min(count * TILE_COLUMNS, whole->n - first * TILE_COLUMNS);
    band.b.data += first * whole->panel_stride;
    band.c += first * TILE_COLUMNS;
    if (band.bias) band.bias += first * TILE_COLUMNS;
    multiply_band(&band, scratch);
  }
}

int64_t sparse_scratch_reals(void) {
  return sizeof(sparse_scratch) / sizeof(real);
}

void sparse_gemm(const gemm_problem *p, real *scratch) {
  cn_note_path(CN_PATH_SPARSE);
  int64_t rows = cn_even_share(p->m, MOST_ROWS), depth = gemm_block_depth(p->k);
  int64_t a_rows[MOST_ROWS], c_rows[MOST_ROWS], a_columns[GEMM_DEPTH];
  for (int64_t i = 0; i < rows; i++) {
    a_rows[i] = i * p->a.row_stride;
    c_rows[i] = i * p->c_stride;
  }
  for (int64_t j = 0; j < depth; j++) a_columns[j] = j * p->a.column_stride;
  for (int64_t row = 0; row < p->m; row += rows) {
    for (int64_t k = 0; k < p->k; k += depth) {
      block b = {.m = cn_min(rows, p->m - row),
                 .n = p->n,
                 .k = cn_min(depth, p->k - k),
                 .a = {starting_at(p->a, row, k).data, a_rows, a_columns},
                 .b = starting_at(p->b, k, 0),
                 .panel_stride = TILE_COLUMNS * p->b.column_stride,
                 .c = p->c + row * p->c_stride,
                 .c_rows = c_rows,
                 .bias = p->bias && k + depth >= p->k ? p->bias + row * p->bias_stride : NULL,
                 .bias_stride = p->bias_stride,
                 .accumulate = p->accumulate || k > 0};
      multiply_block(&b, (sparse_scratch *)scratch);
    }
  }
}

void sparse_indirect_gemm(const indirect_problem *p, real *scratch) {
  cn_note_path(CN_PATH_SPARSE);
  int64_t rows = cn_even_share(p->m, MOST_ROWS), depth = indirect_block_depth(p);
  for (int64_t row = 0; row < p->m; row += rows) {
    for (int64_t k = 0; k < p->k; k += depth) {
      block b = {.m = cn_min(rows, p->m - row),
                 .n = p->n,
                 .k = cn_min(depth, p->k - k),
                 .a = {p->a, p->a_rows + row, p->a_columns + k},
                 .b = row_major(p->b + k * TILE_COLUMNS, TILE_COLUMNS),
                 .panel_stride = TILE_COLUMNS * p->k,
                 .c = p->c,
                 .c_rows = p->c_rows + row,
                 .bias = k + depth >= p->k ? p->bias : NULL,
                 .accumulate = p->accumulate || k > 0};
      multiply_block(&b, (sparse_scratch *)scratch);
    }
  }
}
