/* Splits a batch of matrix products among threads, and picks the routine for the pieces. */
#include <limits.h>

#include "cpu/blas.h"
#include "cpu/kernels/products/gemv.h"
#include "cpu/kernels/products/narrow_gemv.h"
#include "cpu/kernels/products/sparse_gemm.h"
#include "cpu/kernels/products/sparsity.h"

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
  /* When b stays packed from one piece to the next, pieces can be this short. */
  SHORT_PIECE = 8 * TILE_ROWS,
  /* A long inner dimension is cut into parts of at least this depth. */
  PART_DEPTH = 384,
  MAX_PARTS = 16,
  MOST_FEW_ROWS = 64,
  /* Each thread can keep all of a b this small in its own cache. */
  SMALL_B_REALS = (400 << 10) / sizeof(real),
};

typedef enum routine { BUILTIN, SPARSE, FEW_ROWS, GEMV, NARROW_GEMV, ROUNDED, BLAS } routine;

typedef struct matmul_job {
  const cn_command *command;
  /* The batch's first product. Other threads then need not fetch the command's views. */
  gemm_problem first;
  /* The rows are cut into equal bands, and each band into pieces. */
  int64_t band_rows, band_pieces;
  int64_t piece_rows, piece_columns, row_pieces, column_pieces;
  /* The first part goes to the output, and the others to `partials`, to be added afterwards. */
  int64_t parts, part_depth;
  real *partials;
  routine routine;
  bool keeps_b; /* Some worker may get more than one piece. */
  cn_scratch scratch;
} matmul_job;

/* What a worker's scratch memory holds. */
typedef struct worker_state {
  packed_b kept;
  _Alignas(64) real scratch[];
} worker_state;

static void call_blas(const gemm_problem *p) {
  const cn_blas *blas = cn_blas_loaded();
  for (int64_t row = 0; row < p->m; row++) {
    real *c = p->c + row * p->c_stride;
    /* Asked to overwrite it, Accelerate can keep a NaN that was there. */
    if (!p->accumulate) memset(c, 0, (size_t)p->n * sizeof(real));
    for (int64_t j = 0; p->bias && j < p->n; j++) c[j] += p->bias[row * p->bias_stride + j];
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
                  (int)(b_as_is ? p->b.row_stride : p->b.column_stride), 1, p->c, (int)p->c_stride);
}

static void set_operands(gemm_problem *p, const cn_command *command, int64_t batch) {
  p->a = matrix_of(&command->in[0], batch);
  if (command->in[1].dtype == REAL_DTYPE) {
    p->b = matrix_of(&command->in[1], batch);
  } else {
    p->narrow_b = stored_matrix_of(&command->in[1], batch);
  }
}

static gemm_problem first_product(const cn_command *command) {
  const cn_view *a = &command->in[0], *bias = &command->in[2], *out = &command->out[0];
  int64_t m = out->shape[out->rank - 2], n = out->shape[out->rank - 1], k = a->shape[a->rank - 1];
  gemm_problem p = {.m = m,
                    .n = n,
                    .k = k,
                    .c = out->data,
                    .c_stride = n,
                    .bias = bias->data,
                    .bias_stride = bias->data && bias->rank == 2 ? n : 0,
                    .accumulate = command->accumulates,
                    .in_cache = k * cn_max(m, n) <= IN_CACHE_REALS,
                    .rounding = rounding_for(autocast_kernel(command), m, n, k)};
  set_operands(&p, command, 0);
  return p;
}

