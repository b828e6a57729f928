/* The AVX512-BF16 micro-kernel, for the real instructions and for their model. The including file
 * defines TARGET, the type `line` of 16 floats or pairs, and line_zero, line_load, line_store,
 * line_add and line_dot. */
#ifndef CN_CPU_ISA_AVX512_BF16_KERNEL_H
#define CN_CPU_ISA_AVX512_BF16_KERNEL_H

#include "cpu/isa/bfloat16.h"

enum {
  /* Sixteen sums hide the latency of two units that take six cycles each. */
  TILE_ROWS = 8,
  /* The lines of b may lie too far apart for the processor to fetch ahead by itself. */
  LINES_AHEAD = 8,
};

#define FOR_EACH_SUM(statement)                                        \
  _Pragma("GCC unroll 8") for (int r = 0; r < TILE_ROWS; r++) {        \
    _Pragma("GCC unroll 2") for (int64_t v = 0; v < 2; v++) statement; \
  }

TARGET CN_SHARED void multiply_tile(const cn_pair_strip *s, int64_t row, int64_t panel) {
  const float *a = s->a + row * s->a_stride, *b = s->b + panel * s->panel_stride;
  float *c = s->c + row * s->c_stride + panel * CN_PAIR_PANEL;
  line sums[TILE_ROWS][2];
  FOR_EACH_SUM(sums[r][v] = line_zero())
  FOR_EACH_SUM(__builtin_prefetch(c + r * s->c_stride + v * CN_PAIR_UNIT + CN_PAIR_UNIT - 1))
#pragma GCC unroll 2
  for (int64_t k = 0; k < s->depth; k++, b += s->b_stride) {
    line right[2] = {line_load(b), line_load(b + CN_PAIR_UNIT)};
    __builtin_prefetch(b + LINES_AHEAD * s->b_stride);
    __builtin_prefetch(b + LINES_AHEAD * s->b_stride + CN_PAIR_UNIT);
    FOR_EACH_SUM(sums[r][v] = line_dot(sums[r][v], a + r * s->a_stride + k, right[v]))
  }
  /* Added last, since it may have to come from memory. */
  if (s->start) {
    const float *start = s->start + row * s->start_stride + panel * CN_PAIR_PANEL;
    FOR_EACH_SUM(sums[r][v] = line_add(sums[r][v], start + r * s->start_stride + v * CN_PAIR_UNIT))
  }
  FOR_EACH_SUM(line_store(c + r * s->c_stride + v * CN_PAIR_UNIT, sums[r][v]))
}

/* A tile's rows of a stay in L1 while the panels stream by. The copy tells the compiler that
 * storing results cannot change the strip. */
TARGET static void multiply(const cn_pair_strip *given) {
  const cn_pair_strip s = *given;
  for (int64_t row = 0; row < s.rows; row += TILE_ROWS) {
    for (int64_t panel = 0; panel < s.panels; panel++) multiply_tile(&s, row, panel);
  }
}

enum { SPEEDUP = 2 };

#endif
