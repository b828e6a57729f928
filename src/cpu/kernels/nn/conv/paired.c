/* Convolution on the bfloat16 micro-kernels. The images are rounded once, into pairs, and a pair is
 * as large as a float. So the patches of paired images are unfolded as any others, and are then
 * already what the micro-kernels read. The halves of a pair are two terms of one sum: two channels
 * in the forward pass, and two images in the weight's gradient. */
#include "cpu/kernels/nn/conv/parts.h"
#include "cpu/kernels/nn/conv/patches.h"
#include "cpu/kernels/products/rounded_gemm.h"
#include "cpu/kernels/simd/transpose.h"

#if CN_REAL_BITS == 32

enum {
  UNIT = CN_PAIR_UNIT,
  PANEL = CN_PAIR_PANEL,
  /* A band's patches should stay in L2, but every band reads all the filters. */
  BAND_REALS = B_BLOCK_REALS / 2,
  LEAST_POSITIONS = 2 * PANEL,
  MOST_POSITIONS = 256,
};

/* Each row's first `half` elements are paired with the rest, and zeros fill up the stride. */
typedef struct pairing {
  const real *from;
  int64_t rows, length, half, to_stride;
  real *to;
} pairing;

static void pair_runs(const void *job, int64_t begin, int64_t end, int worker) {
  const pairing *it = job;
  for (int64_t at = begin, count; at < end; at += count) {
    int64_t column = at % it->to_stride, partners = it->length - it->half;
    int64_t stop = column < partners ? partners : column < it->half ? it->half : it->to_stride;
    count = cn_min(end - at, stop - column);
    if (column >= it->half) {
      fill(it->to + at, count, 0);
      continue;
    }
    const real *low = it->from + at / it->to_stride * it->length + column;
    pair_up_run(it->to + at, low, column < partners ? low + it->half : NULL, count);
  }
}

static void pair_up(pairing it) {
  cn_parallel(it.rows * it.to_stride, CN_CHUNK_ELEMENTS, pair_runs, &it);
}

/* NULL after a failure. */
static real *paired(const real *from, int64_t rows, int64_t length, int64_t half,
                    cn_workspace *workspace) {
  real *to = borrow_reals(workspace, rows * half);
  if (to) pair_up((pairing){from, rows, length, half, half, to});
  return to;
}

typedef struct paired_job {
  conv_problem p; /* Its x holds pairs, which halves its channels or its images. */
  patch_layout layout;
  /* A band is a few output rows of one image, or a few whole small images. */
  int64_t band_images, band_rows, row_bands, bands, positions;
  int64_t depth, weight_stride;
  int64_t block_channels, blocks;
  real *grads; /* For each band, y's gradient as panels. */
  conv_parts parts;
  int64_t patch_reals;
  cn_scratch scratch;
} paired_job;

typedef struct band {
  int64_t first_image, images, first_row, rows, per_image;
} band;

static void plan_bands(paired_job *job, int64_t most_positions) {
  const conv_problem *p = &job->p;
  job->band_images = cn_even_share(p->images, most_positions / out_area(p));
  job->band_rows = cn_even_share(p->out_height, most_positions / p->out_width);
  job->row_bands = cn_ceil_div(p->out_height, job->band_rows);
  job->bands = cn_ceil_div(p->images, job->band_images) * job->row_bands;
  job->positions = job->band_images * job->band_rows * p->out_width;
  job->layout = plan_patches(p, job->band_rows);
  /* Unfolding may write a vector past the last position. */
  job->layout.line_stride = spread(cn_round_up(job->positions, PANEL) + LANES);
}

static band band_at(const paired_job *job, int64_t number) {
  band b = {number / job->row_bands * job->band_images,
            .first_row = number % job->row_bands * job->band_rows};
  b.images = cn_min(job->band_images, job->p.images - b.first_image);
  b.rows = cn_min(job->band_rows, job->p.out_height - b.first_row);
  b.per_image = b.rows * job->p.out_width;
  return b;
}

static void unfold(const paired_job *job, const band *b, span channels, real *patches) {
  patch_layout layout = job->layout;
  layout.conv.in_channels = channels.end - channels.first;
  for (int64_t image = 0; image < b->images; image++) {
    const real *x = x_of(&job->p, b->first_image + image, 0) + channels.first * in_area(&job->p);
    unfold_patches(&layout, patches + image * b->per_image, x, b->first_row, b->rows,
                   patches + job->patch_reals);
  }
}

