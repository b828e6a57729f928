/* A 1x1 convolution without stride or padding is a product of the weight with each image, as it
 * lies. A task takes a band of one image's positions. */
#include "cpu/kernels/nn/conv/parts.h"
#include "cpu/kernels/products/gemm.h"

enum { BAND_POSITIONS = 256, BLOCK_CHANNELS = 192, CACHED_WEIGHTS = 1 << 12 };

/* x or y. */
typedef struct side {
  real *data;
  int64_t channels;
  layout steps;
} side;

typedef struct pointwise_job {
  const conv_problem *p;
  /* Tasks take blocks of the first side's channels, and all of the second's. The first is the
   * result, unless the weight's gradient is. */
  side blocked, whole;
  matrix weight; /* [blocked, whole] */
  int64_t band_positions, bands, block_channels, blocks;
  conv_parts parts; /* Of bands. */
  cn_scratch scratch;
} pointwise_job;

static pointwise_job plan(const conv_problem *p, bool blocks_y) {
  side x = {p->x, p->in_channels, p->x_steps}, y = {p->y, p->out_channels, p->y_steps};
  pointwise_job job = {p, blocks_y ? y : x, blocks_y ? x : y};
  job.band_positions = even_block(in_area(p), BAND_POSITIONS, TILE_COLUMNS);
  job.bands = cn_ceil_div(in_area(p), job.band_positions);
  job.block_channels = even_block(job.blocked.channels, BLOCK_CHANNELS, TILE_ROWS);
  job.blocks = cn_ceil_div(job.blocked.channels, job.block_channels);
  return job;
}

static int64_t positions_in(const pointwise_job *job, int64_t unit) {
  return cn_min(job->band_positions, in_area(job->p) - unit % job->bands * job->band_positions);
}

/* A band, as [channels, positions]. */
static matrix band_of(const pointwise_job *job, side it, int64_t unit, int64_t channel) {
  matrix image = {it.data + unit / job->bands * it.channels * in_area(job->p), it.steps.channel,
                  it.steps.pixel};
  return starting_at(image, channel, unit % job->bands * job->band_positions);
}

static void run_tasks(pointwise_job *job, int64_t tasks, int64_t bands_each, cn_task *task,
                      cn_workspace *workspace) {
  int64_t grain = cn_grain(bands_each * job->band_positions * job->block_channels *
                           (1 + job->whole.channels / 16));
  int64_t longest = cn_max(cn_max(job->whole.channels, job->block_channels), job->band_positions);
  job->scratch = cn_borrow_scratch(workspace, cn_ceil_div(tasks, grain),
                                   (size_t)gemm_scratch_reals(longest, longest) * sizeof(real));
  if (job->scratch.memory) cn_parallel_on(job->scratch.workers, tasks, grain, task, job);
}

static void multiply_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const pointwise_job *job = job_address;
  for (int64_t task = begin; task < end; task++) {
    int64_t unit = task / job->blocks, first = task % job->blocks * job->block_channels;
    int64_t channels = cn_min(job->block_channels, job->blocked.channels - first);
    int64_t positions = positions_in(job, unit), depth = job->whole.channels;
    matrix weight = starting_at(job->weight, first, 0), source = band_of(job, job->whole, unit, 0);
    matrix result = band_of(job, job->blocked, unit, first);
    const real *bias = job->p->bias ? job->p->bias + first : NULL;
    real *c = (real *)result.data;
    gemm_problem product;
    if (is_planar(job->blocked.steps)) {
      product = (gemm_problem){channels, positions, depth, weight, source, c, result.row_stride};
      for (int64_t row = 0; bias && row < channels; row++)
        fill(c + row * product.c_stride, positions, bias[row]);
    } else {
      product = (gemm_problem){positions,
                               channels,
                               depth,
                               transposed(source),
                               transposed(weight),
                               c,
                               result.column_stride,
                               .in_cache = channels * depth <= CACHED_WEIGHTS};
      if (bias) copy_rows(c, product.c_stride, bias, 0, positions, channels);
    }
    product.accumulate = bias != NULL;
    product.rounding =
        rounding_for(job->p->rounding, job->blocked.channels, job->band_positions, depth);
    gemm(&product, cn_scratch_of(&job->scratch, worker));
  }
}

/* A planar result is quicker from a row-major `weight`, and any other from a column-major one. */
static void multiply(const conv_problem *p, bool gives_y, cn_workspace *workspace) {
  pointwise_job job = plan(p, gives_y);
  matrix filters = row_major(p->weight, p->in_channels);
  if (gives_y != is_planar(job.blocked.steps)) {
    bool is_packed;
    real *turned =
        borrow_packed(workspace, &pointwise_conv, p->out_channels * p->in_channels, &is_packed);
    if (!turned) return;
    if (!is_packed)
      transpose_block(turned, p->out_channels, p->weight, p->in_channels, p->out_channels,
                      p->in_channels);
    filters = transposed(row_major(turned, p->out_channels));
  }
  job.weight = gives_y ? filters : transposed(filters);
  /* Each block packs the band again, so there are blocks only if threads would be idle. */
  if (p->images * job.bands >= 2 * threads_for(p) - 1) {
    job.block_channels = job.blocked.channels;
    job.blocks = 1;
  }
  run_tasks(&job, p->images * job.bands * job.blocks, 1, multiply_bands, workspace);
}

static void forward(const conv_problem *p, cn_workspace *workspace) {
  multiply(p, true, workspace);
}

static void input_grad(const conv_problem *p, cn_workspace *workspace) {
  multiply(p, false, workspace);
}

/* Of planar images, only the right operand of a product is transposed. So that is the side with
 * fewer channels, unless they would leave the vectors empty. */
static bool has_x_on_right(const conv_problem *p) {
  return p->in_channels < p->out_channels ? p->in_channels >= TILE_COLUMNS
                                          : p->out_channels < TILE_COLUMNS;
}

static void sum_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const pointwise_job *job = job_address;
  int64_t columns = job->whole.channels;
  for (int64_t task = begin; task < end; task++) {
    int64_t part = task / job->blocks, first = task % job->blocks * job->block_channels;
    span units = units_of(&job->parts, part);
    for (int64_t unit = units.first; unit < units.end; unit++) {
      gemm(&(gemm_problem){.m = cn_min(job->block_channels, job->blocked.channels - first),
                           .n = columns,
                           .k = positions_in(job, unit),
                           .a = band_of(job, job->blocked, unit, first),
                           .b = transposed(band_of(job, job->whole, unit, 0)),
                           .c = sums_of(job->p, &job->parts, part, 0) + first * columns,
                           .c_stride = columns,
                           .accumulate = unit > units.first,
                           .rounding = rounding_for(job->p->rounding, job->blocked.channels,
                                                    columns, job->band_positions)},
           cn_scratch_of(&job->scratch, worker));
    }
  }
}

static void weight_grad(const conv_problem *p, cn_workspace *workspace) {
  pointwise_job job = plan(p, has_x_on_right(p));
  job.parts = plan_parts(p, p->images * job.bands, p->images * in_area(p), job.blocks,
                         p->out_channels, workspace);
  if (!job.parts.sums) return;
  job.parts.is_by_filter = has_x_on_right(p);
  run_tasks(&job, job.parts.count * job.blocks, job.parts.units_each, sum_bands, workspace);
  sum_parts(p, &job.parts, workspace);
}

const conv_algorithm pointwise_conv = {CN_PATH_POINTWISE, forward, input_grad, weight_grad};
