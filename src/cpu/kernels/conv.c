/* Convolution as matrix products. Only a band of one image's patches is unfolded at a time, as
 * [taps, positions], small enough to stay in cache. */
#include "cpu/kernels/gemm.h"
#include "cpu/kernels/patches.h"
#include "cpu/kernels/transpose.h"

enum {
  BAND_REALS = (256 << 10) / sizeof(real),
  /* The weight's gradient is summed in fixed groups of images, within this much memory. */
  MAX_PARTS = 16,
  MAX_PARTIAL_REALS = 1 << 22,
};

/* Channel counts are per group. A "unit" is one group of one image. */
typedef struct conv_job {
  int64_t groups;
  real *x, *weight, *y;
  const real *bias;
  int64_t images, out_channels, taps;
  int64_t out_height, band_rows, bands;
  patch_layout layout;
  int64_t part_images;
  real *partials; /* [parts, groups, taps, out_channels] */
  cn_scratch scratch;
} conv_job;

typedef struct band {
  int64_t first_row, rows, positions;
  real *x, *y, *weight; /* Of its unit; y starts at the band. */
  real *patches, *stage, *gemm_scratch;
} band;

static int64_t out_area(const conv_job *job) {
  return job->out_height * job->layout.out_width;
}

static int64_t unit_pixels(const conv_job *job) {
  return job->layout.channels * job->layout.height * job->layout.width;
}

static band band_at(const conv_job *job, int64_t unit, int64_t number, int worker) {
  band b = {.first_row = number * job->band_rows};
  b.rows = cn_min(job->band_rows, job->out_height - b.first_row);
  b.positions = b.rows * job->layout.out_width;
  b.x = job->x + unit * unit_pixels(job);
  b.y = job->y + unit * job->out_channels * out_area(job) + b.first_row * job->layout.out_width;
  b.weight = job->weight + unit % job->groups * job->out_channels * job->taps;
  b.patches = cn_scratch_of(&job->scratch, worker);
  b.stage = b.patches + job->taps * job->layout.line_stride;
  b.gemm_scratch = b.stage + job->layout.stage_reals;
  return b;
}

static void unfold(const conv_job *job, const band *b) {
  unfold_patches(&job->layout, b->patches, b->x, b->first_row, b->rows, b->stage);
}

static void forward_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const conv_job *job = job_address;
  for (int64_t task = begin; task < end; task++) {
    int64_t unit = task / job->bands;
    band b = band_at(job, unit, task % job->bands, worker);
    unfold(job, &b);
    for (int64_t channel = 0; job->bias && channel < job->out_channels; channel++) {
      real bias = job->bias[unit % job->groups * job->out_channels + channel];
      for (int64_t i = 0; i < b.positions; i++) b.y[channel * out_area(job) + i] = bias;
    }
    gemm(&(gemm_problem){.m = job->out_channels,
                         .n = b.positions,
                         .k = job->taps,
                         .a = row_major(b.weight, job->taps),
                         .b = row_major(b.patches, job->layout.line_stride),
                         .c = b.y,
                         .c_stride = out_area(job),
                         .accumulate = job->bias != NULL,
                         .in_cache = true},
         b.gemm_scratch);
  }
}

static void input_grad_units(const void *job_address, int64_t begin, int64_t end, int worker) {
  const conv_job *job = job_address;
  for (int64_t task = begin * job->bands; task < end * job->bands; task++) {
    band b = band_at(job, task / job->bands, task % job->bands, worker);
    if (b.first_row == 0) memset(b.x, 0, (size_t)(unit_pixels(job)) * sizeof(real));
    gemm(&(gemm_problem){.m = job->taps,
                         .n = b.positions,
                         .k = job->out_channels,
                         .a = row_major(b.weight, job->out_channels),
                         .b = row_major(b.y, out_area(job)),
                         .c = b.patches,
                         .c_stride = job->layout.line_stride},
         b.gemm_scratch);
    fold_patches(&job->layout, b.x, b.patches, b.first_row, b.rows, b.stage);
  }
}

