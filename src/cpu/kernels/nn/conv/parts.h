/* The weight's gradient is summed in parts. The shapes alone fix them, so threads do not change it.
 */
#ifndef CN_CPU_CONV_PARTS_H
#define CN_CPU_CONV_PARTS_H

#include "cpu/kernels/nn/conv/conv.h"

typedef struct conv_parts {
  int64_t count;
  int64_t units, units_each; /* A unit is whatever the algorithm shares out, such as a band. */
  int64_t tap_stride;        /* At least the output channels. */
  real *sums;                /* [count, groups, taps, tap_stride]; NULL after a failure. */
  bool is_by_filter;         /* Instead, each part is laid out as the weight is. */
} conv_parts;

static inline span units_of(const conv_parts *parts, int64_t part) {
  int64_t first = part * parts->units_each;
  return (span){first, cn_min(first + parts->units_each, parts->units)};
}

static inline real *sums_of(const conv_problem *p, const conv_parts *parts, int64_t part,
                            int64_t group) {
  return parts->sums + (part * p->geometry.groups + group) * p->taps * parts->tap_stride;
}

#define plan_parts VARIANT(plan_parts)
#define sum_parts VARIANT(sum_parts)

/* `positions` is how many terms each sum has, and `tasks_each` how many threads can share a part.
 */
conv_parts plan_parts(const conv_problem *p, int64_t units, int64_t positions, int64_t tasks_each,
                      int64_t tap_stride, cn_workspace *workspace);
/* Writes the weight's gradient, unless something has failed. */
void sum_parts(const conv_problem *p, const conv_parts *parts, const cn_workspace *workspace);

#endif
