/* The two recurrence commands as a list of turns, so that a device need not know one cell from
 * another. A turn is some matrix products and then a formula for each unit (recurrence_math.h). */
#ifndef CN_DEVICE_RECURRENCE_H
#define CN_DEVICE_RECURRENCE_H

#include "device/command.h"

/* The gates lie side by side in these orders, which are PyTorch's. A GRU's reset gate scales the
 * hidden state's share of the candidate, so that share is kept apart, as if it were a fourth gate.
 */
enum { CN_LSTM_INPUT, CN_LSTM_FORGET, CN_LSTM_CANDIDATE, CN_LSTM_OUTPUT, CN_MOST_GATES };
enum { CN_GRU_RESET, CN_GRU_UPDATE, CN_GRU_CANDIDATE, CN_GRU_RECALLED };

/* A block's parameters, and its inputs on the way back. */
enum { CN_WEIGHT_IH, CN_WEIGHT_HH, CN_BIAS_IH, CN_BIAS_HH, CN_BLOCK_PARAMS };
enum { CN_BACKWARD_WEIGHT, CN_BACKWARD_X, CN_BACKWARD_HIDDEN };

/* What a formula reads and writes for one unit, after the gates or their gradients. */
enum {
  CN_UNIT_CARRIED = CN_MOST_GATES, /* An LSTM's cell state, or a GRU's hidden state. */
  CN_UNIT_RESULT,
  CN_UNIT_LATER_HIDDEN, /* The gradients that the later steps hand back. */
  CN_UNIT_LATER_CELL,
  CN_UNIT_VALUES
};

/* A matrix with a row for each sample. Without data, it reads as zeros and ignores writes. */
typedef struct cn_rows {
  void *data;
  int64_t stride;
} cn_rows;

/* out [batch, size] = in [batch, depth] * weight + bias. The weight is dense: [size, depth] and
 * taken transposed on the way forward, and [depth, size] on the way back. */
typedef struct cn_turn_product {
  cn_rows in, out;
  const void *weight, *bias;
  int64_t depth;
  bool accumulates;
} cn_turn_product;

typedef struct cn_turn {
  int product_count; /* Every turn that has products has the same weights. */
  cn_turn_product products[2 * CN_MOST_GATES];
  bool has_formula;
  cn_rows in[CN_UNIT_VALUES], out[CN_UNIT_VALUES];
} cn_turn;

static inline int cn_gate_count(cn_cell cell) {
  return cell == CN_CELL_LSTM ? 4 : cell == CN_CELL_LSTM_OUTPUT ? 1 : 3;
}

/* The step that comes at this position in the forward order. */
static inline int64_t cn_step_at(const cn_recurrence *layer, int64_t position) {
  return layer->reverse ? layer->steps - 1 - position : position;
}

/* The rows of a matrix of this width from `row` on, each from `column` on. */
static inline cn_rows cn_rows_in(const cn_view *view, int64_t width, int64_t row, int64_t column) {
  cn_rows rows = {NULL, width};
  if (view->present)
    rows.data = (char *)view->data + (row * width + column) * (int64_t)cn_dtype_size(view->dtype);
  return rows;
}

/* Entry number `index` of [..., batch, size]. */
static inline cn_rows cn_state_in(const cn_recurrence *layer, const cn_view *view, int64_t index) {
  return cn_rows_in(view, layer->size, index * layer->batch, 0);
}

/* One step of one gate, in [blocks, steps * batch, the gates of a block]. */
static inline cn_rows cn_gate_in(const cn_recurrence *layer, const cn_view *view, int64_t blocks,
                                 int64_t step, int gate) {
  if (blocks > 1) return cn_state_in(layer, view, gate * layer->steps + step);
  return cn_rows_in(view, cn_gate_count(layer->cell) * layer->size, step * layer->batch,
                    gate * layer->size);
}

