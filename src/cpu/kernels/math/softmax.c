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

/* Neighbouring softmaxes along columns, which a task takes together, each in a lane. */
enum { STRIP = 256 };

typedef struct strip {
  int64_t start, end, step, width;
} strip;

static strip strip_at(cn_extent extent, int64_t task) {
  int64_t strips = cn_ceil_div(extent.inner, STRIP), column = task % strips * STRIP;
  int64_t start = task / strips * extent.size * extent.inner + column;
  return (strip){start, start + extent.size * extent.inner, extent.inner,
                 cn_min(STRIP, extent.inner - column)};
}

/* `at` is the element's place in the tensor, and `c` its column in the strip. */
#define FOR_EACH_IN_STRIP(s)                                       \
  for (int64_t line = (s).start; line < (s).end; line += (s).step) \
    for (int64_t c = 0, at = line; c < (s).width; c++, at++)

static void softmax_columns(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  const real *restrict x = command->in[0].data;
  real *restrict y = command->out[0].data;
  for (int64_t task = begin; task < end; task++) {
    strip s = strip_at(command->attrs.softmax.extent, task);
    real peaks[STRIP], factors[STRIP];
    double totals[STRIP] = {0};
    for (int64_t c = 0; c < STRIP; c++) peaks[c] = -INFINITY;
    FOR_EACH_IN_STRIP(s) peaks[c] = x[at] > peaks[c] ? x[at] : peaks[c];
    FOR_EACH_IN_STRIP(s) totals[c] += y[at] = cn_exp_nonpositive(x[at] - peaks[c]);
    if (command->attrs.softmax.log) {
      for (int64_t c = 0; c < s.width; c++) factors[c] = cn_log((real)totals[c]);
      FOR_EACH_IN_STRIP(s) y[at] = (x[at] - peaks[c]) - factors[c];
    } else {
      for (int64_t c = 0; c < s.width; c++) factors[c] = 1 / (real)totals[c];
      FOR_EACH_IN_STRIP(s) y[at] *= factors[c];
    }
  }
}

static void softmax_backward_columns(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  const real *restrict grad = command->in[0].data, *restrict y = command->in[1].data;
  real *restrict x_grad = command->out[0].data;
  for (int64_t task = begin; task < end; task++) {
    strip s = strip_at(command->attrs.softmax.extent, task);
    double totals[STRIP] = {0};
    if (command->attrs.softmax.log) {
      FOR_EACH_IN_STRIP(s) totals[c] += grad[at];
      FOR_EACH_IN_STRIP(s) x_grad[at] = grad[at] - cn_exp_nonpositive(y[at]) * (real)totals[c];
    } else {
      FOR_EACH_IN_STRIP(s) totals[c] += grad[at] * y[at];
      FOR_EACH_IN_STRIP(s) x_grad[at] = y[at] * (grad[at] - (real)totals[c]);
    }
  }
}

static void run_softmax(const cn_command *command, cn_task *on_rows, cn_task *on_columns) {
  cn_extent extent = command->attrs.softmax.extent;
  if (extent.inner == 1) {
    cn_parallel_rows(extent, 2, on_rows, command);
  } else {
    cn_parallel(extent.outer * cn_ceil_div(extent.inner, STRIP),
                cn_grain(2 * extent.size * cn_min(extent.inner, STRIP)), on_columns, command);
  }
}

void VARIANT(softmax)(const cn_command *command, cn_workspace *workspace) {
  run_softmax(command, softmax_rows, softmax_columns);
}

void VARIANT(softmax_backward)(const cn_command *command, cn_workspace *workspace) {
  run_softmax(command, softmax_backward_rows, softmax_backward_columns);
}
