/* Running sums and products. Each is taken in order by one thread. */
#include "cpu/kernels/variant.h"

/* Neighbouring lines that a task carries along together. */
enum { STRIP = 512 };

/* `width` lines, whose `size` elements are `step` apart from `first` on. */
typedef struct strip {
  int64_t first, step, size, width;
} strip;

static strip strip_of(const cn_command *command, int64_t task) {
  cn_extent extent = command->attrs.scan.extent;
  bool backwards = command->attrs.scan.backwards;
  int64_t strips = cn_ceil_div(extent.inner, STRIP), column = task % strips * STRIP;
  int64_t line = task / strips * extent.size + (backwards ? extent.size - 1 : 0);
  return (strip){line * extent.inner + column, backwards ? -extent.inner : extent.inner,
                 extent.size, cn_min(STRIP, extent.inner - column)};
}

static void scan_strips(const cn_command *command, cn_task *task) {
  cn_extent extent = command->attrs.scan.extent;
  cn_parallel(extent.outer * cn_ceil_div(extent.inner, STRIP),
              cn_grain(extent.size * cn_min(extent.inner, STRIP)), task, command);
}

static void sum_strips(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  const real *restrict x = command->in[0].data;
  real *restrict out = command->out[0].data;
  for (int64_t task = begin; task < end; task++) {
    strip it = strip_of(command, task);
    int64_t at = it.first;
    if (it.width == 1) {
      double sum = 0;
      for (int64_t i = 0; i < it.size; i++, at += it.step) out[at] = (real)(sum += x[at]);
      continue;
    }
    double sums[STRIP];
    memset(sums, 0, (size_t)it.width * sizeof(double));
    for (int64_t i = 0; i < it.size; i++, at += it.step) {
      for (int64_t j = 0; j < it.width; j++) out[at + j] = (real)(sums[j] += x[at + j]);
    }
  }
}

void VARIANT(cumsum)(const cn_command *command, cn_workspace *workspace) {
  scan_strips(command, sum_strips);
}

/* `states` has room for the strip's width. */
CN_SHARED void advance_strip(const cn_command *command, strip it, double *restrict states) {
  const real *restrict factors = command->in[0].data, *restrict terms = command->in[1].data;
  real *restrict out = command->out[0].data;
  for (int64_t j = 0; j < it.width; j++)
    states[j] = out[it.first + j] = (terms ? terms : factors)[it.first + j];
  for (int64_t i = 1, at = it.first + it.step; i < it.size; i++, at += it.step) {
    for (int64_t j = 0; j < it.width; j++) {
      states[j] = terms ? factors[at + j] * states[j] + terms[at + j] : factors[at + j] * states[j];
      out[at + j] = (real)states[j];
    }
  }
}

static void advance_strips(const void *job, int64_t begin, int64_t end, int worker) {
  for (int64_t task = begin; task < end; task++) {
    strip it = strip_of(job, task);
    double state, states[STRIP];
    if (it.width == 1) {
      advance_strip(job, (strip){it.first, it.step, it.size, 1}, &state);
    } else {
      advance_strip(job, it, states);
    }
  }
}

void VARIANT(linear_scan)(const cn_command *command, cn_workspace *workspace) {
  scan_strips(command, advance_strips);
}
