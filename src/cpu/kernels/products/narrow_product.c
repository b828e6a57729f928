/* Widening all of b would cost several times what the product does. So it is widened a panel at a
 * time, and each row of a meets the panel while that is in the nearest cache. */
#include "cpu/kernels/products/narrow_product.h"

#include "cpu/kernels/products/gemv.h"
#include "cpu/kernels/simd/tiles.h"

#if CN_REAL_BITS == 32

/* A panel is made of pieces of b's lines, which are its rows or its columns as they lie in memory.
 */
enum { PANEL_REALS = 4096, LONGEST_COLUMN = 1024, LONGEST_ROW = 256 };

typedef struct narrow_job {
  const cn_command *command;
  int64_t m, n, k;
  bool by_rows;
  int64_t line_stride;
  int64_t panel_depth, panel_columns, strips;
} narrow_job;

/* The panel whose corner is at this row and column of one matrix of b. */
static matrix widen_panel(const narrow_job *job, real *panel, int64_t batch_offset, int64_t row,
                          int64_t column, const gemm_problem *size) {
  int64_t lines = job->by_rows ? size->k : size->n, length = job->by_rows ? size->n : size->k;
  int64_t stride = cn_round_up(length, LANES);
  int64_t start = batch_offset + (job->by_rows ? row * job->line_stride + column
                                               : column * job->line_stride + row);
  for (int64_t line = 0; line < lines; line++)
    load_run(panel + line * stride, &job->command->in[1], start + line * job->line_stride, 1,
             length);
  return job->by_rows ? row_major(panel, stride) : transposed(row_major(panel, stride));
}

static void multiply_strips(const void *job_address, int64_t begin, int64_t end, int worker) {
  const narrow_job *job = job_address;
  const cn_command *command = job->command;
  const cn_view *bias = &command->in[2];
  _Alignas(64) real panel[PANEL_REALS], scratch[LONGEST_COLUMN];
  for (int64_t strip = begin; strip < end; strip++) {
    int64_t batch = strip / job->strips, column = strip % job->strips * job->panel_columns;
    matrix a = matrix_of(&command->in[0], batch);
    int64_t batch_offset = cn_batch_offset(&command->in[1], batch);
    gemm_problem p = {.m = 1, .n = cn_min(job->panel_columns, job->n - column)};
    for (int64_t depth = 0; depth < job->k; depth += p.k) {
      p.k = cn_min(job->panel_depth, job->k - depth);
      p.b = widen_panel(job, panel, batch_offset, depth, column, &p);
      p.accumulate = command->accumulates || depth > 0;
      for (int64_t row = 0; row < job->m; row++) {
        p.a = starting_at(a, row, depth);
        p.c = (real *)command->out[0].data + (batch * job->m + row) * job->n + column;
        p.bias = bias->data && depth == 0
                     ? (const real *)bias->data + (bias->rank == 2 ? row * job->n : 0) + column
                     : NULL;
        gemv(&p, true, scratch);
      }
    }
  }
}

void narrow_product(const cn_command *command, cn_workspace *workspace) {
  const cn_view *b = &command->in[1], *out = &command->out[0];
  const int64_t *shape = b->shape + b->rank - 2, *strides = b->strides + b->rank - 2;
  narrow_job job = {command, out->shape[out->rank - 2], shape[1], shape[0]};
  job.by_rows = !cn_is_row_major(job.n, job.k, strides[1], strides[0]);
  job.line_stride = strides[job.by_rows ? 0 : 1];
  int64_t length = job.by_rows ? even_block(job.n, LONGEST_ROW, LANES)
                               : even_block(job.k, LONGEST_COLUMN, LANES);
  /* gemv takes four lines at a time. */
  int64_t lines = PANEL_REALS / cn_round_up(length, LANES) / 4 * 4;
  job.panel_depth = job.by_rows ? lines : length;
  job.panel_columns = job.by_rows ? length : lines;
  job.strips = cn_ceil_div(job.n, job.panel_columns);
  cn_note_path(CN_PATH_WIDENED);
  cn_parallel(out->numel / (job.m * job.n) * job.strips, cn_grain(job.k * job.panel_columns / 2),
              multiply_strips, &job);
}

#endif