static void run_tasks(paired_job *job, int64_t tasks, int64_t more_reals, cn_task *task,
                      cn_workspace *workspace) {
  int64_t reals = job->patch_reals + job->layout.stage_reals + more_reals;
  job->scratch = cn_borrow_scratch(workspace, tasks, (size_t)reals * sizeof(real));
  if (job->scratch.memory) cn_parallel_on(job->scratch.workers, tasks, 1, task, job);
}

static void store_filters(const paired_job *job, const band *b, span filters, const real *sums) {
  const conv_problem *p = &job->p;
  for (int64_t filter = filters.first; filter < filters.end; filter++) {
    real bias = p->bias ? p->bias[filter] : 0;
    for (int64_t image = 0; image < b->images; image++) {
      real *restrict to =
          y_of(p, b->first_image + image, 0) + filter * out_area(p) + b->first_row * p->out_width;
      for (int64_t i = 0; i < b->per_image; i++) to[i] = sums[image * b->per_image + i] + bias;
    }
    sums += job->layout.line_stride;
  }
}

static void forward_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const paired_job *job = job_address;
  const conv_problem *p = &job->p;
  int64_t stride = job->layout.line_stride;
  real *patches = cn_scratch_of(&job->scratch, worker);
  real *sums = patches + job->patch_reals + job->layout.stage_reals;
  fill(patches + p->taps * stride, (job->depth - p->taps) * stride, 0);
  for (int64_t number = begin; number < end; number++) {
    band b = band_at(job, number);
    unfold(job, &b, (span){0, p->in_channels}, patches);
    cn_begin_pairs(p->rounding);
    for (int64_t first = 0; first < p->out_channels; first += PANEL) {
      span filters = {first, cn_min(first + PANEL, p->out_channels)};
      cn_pair_strip strip = {.rows = cn_round_up(filters.end - first, UNIT),
                             .depth = job->depth,
                             .a = p->weight + first * job->weight_stride,
                             .a_stride = job->weight_stride,
                             .b = patches,
                             .b_stride = stride,
                             .panel_stride = PANEL,
                             .c = sums,
                             .c_stride = stride};
      multiply_pairs(p->rounding, strip, cn_round_up(b.images * b.per_image, PANEL));
      store_filters(job, &b, filters, sums);
    }
    cn_end_pairs(p->rounding);
  }
}

typedef struct turning {
  const conv_problem *p;
  real *weight;
} turning;

/* The range counts x's channels, which become the filters. */
static void turn_filters(const void *job, int64_t begin, int64_t end, int worker) {
  const conv_problem *p = ((const turning *)job)->p;
  const int64_t area = kernel_area(p);
  for (int64_t out = 0; out < p->out_channels; out++) {
    for (int64_t in = begin; in < end; in++) {
      const real *from = p->weight + out * p->taps + in * area;
      real *last = ((const turning *)job)->weight + (in * p->out_channels + out + 1) * area - 1;
      for (int64_t i = 0; i < area; i++) last[-i] = from[i];
    }
  }
}

/* `p` has the weight, and `applied` is the convolution that the filters are for. */
static void pack_filters(paired_job *job, const conv_problem *p, const conv_problem *applied,
                         cn_workspace *workspace) {
  /* The micro-kernels read whole units of rows. */
  int64_t filters = applied->out_channels, spare = cn_round_up(filters, UNIT) - filters;
  bool is_packed, turns = applied != p;
  real *to = job->p.weight =
      borrow_packed(workspace, &paired_conv, (filters + spare) * job->weight_stride, &is_packed);
  if (!to || is_packed) return;
  real *from = turns ? borrow_reals(workspace, filters * applied->taps) : p->weight;
  if (!from) return;
  if (turns)
    cn_parallel(filters, cn_round_up(cn_grain(applied->taps), UNIT), turn_filters,
                &(turning){p, from});
  pair_up((pairing){from, filters, applied->taps, job->p.taps, job->weight_stride, to});
  fill(to + filters * job->weight_stride, spare * job->weight_stride, 0);
}

