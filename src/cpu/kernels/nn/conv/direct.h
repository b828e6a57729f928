/* Convolution as indirect matrix products, with channels in the vector lanes. Work goes a band at a
 * time: a few output rows of one image, or a few whole small images. */
#ifndef CN_CPU_CONV_DIRECT_H
#define CN_CPU_CONV_DIRECT_H

#include "cpu/kernels/nn/conv/parts.h"
#include "cpu/kernels/products/sparse_gemm.h"
#include "cpu/kernels/products/sparsity.h"
#include "cpu/kernels/simd/transpose.h"

enum { BAND_POSITIONS = 256 };

typedef struct direct_job {
  const conv_problem *p;
  int64_t band_images, band_rows, row_bands, positions;
  int64_t lanes;       /* The channels that vectors run across, rounded up. */
  int64_t block_lanes; /* Those of them that one task of the gradient for x takes. */
  /* A band of x is staged as [images, rows, columns, channels], and a planar one of y's gradient as
   * [channels, positions]. */
  int64_t row_stride, image_stride, channel_stride;
  int64_t *position_offsets, *tap_offsets, *result_rows;
  real *panels, *bias;
  bool is_packed;
  conv_parts parts; /* Of the row bands of runs of images. */
  int64_t stage_reals;
  cn_scratch scratch;
} direct_job;

typedef struct band {
  int64_t group, first_image, images, first_row, rows;
  real *sparse_scratch, *stage, *buffer;
} band;

/* No band has more than `most_images`. */
static inline direct_job plan(const conv_problem *p, int64_t channels, int64_t most_images) {
  direct_job job = {p, .lanes = cn_round_up(channels, LANES)};
  job.band_images = cn_even_share(most_images, BAND_POSITIONS / out_area(p));
  job.band_rows = cn_even_share(p->out_height, BAND_POSITIONS / p->out_width);
  job.row_bands = cn_ceil_div(p->out_height, job.band_rows);
  job.positions = job.band_images * job.band_rows * p->out_width;
  return job;
}

/* Small batches still give every thread some. An element's sum is the same in any band. */
static inline int64_t images_per_thread(const conv_problem *p) {
  return cn_ceil_div(p->images, threads_for(p));
}

static inline int64_t panel_count(const direct_job *job) {
  return cn_ceil_div(job->lanes, TILE_COLUMNS);
}

static inline band band_at(const direct_job *job, int64_t group, span images, int64_t row_band,
                           int worker) {
  band b = {group, images.first, cn_min(job->band_images, images.end - images.first),
            row_band * job->band_rows};
  b.rows = cn_min(job->band_rows, job->p->out_height - b.first_row);
  b.sparse_scratch = cn_scratch_of(&job->scratch, worker);
  b.stage = b.sparse_scratch + sparse_scratch_reals();
  b.buffer = b.stage + job->stage_reals;
  return b;
}

/* Where a band of one of its images starts in y. */
static inline real *band_of_y(const conv_problem *p, const band *b, int64_t image) {
  return y_of(p, b->first_image + image, b->group) + b->first_row * p->out_width * p->y_steps.pixel;
}

static inline void multiply(const band *b, const indirect_problem *problem) {
  if (suits_sparse_indirect_gemm(problem)) {
    sparse_indirect_gemm(problem, b->sparse_scratch);
  } else {
    indirect_gemm(problem);
  }
}

static inline int64_t *borrow_offsets(cn_workspace *workspace, int64_t count, int64_t step) {
  int64_t *offsets = workspace->borrow(workspace, (size_t)count * sizeof *offsets);
  for (int64_t i = 0; offsets && i < count; i++) offsets[i] = i * step;
  return offsets;
}

static inline void run_tasks(direct_job *job, cn_workspace *workspace, int64_t tasks,
                             int64_t bands_each, size_t buffer_bytes, cn_task *task) {
  int64_t grain = cn_grain(bands_each * job->positions * job->p->taps * job->p->out_channels / 16);
  job->scratch = cn_borrow_scratch(
      workspace, cn_ceil_div(tasks, grain),
      (size_t)(sparse_scratch_reals() + job->stage_reals) * sizeof(real) + buffer_bytes);
  if (job->scratch.memory) cn_parallel_on(job->scratch.workers, tasks, grain, task, job);
}

#define direct_input_grad VARIANT(direct_input_grad)
void direct_input_grad(const conv_problem *p, cn_workspace *workspace);

#endif
