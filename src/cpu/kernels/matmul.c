/* Splits a batch of matrix products among threads, and picks the routine for the pieces. */
#include <limits.h>

#include "cpu/kernels/gemv.h"
#include "cpu/openblas.h"

enum {
  /* Multiplications that take a few microseconds. */
  CHUNK_WORK = 1 << 17,
  /* How many times slower a multiplication is when its operand is used only once. */
  GEMV_COST = 8,
  /* Operands this small are not worth packing. */
  IN_CACHE_REALS = 4096,
  /* A piece this tall packs b so rarely that more, smaller pieces cost nothing, and even out
   * cores of different speed. */
  TALL_PIECE = 1024,
};

typedef enum routine { BUILTIN, GEMV, OPENBLAS } routine;

typedef struct matmul_job {
  const cn_command *command;
  int64_t m, n, k;
  int64_t piece_rows, piece_columns, row_pieces, column_pieces;
  routine routine;
  cn_scratch scratch;
} matmul_job;

static void call_openblas(const gemm_problem *p) {
  const cn_openblas *blas = cn_openblas_loaded();
  for (int64_t row = 0; p->bias && row < p->m; row++) {
    real *c = p->c + row * p->c_stride;
    for (int64_t j = 0; j < p->n; j++) c[j] = p->accumulate ? c[j] + p->bias[j] : p->bias[j];
  }
  bool a_as_is = p->a.column_stride == 1, b_as_is = p->b.column_stride == 1;
  if (blas->set_threads_here) blas->set_threads_here(1);
#if CN_REAL_BITS == 32
#define BLAS_GEMM sgemm
#else
#define BLAS_GEMM dgemm
#endif
  blas->BLAS_GEMM(CN_BLAS_ROW_MAJOR, a_as_is ? CN_BLAS_AS_IS : CN_BLAS_TRANSPOSED,
                  b_as_is ? CN_BLAS_AS_IS : CN_BLAS_TRANSPOSED, (int)p->m, (int)p->n, (int)p->k, 1,
                  p->a.data, (int)(a_as_is ? p->a.row_stride : p->a.column_stride), p->b.data,
                  (int)(b_as_is ? p->b.row_stride : p->b.column_stride),
                  p->bias || p->accumulate ? 1 : 0, p->c, (int)p->c_stride);
}

static void multiply_pieces(const void *job_address, int64_t begin, int64_t end, int worker) {
  const matmul_job *job = job_address;
  const cn_command *command = job->command;
  const real *bias = command->in[2].data;
  for (int64_t piece = begin; piece < end; piece++) {
    int64_t column = piece % job->column_pieces * job->piece_columns;
    int64_t row = piece / job->column_pieces % job->row_pieces * job->piece_rows;
    int64_t batch = piece / job->column_pieces / job->row_pieces;
    gemm_problem problem = {
        .m = cn_min(job->piece_rows, job->m - row),
        .n = cn_min(job->piece_columns, job->n - column),
        .k = job->k,
        .a = starting_at(matrix_of(&command->in[0], batch), row, 0),
        .b = starting_at(matrix_of(&command->in[1], batch), 0, column),
        .c = (real *)command->out[0].data + (batch * job->m + row) * job->n + column,
        .c_stride = job->n,
        .bias = bias ? bias + column : NULL,
        .accumulate = command->attrs.matmul.accumulate,
        .in_cache = job->k * cn_max(job->m, job->n) <= IN_CACHE_REALS,
    };
    if (job->routine == OPENBLAS) {
      call_openblas(&problem);
    } else if (job->routine == GEMV) {
      /* The whole product decides, as a piece of one element would fit either form. */
      gemv(&problem, job->m == 1, cn_scratch_of(&job->scratch, worker));
    } else {
      gemm(&problem, cn_scratch_of(&job->scratch, worker));
    }
  }
}

static routine choose_routine(const matmul_job *job, double work) {
  if (job->m == 1 || job->n == 1) return GEMV;
  const cn_openblas *blas = cn_openblas_loaded();
  if (!blas || work < (double)blas->min_work) return BUILTIN;
  matrix a = matrix_of(&job->command->in[0], 0), b = matrix_of(&job->command->in[1], 0);
  int64_t longest_stride =
      cn_max(cn_max(a.row_stride, a.column_stride), cn_max(b.row_stride, b.column_stride));
  return cn_max(cn_max(job->m, job->n), cn_max(job->k, longest_stride)) <= INT_MAX ? OPENBLAS
                                                                                   : BUILTIN;
}

/* Every piece packs its own part of b, so rows are split only while pieces stay fairly tall. */
static void split(matmul_job *job, int64_t pieces) {
  int64_t row_pieces = 1, column_pieces = 1;
  for (int64_t factor = 2; pieces > 1;) {
    if (pieces % factor != 0) {
      factor++;
      continue;
    }
    int64_t rows = job->m / row_pieces, columns = job->n / column_pieces;
    *(rows >= columns || rows / factor >= 256 ? &row_pieces : &column_pieces) *= factor;
    pieces /= factor;
  }
  row_pieces *= cn_clamp(job->m / row_pieces / TALL_PIECE, 1, 4);
  job->piece_rows =
      cn_round_up(cn_ceil_div(job->m, row_pieces), job->routine == GEMV ? TILE_COLUMNS : 2);
  job->piece_columns = cn_round_up(cn_ceil_div(job->n, column_pieces), TILE_COLUMNS);
  job->row_pieces = cn_ceil_div(job->m, job->piece_rows);
  job->column_pieces = cn_ceil_div(job->n, job->piece_columns);
}

void VARIANT(matmul)(const cn_command *command, cn_workspace *workspace) {
  const cn_view *a = &command->in[0], *out = &command->out[0];
  matmul_job job = {.command = command,
                    .m = out->shape[out->rank - 2],
                    .n = out->shape[out->rank - 1],
                    .k = a->shape[a->rank - 1]};
  int64_t batches = out->numel / (job.m * job.n);
  double work = (double)job.m * (double)job.n * (double)job.k;
  job.routine = choose_routine(&job, work);

  double chunks_each = (work * (job.routine == GEMV ? GEMV_COST : 1) + 1024) / CHUNK_WORK;
  int64_t threads = cn_thread_count();
  bool batch_is_enough = batches % threads == 0 || batches >= 4 * threads;
  split(&job, batch_is_enough ? 1 : (int64_t)fmin((double)threads, fmax(chunks_each, 1)));

  int64_t pieces = batches * job.row_pieces * job.column_pieces;
  int64_t grain = (int64_t)ceil(1 / chunks_each);
  int64_t scratch_reals = job.routine == GEMV ? job.k : gemm_scratch_reals(job.n, job.k);
  job.scratch = cn_borrow_scratch(workspace, cn_ceil_div(pieces, grain),
                                  (size_t)scratch_reals * sizeof(real));
  if (job.scratch.memory) cn_parallel_on(job.scratch.workers, pieces, grain, multiply_pieces, &job);
}
