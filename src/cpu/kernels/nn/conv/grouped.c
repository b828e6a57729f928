/* Convolution with one group in each vector lane, for depthwise layers and others with many small
 * groups. A task takes a band of rows of one image, for one vector of groups. */
#include "cpu/kernels/nn/conv/lanes.h"
#include "cpu/kernels/nn/conv/parts.h"
#include "cpu/kernels/products/gemm.h"

enum {
  SUMS = 9, /* Enough to hide their latency, and all the taps of a 3x3 kernel. */
  BAND_VECTORS = (24 << 10) / sizeof(vec),
  LEAST_BAND_ROWS = 4,
};

/* For i below `count`, to[targets[i]] is `start` plus the sum over j below `depth` of
 * factors[j] * from[origins[i] + steps[j]]. Without targets, that sum is added to to[i]. */
typedef struct mixing {
  int64_t count, depth;
  const vec *from, *factors;
  const int64_t *origins, *steps, *targets;
  vec *to;
  vec start;
} mixing;

#define EACH_SUM UNROLL_FULLY(9) for (int i = 0; i < SUMS; i++)

static void mix(const mixing *given) {
  const mixing m = *given;
  for (int64_t first = 0; first < m.count; first += SUMS) {
    const char *origins[SUMS];
    vec sums[SUMS];
    EACH_SUM {
      origins[i] = (const char *)(m.from + m.origins[cn_min(first + i, m.count - 1)]);
      OPAQUE(origins[i]);
      sums[i] = m.start;
    }
    for (int64_t j = 0; j < m.depth; j++) {
      int64_t step = m.steps[j] * (int64_t)sizeof(vec);
      EACH_SUM sums[i] += m.factors[j] * *(const vec *)(origins[i] + step);
    }
    EACH_SUM {
      if (first + i >= m.count) break;
      if (m.targets) {
        m.to[m.targets[first + i]] = sums[i];
      } else {
        m.to[first + i] += sums[i];
      }
    }
  }
}

/* One side of the convolution: x or y. */
typedef struct side {
  real *data;
  int64_t channels, height, width;
} side;

/* The taps and the band's results that go together. The forward pass has one phase. The gradient
 * for x has one for each remainder of a pixel's position by the stride. */
typedef struct phase {
  int64_t first_tap, taps, first_result, results_a_row, first_row;
} phase;

typedef struct grouped_job {
  const conv_problem *p;
  side source, result;
  int64_t band_rows, bands, blocks;
  window area; /* Of the source, for the first band. */
  int64_t band_advance;
  int64_t phase_count, row_step;
  phase *phases;
  /* For each tap: its offset in the staged source, and in the weights of a result's channel. */
  int64_t *steps, *tap_weights;
  int64_t *origins, *targets; /* For each result, likewise. */
  int64_t channel_weights;    /* From one result channel's weights to the next one's. */
  vec *filters;               /* [blocks, result channels, taps] */
  conv_parts parts;
  cn_scratch scratch;
} grouped_job;

static side x_side(const conv_problem *p) {
  return (side){p->x, p->in_channels, p->height, p->width};
}

static side y_side(const conv_problem *p) {
  return (side){p->y, p->out_channels, p->out_height, p->out_width};
}

static int64_t lanes_of(const conv_problem *p, int64_t block) {
  return cn_min(LANES, p->geometry.groups - block * LANES);
}

static planes planes_of(const conv_problem *p, side it, int64_t image, int64_t block,
                        int64_t channel) {
  int64_t area = it.height * it.width, group = image * p->geometry.groups + block * LANES;
  return (planes){it.data + (group * it.channels + channel) * area,
                  lanes_of(p, block),
                  {it.channels * area, 1},
                  it.height,
                  it.width};
}

static int64_t plane_vectors(const grouped_job *job) {
  return job->area.rows * job->area.columns;
}

static int64_t tap_count(const grouped_job *job) {
  return job->source.channels * kernel_area(job->p);
}

