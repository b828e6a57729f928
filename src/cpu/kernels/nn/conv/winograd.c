/* Winograd's forward pass, a band of tiles at a time. The gradient for x is the same convolution,
 * of y's gradient with the filters turned around. */
#include "cpu/kernels/nn/conv/winograd.h"

#include "cpu/kernels/products/pack.h"
#include "cpu/kernels/simd/transpose.h"

enum {
  /* A band's points should stay in L2, but every band reads all the filters. */
  BAND_REALS = (384 << 10) / sizeof(real),
  LEAST_BAND_TILES = 32,
  MOST_BAND_TILES = 96,
  /* The last transform magnifies a sum's rounding, so long sums are taken in blocks. */
  DEPTH = 64,
  /* In multiplications of vectors: what a point costs to transform, for a tile and for a filter. */
  TILE_COST = 12,
  FILTER_COST = 24,
  UNFOLDING_COST = 12, /* Of a tap, which is the least that it costs without this method. */
};

typedef struct winograd_job {
  const conv_problem *p;
  bool is_reversed;
  images source, result;
  tiling tiling;
  real *filters; /* For each point and block, panels of [source channels, result channels]. */
  int64_t panels, filter_stride, band_strips, point_stride;
  cn_scratch scratch;
  atomic_bool *is_spoilt;
} winograd_job;

static int64_t lanes_for(images it) {
  return cn_round_up(it.channels, LANES);
}

/* Fills `taps` [count, KERNEL_AREA] for `count` source channels and a vector of result channels. */
static void read_filters(const winograd_job *job, vec *taps, int64_t source, int64_t count,
                         int64_t result) {
  const conv_problem *p = job->p;
  int64_t lanes = cn_clamp(job->result.channels - result, 0, LANES);
  if (lanes < LANES) memset(taps, 0, (size_t)(count * KERNEL_AREA) * sizeof(vec));
  if (lanes == 0) return;
  if (!job->is_reversed) {
    transpose_block((real *)taps, LANES, p->weight + result * p->taps + source * KERNEL_AREA,
                    p->taps, lanes, count * KERNEL_AREA);
    return;
  }
  for (int64_t i = 0; i < count; i++) {
    transpose_block((real *)(taps + (i + 1) * KERNEL_AREA - 1), -LANES,
                    p->weight + (source + i) * p->taps + result * KERNEL_AREA, KERNEL_AREA, lanes,
                    KERNEL_AREA);
  }
}

enum { FILTER_RUN = 8, PANEL_VECTORS = TILE_COLUMNS / LANES };

/* The range counts runs of source channels, through all the panels. */
static void transform_filters(const void *job_address, int64_t begin, int64_t end, int worker) {
  const winograd_job *job = job_address;
  int64_t depth = job->source.channels, runs = cn_ceil_div(depth, FILTER_RUN);
  vec taps[PANEL_VECTORS][FILTER_RUN * KERNEL_AREA];
  for (int64_t task = begin; task < end; task++) {
    int64_t panel = task / runs, first = task % runs * FILTER_RUN;
    int64_t count = cn_min(FILTER_RUN, depth - first);
    int64_t block = first / DEPTH * DEPTH;
    int64_t line = block * job->panels + panel * cn_min(DEPTH, depth - block) + first - block;
    vec *to = (vec *)job->filters + line * PANEL_VECTORS;
    for (int v = 0; v < PANEL_VECTORS; v++)
      read_filters(job, taps[v], first, count, panel * TILE_COLUMNS + v * LANES);
    for (int64_t i = 0; i < count * PANEL_VECTORS; i++) {
      transform_filter(job->tiling.tile, taps[i % PANEL_VECTORS] + i / PANEL_VECTORS * KERNEL_AREA,
                       1, to + i, job->filter_stride / LANES);
    }
  }
}

static void multiply_point(const winograd_job *job, int64_t point, int64_t tiles, points pixels,
                           points products) {
  matrix left = row_major(pixels.data + point * pixels.point_stride, pixels.row_stride);
  for (int64_t k = 0; k < job->source.channels; k += DEPTH) {
    for (int64_t first = 0; first < tiles; first += A_BLOCK_ROWS) {
      gemm_problem product = {
          .m = cn_min(A_BLOCK_ROWS, tiles - first),
          .n = products.row_stride,
          .k = cn_min(DEPTH, job->source.channels - k),
          .a = starting_at(left, first, k),
          .c = products.data + point * products.point_stride + first * products.row_stride,
          .c_stride = products.row_stride,
          .accumulate = k > 0,
          .in_cache = true};
      gemm_packed(&product, NULL,
                  job->filters + point * job->filter_stride + k * job->panels * TILE_COLUMNS);
    }
  }
}

