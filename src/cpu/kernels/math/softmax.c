#include "cpu/kernels/simd/real_math.h"
#include "cpu/kernels/simd/vec.h"

/* Rows are handled in batches, with one long loop of exp over a whole batch, so that short rows
 * fill the vectors too. */
enum { BATCH_ELEMENTS = 2048, BATCH_ROWS = 64 };

static int64_t batch_rows(int64_t size) {
  return cn_clamp(BATCH_ELEMENTS / size, 1, BATCH_ROWS);
}

static void exponentiate(real *out, const real *in, int64_t count) {
  INDEPENDENT
  for (int64_t i = 0; i < count; i++) out[i] = cn_exp_nonpositive(in[i]);
}

static void softmax_rows(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  int64_t size = command->attrs.softmax.extent.size;
  bool zero_empty_rows = command->attrs.softmax.zero_empty_rows;
  for (int64_t first = begin; first < end; first += batch_rows(size)) {
    int64_t rows = cn_min(batch_rows(size), end - first);
    const real *restrict x = (const real *)command->in[0].data + first * size;
    real *restrict y = (real *)command->out[0].data + first * size;
    real peaks[BATCH_ROWS];
    for (int64_t row = 0; row < rows; row++) {
      real peak = largest_of(x + row * size, size);
      if (zero_empty_rows && peak == -INFINITY) peak = 0;
      for (int64_t i = row * size; i < (row + 1) * size; i++) y[i] = x[i] - peak;
      peaks[row] = peak;
    }
    exponentiate(y, y, rows * size);
    for (int64_t row = 0; row < rows; row++) {
      real total = (real)sum_of(y + row * size, size);
      if (command->attrs.softmax.log) {
        real log_total = LIBM(log)(total);
        for (int64_t i = row * size; i < (row + 1) * size; i++)
          y[i] = (x[i] - peaks[row]) - log_total;
      } else {
        real scale = total == 0 ? 0 : 1 / total;
        for (int64_t i = row * size; i < (row + 1) * size; i++) y[i] *= scale;
      }
    }
  }
}

static void softmax_backward_rows(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  int64_t size = command->attrs.softmax.extent.size;
  for (int64_t first = begin; first < end; first += batch_rows(size)) {
    int64_t count = cn_min(batch_rows(size), end - first) * size;
    const real *restrict grad = (const real *)command->in[0].data + first * size;
    const real *restrict y = (const real *)command->in[1].data + first * size;
    real *restrict x_grad = (real *)command->out[0].data + first * size;
    if (command->attrs.softmax.log) exponentiate(x_grad, y, count);
    for (int64_t start = 0; start < count; start += size) {
      if (command->attrs.softmax.log) {
        real total = (real)sum_of(grad + start, size);
        for (int64_t i = start; i < start + size; i++) x_grad[i] = grad[i] - x_grad[i] * total;
      } else {
        real expected = (real)dot_of(grad + start, y + start, size);
        for (int64_t i = start; i < start + size; i++) x_grad[i] = y[i] * (grad[i] - expected);
      }
    }
  }
}

void VARIANT(softmax)(const cn_command *command, cn_workspace *workspace) {
  cn_parallel_rows(command->attrs.softmax.extent, 2, softmax_rows, command);
}

void VARIANT(softmax_backward)(const cn_command *command, cn_workspace *workspace) {
  cn_parallel_rows(command->attrs.softmax.extent, 2, softmax_backward_rows, command);
}