/* Returns where the staged band ends. */
static vec *stage_band(const grouped_job *job, vec *stage, int64_t image, int64_t block,
                       int64_t band) {
  window area = job->area;
  area.top += band * job->band_advance;
  for (int64_t channel = 0; channel < job->source.channels; channel++) {
    planes from = planes_of(job->p, job->source, image, block, channel);
    gather_lanes(stage + channel * plane_vectors(job), &from, area);
  }
  return stage + job->source.channels * plane_vectors(job);
}

static int64_t rows_in(const grouped_job *job, int64_t band) {
  return cn_min(job->band_rows, job->result.height - band * job->band_rows);
}

static void convolve_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const grouped_job *job = job_address;
  const conv_problem *p = job->p;
  vec *stage = cn_scratch_of(&job->scratch, worker);
  for (int64_t task = begin; task < end; task++) {
    int64_t band = task % job->bands, block = task / job->bands % job->blocks;
    int64_t image = task / job->bands / job->blocks, rows = rows_in(job, band);
    vec *results = stage_band(job, stage, image, block, band);
    for (int64_t channel = 0; channel < job->result.channels; channel++) {
      const vec *filter = job->filters + (block * job->result.channels + channel) * tap_count(job);
      vec bias = {0};
      for (int64_t lane = 0; p->bias && lane < lanes_of(p, block); lane++)
        bias[lane] = p->bias[(block * LANES + lane) * job->result.channels + channel];
      for (const phase *it = job->phases; it < job->phases + job->phase_count; it++) {
        int64_t count =
            cn_ceil_div(cn_max(rows - it->first_row, 0), job->row_step) * it->results_a_row;
        mix(&(mixing){count, it->taps, stage, filter + it->first_tap,
                      job->origins + it->first_result, job->steps + it->first_tap,
                      job->targets + it->first_result, results, bias});
      }
      planes to = planes_of(p, job->result, image, block, channel);
      scatter_lanes(&to, results, band * job->band_rows, rows);
    }
  }
}

static bool borrow_tables(grouped_job *job, cn_workspace *workspace) {
  int64_t results = job->band_rows * job->result.width;
  job->bands = cn_ceil_div(job->result.height, job->band_rows);
  job->blocks = cn_ceil_div(job->p->geometry.groups, LANES);
  job->phases = workspace->borrow(workspace, (size_t)job->phase_count * sizeof(phase));
  job->steps =
      workspace->borrow(workspace, (size_t)(tap_count(job) + results) * 2 * sizeof(int64_t));
  if (!job->phases || !job->steps) return false;
  job->tap_weights = job->steps + tap_count(job);
  job->origins = job->tap_weights + tap_count(job);
  job->targets = job->origins + results;
  return true;
}

static int64_t band_rows_for(const conv_problem *p) {
  int64_t row_vectors = p->in_channels * p->geometry.stride[0] * spanned(p, 1, p->out_width);
  return cn_even_share(p->out_height, cn_max(BAND_VECTORS / row_vectors, LEAST_BAND_ROWS));
}

static bool plan_from_x(grouped_job *job, const conv_problem *p, cn_workspace *workspace) {
  const cn_conv_geometry *g = &p->geometry;
  *job = (grouped_job){p,
                       x_side(p),
                       y_side(p),
                       band_rows_for(p),
                       .phase_count = 1,
                       .row_step = 1,
                       .channel_weights = p->taps};
  job->area = (window){-g->padding[0], -g->padding[1], spanned(p, 0, job->band_rows),
                       spanned(p, 1, p->out_width)};
  job->band_advance = job->band_rows * g->stride[0];
  if (!borrow_tables(job, workspace)) return false;
  job->phases[0] = (phase){0, p->taps, 0, p->out_width, 0};
  for (int64_t tap = 0; tap < p->taps; tap++) {
    int64_t row = tap / p->kernel_width % p->kernel_height, column = tap % p->kernel_width;
    job->steps[tap] = tap / kernel_area(p) * plane_vectors(job) +
                      row * g->dilation[0] * job->area.columns + column * g->dilation[1];
    job->tap_weights[tap] = tap;
  }
  for (int64_t row = 0, at = 0; row < job->band_rows; row++) {
    for (int64_t column = 0; column < p->out_width; column++, at++) {
      job->origins[at] = row * g->stride[0] * job->area.columns + column * g->stride[1];
      job->targets[at] = at;
    }
  }
  return true;
}

