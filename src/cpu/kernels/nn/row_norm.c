/* Layer norm and RMS norm. */
#include "cpu/kernels/simd/vec.h"

/* The parameter gradients are summed in at most this many fixed groups of rows. */
enum { MAX_PARTS = 128 };

static void normalize_rows(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  int64_t size = command->attrs.norm.extent.size;
  const real *restrict weight = command->in[1].data;
  const real *restrict bias = command->in[2].data;
  const real *input = command->in[0].data;
  real *stats = command->out[1].data;
  double per_element = 1 / (double)size;

  /* One pass over all rows per step lets the processor overlap the rows' long dependency chains. */
  for (int64_t row = begin; row < end; row++) {
    stats[2 * row] =
        command->attrs.norm.centered ? (real)(sum_of(input + row * size, size) * per_element) : 0;
  }
  for (int64_t row = begin; row < end; row++) {
    const real *x = input + row * size;
    stats[2 * row + 1] = (real)(sum_shifted_squares(x, x, stats[2 * row], size) * per_element);
  }
  for (int64_t row = begin; row < end; row++) {
    const real *restrict x = input + row * size;
    real *restrict y = (real *)command->out[0].data + row * size;
    real mean = stats[2 * row];
    real scale = 1 / LIBM(sqrt)(stats[2 * row + 1] + (real)command->attrs.norm.eps);
    for (int64_t i = 0; i < size; i++) {
      real value = (x[i] - mean) * scale;
      if (weight) value *= weight[i];
      y[i] = bias ? value + bias[i] : value;
    }
  }
}

void VARIANT(row_norm)(const cn_command *command, cn_workspace *workspace) {
  cn_parallel_rows(command->attrs.norm.extent, 4, normalize_rows, command);
}

typedef struct backward_job {
  const cn_command *command;
  int64_t part_rows;
  real *partials; /* [parts, 2, size], for the weight and the bias; NULL if neither is wanted */
} backward_job;

static void backward_rows(const void *job_address, int64_t begin, int64_t end, int worker) {
  const backward_job *job = job_address;
  const cn_command *command = job->command;
  int64_t size = command->attrs.norm.extent.size;
  const real *restrict weight = command->in[2].data;
  const real *stats = command->in[3].data;
  real *restrict partial = job->partials ? job->partials + begin / job->part_rows * 2 * size : NULL;
  if (partial) memset(partial, 0, 2 * (size_t)size * sizeof(real));

  for (int64_t row = begin; row < end; row++) {
    const real *restrict grad = (const real *)command->in[0].data + row * size;
    const real *restrict x = (const real *)command->in[1].data + row * size;
    real mean = stats[2 * row];
    real scale = 1 / LIBM(sqrt)(stats[2 * row + 1] + (real)command->attrs.norm.eps);
    if (partial) {
      INDEPENDENT
      for (int64_t i = 0; i < size; i++) {
        partial[i] += grad[i] * ((x[i] - mean) * scale);
        partial[size + i] += grad[i];
      }
    }
    if (!command->out[0].present) continue;
    real *restrict x_grad = (real *)command->out[0].data + row * size;
    for (int64_t i = 0; i < size; i++) x_grad[i] = weight ? grad[i] * weight[i] : grad[i];
    real offset = command->attrs.norm.centered ? (real)sum_of(x_grad, size) / (real)size : 0;
    real slope = (real)sum_shifted_products(x, x_grad, mean, size) * scale * scale / (real)size;
    for (int64_t i = 0; i < size; i++)
      x_grad[i] = (x_grad[i] - offset - (x[i] - mean) * slope) * scale;
  }
}

void VARIANT(row_norm_backward)(const cn_command *command, cn_workspace *workspace) {
  cn_extent extent = command->attrs.norm.extent;
  backward_job job = {command, cn_grain(2 * extent.size + 32), NULL};
  int64_t parts = 0;
  if (command->out[1].present || command->out[2].present) {
    job.part_rows = cn_max(cn_max(job.part_rows, 8), cn_ceil_div(extent.outer, MAX_PARTS));
    parts = cn_ceil_div(extent.outer, job.part_rows);
    job.partials = borrow_reals(workspace, parts * 2 * extent.size);
    if (!job.partials) return;
  }
  cn_parallel(extent.outer, job.part_rows, backward_rows, &job);

  for (int64_t which = 0; which < 2; which++) {
    real *restrict grad = command->out[1 + which].data;
    if (!grad) continue;
    memset(grad, 0, (size_t)extent.size * sizeof(real));
    for (int64_t part = 0; part < parts; part++) {
      const real *partial = job.partials + (2 * part + which) * extent.size;
      for (int64_t i = 0; i < extent.size; i++) grad[i] += partial[i];
    }
  }
}