static void convolve(const conv_problem *given, const conv_problem *applied,
                     cn_workspace *workspace) {
  paired_job job = {*applied};
  conv_problem *p = &job.p;
  p->in_channels = cn_ceil_div(applied->in_channels, 2);
  p->taps = p->in_channels * kernel_area(p);
  job.depth = cn_round_up(p->taps, UNIT);
  job.weight_stride = spread(job.depth);
  pack_filters(&job, given, applied, workspace);
  p->x = paired(applied->x, p->images, applied->in_channels * in_area(p),
                p->in_channels * in_area(p), workspace);
  if (workspace->error->code != CN_OK) return;
  /* An element's sum is the same in any band. */
  int64_t for_each_thread = cn_ceil_div(p->images * out_area(p), threads_for(p));
  plan_bands(&job, cn_clamp(cn_min(BAND_REALS / job.depth / PANEL * PANEL, for_each_thread),
                            LEAST_POSITIONS, MOST_POSITIONS));
  job.patch_reals = job.depth * job.layout.line_stride;
  run_tasks(&job, job.bands, PANEL * job.layout.line_stride, forward_bands, workspace);
}

static void forward(const conv_problem *p, cn_workspace *workspace) {
  convolve(p, p, workspace);
}

/* Whether the gradient for x is itself a convolution: of y's, with the filters turned around. */
static bool is_reversible(const conv_problem *p) {
  const cn_conv_geometry *g = &p->geometry;
  return g->stride[0] == 1 && g->stride[1] == 1 && g->padding[0] < spanned(p, 0, 1) &&
         g->padding[1] < spanned(p, 1, 1);
}

static conv_problem reversed(const conv_problem *p) {
  conv_problem it = {p->geometry,
                     .x = p->y,
                     .y = p->x,
                     .bias = p->bias,
                     .x_steps = p->y_steps,
                     .y_steps = p->x_steps,
                     .batch = p->batch,
                     .images = p->images,
                     .in_channels = p->out_channels,
                     .out_channels = p->in_channels,
                     .taps = p->out_channels * kernel_area(p),
                     .height = p->out_height,
                     .width = p->out_width,
                     .kernel_height = p->kernel_height,
                     .kernel_width = p->kernel_width,
                     .out_height = p->height,
                     .out_width = p->width,
                     .rounding = p->rounding};
  for (int axis = 0; axis < 2; axis++)
    it.geometry.padding[axis] = spanned(p, axis, 1) - 1 - p->geometry.padding[axis];
  return it;
}

static void input_grad(const conv_problem *p, cn_workspace *workspace) {
  conv_problem applied = reversed(p);
  convolve(p, &applied, workspace);
}

static real *grads_of(const paired_job *job, int64_t number) {
  return job->grads + number * job->depth * job->parts.tap_stride;
}

static void pack_grads(const void *job_address, int64_t begin, int64_t end, int worker) {
  const paired_job *job = job_address;
  const conv_problem *p = &job->p;
  for (int64_t number = begin; number < end; number++) {
    band b = band_at(job, number);
    for (int64_t first = 0; first < p->out_channels; first += PANEL) {
      real *panel = grads_of(job, number) + first * job->depth;
      int64_t count = cn_min(PANEL, p->out_channels - first);
      int64_t filled = count < PANEL ? 0 : b.images * b.per_image;
      fill(panel + filled * PANEL, (job->depth - filled) * PANEL, 0);
      for (int64_t image = 0; image < b.images; image++) {
        const real *grad =
            y_of(p, b.first_image + image, 0) + first * out_area(p) + b.first_row * p->out_width;
        transpose_block(panel + image * b.per_image * PANEL, PANEL, grad, out_area(p), count,
                        b.per_image);
      }
    }
  }
}

