/* The AMX micro-kernel, for the real instructions and for their model. The including file defines
 * TARGET, and a tile_ function or macro for each instruction. Tiles go by literal numbers, which
 * the instructions encode:
 *
 *         6 7   b
 *     4   0 1
 *  a  5   2 3   sums
 */
#ifndef CN_CPU_ISA_AMX_KERNEL_H
#define CN_CPU_ISA_AMX_KERNEL_H

#include "cpu/isa/bfloat16.h"

/* What LDTILECFG reads. */
typedef struct tile_config {
  _Alignas(64) uint8_t palette;
  uint8_t start_row, reserved[14];
  uint16_t row_bytes[16];
  uint8_t rows[16];
} tile_config;

/* Another library may use the tiles between two of our products, so each configures them anew. */
TARGET static void begin(void) {
  static const tile_config largest = {.palette = 1,
                                      .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                                      .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
  tile_configure(&largest);
}

/* Live tiles would add 8 kB to every context switch. */
TARGET static void end(void) {
  tile_release();
}

#define BYTES(stride) ((stride) * (int64_t)sizeof(float))

TARGET CN_SHARED void start_sums(const cn_pair_strip *s, int64_t panel, bool is_tall) {
  if (!s->start) {
    tile_zero(0);
    tile_zero(1);
    tile_zero(2);
    tile_zero(3);
    return;
  }
  const float *top = s->start + panel * CN_PAIR_PANEL;
  tile_load(0, top, BYTES(s->start_stride));
  tile_load(1, top + CN_PAIR_UNIT, BYTES(s->start_stride));
  if (!is_tall) return;
  const float *bottom = top + CN_PAIR_UNIT * s->start_stride;
  tile_load(2, bottom, BYTES(s->start_stride));
  tile_load(3, bottom + CN_PAIR_UNIT, BYTES(s->start_stride));
}

/* Tiles are not renamed, so each load comes as late as it can, after the last use of its tile. The
 * panels of b stream past L1, which keeps a. */
TARGET CN_SHARED void multiply_panel(const cn_pair_strip *s, int64_t panel, bool is_tall) {
  const float *a = s->a, *b = s->b + panel * s->panel_stride;
  float *c = s->c + panel * CN_PAIR_PANEL;
  start_sums(s, panel, is_tall);
  /* Meanwhile the next panel's results come into L2, a few rows at each step. */
  int64_t rows_each = cn_ceil_div(s->rows * CN_PAIR_UNIT, s->depth);
  int64_t row = panel + 1 < s->panels ? 0 : s->rows;
  for (int64_t k = 0; k < s->depth; k += CN_PAIR_UNIT, b += CN_PAIR_UNIT * s->b_stride) {
    tile_load(4, a + k, BYTES(s->a_stride));
    tile_stream(6, b, BYTES(s->b_stride));
    tile_dot(0, 4, 6);
    tile_stream(7, b + CN_PAIR_UNIT, BYTES(s->b_stride));
    tile_dot(1, 4, 7);
    if (is_tall) {
      tile_load(5, a + CN_PAIR_UNIT * s->a_stride + k, BYTES(s->a_stride));
      tile_dot(2, 5, 6);
      tile_dot(3, 5, 7);
    }
    for (int64_t last = cn_min(row + rows_each, s->rows); row < last; row++) {
      const float *next = c + row * s->c_stride + CN_PAIR_PANEL;
      __builtin_prefetch(next + CN_PAIR_UNIT - 1, 0, 2);
      __builtin_prefetch(next + CN_PAIR_PANEL - 1, 0, 2);
    }
  }
  tile_store(0, c, BYTES(s->c_stride));
  tile_store(1, c + CN_PAIR_UNIT, BYTES(s->c_stride));
  if (!is_tall) return;
  tile_store(2, c + CN_PAIR_UNIT * s->c_stride, BYTES(s->c_stride));
  tile_store(3, c + CN_PAIR_UNIT * s->c_stride + CN_PAIR_UNIT, BYTES(s->c_stride));
}

TARGET static void multiply(const cn_pair_strip *given) {
  const cn_pair_strip s = *given;
  /* GCC does not know that a tile's load reads memory. */
  __asm__ volatile("" : : : "memory");
  for (int64_t panel = 0; panel < s.panels; panel++) {
    if (s.rows > CN_PAIR_UNIT) {
      multiply_panel(&s, panel, true);
    } else {
      multiply_panel(&s, panel, false);
    }
  }
}

/* Half of the peak, since L2 cannot feed more. */
enum { SPEEDUP = 8 };

#endif