/* Pixel i of x meets tap t at position (i + padding - t * dilation) / stride of y, if that is
 * whole. Lists those for the pixels from `row` and `column` on, in steps of the stride. */
static void list_phase(grouped_job *job, phase *it, int64_t row, int64_t column) {
  const conv_problem *p = job->p;
  const cn_conv_geometry *g = &p->geometry;
  for (int64_t tap = 0; tap < tap_count(job); tap++) {
    int64_t channel = tap / kernel_area(p), place = tap % kernel_area(p);
    int64_t down = row + g->padding[0] - place / p->kernel_width * g->dilation[0];
    int64_t across = column + g->padding[1] - place % p->kernel_width * g->dilation[1];
    if (down % g->stride[0] != 0 || across % g->stride[1] != 0) continue;
    job->steps[it->first_tap + it->taps] =
        channel * plane_vectors(job) + (down / g->stride[0] - job->area.top) * job->area.columns +
        across / g->stride[1] - job->area.left;
    job->tap_weights[it->first_tap + it->taps++] = channel * p->taps + place;
  }
  it->first_row = row;
  it->results_a_row = cn_ceil_div(cn_max(p->width - column, 0), g->stride[1]);
  for (int64_t i = 0, at = it->first_result; i < job->band_rows / g->stride[0]; i++) {
    for (int64_t j = 0; j < it->results_a_row; j++, at++) {
      job->origins[at] = i * job->area.columns + j;
      job->targets[at] = (row + i * g->stride[0]) * p->width + column + j * g->stride[1];
    }
  }
}

/* The positions of y that may meet the first `pixels` of x, along one axis. */
static span meeting(const conv_problem *p, int axis, int64_t pixels) {
  int64_t stride = p->geometry.stride[axis], padding = p->geometry.padding[axis];
  return (span){-cn_ceil_div(cn_max(spanned(p, axis, 1) - 1 - padding, 0), stride),
                (pixels - 1 + padding) / stride + 1};
}

static bool plan_from_y(grouped_job *job, const conv_problem *p, cn_workspace *workspace) {
  const int64_t *stride = p->geometry.stride;
  int64_t advance = cn_even_share(cn_ceil_div(p->height, stride[0]), band_rows_for(p));
  *job = (grouped_job){p,
                       y_side(p),
                       x_side(p),
                       advance * stride[0],
                       .band_advance = advance,
                       .phase_count = stride[0] * stride[1],
                       .row_step = stride[0],
                       .channel_weights = kernel_area(p)};
  span rows = meeting(p, 0, job->band_rows), columns = meeting(p, 1, p->width);
  job->area =
      (window){rows.first, columns.first, rows.end - rows.first, columns.end - columns.first};
  if (!borrow_tables(job, workspace)) return false;
  for (int64_t i = 0, taps = 0, results = 0; i < job->phase_count; i++) {
    phase *it = &job->phases[i];
    *it = (phase){.first_tap = taps, .first_result = results};
    list_phase(job, it, i / stride[1], i % stride[1]);
    taps += it->taps;
    results += it->results_a_row * advance;
  }
  return true;
}

static void run_tasks(grouped_job *job, int64_t tasks, int64_t bands_each, int64_t more_vectors,
                      cn_task *task, cn_workspace *workspace) {
  int64_t staged = job->source.channels * plane_vectors(job);
  int64_t vectors = staged + job->band_rows * job->result.width + more_vectors;
  int64_t grain = cn_grain(bands_each * vectors * LANES);
  job->scratch =
      cn_borrow_scratch(workspace, cn_ceil_div(tasks, grain), (size_t)vectors * sizeof(vec));
  if (job->scratch.memory) cn_parallel_on(job->scratch.workers, tasks, grain, task, job);
}