static void convolve_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const winograd_job *job = job_address;
  const tiling *t = &job->tiling;
  /* Each point's products take the place of the point before it, which is done with. */
  points products = {cn_scratch_of(&job->scratch, worker), job->point_stride,
                     lanes_for(job->result)};
  points pixels = {products.data + job->point_stride, job->point_stride, lanes_for(job->source)};
  vec *stage = (vec *)(pixels.data + points_of(t) * job->point_stride);
  for (int64_t band = begin; band < end; band++) {
    span strips = {band * job->band_strips, cn_min((band + 1) * job->band_strips, t->strips)};
    int64_t tiles = (strips.end - strips.first) * t->columns;
    transform_pixels(t, strips, job->source, pixels, stage);
    for (int64_t point = 0; point < points_of(t); point++)
      multiply_point(job, point, tiles, pixels, products);
    if (!transform_results(t, strips, products, job->result, job->p->bias, stage))
      *job->is_spoilt = true;
  }
}

/* Returns false if a result is not finite. */
static bool convolve(winograd_job job, cn_workspace *workspace) {
  const tiling *t = &job.tiling;
  int64_t widest = cn_max(lanes_for(job.source), lanes_for(job.result));
  int64_t tiles = cn_clamp(BAND_REALS / points_of(t) / widest, LEAST_BAND_TILES, MOST_BAND_TILES);
  /* An element's sum is the same in any band. */
  job.band_strips = cn_even_share(cn_ceil_div(t->strips, threads_for(job.p)), tiles / t->columns);
  job.point_stride = spread(job.band_strips * t->columns * widest);
  job.panels = cn_ceil_div(job.result.channels, TILE_COLUMNS);
  job.filter_stride = spread(job.panels * job.source.channels * TILE_COLUMNS);
  bool is_packed;
  job.filters =
      borrow_packed(workspace, &winograd_conv, points_of(t) * job.filter_stride, &is_packed);
  int64_t bands = cn_ceil_div(t->strips, job.band_strips);
  int64_t reals = (points_of(t) + 1) * job.point_stride + stage_vectors(t, job.band_strips) * LANES;
  job.scratch = cn_borrow_scratch(workspace, bands, (size_t)reals * sizeof(real));
  if (!job.filters || !job.scratch.memory) return true;
  atomic_bool is_spoilt = false;
  job.is_spoilt = &is_spoilt;
  cn_parallel(is_packed ? 0 : job.panels * cn_ceil_div(job.source.channels, FILTER_RUN),
              cn_grain(points_of(t) * FILTER_RUN * TILE_COLUMNS), transform_filters, &job);
  cn_parallel_on(job.scratch.workers, bands, 1, convolve_bands, &job);
  return !is_spoilt;
}

static double cost_of(const conv_problem *p, int tile) {
  tiling t = tiling_of(tile, p->batch, y_images(p), 0, 0);
  double in = (double)lanes_for(x_images(p)), out = (double)lanes_for(y_images(p));
  double tiles = (double)t.strips * (double)t.columns;
  return (double)points_of(&t) *
         (tiles * (in * out + TILE_COST * (in + out)) + FILTER_COST * in * out);
}

static int best_tile(const conv_problem *p) {
  return cost_of(p, LARGE_TILE) < cost_of(p, SMALL_TILE) ? LARGE_TILE : SMALL_TILE;
}

bool suits_winograd(const conv_problem *p) {
  const cn_conv_geometry *g = &p->geometry;
  /* Who asks for float64 wants its last bits. */
  bool applies = REAL_DTYPE == CN_FLOAT32 && g->groups == 1;
  for (int axis = 0; axis < 2; axis++)
    applies =
        applies && g->stride[axis] == 1 && g->dilation[axis] == 1 && g->padding[axis] < KERNEL_SIDE;
  if (!applies || p->kernel_height != KERNEL_SIDE || p->kernel_width != KERNEL_SIDE) return false;
  double direct = (double)(p->batch * out_area(p)) *
                  (double)(p->taps * cn_max(p->out_channels, UNFOLDING_COST));
  return cost_of(p, best_tile(p)) < 0.8 * direct;
}

/* The transforms turn an infinity into NaN, and spread it over its tile. So a result that is not
 * finite is computed again, by an algorithm that keeps each where it belongs. */
static void forward(const conv_problem *p, cn_workspace *workspace) {
  const int64_t *padding = p->geometry.padding;
  tiling t = tiling_of(best_tile(p), p->images, y_images(p), -padding[0], -padding[1]);
  if (!convolve((winograd_job){p, false, x_images(p), y_images(p), t}, workspace))
    direct_conv.forward(p, workspace);
}

static void input_grad(const conv_problem *p, cn_workspace *workspace) {
  const int64_t *padding = p->geometry.padding, reach = KERNEL_SIDE - 1;
  tiling t =
      tiling_of(best_tile(p), p->images, x_images(p), padding[0] - reach, padding[1] - reach);
  if (!convolve((winograd_job){p, true, y_images(p), x_images(p), t}, workspace))
    direct_conv.input_grad(p, workspace);
}

static void weight_grad(const conv_problem *p, cn_workspace *workspace) {
  if (!winograd_weight_grad(p, best_tile(p), workspace)) direct_conv.weight_grad(p, workspace);
}

const conv_algorithm winograd_conv = {CN_PATH_WINOGRAD, forward, input_grad, weight_grad};