static gemm_problem piece_at(const matmul_job *job, int64_t piece) {
  int64_t band = piece % job->row_pieces / job->band_pieces;
  int64_t row = band * job->band_rows + piece % job->band_pieces * job->piece_rows;
  int64_t column = piece / job->row_pieces % job->column_pieces * job->piece_columns;
  int64_t product = piece / job->row_pieces / job->column_pieces;
  int64_t batch = product / job->parts, part = product % job->parts;
  gemm_problem p = job->first;
  if (batch > 0) {
    set_operands(&p, job->command, batch);
    p.c += batch * p.m * p.n;
  }
  if (part > 0) {
    p.c = job->partials + (part - 1) * p.m * p.n;
    p.bias = NULL;
    p.accumulate = false;
  }
  int64_t k = part * job->part_depth;
  p.a = starting_at(p.a, row, k);
  if (p.narrow_b.data) {
    p.narrow_b = stored_at(p.narrow_b, k, column);
  } else {
    p.b = starting_at(p.b, k, column);
  }
  p.c += row * p.c_stride + column;
  if (p.bias) p.bias += row * p.bias_stride + column;
  p.m = cn_min(job->piece_rows, cn_min(p.m, (band + 1) * job->band_rows) - row);
  p.n = cn_min(job->piece_columns, p.n - column);
  p.k = cn_min(job->part_depth, p.k - k);
  return p;
}

static void multiply_pieces(const void *job_address, int64_t begin, int64_t end, int worker) {
  const matmul_job *job = job_address;
  worker_state *state = cn_scratch_of(&job->scratch, worker);
  for (int64_t piece = begin; piece < end; piece++) {
    gemm_problem problem = piece_at(job, piece);
    if (problem.m <= 0) continue; /* The last band may be short. */
    if (job->routine == BLAS) {
      cn_note_path(CN_PATH_OPENBLAS);
      call_blas(&problem);
    } else if (job->routine == GEMV) {
      cn_note_path(CN_PATH_GEMV);
      /* The whole product decides, as a piece of one element would fit either form. */
      gemv(&problem, job->first.m == 1, state->scratch);
#if CN_REAL_BITS == 32
    } else if (job->routine == NARROW_GEMV) {
      cn_note_path(CN_PATH_GEMV);
      narrow_gemv(&problem, state->scratch);
#endif
    } else if (job->routine == FEW_ROWS) {
      cn_note_path(CN_PATH_FEW_ROWS);
      gemm_few_rows(&problem, state->scratch);
    } else if (job->routine == SPARSE) {
      sparse_gemm(&problem, state->scratch);
    } else {
      problem.kept = job->keeps_b ? &state->kept : NULL;
      gemm(&problem, state->scratch);
    }
  }
}

static void add_partials(const void *job_address, int64_t begin, int64_t end, int worker) {
  const matmul_job *job = job_address;
  real *restrict out = job->first.c;
  for (int64_t part = 1; part < job->parts; part++) {
    const real *partial = job->partials + (part - 1) * job->first.m * job->first.n;
    for (int64_t i = begin; i < end; i++) out[i] += partial[i];
  }
}

/* The rows nearly fill a vector, and transposing them and the result costs less than packing b. */
static bool suits_few_rows(const gemm_problem *p) {
  return p->a.column_stride == 1 && p->b.column_stride != 1 && !p->accumulate &&
         4 * p->m >= 3 * cn_round_up(p->m, LANES) && p->m <= MOST_FEW_ROWS &&
         2 * p->m <= cn_min(p->n, p->k);
}

static bool suits_blas(const gemm_problem *p) {
  const cn_blas *blas = cn_blas_loaded();
  int64_t longest_stride = cn_max(cn_max(p->a.row_stride, p->a.column_stride),
                                  cn_max(p->b.row_stride, p->b.column_stride));
  return blas && (double)p->m * (double)p->n * (double)p->k >= (double)blas->min_work &&
         cn_max(cn_max(p->m, p->n), cn_max(p->k, longest_stride)) <= INT_MAX;
}

