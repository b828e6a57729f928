/* The formulas of recurrent cells, a vector of units at a time. */
#include "cpu/kernels/nn/recurrence.h"
#include "cpu/kernels/simd/partial.h"
#include "cpu/kernels/simd/real_math.h"
#include "device/erfinv.h"

#include "device/elementwise_math.h"

#include "device/recurrence_math.h"

enum { ROWS_AHEAD = 4 };

#define FOR_EACH_VALUE(i) UNROLL_FULLY(8) for (int i = 0; i < CN_UNIT_VALUES; i++)

/* Which values a turn has, as constants, so that the loops need not ask. */
CN_SHARED bool is_gate(cn_cell cell, int value) {
  return value < (cell == CN_CELL_GRU ? CN_MOST_GATES : cn_gate_count(cell));
}

CN_SHARED bool is_read(const cn_turn *turn, cn_cell cell, bool backward, int value) {
  if (value > CN_UNIT_RESULT) return backward && turn->in[value].data;
  return is_gate(cell, value) || value == CN_UNIT_CARRIED || (backward && value == CN_UNIT_RESULT);
}

CN_SHARED bool is_written(cn_cell cell, bool backward, int value) {
  if (is_gate(cell, value)) return true;
  if (backward) return (value == CN_UNIT_LATER_CELL) != (cell == CN_CELL_GRU);
  return value == CN_UNIT_RESULT || (value == CN_UNIT_CARRIED && cell == CN_CELL_LSTM);
}

/* Where one row of each of a formula's operands starts. */
typedef struct unit_rows {
  bool has_in[CN_UNIT_VALUES];
  real *in[CN_UNIT_VALUES], *out[CN_UNIT_VALUES];
} unit_rows;

CN_SHARED unit_rows rows_at(const cn_turn *turn, int64_t row, cn_cell cell, bool backward) {
  unit_rows rows;
  FOR_EACH_VALUE(i) {
    rows.has_in[i] = is_read(turn, cell, backward, i);
    rows.in[i] = rows.has_in[i] ? address_in(turn->in[i], row, 0) : NULL;
    rows.out[i] = is_written(cell, backward, i) ? address_in(turn->out[i], row, 0) : NULL;
  }
  return rows;
}

CN_SHARED void apply_to_vector(const unit_rows *rows, int64_t unit, int64_t count, cn_cell cell,
                               bool backward) {
  _Alignas(VEC_BYTES) real in[CN_UNIT_VALUES][LANES], out[CN_UNIT_VALUES][LANES];
  FOR_EACH_VALUE(i) {
    vec_store(in[i], rows->has_in[i] ? vec_load_first(rows->in[i] + unit, count) : (vec){0});
  }
#pragma GCC unroll 1
  for (int lane = 0; lane < LANES; lane++) {
    real given[CN_UNIT_VALUES], made[CN_UNIT_VALUES] = {0};
    FOR_EACH_VALUE(i) given[i] = in[i][lane];
    backward ? unit_backward(cell, given, made) : unit_forward(cell, given, made);
    FOR_EACH_VALUE(i) out[i][lane] = made[i];
  }
  FOR_EACH_VALUE(i) {
    if (is_written(cell, backward, i))
      vec_store_first(rows->out[i] + unit, vec_load(out[i]), count);
  }
}

/* What the forward pass saved has left the cache, and the rows are too short for the processor to
 * fetch ahead in. */
CN_SHARED void prefetch_row(const cn_turn *turn, piece at, int64_t row) {
  FOR_EACH_VALUE(i) {
    if (turn->in[i].data) prefetch_to_read(address_in(turn->in[i], row, at.unit), at.units);
    if (turn->out[i].data) prefetch_to_write(address_in(turn->out[i], row, at.unit), at.units);
  }
}

CN_SHARED void apply_formula(const cn_turn *turn, piece at, cn_cell cell, bool backward) {
  int64_t end_row = at.row + at.rows, end = at.unit + at.units;
  for (int64_t row = at.row; row < end_row; row++) {
    if (backward && row + ROWS_AHEAD < end_row) prefetch_row(turn, at, row + ROWS_AHEAD);
    const unit_rows rows = rows_at(turn, row, cell, backward);
    int64_t unit = at.unit;
    for (; unit + LANES <= end; unit += LANES) apply_to_vector(&rows, unit, LANES, cell, backward);
    /* The rest is padded, since scalar code would cost more than all the row's vectors. */
    if (unit < end) apply_to_vector(&rows, unit, end - unit, cell, backward);
  }
}

/* The cell and the direction are constants in each, so that the loop over lanes vectorizes. */
#define FORMULAS(name, cell)                                      \
  static void name##_forward_in(const cn_turn *turn, piece at) {  \
    apply_formula(turn, at, cell, false);                         \
  }                                                               \
  static void name##_backward_in(const cn_turn *turn, piece at) { \
    apply_formula(turn, at, cell, true);                          \
  }
FORMULAS(gru, CN_CELL_GRU)
FORMULAS(lstm, CN_CELL_LSTM)
FORMULAS(lstm_memory, CN_CELL_LSTM_MEMORY)
FORMULAS(lstm_output, CN_CELL_LSTM_OUTPUT)

static void (*const formulas[][2])(const cn_turn *, piece) = {
    [CN_CELL_GRU] = {gru_forward_in, gru_backward_in},
    [CN_CELL_LSTM] = {lstm_forward_in, lstm_backward_in},
    [CN_CELL_LSTM_MEMORY] = {lstm_memory_forward_in, lstm_memory_backward_in},
    [CN_CELL_LSTM_OUTPUT] = {lstm_output_forward_in, lstm_output_backward_in},
};

void apply_gates(const cn_turn *turn, piece at, cn_cell cell, bool backward) {
  formulas[cell][backward](turn, at);
}
