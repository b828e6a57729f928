/* Small whole numbers are exact in bfloat16, and so are their sums in float32, in any order. */
#include "cpu/isa/bfloat16.h"

enum {
  ROWS = CN_PAIR_PANEL,
  PANELS = 2,
  COLUMNS = PANELS * CN_PAIR_PANEL,
  DEPTH = 2 * CN_PAIR_UNIT
};

static float left_at(int row, int k) {
  return (float)((row * 7 + k * k) % 37 - 18);
}

static float right_at(int k, int column) {
  return (float)((k * 5 + column * column + k * column) % 67 - 33);
}

static float pair_of(float low, float high) {
  return cn_float_from_bits(cn_float_bits(low) >> 16 | cn_float_bits(high));
}

static bool is_right(const cn_pair_kernel *kernel, const cn_pair_strip *strip) {
  for (int i = 0; i < ROWS * COLUMNS; i++) strip->c[i] = (float)i;
  cn_begin_pairs(kernel);
  kernel->multiply(strip);
  cn_end_pairs(kernel);
  for (int i = 0; i < ROWS * COLUMNS; i++) {
    bool is_written = i / COLUMNS < strip->rows;
    float sum = strip->start || !is_written ? (float)i : 0;
    for (int k = 0; is_written && k < 2 * DEPTH; k++)
      sum += left_at(i / COLUMNS, k) * right_at(k, i % COLUMNS);
    if (strip->c[i] != sum) return false;
  }
  return true;
}

bool cn_passes_self_check(const cn_pair_kernel *kernel) {
  float a[ROWS * DEPTH], b[DEPTH * COLUMNS], c[ROWS * COLUMNS];
  for (int k = 0; k < DEPTH; k++) {
    for (int row = 0; row < ROWS; row++)
      a[row * DEPTH + k] = pair_of(left_at(row, 2 * k), left_at(row, 2 * k + 1));
    for (int column = 0; column < COLUMNS; column++)
      b[k * COLUMNS + column] = pair_of(right_at(2 * k, column), right_at(2 * k + 1, column));
  }
  cn_pair_strip whole = {ROWS,    PANELS,        DEPTH, a,       DEPTH, b,
                         COLUMNS, CN_PAIR_PANEL, c,     COLUMNS, c,     COLUMNS};
  cn_pair_strip half = whole;
  half.rows = CN_PAIR_UNIT;
  half.start = NULL;
  return is_right(kernel, &whole) && is_right(kernel, &half);
}
