/* Attention for a few queries, as in decoding. Each query's scores are a row, so no lane is idle.
 *
 * The keys are cut into segments, which stay in cache for all the queries, and let threads share a
 * head. Each segment is a softmax of its own, and these are merged at the end.
 */
#include "cpu/kernels/nn/attention_rows.h"

#include "cpu/kernels/products/gemv.h"
#include "cpu/kernels/simd/real_math.h"

enum { SEGMENT = 256 };
/* A segment leaves each query these two numbers, and then its sum of values, not yet normalized. */
enum { PEAK, TOTAL, SUMS };

typedef struct rows_job {
  const cn_command *command;
  int64_t queries, keys, depth, value_depth, segments;
  real *parts; /* [heads, segments, queries, SUMS + value_depth] */
  cn_scratch scratch;
} rows_job;

static real *part_of(const rows_job *job, int64_t head, int64_t segment, int64_t query) {
  return job->parts +
         ((head * job->segments + segment) * job->queries + query) * (SUMS + job->value_depth);
}

/* A mask's or a bias's row, from key `first` on. */
static matrix row_of(const cn_view *view, int64_t head, int64_t query, int64_t first) {
  matrix all = {(const real *)view->data + cn_batch_offset(view, head),
                view->strides[view->rank - 2], view->strides[view->rank - 1]};
  return starting_at(all, query, first);
}

static void products_to_scores(const rows_job *job, real *restrict scores, int64_t head,
                               int64_t query, int64_t first, int64_t count) {
  const cn_view *in = job->command->in;
  const cn_attending *attending = &job->command->attrs.attention;
  real scale = (real)attending->scale;
  for (int64_t i = 0; i < count; i++) scores[i] *= scale;
  if (in[CN_SCORE_BIAS].present) {
    matrix bias = row_of(&in[CN_SCORE_BIAS], head, query, first);
    for (int64_t i = 0; i < count; i++) scores[i] += bias.data[i * bias.column_stride];
  }
  if (in[CN_SCORE_MASK].present) {
    matrix mask = row_of(&in[CN_SCORE_MASK], head, query, first);
    bool keeps = attending->mask_keeps;
    for (int64_t i = 0; i < count; i++)
      scores[i] = (mask.data[i * mask.column_stride] != 0) == keeps ? scores[i] : -INFINITY;
  }
  int64_t seen = cn_keys_seen(attending, query + 1, job->keys);
  for (int64_t i = cn_max(seen - first, 0); i < count; i++) scores[i] = -INFINITY;
}

/* What scores are measured from. Those that are all hidden must give zeros, not NaN. */
static real base_for(real peak) {
  return peak == -INFINITY ? 0 : peak;
}

static void attend_segments(const void *job_address, int64_t begin, int64_t end, int worker) {
  const rows_job *job = job_address;
  const cn_view *in = job->command->in;
  real *weights = cn_scratch_of(&job->scratch, worker);
  real *gemm_scratch = weights + job->queries * SEGMENT;
  for (int64_t task = begin; task < end; task++) {
    int64_t head = task / job->segments, segment = task % job->segments;
    int64_t first = segment * SEGMENT, count = cn_min(SEGMENT, job->keys - first);
    matrix queries = matrix_of(&in[CN_QUERY], head);
    matrix keys = transposed(starting_at(matrix_of(&in[CN_KEY], head), first, 0));
    for (int64_t query = 0; query < job->queries; query++) {
      real *row = weights + query * SEGMENT, *part = part_of(job, head, segment, query);
      gemv(&(gemm_problem){1, count, job->depth, starting_at(queries, query, 0), keys, row}, true,
           gemm_scratch);
      products_to_scores(job, row, head, query, first, count);
      part[PEAK] = largest_of(row, count);
      real base = base_for(part[PEAK]);
      for (int64_t i = 0; i < count; i++) row[i] = cn_exp_nonpositive(row[i] - base);
      part[TOTAL] = (real)sum_of(row, count);
    }
    gemm_problem sums = {job->queries,
                         job->value_depth,
                         count,
                         row_major(weights, SEGMENT),
                         starting_at(matrix_of(&in[CN_VALUE], head), first, 0),
                         part_of(job, head, segment, 0) + SUMS,
                         SUMS + job->value_depth,
                         .in_cache = true};
    if (job->queries == 1) {
      gemv(&sums, true, gemm_scratch);
    } else {
      gemm(&sums, gemm_scratch);
    }
  }
}

static void merge_segments(const void *job_address, int64_t begin, int64_t end, int worker) {
  const rows_job *job = job_address;
  for (int64_t task = begin; task < end; task++) {
    int64_t head = task / job->queries, query = task % job->queries;
    real peak = -INFINITY, total = 0;
    for (int64_t segment = 0; segment < job->segments; segment++)
      peak = LIBM(fmax)(peak, part_of(job, head, segment, query)[PEAK]);
    real *restrict out = (real *)starting_at(matrix_of(job->command->out, head), query, 0).data;
    memset(out, 0, (size_t)job->value_depth * sizeof(real));
    for (int64_t segment = 0; segment < job->segments; segment++) {
      const real *part = part_of(job, head, segment, query);
      real decay = cn_exp_nonpositive(part[PEAK] - base_for(peak));
      total += decay * part[TOTAL];
      for (int64_t i = 0; i < job->value_depth; i++) out[i] += decay * part[SUMS + i];
    }
    real share = total == 0 ? 0 : 1 / total;
    for (int64_t i = 0; i < job->value_depth; i++) out[i] *= share;
  }
}

void attend_by_rows(const cn_command *command, cn_workspace *workspace) {
  const cn_view *query = &command->in[CN_QUERY], *value = &command->in[CN_VALUE];
  int last = query->rank - 1;
  rows_job job = {command, query->shape[last - 1], value->shape[last - 1], query->shape[last],
                  value->shape[last]};
  job.segments = cn_ceil_div(job.keys, SEGMENT);
  int64_t rows = query->numel / job.depth, tasks = rows / job.queries * job.segments;
  int64_t grain = cn_grain(cn_min(job.keys, SEGMENT) * job.queries * (job.depth + job.value_depth));
  int64_t reals = job.queries * SEGMENT + job.depth + gemm_scratch_reals(job.value_depth, SEGMENT);
  job.parts = borrow_reals(workspace, rows * job.segments * (SUMS + job.value_depth));
  job.scratch =
      cn_borrow_scratch(workspace, cn_ceil_div(tasks, grain), (size_t)reals * sizeof(real));
  if (!job.parts || !job.scratch.memory) return;
  cn_note_path(CN_PATH_GEMV);
  cn_parallel_on(job.scratch.workers, tasks, grain, attend_segments, &job);
  cn_parallel(rows, cn_grain(job.segments * job.value_depth), merge_segments, &job);
}
