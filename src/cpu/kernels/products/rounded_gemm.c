/* A block of b is packed to stay in L2. A strip of a's rows is then packed into L1, and swept
 * across it. Blocks are twice as deep as in float32, so the result is read and written half as
 * often. */
#include "cpu/kernels/products/rounded_gemm.h"

#if CN_REAL_BITS == 32

enum { UNIT = CN_PAIR_UNIT, PANEL = CN_PAIR_PANEL };

/* One panel that the result does not fill. */
static void multiply_through_buffer(const cn_pair_kernel *kernel, const cn_pair_strip *s,
                                    int64_t panel, int64_t columns) {
  _Alignas(64) real buffer[PANEL * PANEL];
  cn_pair_strip padded = {cn_round_up(s->rows, UNIT),
                          1,
                          s->depth,
                          s->a,
                          s->a_stride,
                          s->b + panel * s->panel_stride,
                          s->b_stride,
                          0,
                          s->start ? buffer : NULL,
                          PANEL,
                          buffer,
                          PANEL};
  if (s->start) memset(buffer, 0, sizeof buffer);
  for (int64_t row = 0; s->start && row < s->rows; row++)
    copy_reals(buffer + row * PANEL, s->start + row * s->start_stride + panel * PANEL, columns);
  kernel->multiply(&padded);
  for (int64_t row = 0; row < s->rows; row++)
    copy_reals(s->c + row * s->c_stride + panel * PANEL, buffer + row * PANEL, columns);
}

void multiply_pairs(const cn_pair_kernel *kernel, cn_pair_strip strip, int64_t columns) {
  cn_note_path(CN_PATH_BFLOAT16);
  int64_t depth = even_block(strip.depth, STRIP_DEPTH, UNIT);
  for (int64_t k = 0; k < strip.depth; k += depth) {
    for (int64_t row = 0; row < strip.rows; row += PANEL) {
      cn_pair_strip s = strip;
      s.rows = cn_min(PANEL, strip.rows - row);
      s.panels = s.rows % UNIT == 0 ? columns / PANEL : 0;
      s.depth = cn_min(depth, strip.depth - k);
      s.a += row * s.a_stride + k;
      s.b += k * s.b_stride;
      s.c += row * s.c_stride;
      if (s.start) s.start += row * s.start_stride;
      if (k > 0) s.start = s.c;
      if (k > 0) s.start_stride = s.c_stride;
      if (s.panels > 0) kernel->multiply(&s);
      for (int64_t panel = s.panels; panel * PANEL < columns; panel++)
        multiply_through_buffer(kernel, &s, panel, cn_min(PANEL, columns - panel * PANEL));
    }
  }
}

static int64_t block_depth(int64_t k) {
  return even_block(k, 2 * (int64_t)STRIP_DEPTH, PANEL);
}

/* The kernels start from one thing, so a bias that comes with old sums joins those first. */
static void add_bias(const gemm_problem *p) {
  for (int64_t row = 0; row < p->m; row++) {
    for (int64_t j = 0; j < p->n; j++)
      p->c[row * p->c_stride + j] += p->bias[row * p->bias_stride + j];
  }
}

void rounded_gemm_packed(const gemm_problem *p, const real *b_panels) {
  _Alignas(64) real lines[PANEL * (STRIP_DEPTH + UNIT)];
  int64_t depth = block_depth(p->k);
  /* An odd number of cache lines spreads the rows over the cache's sets. */
  int64_t line_stride = (pair_depth(depth) / UNIT | 1) * UNIT;
  if (p->bias && p->accumulate) add_bias(p);
  cn_begin_pairs(p->rounding);
  for (int64_t row = 0; row < p->m; row += PANEL) {
    cn_pair_strip s = {.rows = cn_min(PANEL, p->m - row),
                       .a = lines,
                       .a_stride = line_stride,
                       .b_stride = PANEL,
                       .panel_stride = pair_depth(p->k) * PANEL,
                       .c = p->c + row * p->c_stride,
                       .c_stride = p->c_stride};
    for (int64_t k = 0; k < p->k; k += depth) {
      int64_t terms = cn_min(depth, p->k - k);
      bool adds = k > 0 || p->accumulate;
      s.depth = pair_depth(terms);
      s.b = b_panels + k / 2 * PANEL;
      s.start = adds ? s.c : p->bias ? p->bias + row * p->bias_stride : NULL;
      s.start_stride = adds ? s.c_stride : p->bias_stride;
      pack_a_pairs(lines, line_stride, starting_at(p->a, row, k), s.rows, terms);
      multiply_pairs(p->rounding, s, p->n);
    }
  }
  cn_end_pairs(p->rounding);
}

void rounded_gemm(const gemm_problem *p, real *scratch) {
  int64_t depth = block_depth(p->k);
  int64_t columns = even_block(p->n, B_BLOCK_REALS / pair_depth(depth) / PANEL * PANEL, PANEL);
  if (p->kept) *p->kept = (packed_b){0};
  for (int64_t column = 0; column < p->n; column += columns) {
    for (int64_t k = 0; k < p->k; k += depth) {
      gemm_problem block = *p;
      block.n = cn_min(columns, p->n - column);
      block.k = cn_min(depth, p->k - k);
      block.a = starting_at(p->a, 0, k);
      block.c += column;
      block.bias = p->bias && k == 0 ? p->bias + column : NULL;
      block.accumulate = p->accumulate || k > 0;
      pack_b_pairs(scratch, stored_at(stored_b(p), k, column), block.k, block.n);
      rounded_gemm_packed(&block, scratch);
    }
  }
}

#endif
