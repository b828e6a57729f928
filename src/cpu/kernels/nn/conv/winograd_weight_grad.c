/* Winograd's gradient for the weight. Each point's products are summed over the tiles, and only the
 * sums are transformed back. A task takes a block of channels whose sums fit the cache. */
#include "cpu/kernels/nn/conv/parts.h"
#include "cpu/kernels/nn/conv/winograd.h"
#include "cpu/kernels/products/gemm.h"

enum { BLOCK_CHANNELS = 64, BAND_TILES = 32 };

typedef struct grad_job {
  const conv_problem *p;
  tiling tiling;
  conv_parts parts; /* Of strips. */
  int64_t in_block, out_block, in_blocks, out_blocks, band_strips;
  points pixels, grads, sums; /* Without their data, which each worker has for itself. */
  cn_scratch scratch;
  atomic_bool *is_spoilt;
} grad_job;

static images some_channels(images all, int64_t first, int64_t most) {
  all.data += first * all.steps.channel;
  all.channels = cn_min(most, all.channels - first);
  return all;
}

static real *place(const grad_job *job, points *it, real *memory) {
  it->data = memory;
  return memory + points_of(&job->tiling) * it->point_stride;
}

static void sum_blocks(const void *job_address, int64_t begin, int64_t end, int worker) {
  const grad_job *job = job_address;
  const tiling *t = &job->tiling;
  points pixels = job->pixels, grads = job->grads, sums = job->sums;
  real *memory = cn_scratch_of(&job->scratch, worker);
  vec *stage = (vec *)place(job, &sums, place(job, &grads, place(job, &pixels, memory)));
  for (int64_t task = begin; task < end; task++) {
    int64_t part = task / job->out_blocks / job->in_blocks;
    int64_t first_in = task / job->out_blocks % job->in_blocks * job->in_block;
    int64_t first_out = task % job->out_blocks * job->out_block;
    images x = some_channels(x_images(job->p), first_in, job->in_block);
    images y = some_channels(y_images(job->p), first_out, job->out_block);
    span all = units_of(&job->parts, part);
    for (int64_t strip = all.first; strip < all.end; strip += job->band_strips) {
      span strips = {strip, cn_min(strip + job->band_strips, all.end)};
      transform_pixels(t, strips, x, pixels, stage);
      transform_grads(t, strips, y, grads, stage);
      for (int64_t point = 0; point < points_of(t); point++) {
        gemm_in_place(&(gemm_problem){
            .m = x.channels,
            .n = cn_round_up(y.channels, LANES),
            .k = (strips.end - strips.first) * t->columns,
            .a =
                transposed(row_major(pixels.data + point * pixels.point_stride, pixels.row_stride)),
            .b = row_major(grads.data + point * grads.point_stride, grads.row_stride),
            .c = sums.data + point * sums.point_stride,
            .c_stride = sums.row_stride,
            .accumulate = strip > all.first});
      }
    }
    int64_t tap_stride = job->parts.tap_stride;
    real *filters = sums_of(job->p, &job->parts, part, 0) + first_out;
    for (int64_t in = 0; in < x.channels; in++) {
      for (int64_t out = 0; out < y.channels; out += LANES) {
        vec *filter = (vec *)(filters + (first_in + in) * KERNEL_AREA * tap_stride + out);
        if (!transform_filter_grad(t->tile, (vec *)(sums.data + in * sums.row_stride + out),
                                   sums.point_stride / LANES, filter, tap_stride / LANES))
          *job->is_spoilt = true;
      }
    }
  }
}

static int64_t block_of(int64_t channels) {
  return cn_round_up(cn_even_share(channels, BLOCK_CHANNELS), LANES);
}

bool winograd_weight_grad(const conv_problem *p, int tile, cn_workspace *workspace) {
  const int64_t *padding = p->geometry.padding;
  atomic_bool is_spoilt = false;
  grad_job job = {p, tiling_of(tile, p->images, y_images(p), -padding[0], -padding[1]),
                  .in_block = block_of(p->in_channels), .out_block = block_of(p->out_channels),
                  .is_spoilt = &is_spoilt};
  const tiling *t = &job.tiling;
  job.in_blocks = cn_ceil_div(p->in_channels, job.in_block);
  job.out_blocks = cn_ceil_div(p->out_channels, job.out_block);
  job.parts = plan_parts(p, t->strips, t->strips * t->columns, job.in_blocks * job.out_blocks,
                         cn_round_up(p->out_channels, LANES), workspace);
  job.band_strips = cn_even_share(job.parts.units_each, BAND_TILES / t->columns);
  int64_t tiles = job.band_strips * t->columns;
  job.pixels = (points){NULL, spread(tiles * job.in_block), job.in_block};
  job.grads = (points){NULL, spread(tiles * job.out_block), job.out_block};
  job.sums = (points){NULL, spread(job.in_block * job.out_block), job.out_block};
  int64_t reals =
      points_of(t) * (job.pixels.point_stride + job.grads.point_stride + job.sums.point_stride) +
      stage_vectors(t, job.band_strips) * LANES;
  int64_t tasks = job.parts.count * job.in_blocks * job.out_blocks;
  job.scratch = cn_borrow_scratch(workspace, tasks, (size_t)reals * sizeof(real));
  if (!job.parts.sums || !job.scratch.memory) return true;
  cn_parallel_on(job.scratch.workers, tasks, 1, sum_blocks, &job);
  sum_parts(p, &job.parts, workspace);
  return !is_spoilt;
}
