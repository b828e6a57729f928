/* A sum of shallow products, as one deep one. Each term fills some lines of the panels. */
#include "cpu/kernels/products/pack.h"

enum {
  /* The right panels stay in L2. */
  BLOCK_COLUMNS = 1024 / sizeof(real),
  /* Multiplications that take a few microseconds. */
  LEAST_PIECE_WORK = 1 << 17,
};

typedef struct sum_job {
  const cn_product_term *terms;
  int64_t term_count;
  bool accumulate;
  real *out;
  int64_t m, n, k;
  int64_t piece_rows, piece_columns, row_pieces;
  cn_scratch scratch;
} sum_job;

static void pack_lefts(const sum_job *job, real *panels, int64_t first, int64_t count) {
  for (int64_t i = 0; i < job->term_count; panels += job->terms[i++].rows * TILE_ROWS) {
    const cn_product_term *term = &job->terms[i], *next = term + 1;
    for (int64_t row = 0; i + 1 < job->term_count && row < next->rows; row++)
      prefetch_to_read((const real *)next->left + row * job->m + first, count);
    pack_a(panels, job->k, transposed(row_major((const real *)term->left + first, job->m)), count,
           term->rows);
  }
}

static void pack_rights(const sum_job *job, real *panels, int64_t first, int64_t count) {
  for (int64_t i = 0; i < job->term_count; panels += job->terms[i++].rows * TILE_COLUMNS) {
    const cn_product_term *term = &job->terms[i];
    pack_b(panels, job->k, row_major((const real *)term->right + first, job->n), term->rows, count);
  }
}

static void multiply_pieces(const void *job_address, int64_t begin, int64_t end, int worker) {
  const sum_job *job = job_address;
  real *lefts = cn_scratch_of(&job->scratch, worker), *rights = lefts + job->k * A_BLOCK_ROWS;
  for (int64_t piece = begin; piece < end; piece++) {
    int64_t column = piece / job->row_pieces * job->piece_columns;
    int64_t first_row = piece % job->row_pieces * job->piece_rows;
    int64_t end_row = cn_min(first_row + job->piece_rows, job->m);
    gemm_problem block = {.n = cn_min(job->piece_columns, job->n - column),
                          .k = job->k,
                          .c_stride = job->n,
                          .accumulate = job->accumulate};
    pack_rights(job, rights, column, block.n);
    for (int64_t row = first_row; row < end_row; row += A_BLOCK_ROWS) {
      block.m = cn_min(A_BLOCK_ROWS, end_row - row);
      block.c = job->out + row * job->n + column;
      pack_lefts(job, lefts, row, block.m);
      gemm_packed(&block, lefts, rights);
    }
  }
}

void VARIANT(product_sum)(const cn_command *command, cn_workspace *workspace) {
  const cn_view *out = &command->out[0];
  sum_job job = {command->attrs.product_sum.terms,
                 command->attrs.product_sum.count,
                 command->attrs.product_sum.accumulate,
                 out->data,
                 out->shape[0],
                 out->shape[1]};
  for (int64_t i = 0; i < job.term_count; i++) job.k += job.terms[i].rows;
  job.piece_columns = even_block(job.n, BLOCK_COLUMNS, TILE_COLUMNS);
  int64_t wanted =
      cn_clamp(job.m * job.piece_columns * job.k / LEAST_PIECE_WORK, 1, cn_thread_count());
  job.piece_rows = cn_round_up(cn_ceil_div(job.m, wanted), 2);
  job.row_pieces = cn_ceil_div(job.m, job.piece_rows);
  int64_t pieces = job.row_pieces * cn_ceil_div(job.n, job.piece_columns);
  int64_t reals = job.k * (A_BLOCK_ROWS + cn_round_up(job.piece_columns, TILE_COLUMNS));
  job.scratch = cn_borrow_scratch(workspace, pieces, (size_t)reals * sizeof(real));
  if (job.scratch.memory) cn_parallel_on(job.scratch.workers, pieces, 1, multiply_pieces, &job);
}
