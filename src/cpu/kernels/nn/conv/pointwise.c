/* A 1x1 convolution without stride or padding is a product of the weight with each image, as it
 * lies. A task takes a band of one image's positions. */
#include "cpu/kernels/nn/conv/parts.h"
#include "cpu/kernels/products/gemm.h"
#include "cpu/kernels/simd/transpose.h"

enum { BAND_POSITIONS = 256, BLOCK_CHANNELS = 192 };

typedef struct pointwise_job {
  const conv_problem *p;
  /* result [rows, area] = weight [rows, depth] * source [depth, area] */
  const real *weight, *source;
  real *result;
  int64_t rows, depth;
  int64_t band_positions, bands, block_rows, blocks;
  conv_parts parts; /* Of bands. */
  cn_scratch scratch;
} pointwise_job;

static pointwise_job plan(const conv_problem *p, int64_t rows, int64_t depth) {
  pointwise_job job = {p, .rows = rows, .depth = depth};
  job.band_positions = even_block(in_area(p), BAND_POSITIONS, TILE_COLUMNS);
  job.bands = cn_ceil_div(in_area(p), job.band_positions);
  job.block_rows = even_block(rows, BLOCK_CHANNELS, TILE_ROWS);
  job.blocks = cn_ceil_div(rows, job.block_rows);
  return job;
}

static int64_t positions_in(const pointwise_job *job, int64_t unit) {
  return cn_min(job->band_positions, in_area(job->p) - unit % job->bands * job->band_positions);
}

/* Where a band starts in a batch with this many channels. */
static int64_t start_of(const pointwise_job *job, int64_t unit, int64_t channels) {
  return unit / job->bands * channels * in_area(job->p) + unit % job->bands * job->band_positions;
}

static void run_tasks(pointwise_job *job, int64_t tasks, int64_t bands_each, cn_task *task,
                      cn_workspace *workspace) {
  int64_t grain =
      cn_grain(bands_each * job->band_positions * job->block_rows * (1 + job->depth / 16));
  int64_t longest = cn_max(job->depth, job->band_positions);
  job->scratch = cn_borrow_scratch(workspace, cn_ceil_div(tasks, grain),
                                   (size_t)gemm_scratch_reals(longest, longest) * sizeof(real));
  if (job->scratch.memory) cn_parallel_on(job->scratch.workers, tasks, grain, task, job);
}

static void multiply_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const pointwise_job *job = job_address;
  const conv_problem *p = job->p;
  for (int64_t task = begin; task < end; task++) {
    int64_t unit = task / job->blocks, first = task % job->blocks * job->block_rows;
    gemm_problem product = {
        .m = cn_min(job->block_rows, job->rows - first),
        .n = positions_in(job, unit),
        .k = job->depth,
        .a = row_major(job->weight + first * job->depth, job->depth),
        .b = row_major(job->source + start_of(job, unit, job->depth), in_area(p)),
        .c = job->result + start_of(job, unit, job->rows) + first * in_area(p),
        .c_stride = in_area(p),
        .accumulate = p->bias != NULL};
    for (int64_t row = 0; p->bias && row < product.m; row++)
      fill(product.c + row * product.c_stride, product.n, p->bias[first + row]);
    gemm(&product, cn_scratch_of(&job->scratch, worker));
  }
}

static void multiply(pointwise_job job, const real *weight, const real *source, real *result,
                     cn_workspace *workspace) {
  job.weight = weight;
  job.source = source;
  job.result = result;
  /* Each block packs the band again, so there are blocks only if threads would be idle. */
  if (job.p->images * job.bands >= 2 * (int64_t)cn_thread_count()) {
    job.block_rows = job.rows;
    job.blocks = 1;
  }
  run_tasks(&job, job.p->images * job.bands * job.blocks, 1, multiply_bands, workspace);
}

static void forward(const conv_problem *p, cn_workspace *workspace) {
  multiply(plan(p, p->out_channels, p->in_channels), p->weight, p->x, p->y, workspace);
}

static void input_grad(const conv_problem *p, cn_workspace *workspace) {
  real *weight = borrow_reals(workspace, p->out_channels * p->in_channels);
  if (!weight) return;
  transpose_block(weight, p->out_channels, p->weight, p->in_channels, p->out_channels,
                  p->in_channels);
  multiply(plan(p, p->in_channels, p->out_channels), weight, p->y, p->x, workspace);
}

/* Only the right operand of a product is transposed, so that is the side with fewer channels,
 * unless they would leave the vectors empty. */
static bool transposes_x(const conv_problem *p) {
  return p->in_channels < p->out_channels ? p->in_channels >= TILE_COLUMNS
                                          : p->out_channels < TILE_COLUMNS;
}

/* Here `source` has the rows of the sums, and `result` their columns. */
static void sum_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const pointwise_job *job = job_address;
  const conv_problem *p = job->p;
  for (int64_t task = begin; task < end; task++) {
    int64_t part = task / job->blocks, first = task % job->blocks * job->block_rows;
    span units = units_of(&job->parts, part);
    for (int64_t unit = units.first; unit < units.end; unit++) {
      const real *left = job->source + start_of(job, unit, job->rows) + first * in_area(p);
      const real *right = job->result + start_of(job, unit, job->depth);
      gemm(&(gemm_problem){.m = cn_min(job->block_rows, job->rows - first),
                           .n = job->depth,
                           .k = positions_in(job, unit),
                           .a = row_major(left, in_area(p)),
                           .b = transposed(row_major(right, in_area(p))),
                           .c = sums_of(p, &job->parts, part, 0) + first * job->depth,
                           .c_stride = job->depth,
                           .accumulate = unit > units.first},
           cn_scratch_of(&job->scratch, worker));
    }
  }
}

static void weight_grad(const conv_problem *p, cn_workspace *workspace) {
  bool swaps = transposes_x(p);
  pointwise_job job =
      swaps ? plan(p, p->out_channels, p->in_channels) : plan(p, p->in_channels, p->out_channels);
  job.source = swaps ? p->y : p->x;
  job.result = swaps ? p->x : p->y;
  job.parts = plan_parts(p, p->images * job.bands, p->images * in_area(p), job.blocks,
                         p->out_channels, workspace);
  if (!job.parts.sums) return;
  job.parts.is_by_filter = swaps;
  run_tasks(&job, job.parts.count * job.blocks, job.parts.units_each, sum_bands, workspace);
  sum_parts(p, &job.parts, workspace);
}

const conv_algorithm pointwise_conv = {CN_PATH_POINTWISE, forward, input_grad, weight_grad};
