/* A sum of shallow products, as one deep one. Each term fills some lines of the panels. */
#include "cpu/kernels/products/pack.h"

enum {
  /* The right panels stay in L2. */
  BLOCK_COLUMNS = 1024 / sizeof(real),
  /* Multiplications that take a few microseconds. */
  LEAST_PIECE_WORK = 1 << 17,
};

typedef struct term {
  const real *left, *right;
  int64_t rows;
} term;

typedef struct sum_job {
  const cn_view *operands;
  int64_t term_count;
  bool accumulate;
  real *out;
  int64_t m, n, k;
  int64_t piece_rows, piece_columns, row_pieces;
  cn_scratch scratch;
} sum_job;

static term term_at(const sum_job *job, int64_t i) {
  const cn_view *pair = job->operands + 2 * i;
  return (term){pair[0].data, pair[1].data, pair[0].shape[0]};
}

static void pack_lefts(const sum_job *job, real *panels, int64_t first, int64_t count) {
  for (int64_t i = 0; i < job->term_count; i++) {
    term this = term_at(job, i), next = i + 1 < job->term_count ? term_at(job, i + 1) : (term){0};
    for (int64_t row = 0; row < next.rows; row++)
      prefetch_to_read(next.left + row * job->m + first, count);
    pack_a(panels, job->k, transposed(row_major(this.left + first, job->m)), count, this.rows);
    panels += this.rows * TILE_ROWS;
  }
}

static void pack_rights(const sum_job *job, real *panels, int64_t first, int64_t count) {
  for (int64_t i = 0; i < job->term_count; i++) {
    term this = term_at(job, i);
    pack_b(panels, job->k, row_major(this.right + first, job->n), this.rows, count);
    panels += this.rows * TILE_COLUMNS;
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

/* The terms are copied one below the other, which is little beside rounding them. */
static void multiply_stacked(const sum_job *job, const cn_command *command,
                             cn_workspace *workspace) {
  real *lefts = borrow_reals(workspace, job->k * (job->m + job->n));
  if (!lefts) return;
  real *rights = lefts + job->k * job->m;
  for (int64_t i = 0, row = 0; i < job->term_count; i++) {
    term this = term_at(job, i);
    copy_reals(lefts + row * job->m, this.left, this.rows * job->m);
    copy_reals(rights + row * job->n, this.right, this.rows * job->n);
    row += this.rows;
  }
  const int64_t shape[] = {job->m, job->k, job->n}, strides[] = {1, job->m, job->n, 1};
  const cn_view in[CN_MAX_INPUTS] = {
      {true, false, REAL_DTYPE, 2, lefts, 0, job->m * job->k, shape, strides},
      {true, false, REAL_DTYPE, 2, rights, 0, job->k * job->n, shape + 1, strides + 2}};
  cn_command product = {CN_MATMUL, in, command->out, 1, command->accumulates, .autocast = true};
  VARIANT(matmul)(&product, workspace);
}

void VARIANT(product_sum)(const cn_command *command, cn_workspace *workspace) {
  const cn_view *out = &command->out[0];
  sum_job job = {command->in, command->groups, command->accumulates,
                 out->data,   out->shape[0],   out->shape[1]};
  for (int64_t i = 0; i < job.term_count; i++) job.k += term_at(&job, i).rows;
  if (rounding_for(autocast_kernel(command), job.m, job.n, job.k)) {
    multiply_stacked(&job, command, workspace);
    return;
  }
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