/* One gate's rows in a block's operand that has `columns`. Each group has `count` views. */
static inline void *cn_gate_rows(const cn_command *command, const cn_view *views, int count,
                                 int gate, int position, int64_t columns) {
  int block = command->groups > 2 ? gate : 0;
  int64_t row = (gate - block) * command->attrs.recurrence.size;
  return cn_rows_in(&views[(1 + block) * count + position], columns, row, 0).data;
}

static inline const void *cn_gate_param(const cn_command *command, int gate, int position,
                                        int64_t columns) {
  return cn_gate_rows(command, command->in, cn_info_of(command->kind)->inputs, gate, position,
                      columns);
}

/* What a formula of either direction reads: the four gates, and the state from the step before. */
static inline void cn_read_gates(cn_turn *turn, const cn_recurrence *layer, int64_t position,
                                 const cn_view *gates, const cn_view *memory, const cn_view *states,
                                 const cn_view *first) {
  int64_t step = cn_step_at(layer, position);
  for (int gate = 0; gate < cn_gate_count(layer->cell); gate++)
    turn->in[gate] = cn_gate_in(layer, gates, 1, step, gate);
  bool is_gru = layer->cell == CN_CELL_GRU;
  if (is_gru) turn->in[CN_GRU_RECALLED] = cn_state_in(layer, memory, step);
  turn->in[CN_UNIT_CARRIED] = position == 0 ? cn_state_in(layer, first, 0)
                              : is_gru ? cn_state_in(layer, states, cn_step_at(layer, position - 1))
                                       : cn_state_in(layer, memory, position - 1);
}

static inline void cn_add_product(cn_turn *turn, cn_rows in, cn_rows out, const void *weight,
                                  const void *bias, int64_t depth, bool accumulates) {
  cn_turn_product product = {in, out, weight, bias, depth, accumulates};
  turn->products[turn->product_count++] = product;
}

static inline void cn_plan_forward(cn_turn *turn, const cn_command *command, int64_t position) {
  const cn_recurrence *layer = &command->attrs.recurrence;
  const cn_view *hidden = &command->in[0], *cell = &command->in[1], *x = &command->in[2];
  const cn_view *gates = &command->out[0], *states = &command->out[1], *memory = &command->out[2];
  bool is_gru = layer->cell == CN_CELL_GRU;
  int64_t step = cn_step_at(layer, position);
  turn->has_formula = true;
  cn_read_gates(turn, layer, position, gates, memory, states, is_gru ? hidden : cell);
  for (int gate = 0; gate < CN_MOST_GATES; gate++) turn->out[gate] = turn->in[gate];
  turn->out[CN_UNIT_RESULT] = cn_state_in(layer, states, step);
  if (layer->cell == CN_CELL_LSTM) {
    turn->out[CN_UNIT_CARRIED] = position + 1 < layer->steps
                                     ? cn_state_in(layer, memory, position)
                                     : cn_state_in(layer, states, layer->steps);
  }

  for (int gate = 0; x->present && gate < cn_gate_count(layer->cell); gate++) {
    cn_add_product(turn, cn_rows_in(x, layer->features, step * layer->batch, 0), turn->in[gate],
                   cn_gate_param(command, gate, CN_WEIGHT_IH, layer->features),
                   cn_gate_param(command, gate, CN_BIAS_IH, 1), layer->features, false);
  }
  cn_rows before = position == 0 ? cn_state_in(layer, hidden, 0)
                                 : cn_state_in(layer, states, cn_step_at(layer, position - 1));
  for (int gate = 0; gate < cn_gate_count(layer->cell); gate++) {
    bool is_apart = is_gru && gate == CN_GRU_CANDIDATE;
    cn_add_product(turn, before, turn->in[is_apart ? CN_GRU_RECALLED : gate],
                   cn_gate_param(command, gate, CN_WEIGHT_HH, layer->size),
                   cn_gate_param(command, gate, CN_BIAS_HH, 1), layer->size, !is_apart);
  }
}

/* The products finish the step that the turn before began, so there is one more turn than steps.
 * The gradients for the first states hold those for every state on the way. */
