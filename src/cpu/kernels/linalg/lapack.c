/* Linear algebra through LAPACK. Each matrix of a batch is one task, on one thread. */
#include "cpu/blas.h"
#include "cpu/kernels/variant.h"

/* One matrix's turn. With a `length` of -1, LAPACK only puts the length that it wants in work[0].
 */
typedef struct turn {
  const cn_lapack *lapack;
  const cn_command *command;
  cn_matrices sizes;
  int64_t matrix;
  real *work;
  int length;
  void *spare; /* Room for SPARE_EACH ints, or for one real, for each of the n columns. */
} turn;

enum { QUERY = -1, SPARE_EACH = 8 };

/* Returns LAPACK's `info`. */
typedef int routine(const turn *it);

typedef struct batch_job {
  turn first;
  routine *run;
  cn_scratch scratch;
  int *statuses;
} batch_job;

static void *part_of(const turn *it, const cn_view *view) {
  return (char *)view->data + (size_t)it->matrix * (cn_view_bytes(view) / (size_t)it->sizes.count);
}

static void *input(const turn *it, int position) {
  return part_of(it, &it->command->in[position]);
}

static void *output(const turn *it, int position) {
  return part_of(it, &it->command->out[position]);
}

static size_t spare_bytes(const turn *it) {
  return (size_t)cn_round_up((int64_t)it->sizes.n * SPARE_EACH * (int64_t)sizeof(int), 64);
}

static void run_matrices(const void *job_address, int64_t begin, int64_t end, int worker) {
  const batch_job *job = job_address;
  turn it = job->first;
  it.spare = cn_scratch_of(&job->scratch, worker);
  it.work = (real *)((char *)it.spare + spare_bytes(&it));
  if (it.lapack->set_threads_here) it.lapack->set_threads_here(1);
  for (it.matrix = begin; it.matrix < end; it.matrix++) job->statuses[it.matrix] = job->run(&it);
}

static int work_length(turn it, routine *run) {
  real wanted = 1, spare[SPARE_EACH];
  it.work = &wanted;
  it.length = QUERY;
  it.spare = spare;
  run(&it);
  /* A float32 may have rounded it down. */
  return (int)fmin(wanted * 1.001 + 1, INT32_MAX);
}

static void run_batch(const cn_command *command, cn_workspace *workspace, routine *run,
                      bool needs_work, cn_matrix_fault fault) {
  enum { CALL_OVERHEAD = 512 };
  cn_matrices sizes = command->attrs.matrices;
  batch_job job = {{cn_lapack_for(REAL_DTYPE, workspace->error), command, sizes}, run};
  if (!job.first.lapack) return;
  if (needs_work) job.first.length = work_length(job.first, run);
  int64_t grain =
      cn_grain((int64_t)sizes.m * sizes.n * cn_max(sizes.n, sizes.columns) + CALL_OVERHEAD);
  job.scratch =
      cn_borrow_scratch(workspace, cn_ceil_div(sizes.count, grain),
                        spare_bytes(&job.first) + (size_t)job.first.length * sizeof(real));
  job.statuses = workspace->borrow(workspace, (size_t)sizes.count * sizeof(int));
  if (!job.scratch.memory || !job.statuses) return;
  int workers = job.scratch.workers > 1 ? cn_lapack_callers(job.scratch.workers) : 1;
  cn_parallel_on(workers > 1 ? workers : 1, sizes.count, grain, run_matrices, &job);
  cn_check_statuses(job.statuses, sizes.count, fault, workspace->error);
}

static int factor_lu(const turn *it) {
  int n = it->sizes.n, info = 0;
  it->lapack->getrf(&n, &n, output(it, 0), &n, output(it, 1), &info);
  return info < 0 || it->sizes.refuses_singular ? info : 0;
}

void VARIANT(lu)(const cn_command *command, cn_workspace *workspace) {
  run_batch(command, workspace, factor_lu, false, CN_SINGULAR);
}

static int substitute(const turn *it) {
  int n = it->sizes.n, columns = it->sizes.columns, info = 0;
  const char *trans = it->sizes.transposed ? "T" : "N";
  if (it->command->in[1].present) {
    it->lapack->getrs(trans, &n, &columns, input(it, 0), &n, input(it, 1), output(it, 0), &n, &info,
                      1);
  } else {
    it->lapack->trsm("L", "U", trans, "N", &n, &columns, &(real){1}, input(it, 0), &n,
                     output(it, 0), &n, 1, 1, 1, 1);
  }
  return info;
}

void VARIANT(lu_solve)(const cn_command *command, cn_workspace *workspace) {
  run_batch(command, workspace, substitute, false, CN_SINGULAR);
}

static int factor_cholesky(const turn *it) {
  int n = it->sizes.n, info = 0;
  it->lapack->potrf("L", &n, output(it, 0), &n, &info, 1);
  return info;
}

void VARIANT(cholesky)(const cn_command *command, cn_workspace *workspace) {
  run_batch(command, workspace, factor_cholesky, false, CN_NOT_DEFINITE);
}

static int factor_qr(const turn *it) {
  int m = it->sizes.m, n = it->sizes.n, columns = it->sizes.columns, info = 0;
  real *a = output(it, 0), *q = output(it, 1), *tau = it->spare;
  it->lapack->geqrf(&m, &n, a, &m, tau, it->work, &it->length, &info);
  real wanted = it->work[0];
  if (info != 0) return info;
  if (it->length != QUERY) memcpy(q, a, (size_t)m * (size_t)n * sizeof(real));
  it->lapack->orgqr(&m, &columns, &n, q, &m, tau, it->work, &it->length, &info);
  if (wanted > it->work[0]) it->work[0] = wanted;
  return info;
}

void VARIANT(qr)(const cn_command *command, cn_workspace *workspace) {
  run_batch(command, workspace, factor_qr, true, CN_NOT_CONVERGED);
}

static int find_eigenvectors(const turn *it) {
  int n = it->sizes.n, spare_length = SPARE_EACH * n, info = 0;
  it->lapack->syevd("V", "L", &n, output(it, 0), &n, output(it, 1), it->work, &it->length,
                    it->spare, &spare_length, &info, 1, 1);
  return info;
}

void VARIANT(eigh)(const cn_command *command, cn_workspace *workspace) {
  run_batch(command, workspace, find_eigenvectors, true, CN_NOT_CONVERGED);
}

static int find_singular_vectors(const turn *it) {
  int m = it->sizes.m, n = it->sizes.n, info = 0;
  it->lapack->gesdd(it->sizes.columns > n ? "A" : "S", &m, &n, output(it, 0), &m, output(it, 2),
                    output(it, 1), &m, output(it, 3), &n, it->work, &it->length, it->spare, &info,
                    1);
  return info;
}

void VARIANT(svd)(const cn_command *command, cn_workspace *workspace) {
  run_batch(command, workspace, find_singular_vectors, true, CN_NOT_CONVERGED);
}