static void weight_grad_parts(const void *job_address, int64_t begin, int64_t end, int worker) {
  const conv_job *job = job_address;
  int64_t groups = job->groups;
  for (int64_t task = begin; task < end; task++) {
    int64_t first_image = task / groups * job->part_images;
    int64_t steps = cn_min(job->part_images, job->images - first_image) * job->bands;
    for (int64_t step = 0; step < steps; step++) {
      band b = band_at(job, (first_image + step / job->bands) * groups + task % groups,
                       step % job->bands, worker);
      unfold(job, &b);
      gemm(&(gemm_problem){.m = job->taps,
                           .n = job->out_channels,
                           .k = b.positions,
                           .a = row_major(b.patches, job->layout.line_stride),
                           .b = transposed(row_major(b.y, out_area(job))),
                           .c = job->partials + task * job->taps * job->out_channels,
                           .c_stride = job->out_channels,
                           .accumulate = step > 0},
           b.gemm_scratch);
    }
  }
}

static conv_job plan(const cn_command *command, const cn_view *x, const cn_view *weight,
                     const cn_view *y) {
  conv_job job = {
      .groups = command->attrs.conv.groups,
      .x = x->data,
      .weight = weight->data,
      .y = y->data,
      .images = x->shape[0],
      .out_channels = weight->shape[0] / command->attrs.conv.groups,
      .taps = weight->numel / weight->shape[0],
      .out_height = y->shape[2],
  };
  int64_t most_positions =
      cn_max(BAND_REALS / cn_max(job.taps, job.out_channels), 4 * TILE_COLUMNS);
  int64_t most_rows = cn_max(most_positions / y->shape[3], 1);
  job.band_rows = cn_ceil_div(job.out_height, cn_ceil_div(job.out_height, most_rows));
  job.bands = cn_ceil_div(job.out_height, job.band_rows);
  job.layout = plan_patches(&command->attrs.conv, x, weight, y->shape[3], job.band_rows);
  return job;
}

static void run_tasks(conv_job *job, cn_workspace *workspace, int64_t tasks, int64_t bands_each,
                      cn_task *task) {
  int64_t longest = cn_max(cn_max(job->taps, job->out_channels), job->layout.line_stride);
  int64_t reals = job->taps * job->layout.line_stride + job->layout.stage_reals +
                  gemm_scratch_reals(longest, longest);
  int64_t grain =
      cn_grain(job->taps * job->layout.line_stride * (1 + job->out_channels / 16) * bands_each);
  job->scratch =
      cn_borrow_scratch(workspace, cn_ceil_div(tasks, grain), (size_t)reals * sizeof(real));
  if (job->scratch.memory) cn_parallel_on(job->scratch.workers, tasks, grain, task, job);
}

static void transpose_groups(const conv_job *job, real *to, const real *from, int64_t rows,
                             int64_t columns) {
  for (int64_t start = 0; start < job->groups * rows * columns; start += rows * columns) {
    transpose_block(to + start, rows, from + start, columns, rows, columns);
  }
}

void VARIANT(conv)(const cn_command *command, cn_workspace *workspace) {
  conv_job job = plan(command, &command->in[0], &command->in[1], &command->out[0]);
  job.bias = command->in[2].data;
  run_tasks(&job, workspace, job.images * job.groups * job.bands, 1, forward_bands);
}

void VARIANT(conv_input_grad)(const cn_command *command, cn_workspace *workspace) {
  conv_job job = plan(command, &command->out[0], &command->in[1], &command->in[0]);
  /* Transposed once here, rather than packed again for every image. */
  const real *weight = job.weight;
  job.weight = borrow_reals(workspace, command->in[1].numel);
  if (!job.weight) return;
  transpose_groups(&job, job.weight, weight, job.out_channels, job.taps);
  run_tasks(&job, workspace, job.images * job.groups, job.bands, input_grad_units);
}

void VARIANT(conv_weight_grad)(const cn_command *command, cn_workspace *workspace) {
  conv_job job = plan(command, &command->in[1], &command->out[0], &command->in[0]);
  int64_t size = command->out[0].numel;
  job.part_images = cn_ceil_div(job.images, cn_clamp(MAX_PARTIAL_REALS / size, 2, MAX_PARTS));
  int64_t parts = cn_ceil_div(job.images, job.part_images);
  job.partials = borrow_reals(workspace, parts * size);
  if (!job.partials) return;
  run_tasks(&job, workspace, parts * job.groups, job.part_images * job.bands, weight_grad_parts);
  if (!job.scratch.memory) return;

  for (int64_t part = 1; part < parts; part++) {
    INDEPENDENT
    for (int64_t i = 0; i < size; i++) job.partials[i] += job.partials[part * size + i];
  }
  transpose_groups(&job, job.weight, job.partials, job.taps, job.out_channels);
}