static routine choose_routine(const gemm_problem *p) {
  if (p->narrow_b.data) cn_note_path(CN_PATH_WIDENED);
  if (p->rounding) return ROUNDED;
  if (p->narrow_b.data) return suits_narrow_gemv(p) ? NARROW_GEMV : BUILTIN;
  if (p->m == 1 || p->n == 1) return GEMV;
  if (suits_blas(p)) return BLAS;
  return suits_few_rows(p) ? FEW_ROWS : BUILTIN;
}

static int64_t row_multiple(routine kind) {
  switch (kind) {
    case GEMV: return TILE_COLUMNS;
    case NARROW_GEMV: return MOST_NARROW_GEMV_ROWS;
    case FEW_ROWS: return LANES;
    case ROUNDED: return CN_PAIR_PANEL;
    default: return 2;
  }
}

/* Beside the built-in kernel's. */
static double cost_of_multiplying(const matmul_job *job) {
  if (job->routine == ROUNDED) return 0.5;
  return job->routine == GEMV || (job->routine == NARROW_GEMV && job->first.m < GEMV_COST)
             ? GEMV_COST / (double)cn_min(job->first.m, job->first.n)
             : 1;
}

/* Splitting rows keeps each thread on the samples that the ops before and after give it. But every
 * piece reads its own copy of b, so with a large b the pieces must stay fairly tall. */
static void split(matmul_job *job, int64_t pieces) {
  enum { FEWEST_ROWS = 2 * TILE_ROWS, FAIRLY_TALL = 128 };
  int64_t row_pieces = 1, column_pieces = 1;
  bool b_is_small = job->first.n * job->first.k <= SMALL_B_REALS && job->routine != GEMV;
  bool rows_are_samples = job->first.a.column_stride == 1;
  int64_t least_rows = b_is_small ? FEWEST_ROWS : rows_are_samples ? FAIRLY_TALL : INT64_MAX;
  /* Converting the operands is much of the work, and square pieces do the least of it. */
  if (job->routine == ROUNDED || job->routine == NARROW_GEMV) least_rows = INT64_MAX;
  for (int64_t factor = 2; pieces > 1;) {
    if (pieces % factor != 0) {
      factor++;
      continue;
    }
    int64_t rows = job->first.m / row_pieces, columns = job->first.n / column_pieces;
    *(rows >= columns || rows / factor >= least_rows ? &row_pieces : &column_pieces) *= factor;
    pieces /= factor;
  }
  job->piece_columns = cn_round_up(cn_ceil_div(job->first.n, column_pieces),
                                   job->routine == ROUNDED ? CN_PAIR_PANEL : TILE_COLUMNS);
  row_pieces *= cn_clamp(job->first.m / row_pieces / TALL_PIECE, 1, 4);
  job->band_rows = job->piece_rows =
      cn_round_up(cn_ceil_div(job->first.m, row_pieces), row_multiple(job->routine));
  if (job->routine == BUILTIN && job->piece_rows / SHORT_PIECE >= 4 &&
      gemm_can_keep_b(job->piece_columns, job->part_depth)) {
    job->piece_rows =
        SHORT_PIECE * cn_ceil_div(CHUNK_WORK, SHORT_PIECE * job->piece_columns * job->part_depth);
  }
  job->band_pieces = cn_ceil_div(job->band_rows, job->piece_rows);
  job->row_pieces = cn_ceil_div(job->first.m, job->band_rows) * job->band_pieces;
  job->column_pieces = cn_ceil_div(job->first.n, job->piece_columns);
}

/* A weight's gradient is small and sums over all the rows of a batch. Cutting that sum lets each
 * thread keep to the rows that it wrote. The cut depends on the shape alone, as results do. */
static void cut_depth(matmul_job *job, int64_t batches) {
  bool output_is_small = job->first.k >= 2 * cn_max(job->first.m, job->first.n);
  job->parts = 1;
  while (batches == 1 && output_is_small && (job->routine == BUILTIN || job->routine == ROUNDED) &&
         job->parts < MAX_PARTS && job->first.k / (2 * job->parts) >= PART_DEPTH)
    job->parts *= 2;
  job->part_depth = cn_ceil_div(job->first.k, job->parts);
}

