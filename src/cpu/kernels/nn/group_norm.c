/* Group norm. A task takes whole groups, which stay in cache from one pass to the next. */
#include "cpu/kernels/simd/vec.h"

static int64_t first_channel(const cn_command *command, int64_t row) {
  return row % command->attrs.norm.groups * command->attrs.norm.extent.size;
}

static void normalize_groups(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_extent extent = command->attrs.norm.extent;
  int64_t length = extent.size * extent.inner;
  const real *weight = command->in[1].data, *bias = command->in[2].data;
  real *stats = command->out[1].data;
  for (int64_t row = begin; row < end; row++) {
    const real *restrict x = (const real *)command->in[0].data + row * length;
    real *restrict y = (real *)command->out[0].data + row * length;
    real mean = stats[2 * row] = (real)(sum_of(x, length) / (double)length);
    stats[2 * row + 1] = (real)(sum_shifted_squares(x, x, mean, length) / (double)length);
    real scale = 1 / LIBM(sqrt)(stats[2 * row + 1] + (real)command->attrs.norm.eps);
    for (int64_t c = 0, channel = first_channel(command, row); c < extent.size; c++, channel++) {
      real slope = weight ? weight[channel] * scale : scale, offset = bias ? bias[channel] : 0;
      for (int64_t i = c * extent.inner; i < (c + 1) * extent.inner; i++)
        y[i] = (x[i] - mean) * slope + offset;
    }
  }
}

static void backward_groups(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_extent extent = command->attrs.norm.extent;
  int64_t length = extent.size * extent.inner;
  const real *stats = command->in[3].data;
  real *weight_grads = command->out[1].data, *bias_grads = command->out[2].data;
  for (int64_t row = begin; row < end; row++) {
    const real *grad = (const real *)command->in[0].data + row * length;
    const real *x = (const real *)command->in[1].data + row * length;
    const real *weight = command->in[2].data;
    if (weight) weight += first_channel(command, row);
    real mean = stats[2 * row];
    real scale = 1 / LIBM(sqrt)(stats[2 * row + 1] + (real)command->attrs.norm.eps);
    double all_grads = 0, all_products = 0;
    for (int64_t c = 0; c < extent.size; c++) {
      int64_t start = c * extent.inner;
      double grads = sum_of(grad + start, extent.inner);
      double products = sum_shifted_products(x + start, grad + start, mean, extent.inner) * scale;
      if (weight_grads) weight_grads[row * extent.size + c] = (real)products;
      if (bias_grads) bias_grads[row * extent.size + c] = (real)grads;
      all_grads += weight ? weight[c] * grads : grads;
      all_products += weight ? weight[c] * products : products;
    }
    if (!command->out[0].present) continue;
    real *x_grad = (real *)command->out[0].data + row * length;
    real offset = (real)(all_grads / (double)length);
    real slope = (real)(all_products / (double)length) * scale;
    for (int64_t c = 0; c < extent.size; c++) {
      real gain = weight ? weight[c] : 1;
      INDEPENDENT
      for (int64_t i = c * extent.inner; i < (c + 1) * extent.inner; i++)
        x_grad[i] = (grad[i] * gain - offset - (x[i] - mean) * slope) * scale;
    }
  }
}

static void for_each_group(const cn_command *command, cn_task *task) {
  cn_extent extent = command->attrs.norm.extent;
  cn_parallel_rows((cn_extent){extent.outer, extent.size * extent.inner}, 2, task, command);
}

void VARIANT(group_norm)(const cn_command *command, cn_workspace *workspace) {
  for_each_group(command, normalize_groups);
}

void VARIANT(group_norm_backward)(const cn_command *command, cn_workspace *workspace) {
  for_each_group(command, backward_groups);
}
