/* Running sums. Each is taken in order by one thread. */
#include "cpu/kernels/variant.h"

/* Neighbouring sums that a task carries along together. */
enum { STRIP = 512 };

static void scan_strips(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_extent extent = command->attrs.scan.extent;
  bool backwards = command->attrs.scan.backwards;
  int64_t strips = cn_ceil_div(extent.inner, STRIP),
          step = backwards ? -extent.inner : extent.inner;
  const real *restrict x = command->in[0].data;
  real *restrict out = command->out[0].data;
  for (int64_t task = begin; task < end; task++) {
    int64_t column = task % strips * STRIP, width = cn_min(STRIP, extent.inner - column);
    int64_t line = task / strips * extent.size + (backwards ? extent.size - 1 : 0);
    int64_t at = line * extent.inner + column;
    if (width == 1) {
      double sum = 0;
      for (int64_t i = 0; i < extent.size; i++, at += step) out[at] = (real)(sum += x[at]);
      continue;
    }
    double sums[STRIP];
    memset(sums, 0, (size_t)width * sizeof(double));
    for (int64_t i = 0; i < extent.size; i++, at += step) {
      for (int64_t j = 0; j < width; j++) out[at + j] = (real)(sums[j] += x[at + j]);
    }
  }
}

void VARIANT(cumsum)(const cn_command *command, cn_workspace *workspace) {
  cn_extent extent = command->attrs.scan.extent;
  cn_parallel(extent.outer * cn_ceil_div(extent.inner, STRIP),
              cn_grain(extent.size * cn_min(extent.inner, STRIP)), scan_strips, command);
}