static int64_t scratch_reals(const matmul_job *job) {
  if (job->routine == GEMV) return job->first.k;
  if (job->routine == NARROW_GEMV) return job->first.m * job->first.k;
  if (job->routine == SPARSE) return sparse_scratch_reals();
  if (job->routine == FEW_ROWS) return few_rows_scratch_reals(job->piece_rows, job->first.k);
  return gemm_scratch_reals(job->first.n, job->part_depth);
}

/* Planning pieces and borrowing memory would take longer than a product this small. */
static bool ran_on_stack(const matmul_job *job) {
  enum { MOST_WORK = 1 << 12, STACK_REALS = 2048 };
  const gemm_problem *p = &job->first;
  if (job->routine != BUILTIN || !p->in_cache || p->m * p->n * p->k > MOST_WORK ||
      gemm_scratch_reals(p->n, p->k) > STACK_REALS)
    return false;
  _Alignas(64) real scratch[STACK_REALS];
  gemm(p, scratch);
  return true;
}

/* If the workspace keeps their memory, the workers find b as the last product left it. */
static bool prepare_workers(matmul_job *job, int64_t pieces, int64_t grain,
                            cn_workspace *workspace) {
  static const char form;
  size_t bytes = sizeof(worker_state) + (size_t)scratch_reals(job) * sizeof(real);
  bool is_packed = false,
       may_last = workspace->keep && (job->routine == BUILTIN || job->routine == ROUNDED);
  cn_scratch *scratch = &job->scratch;
  *scratch = cn_plan_scratch(cn_ceil_div(pieces, grain), bytes);
  bytes = scratch->stride * (size_t)scratch->workers;
  scratch->memory = may_last ? workspace->keep(workspace, &form, bytes, &is_packed)
                             : workspace->borrow(workspace, bytes);
  if (!scratch->memory) return false;
  job->keeps_b = may_last || pieces > scratch->workers;
  for (int worker = 0; job->keeps_b && !is_packed && worker < scratch->workers; worker++)
    ((worker_state *)cn_scratch_of(scratch, worker))->kept = (packed_b){0};
  return true;
}

void VARIANT(matmul)(const cn_command *command, cn_workspace *workspace) {
  const cn_view *out = &command->out[0];
  matmul_job job = {command, first_product(command)};
  int64_t batches = out->numel / (job.first.m * job.first.n);
  job.routine = choose_routine(&job.first);
  if (batches == 1 && ran_on_stack(&job)) return;
  cut_depth(&job, batches);
  /* Only now, because the cut changes the results, and so may not depend on the values. */
  if ((job.routine == BUILTIN || job.routine == FEW_ROWS) && !job.first.narrow_b.data &&
      suits_sparse_gemm(&job.first))
    job.routine = SPARSE;
  if (job.parts > 1) job.partials = borrow_reals(workspace, (job.parts - 1) * out->numel);

  double work = (double)job.first.m * (double)job.first.n * (double)job.part_depth;
  double chunks_each = (work * cost_of_multiplying(&job) + 1024) / CHUNK_WORK;
  int64_t threads = cn_thread_count(), products = batches * job.parts;
  bool products_are_enough = products % threads == 0 || products >= 4 * threads;
  split(&job, products_are_enough ? 1 : (int64_t)fmin((double)threads, fmax(chunks_each, 1)));

  int64_t pieces = products * job.row_pieces * job.column_pieces;
  int64_t grain = (int64_t)ceil(1 / chunks_each);
  if (!prepare_workers(&job, pieces, grain, workspace)) return;
  cn_parallel_on(job.scratch.workers, pieces, grain, multiply_pieces, &job);
  if (job.parts > 1)
    cn_parallel(out->numel, cn_round_up(cn_grain(job.parts), LANES), add_partials, &job);
}
