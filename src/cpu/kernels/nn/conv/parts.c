#include "cpu/kernels/nn/conv/parts.h"

#include "cpu/kernels/simd/transpose.h"

enum {
  ENOUGH_TASKS = 16,
  MOST_PARTIAL_REALS = 1 << 22,
  /* A part is written and read once more, which should be little beside its products. */
  LEAST_POSITIONS = 128,
};

conv_parts plan_parts(const conv_problem *p, int64_t units, int64_t positions, int64_t tasks_each,
                      int64_t tap_stride, cn_workspace *workspace) {
  int64_t size = p->geometry.groups * p->taps * tap_stride;
  int64_t worthwhile = cn_max(cn_min(MOST_PARTIAL_REALS / size, positions / LEAST_POSITIONS),
                              tasks_each == 1 ? 2 : 1);
  int64_t wanted = 1; /* A power of two, as most counts of threads are. */
  while (wanted * tasks_each < ENOUGH_TASKS && 2 * wanted <= worthwhile) wanted *= 2;
  conv_parts parts = {
      .units = units, .units_each = cn_ceil_div(units, wanted), .tap_stride = tap_stride};
  parts.count = cn_ceil_div(units, parts.units_each);
  parts.sums = borrow_reals(workspace, parts.count * size);
  return parts;
}

typedef struct summing {
  const conv_problem *problem;
  const conv_parts *parts;
} summing;

/* The range counts the taps of all groups. */
static void sum_taps(const void *job, int64_t begin, int64_t end, int worker) {
  const conv_problem *p = ((const summing *)job)->problem;
  const conv_parts *parts = ((const summing *)job)->parts;
  int64_t stride = parts->tap_stride;
  for (int64_t part = 1; part < parts->count; part++) {
    const real *sums = sums_of(p, parts, part, 0);
    INDEPENDENT
    for (int64_t i = begin * stride; i < end * stride; i++) parts->sums[i] += sums[i];
  }
  if (parts->is_by_filter) {
    copy_reals(p->weight + begin * stride, parts->sums + begin * stride, (end - begin) * stride);
    return;
  }
  for (int64_t row = begin, rows; row < end; row += rows) {
    int64_t group = row / p->taps, tap = row % p->taps;
    rows = cn_min(end - row, p->taps - tap);
    transpose_block(p->weight + group * p->out_channels * p->taps + tap, p->taps,
                    parts->sums + row * stride, stride, rows, p->out_channels);
  }
}

void sum_parts(const conv_problem *p, const conv_parts *parts, const cn_workspace *workspace) {
  if (workspace->error->code != CN_OK) return;
  int64_t grain = cn_round_up(cn_grain(parts->count * parts->tap_stride), 2 * LANES);
  cn_parallel(p->geometry.groups * p->taps, grain, sum_taps, &(summing){p, parts});
}