static inline void cn_plan_backward(cn_turn *turn, const cn_command *command, int64_t number) {
  const cn_recurrence *layer = &command->attrs.recurrence;
  const cn_view *in = command->in, *grad = &in[0], *by_input = &command->out[2];
  bool is_gru = layer->cell == CN_CELL_GRU;
  const cn_view *by_hidden = is_gru ? &command->out[3] : by_input;
  cn_rows hidden = cn_state_in(layer, &command->out[0], 0);
  int64_t position = layer->steps - 1 - number, blocks = command->groups - 1;
  for (int gate = 0; number > 0 && gate < cn_gate_count(layer->cell); gate++) {
    cn_add_product(turn,
                   cn_gate_in(layer, by_hidden, blocks, cn_step_at(layer, position + 1), gate),
                   hidden, cn_gate_param(command, gate, CN_BACKWARD_WEIGHT, layer->size), NULL,
                   layer->size, is_gru || gate > 0 || layer->adds_to_hidden);
  }

  turn->has_formula = position >= 0;
  if (!turn->has_formula) return;
  int64_t step = cn_step_at(layer, position);
  cn_read_gates(turn, layer, position, &in[1], &in[2], &in[4], &in[3]);
  turn->in[CN_UNIT_RESULT] = cn_state_in(layer, grad, step);
  if (number > 0) turn->in[CN_UNIT_LATER_HIDDEN] = hidden;
  for (int gate = 0; gate < cn_gate_count(layer->cell); gate++) {
    turn->out[gate] = cn_gate_in(layer, by_input, blocks, step, gate);
    if (is_gru)
      turn->out[CN_GRU_RECALLED + gate] = cn_gate_in(layer, by_hidden, blocks, step, gate);
  }
  if (is_gru) turn->out[CN_UNIT_LATER_HIDDEN] = hidden;
  turn->out[CN_UNIT_LATER_CELL] = cn_state_in(layer, &command->out[1], 0);
  if (number > 0 || layer->adds_to_cell) {
    turn->in[CN_UNIT_LATER_CELL] = turn->out[CN_UNIT_LATER_CELL];
  } else if (layer->cell == CN_CELL_LSTM) {
    turn->in[CN_UNIT_LATER_CELL] = cn_state_in(layer, grad, layer->steps);
  }
}

static inline int64_t cn_turn_count(const cn_command *command) {
  return command->attrs.recurrence.steps + (command->kind == CN_RECURRENCE_BACKWARD);
}

static inline void cn_plan_turn(cn_turn *turn, const cn_command *command, int64_t number) {
  memset(turn, 0, sizeof *turn);
  (command->kind == CN_RECURRENCE ? cn_plan_forward : cn_plan_backward)(turn, command, number);
}

/* After the last turn back: total [size, columns] += transpose(grad) * x [batch, columns]. A bias
 * has no x, which then counts as a column of ones. There is nothing to do without a total. */
typedef struct cn_param_sum {
  cn_rows grad;
  const void *x;
  int64_t columns;
  void *total;
} cn_param_sum;

static inline cn_param_sum cn_plan_param_sum(const cn_command *command, int param, int gate) {
  const cn_recurrence *layer = &command->attrs.recurrence;
  const cn_command_info *info = cn_info_of(command->kind);
  bool is_apart = layer->cell == CN_CELL_GRU && (param == CN_WEIGHT_HH || param == CN_BIAS_HH);
  const cn_view *grads = &command->out[is_apart ? 3 : 2];
  cn_param_sum sum = {cn_gate_in(layer, grads, command->groups - 1, 0, gate), NULL, 1, NULL};
  if (param == CN_WEIGHT_IH || param == CN_WEIGHT_HH) {
    bool of_x = param == CN_WEIGHT_IH;
    sum.x = command->in[info->inputs + (of_x ? CN_BACKWARD_X : CN_BACKWARD_HIDDEN)].data;
    sum.columns = of_x ? layer->features : layer->size;
  }
  sum.total = cn_gate_rows(command, command->out, info->outputs, gate, param, sum.columns);
  return sum;
}

#endif
