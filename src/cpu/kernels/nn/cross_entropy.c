#include "cpu/kernels/simd/real_math.h"
#include "cpu/kernels/simd/vec.h"

enum { LOGITS, CLASSES, STATS, GRAD };
enum { RUN = 1024 };

static double sum_of_exp(const real *x, real peak, int64_t size) {
  real terms[RUN];
  double total = 0;
  for (int64_t first = 0; first < size; first += RUN) {
    int64_t count = cn_min(RUN, size - first);
    for (int64_t i = 0; i < count; i++) terms[i] = cn_exp_nonpositive(x[first + i] - peak);
    total += sum_of(terms, count);
  }
  return total;
}

static void forward_rows(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  int64_t size = command->attrs.extent.size;
  const int64_t *classes = command->in[CLASSES].data;
  real *losses = command->out[0].data, *stats = command->out[1].data;
  for (int64_t row = begin; row < end; row++) {
    const real *x = (const real *)command->in[LOGITS].data + row * size;
    real peak = stats[2 * row] = largest_of(x, size);
    real log_total = stats[2 * row + 1] = LIBM(log)((real)sum_of_exp(x, peak, size));
    losses[row] = log_total - (x[classes[row]] - peak);
  }
}

static void backward_rows(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  int64_t size = command->attrs.extent.size;
  const int64_t *classes = command->in[CLASSES].data;
  const real *stats = command->in[STATS].data, *grads = command->in[GRAD].data;
  for (int64_t row = begin; row < end; row++) {
    const real *restrict x = (const real *)command->in[LOGITS].data + row * size;
    real *restrict x_grad = (real *)command->out[0].data + row * size;
    real peak = stats[2 * row], log_total = stats[2 * row + 1], grad = grads[row];
    for (int64_t i = 0; i < size; i++)
      x_grad[i] = grad * cn_exp_nonpositive((x[i] - peak) - log_total);
    x_grad[classes[row]] -= grad;
  }
}

void VARIANT(cross_entropy)(const cn_command *command, cn_workspace *workspace) {
  cn_parallel_rows(command->attrs.extent, 2, forward_rows, command);
}

void VARIANT(cross_entropy_backward)(const cn_command *command, cn_workspace *workspace) {
  cn_parallel_rows(command->attrs.extent, 2, backward_rows, command);
}