static void convolve(grouped_job *job, cn_workspace *workspace) {
  const conv_problem *p = job->p;
  int64_t group_weights = p->out_channels * p->taps;
  bool is_packed;
  vec *filter = job->filters = (vec *)borrow_packed(
      workspace, &grouped_conv, job->blocks * group_weights * LANES, &is_packed);
  if (!filter) return;
  for (int64_t block = 0; block < job->blocks && !is_packed; block++) {
    for (int64_t channel = 0; channel < job->result.channels; channel++) {
      const real *weights =
          p->weight + block * LANES * group_weights + channel * job->channel_weights;
      for (int64_t tap = 0; tap < tap_count(job); tap++, filter++) {
        *filter = (vec){0};
        for (int64_t lane = 0; lane < lanes_of(p, block); lane++)
          ((real *)filter)[lane] = weights[lane * group_weights + job->tap_weights[tap]];
      }
    }
  }
  run_tasks(job, p->images * job->blocks * job->bands, 1, 0, convolve_bands, workspace);
}

static void forward(const conv_problem *p, cn_workspace *workspace) {
  grouped_job job;
  if (plan_from_x(&job, p, workspace)) convolve(&job, workspace);
}

/* A weight that is not finite would turn the zeros around y into NaN. */
static void input_grad(const conv_problem *p, cn_workspace *workspace) {
  grouped_job job;
  if (!isfinite(sum_of(p->weight, p->geometry.groups * p->out_channels * p->taps))) {
    unfolded_conv.input_grad(p, workspace);
  } else if (plan_from_y(&job, p, workspace)) {
    convolve(&job, workspace);
  }
}

/* The same sums, with taps and positions in each other's places. A unit is a band of an image. */
static void sum_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const grouped_job *job = job_address;
  const conv_problem *p = job->p;
  int64_t group_weights = p->out_channels * p->taps;
  vec *sums = cn_scratch_of(&job->scratch, worker), *stage = sums + group_weights;
  for (int64_t task = begin; task < end; task++) {
    int64_t block = task % job->blocks, part = task / job->blocks;
    span units = units_of(&job->parts, part);
    memset(sums, 0, (size_t)group_weights * sizeof(vec));
    for (int64_t unit = units.first; unit < units.end; unit++) {
      int64_t image = unit / job->bands, band = unit % job->bands, rows = rows_in(job, band);
      vec *grads = stage_band(job, stage, image, block, band);
      for (int64_t channel = 0; channel < p->out_channels; channel++) {
        planes from = planes_of(p, job->result, image, block, channel);
        gather_lanes(grads, &from, (window){band * job->band_rows, 0, rows, p->out_width});
        mix(&(mixing){p->taps, rows * p->out_width, stage, grads, job->steps, job->origins,
                      .to = sums + channel * p->taps});
      }
    }
    planes filters = {sums_of(p, &job->parts, part, block * LANES),
                      lanes_of(p, block),
                      {group_weights, 1},
                      1,
                      group_weights};
    scatter_lanes(&filters, sums, 0, 1);
  }
}

static void weight_grad(const conv_problem *p, cn_workspace *workspace) {
  grouped_job job;
  if (!plan_from_x(&job, p, workspace)) return;
  job.parts = plan_parts(p, p->images * job.bands, p->images * out_area(p), job.blocks,
                         p->out_channels, workspace);
  if (!job.parts.sums) return;
  job.parts.is_by_filter = true;
  run_tasks(&job, job.parts.count * job.blocks, job.parts.units_each, p->out_channels * p->taps,
            sum_bands, workspace);
  sum_parts(p, &job.parts, workspace);
}

const conv_algorithm grouped_conv = {CN_PATH_GROUPED, forward, input_grad, weight_grad};
