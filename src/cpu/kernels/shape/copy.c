/* Copies, conversions and fills. */
#include <stdlib.h>

#include "cpu/kernels/simd/tiles.h"
#include "cpu/kernels/simd/transpose.h"
#include "device/loop.h"

enum { BLOCK = 64 };

/* The source is contiguous along dimension `across`, and the output along dimension 0. */
typedef struct transpose_job {
  const real *from;
  real *to;
  cn_loop loop;
  int across;
} transpose_job;

static int64_t block_count(const transpose_job *job, int dim) {
  return dim == 0 || dim == job->across ? cn_ceil_div(job->loop.shape[dim], BLOCK)
                                        : job->loop.shape[dim];
}

static void transpose_blocks(const void *job_address, int64_t begin, int64_t end, int worker) {
  const transpose_job *job = job_address;
  const cn_loop *loop = &job->loop;
  for (int64_t block = begin; block < end; block++) {
    const real *from = job->from;
    real *to = job->to;
    int64_t rows = 0, columns = 0;
    int64_t rest = block;
    for (int dim = 0; dim < loop->rank; dim++) {
      int64_t start = rest % block_count(job, dim) * (dim == 0 || dim == job->across ? BLOCK : 1);
      rest /= block_count(job, dim);
      from += start * loop->strides[0][dim];
      to += start * loop->strides[CN_LOOP_OUT][dim];
      if (dim == 0) rows = cn_min(BLOCK, loop->shape[dim] - start);
      if (dim == job->across) columns = cn_min(BLOCK, loop->shape[dim] - start);
    }
    transpose_block(to, loop->strides[CN_LOOP_OUT][job->across], from, loop->strides[0][0], rows,
                    columns);
  }
}

static bool copy_if_transposed(const cn_command *command) {
  transpose_job job = {.from = command->in[0].data, .to = command->out[0].data};
  const cn_loop *loop = &job.loop;
  cn_plan_loop(command, &job.loop);
  if (loop->strides[CN_LOOP_OUT][0] != 1 || llabs(loop->strides[0][0]) <= 1 ||
      loop->shape[0] < SQUARE)
    return false;
  for (int dim = 1; dim < loop->rank; dim++) {
    if (loop->strides[0][dim] == 1 && loop->shape[dim] >= SQUARE) job.across = dim;
  }
  if (job.across == 0) return false;
  cn_note_path(CN_PATH_TRANSPOSED);
  int64_t blocks = 1;
  for (int dim = 0; dim < loop->rank; dim++) blocks *= block_count(&job, dim);
  cn_parallel(blocks, cn_grain(command->out[0].numel / blocks), transpose_blocks, &job);
  return true;
}

void VARIANT(copy)(const cn_command *command, cn_workspace *workspace) {
  const cn_view *source = &command->in[0];
  if (source->is_constant || source->dtype != command->out[0].dtype ||
      cn_dtype_size(source->dtype) != sizeof(real)) {
    run_tiles(command, &(tile_forms){0}, 0, 0);
    return;
  }
  /* Bits are only moved, so integers of this width can pass for reals. */
  cn_view in[CN_MAX_INPUTS] = {*source}, out = command->out[0];
  in[0].dtype = out.dtype = REAL_DTYPE;
  cn_command moving = {CN_COPY, in, &out};
  if (source->numel < (int64_t)SQUARE * SQUARE || !copy_if_transposed(&moving))
    run_tiles(&moving, &(tile_forms){0}, 0, 0);
}