/* A task sums one part, for a block of x's channels. */
static void sum_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const paired_job *job = job_address;
  const conv_problem *p = &job->p;
  int64_t stride = job->layout.line_stride, tap_stride = job->parts.tap_stride;
  real *patches = cn_scratch_of(&job->scratch, worker);
  for (int64_t task = begin; task < end; task++) {
    int64_t part = task / job->blocks, first = task % job->blocks * job->block_channels;
    span channels = {first, cn_min(first + job->block_channels, p->in_channels)};
    span bands = units_of(&job->parts, part);
    cn_pair_strip strip = {
        .rows = (channels.end - first) * kernel_area(p),
        .a = patches,
        .a_stride = stride,
        .b_stride = PANEL,
        .panel_stride = job->depth * PANEL,
        .start_stride = tap_stride,
        .c = sums_of(p, &job->parts, part, 0) + first * kernel_area(p) * tap_stride,
        .c_stride = tap_stride};
    for (int64_t number = bands.first; number < bands.end; number++) {
      band b = band_at(job, number);
      int64_t positions = b.images * b.per_image;
      strip.depth = cn_round_up(positions, UNIT);
      strip.b = grads_of(job, number);
      strip.start = number > bands.first ? strip.c : NULL;
      unfold(job, &b, channels, patches);
      for (int64_t tap = 0; positions < strip.depth && tap < strip.rows; tap++)
        fill(patches + tap * stride + positions, UNIT, 0);
      cn_begin_pairs(p->rounding);
      multiply_pairs(p->rounding, strip, tap_stride);
      cn_end_pairs(p->rounding);
    }
  }
}

static real *paired_images(const conv_problem *p, const real *batch, int64_t image,
                           cn_workspace *workspace) {
  return paired(batch, 1, p->images * image, cn_ceil_div(p->images, 2) * image, workspace);
}

static void weight_grad(const conv_problem *given, cn_workspace *workspace) {
  paired_job job = {*given};
  conv_problem *p = &job.p;
  p->images = cn_ceil_div(given->images, 2);
  p->x = paired_images(given, given->x, p->in_channels * in_area(p), workspace);
  p->y = paired_images(given, given->y, p->out_channels * out_area(p), workspace);
  plan_bands(&job, MOST_POSITIONS);
  job.depth = cn_round_up(job.positions, UNIT);
  int64_t units = cn_max(BAND_REALS / job.depth / kernel_area(p) / UNIT, 1);
  job.block_channels = even_block(p->in_channels, units * UNIT, UNIT);
  job.blocks = cn_ceil_div(p->in_channels, job.block_channels);
  job.patch_reals = cn_round_up(job.block_channels * kernel_area(p), UNIT) * job.layout.line_stride;
  job.parts = plan_parts(p, job.bands, p->images * out_area(p) / 4, job.blocks,
                         cn_round_up(p->out_channels, PANEL), workspace);
  job.grads = borrow_reals(workspace, job.bands * job.depth * job.parts.tap_stride);
  if (!p->x || !p->y || !job.parts.sums || !job.grads) return;
  cn_parallel(job.bands, cn_grain(job.depth * job.parts.tap_stride), pack_grads, &job);
  run_tasks(&job, job.parts.count * job.blocks, 0, sum_bands, workspace);
  sum_parts(p, &job.parts, workspace);
}

const conv_algorithm paired_conv = {CN_PATH_UNFOLDED, forward, input_grad, weight_grad};

/* The costs are in float32 multiplications, for each element of the patches. `filled` is the share
 * of the work that is not on padding. */
static bool is_faster(const conv_problem *p, double filled) {
  enum { UNFOLDING_COST = 6, ROW_COST = 50, TRANSFORMING_COST = 10, WINOGRAD_GAIN = 3 };
  double channels = (double)p->out_channels;
  double cost = (double)cn_round_up(p->out_channels, PANEL) / p->rounding->speedup +
                UNFOLDING_COST + ROW_COST / (double)p->out_width;
  double rival = suits_winograd(p) ? channels / WINOGRAD_GAIN + TRANSFORMING_COST : channels;
  return p->batch * out_area(p) >= LEAST_POSITIONS && cost / filled < 0.85 * rival;
}

static double share_of(int64_t part, int64_t multiple) {
  return (double)part / (double)cn_round_up(part, multiple);
}

bool suits_paired(const conv_problem *p, cn_command_kind kind) {
  if (!p->rounding || p->geometry.groups > 1) return false;
  if (kind == CN_CONV_WEIGHT_GRAD)
    return is_faster(p, share_of(p->taps, UNIT) * share_of(p->batch, 2));
  if (kind == CN_CONV_INPUT_GRAD && !is_reversible(p)) return false;
  conv_problem applied = kind == CN_CONV ? *p : reversed(p);
  int64_t pairs = cn_ceil_div(applied.in_channels, 2) * kernel_area(p);
  return is_faster(&applied, share_of(applied.in_channels, 2) * share_of(pairs, UNIT));
}

#endif
