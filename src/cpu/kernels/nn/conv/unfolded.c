/* Convolution as plain matrix products. Only a band of one image's patches is unfolded at a time,
 * as [taps, positions], small enough to stay in cache. */
#include "cpu/kernels/nn/conv/parts.h"
#include "cpu/kernels/nn/conv/patches.h"
#include "cpu/kernels/products/gemm.h"
#include "cpu/kernels/simd/transpose.h"

enum { BAND_REALS = (256 << 10) / sizeof(real) };

/* A "unit" is one group of one image. */
typedef struct conv_job {
  conv_problem p;
  int64_t band_rows, bands;
  patch_layout layout;
  conv_parts parts; /* Of the bands of all images. */
  cn_scratch scratch;
} conv_job;

typedef struct band {
  int64_t first_row, rows, positions;
  real *x, *y, *weight; /* Of its unit; y starts at the band. */
  real *patches, *stage, *gemm_scratch;
} band;

static band band_at(const conv_job *job, int64_t unit, int64_t number, int worker) {
  const conv_problem *p = &job->p;
  int64_t image = unit / p->geometry.groups, group = unit % p->geometry.groups;
  band b = {.first_row = number * job->band_rows};
  b.rows = cn_min(job->band_rows, p->out_height - b.first_row);
  b.positions = b.rows * p->out_width;
  b.x = x_of(p, image, group);
  b.y = y_of(p, image, group) + b.first_row * p->out_width;
  b.weight = p->weight + group * p->out_channels * p->taps;
  b.patches = cn_scratch_of(&job->scratch, worker);
  b.stage = b.patches + p->taps * job->layout.line_stride;
  b.gemm_scratch = b.stage + job->layout.stage_reals;
  return b;
}

static void unfold(const conv_job *job, const band *b) {
  unfold_patches(&job->layout, b->patches, b->x, b->first_row, b->rows, b->stage);
}

static void forward_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const conv_job *job = job_address;
  const conv_problem *p = &job->p;
  for (int64_t task = begin; task < end; task++) {
    int64_t unit = task / job->bands;
    band b = band_at(job, unit, task % job->bands, worker);
    unfold(job, &b);
    for (int64_t channel = 0; p->bias && channel < p->out_channels; channel++) {
      fill(b.y + channel * out_area(p), b.positions,
           p->bias[unit % p->geometry.groups * p->out_channels + channel]);
    }
    gemm(&(gemm_problem){.m = p->out_channels,
                         .n = b.positions,
                         .k = p->taps,
                         .a = row_major(b.weight, p->taps),
                         .b = row_major(b.patches, job->layout.line_stride),
                         .c = b.y,
                         .c_stride = out_area(p),
                         .accumulate = p->bias != NULL,
                         .in_cache = true},
         b.gemm_scratch);
  }
}

static void input_grad_units(const void *job_address, int64_t begin, int64_t end, int worker) {
  const conv_job *job = job_address;
  const conv_problem *p = &job->p;
  for (int64_t task = begin * job->bands; task < end * job->bands; task++) {
    band b = band_at(job, task / job->bands, task % job->bands, worker);
    int64_t first_channel = task / job->bands % p->geometry.groups * p->in_channels;
    for (int64_t channel = 0; b.first_row == 0 && channel < p->in_channels; channel++)
      fill(b.x + channel * in_area(p), in_area(p), p->bias ? p->bias[first_channel + channel] : 0);
    gemm(&(gemm_problem){.m = p->taps,
                         .n = b.positions,
                         .k = p->out_channels,
                         .a = row_major(b.weight, p->out_channels),
                         .b = row_major(b.y, out_area(p)),
                         .c = b.patches,
                         .c_stride = job->layout.line_stride},
         b.gemm_scratch);
    fold_patches(&job->layout, b.x, b.patches, b.first_row, b.rows, b.stage);
  }
}

static void weight_grad_parts(const void *job_address, int64_t begin, int64_t end, int worker) {
  const conv_job *job = job_address;
  const conv_problem *p = &job->p;
  const conv_parts *parts = &job->parts;
  int64_t groups = p->geometry.groups;
  for (int64_t task = begin; task < end; task++) {
    span steps = units_of(parts, task / groups);
    for (int64_t step = steps.first; step < steps.end; step++) {
      band b = band_at(job, step / job->bands * groups + task % groups, step % job->bands, worker);
      unfold(job, &b);
      gemm(&(gemm_problem){.m = p->taps,
                           .n = p->out_channels,
                           .k = b.positions,
                           .a = row_major(b.patches, job->layout.line_stride),
                           .b = transposed(row_major(b.y, out_area(p))),
                           .c = sums_of(p, parts, task / groups, task % groups),
                           .c_stride = parts->tap_stride,
                           .accumulate = step > steps.first},
           b.gemm_scratch);
    }
  }
}

static conv_job plan(const conv_problem *p) {
  conv_job job = {*p};
  int64_t most_positions = cn_max(BAND_REALS / cn_max(p->taps, p->out_channels), 4 * TILE_COLUMNS);
  job.band_rows = cn_even_share(p->out_height, most_positions / p->out_width);
  job.bands = cn_ceil_div(p->out_height, job.band_rows);
  job.layout = plan_patches(p, job.band_rows);
  return job;
}

static void run_tasks(conv_job *job, cn_workspace *workspace, int64_t tasks, int64_t bands_each,
                      cn_task *task) {
  const conv_problem *p = &job->p;
  int64_t longest = cn_max(cn_max(p->taps, p->out_channels), job->layout.line_stride);
  int64_t reals = p->taps * job->layout.line_stride + job->layout.stage_reals +
                  gemm_scratch_reals(longest, longest);
  int64_t grain =
      cn_grain(p->taps * job->layout.line_stride * (1 + p->out_channels / 16) * bands_each);
  job->scratch =
      cn_borrow_scratch(workspace, cn_ceil_div(tasks, grain), (size_t)reals * sizeof(real));
  if (job->scratch.memory) cn_parallel_on(job->scratch.workers, tasks, grain, task, job);
}

static void forward(const conv_problem *p, cn_workspace *workspace) {
  conv_job job = plan(p);
  run_tasks(&job, workspace, p->images * p->geometry.groups * job.bands, 1, forward_bands);
}

static void input_grad(const conv_problem *p, cn_workspace *workspace) {
  conv_job job = plan(p);
  /* Transposed once here, rather than packed again for every image. */
  int64_t group_reals = p->out_channels * p->taps;
  job.p.weight = borrow_reals(workspace, p->geometry.groups * group_reals);
  if (!job.p.weight) return;
  for (int64_t start = 0; start < p->geometry.groups * group_reals; start += group_reals) {
    transpose_block(job.p.weight + start, p->out_channels, p->weight + start, p->taps,
                    p->out_channels, p->taps);
  }
  run_tasks(&job, workspace, p->images * p->geometry.groups, job.bands, input_grad_units);
}

static void weight_grad(const conv_problem *p, cn_workspace *workspace) {
  conv_job job = plan(p);
  job.parts = plan_parts(p, p->images * job.bands, p->images * out_area(p), p->geometry.groups,
                         p->out_channels, workspace);
  if (!job.parts.sums) return;
  run_tasks(&job, workspace, job.parts.count * p->geometry.groups, job.parts.units_each,
            weight_grad_parts);
  sum_parts(p, &job.parts, workspace);
}

const conv_algorithm unfolded_conv = {CN_PATH_UNFOLDED, forward, input_grad, weight_grad};
