/* Interpolation along one axis, and its adjoint. Each line's sources are worked out once. */
#include "cpu/kernels/simd/vec.h"

/* Neighbouring columns that a task of the adjoint sums together. */
enum { STRIP = 1024 };

typedef struct resample_job {
  cn_resampling how;
  const real *from;
  real *to;
  int64_t *lows, *highs;
  real *weights;
} resample_job;

/* False after a failure. */
static bool plan_job(resample_job *job, const cn_command *command, cn_workspace *workspace) {
  *job = (resample_job){command->attrs.resampling, command->in[0].data, command->out[0].data};
  int64_t count = job->how.count;
  job->lows = workspace->borrow(workspace, (size_t)count * (2 * sizeof(int64_t) + sizeof(real)));
  if (!job->lows) return false;
  job->highs = job->lows + count;
  job->weights = (real *)(job->highs + count);
  for (int64_t i = 0; i < count; i++) {
    cn_sources sources = cn_sources_of(&job->how, i);
    job->lows[i] = sources.low;
    job->highs[i] = sources.high;
    job->weights[i] = (real)sources.weight;
  }
  return true;
}

/* A task is one line, when `inner` is 1. */
static void resample_lines(const void *job_address, int64_t begin, int64_t end, int worker) {
  const resample_job *job = job_address;
  const int64_t *lows = job->lows, *highs = job->highs;
  const real *weights = job->weights;
  int64_t size = job->how.size, count = job->how.count;
  bool doubles = job->how.kind == CN_NEAREST && job->how.step == 0.5 && count == 2 * size;
  for (int64_t line = begin; line < end; line++) {
    const real *restrict x = job->from + line * size;
    real *restrict y = job->to + line * count;
    if (doubles) {
      for (int64_t i = 0; i < size; i++) y[2 * i] = y[2 * i + 1] = x[i];
    } else if (job->how.kind == CN_NEAREST) {
      for (int64_t i = 0; i < count; i++) y[i] = x[lows[i]];
    } else {
      for (int64_t i = 0; i < count; i++)
        y[i] = (1 - weights[i]) * x[lows[i]] + weights[i] * x[highs[i]];
    }
  }
}

/* A task is one row of `inner` results. */
static void resample_rows(const void *job_address, int64_t begin, int64_t end, int worker) {
  const resample_job *job = job_address;
  int64_t inner = job->how.inner, at = begin % job->how.count;
  const real *plane = job->from + begin / job->how.count * job->how.size * inner;
  for (int64_t row = begin; row < end; row++) {
    const real *low = plane + job->lows[at] * inner, *high = plane + job->highs[at] * inner;
    real *restrict y = job->to + row * inner, weight = job->weights[at];
    if (job->how.kind == CN_NEAREST) {
      copy_reals(y, low, inner);
    } else {
      for (int64_t i = 0; i < inner; i++) y[i] = (1 - weight) * low[i] + weight * high[i];
    }
    if (++at < job->how.count) continue;
    at = 0;
    plane += job->how.size * inner;
  }
}

void VARIANT(resample)(const cn_command *command, cn_workspace *workspace) {
  resample_job job;
  if (!plan_job(&job, command, workspace)) return;
  if (job.how.inner == 1) {
    cn_parallel(job.how.outer, cn_grain(job.how.count), resample_lines, &job);
  } else {
    cn_parallel(job.how.outer * job.how.count, cn_grain(job.how.inner), resample_rows, &job);
  }
}

CN_SHARED void spread_strip(const resample_job *job, real *restrict x, const real *restrict y,
                            int64_t inner, int64_t width) {
  for (int64_t row = 0; row < job->how.size; row++) {
    for (int64_t i = 0; i < width; i++) x[row * inner + i] = 0;
  }
  for (int64_t at = 0; at < job->how.count; at++, y += inner) {
    real *low = x + job->lows[at] * inner, *high = x + job->highs[at] * inner;
    real weight = job->weights[at];
    for (int64_t i = 0; i < width; i++) low[i] += (1 - weight) * y[i];
    for (int64_t i = 0; high != low && i < width; i++) high[i] += weight * y[i];
  }
}

static void spread_strips(const void *job_address, int64_t begin, int64_t end, int worker) {
  const resample_job *job = job_address;
  int64_t inner = job->how.inner, strips = cn_ceil_div(inner, STRIP);
  for (int64_t task = begin; task < end; task++) {
    int64_t outer = task / strips, column = task % strips * STRIP;
    real *x = job->to + outer * job->how.size * inner + column;
    const real *y = job->from + outer * job->how.count * inner + column;
    if (inner == 1) {
      spread_strip(job, x, y, 1, 1);
    } else {
      spread_strip(job, x, y, inner, cn_min(STRIP, inner - column));
    }
  }
}

void VARIANT(resample_backward)(const cn_command *command, cn_workspace *workspace) {
  resample_job job;
  if (!plan_job(&job, command, workspace)) return;
  cn_parallel(job.how.outer * cn_ceil_div(job.how.inner, STRIP),
              cn_grain((job.how.size + job.how.count) * cn_min(job.how.inner, STRIP)),
              spread_strips, &job);
}
