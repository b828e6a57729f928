#include "cpu/kernels/products/sparsity.h"

enum {
  SAMPLES = 128,
  /* An operand with no zero among this many is taken to be dense. */
  FIRST_SAMPLES = 12,
  LEAST_DEPTH = 24,
  LEAST_WORK = 1 << 18,
  /* Fewer vectors cannot hide the latency of their additions. */
  ENOUGH_VECTORS = 8,
  /* Copying b costs as much as this many rows. */
  ROWS_PER_COPY = 12,
};

/* The share of nonzeros at which both kernels take as long, for a large product. */
#define BREAK_EVEN (HAS_DOUBLE_TILES ? 0.46 : 0.64)

/* With `rows` and `columns`, those are the offsets, and the strides of `a` are 1. */
typedef struct operand {
  int64_t m, n, k;
  matrix a;
  const int64_t *rows, *columns;
} operand;

/* Multiples of an irrational number, less their whole parts, cover a range evenly. */
static int64_t scattered(uint32_t multiple, uint32_t fraction, int64_t count) {
  return (int64_t)((double)(multiple * fraction) * 0x1p-32 * (double)count);
}

static bool sample_is_nonzero(const operand *it, uint32_t sample) {
  int64_t row = scattered(sample, 0xC13FA9A9U, it->m);
  int64_t column = scattered(sample, 0x91E10DA5U, it->k);
  return *starting_at(it->a, it->rows ? it->rows[row] : row,
                      it->columns ? it->columns[column] : column)
              .data != 0;
}

static bool has_few_nonzeros(const operand *it) {
  double m = (double)it->m;
  if (it->m < ROWS_PER_COPY || it->n < TILE_COLUMNS || it->k < LEAST_DEPTH ||
      m * (double)it->n * (double)it->k < LEAST_WORK)
    return false;
  uint32_t nonzeros = 0;
  for (uint32_t sample = 1; sample <= SAMPLES; sample++) {
    nonzeros += sample_is_nonzero(it, sample);
    if (sample == FIRST_SAMPLES && nonzeros == sample) return false;
  }
  double filled = (double)cn_min(it->n / LANES, ENOUGH_VECTORS) / ENOUGH_VECTORS;
  return nonzeros < SAMPLES * BREAK_EVEN * filled * m / (m + ROWS_PER_COPY);
}

bool suits_sparse_gemm(const gemm_problem *p) {
  return has_few_nonzeros(&(operand){p->m, p->n, p->k, p->a});
}

bool suits_sparse_indirect_gemm(const indirect_problem *p) {
  return has_few_nonzeros(&(operand){p->m, p->n, p->k, {p->a, 1, 1}, p->a_rows, p->a_columns});
}
