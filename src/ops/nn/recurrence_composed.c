#include "ops/nn/recurrence_composed.h"

#include <stdlib.h>

#include "ops/ops.h"

/* One step: its gates after their activations, and the states that it starts and ends with. */
typedef struct step {
  cn_tensor *gates[CN_MOST_GATES];
  cn_tensor *carried, *hidden, *cell;
} step;

cn_tensor *cn_share_of(cn_ctx *cx, cn_tensor *whole, int64_t index, int64_t count) {
  if (cn_failed(cx) || count == 1) return whole;
  int64_t length = whole->shape[0] / count;
  return cn_narrow(cx, whole, 0, index * length, length, 1);
}

static int64_t step_at(const cn_recurrent *layer, int64_t steps, int64_t position) {
  return cn_step_at(&(cn_recurrence){.reverse = layer->reverse, .steps = steps}, position);
}

/* What x adds to each gate, through one of the two weights and its bias. */
static void project(cn_ctx *cx, const cn_recurrent *layer, cn_tensor *x, int weight, int bias,
                    cn_tensor **gates) {
  int each = cn_gate_count(layer->kind) / layer->params.blocks;
  for (int block = 0; block < layer->params.blocks; block++) {
    cn_tensor *const *params = layer->params.of[block];
    cn_tensor *sums = gates[block] = cn_linear(cx, x, params[weight], params[bias]);
    if (!sums || each == 1) continue;
    int64_t width = sums->shape[sums->rank - 1];
    if (width % each != 0) {
      cn_report(cx, CN_ERR_SHAPE, "weight %s does not hold %d gates.", CN_SHAPE(params[weight]),
                each);
    }
    for (int gate = 0; gate < each; gate++)
      gates[gate] = cn_narrow(cx, sums, sums->rank - 1, gate * (width / each), width / each, 1);
  }
}

static step take_step(cn_ctx *cx, const cn_recurrent *layer, cn_tensor *x, const step *before) {
  cn_tensor *of_x[CN_MOST_GATES] = {0}, *of_hidden[CN_MOST_GATES] = {0};
  project(cx, layer, x, CN_WEIGHT_IH, CN_BIAS_IH, of_x);
  project(cx, layer, before->hidden, CN_WEIGHT_HH, CN_BIAS_HH, of_hidden);
  step next = {.carried = layer->kind == CN_CELL_GRU ? before->hidden : before->cell};
  cn_tensor **gates = next.gates;
  if (layer->kind == CN_CELL_GRU) {
    for (int gate = CN_GRU_RESET; gate <= CN_GRU_UPDATE; gate++)
      gates[gate] = CN_F(cx, sigmoid, cn_add(cx, of_x[gate], of_hidden[gate]));
    gates[CN_GRU_RECALLED] = of_hidden[CN_GRU_CANDIDATE];
    cn_tensor *recalled = cn_mul(cx, gates[CN_GRU_RESET], gates[CN_GRU_RECALLED]);
    gates[CN_GRU_CANDIDATE] = CN_F(cx, tanh, cn_add(cx, of_x[CN_GRU_CANDIDATE], recalled));
    next.hidden = cn_lerp(cx, gates[CN_GRU_CANDIDATE], next.carried, gates[CN_GRU_UPDATE]);
    return next;
  }
  int count = cn_gate_count(layer->kind);
  for (int gate = 0; gate < count; gate++) {
    gates[gate] = cn_unary(cx, gate == CN_LSTM_CANDIDATE ? CN_MAP_tanh : CN_MAP_sigmoid,
                           cn_add(cx, of_x[gate], of_hidden[gate]), 0, 0);
  }
  next.cell = next.carried;
  if (layer->kind != CN_CELL_LSTM_OUTPUT) {
    cn_tensor *kept = cn_mul(cx, gates[CN_LSTM_FORGET], next.carried);
    next.cell = cn_add(cx, kept, cn_mul(cx, gates[CN_LSTM_INPUT], gates[CN_LSTM_CANDIDATE]));
  }
  if (layer->kind != CN_CELL_LSTM_MEMORY)
    next.hidden = cn_mul(cx, gates[count - 1], CN_F(cx, tanh, next.cell));
  return next;
}

/* Frees the gates, unless they were recorded. A long sequence would otherwise keep them all. */
static void keep_only_states(cn_ctx *cx, cn_scope scope, const step *last) {
  cn_retain(last->cell);
  cn_scope_close(cx, scope, last->hidden);
  if (last->cell) cn_hold(cx, last->cell);
  cn_release(cx, last->cell);
}

cn_tensor *cn_composed_states(cn_ctx *cx, const cn_recurrent *layer, int64_t steps) {
  cn_tensor **states = cn_malloc(cx, (size_t)(steps + 1) * sizeof(cn_tensor *));
  if (!states) return NULL;
  step last = {.hidden = layer->hidden, .cell = layer->cell};
  for (int64_t position = 0; position < steps && !cn_failed(cx); position++) {
    int64_t at = step_at(layer, steps, position);
    cn_scope scope = cn_scope_open(cx);
    last = take_step(cx, layer, cn_share_of(cx, layer->x, at, steps), &last);
    keep_only_states(cx, scope, &last);
    states[at] = layer->kind == CN_CELL_LSTM_MEMORY ? last.cell : last.hidden;
  }
  states[steps] = last.cell;
  cn_tensor *joined = cn_cat(cx, states, (int)steps + (layer->kind == CN_CELL_LSTM), 0);
  free(states);
  return joined;
}

/* ---- Gradients */

static cn_tensor *one_minus(cn_ctx *cx, cn_tensor *x) {
  return cn_unary(cx, CN_MAP_affine, x, -1, 1);
}

/* The gradient for what a sigmoid or a tanh made `out` from. */
static cn_tensor *through_sigmoid(cn_ctx *cx, cn_tensor *grad, cn_tensor *out) {
  return cn_mul(cx, grad, cn_mul(cx, out, one_minus(cx, out)));
}
static cn_tensor *through_tanh(cn_ctx *cx, cn_tensor *grad, cn_tensor *out) {
  return cn_mul(cx, grad, one_minus(cx, CN_F(cx, square, out)));
}

/* Each finds the gradient for a step's result in `grads->hidden`, and leaves in `grads` those for
 * the states before it, apart from what flows through the hidden products. */
static void undo_lstm_step(cn_ctx *cx, cn_cell kind, const step *it, cn_recurrence_grads *grads,
                           cn_tensor **by_gate) {
  if (kind == CN_CELL_LSTM_MEMORY) {
    grads->cell = grads->hidden;
  } else {
    int gate = cn_gate_count(kind) - 1;
    cn_tensor *output = it->gates[gate], *shown = CN_F(cx, tanh, it->cell);
    by_gate[gate] = through_sigmoid(cx, cn_mul(cx, grads->hidden, shown), output);
    grads->cell = cn_add_tangents(cx, grads->cell,
                                  through_tanh(cx, cn_mul(cx, grads->hidden, output), shown));
  }
  grads->hidden = NULL;
  if (kind == CN_CELL_LSTM_OUTPUT) return;
  cn_tensor *input = it->gates[CN_LSTM_INPUT], *forget = it->gates[CN_LSTM_FORGET];
  cn_tensor *candidate = it->gates[CN_LSTM_CANDIDATE], *grad = grads->cell;
  by_gate[CN_LSTM_INPUT] = through_sigmoid(cx, cn_mul(cx, grad, candidate), input);
  by_gate[CN_LSTM_FORGET] = through_sigmoid(cx, cn_mul(cx, grad, it->carried), forget);
  by_gate[CN_LSTM_CANDIDATE] = through_tanh(cx, cn_mul(cx, grad, input), candidate);
  grads->cell = cn_mul(cx, grad, forget);
}

static void undo_gru_step(cn_ctx *cx, const step *it, cn_recurrence_grads *grads,
                          cn_tensor **by_gate) {
  cn_tensor *reset = it->gates[CN_GRU_RESET], *update = it->gates[CN_GRU_UPDATE];
  cn_tensor *candidate = it->gates[CN_GRU_CANDIDATE], *grad = grads->hidden;
  cn_tensor *by_sum = through_tanh(cx, cn_mul(cx, grad, one_minus(cx, update)), candidate);
  by_gate[CN_GRU_RESET] =
      through_sigmoid(cx, cn_mul(cx, by_sum, it->gates[CN_GRU_RECALLED]), reset);
  by_gate[CN_GRU_UPDATE] =
      through_sigmoid(cx, cn_mul(cx, grad, cn_sub(cx, it->carried, candidate)), update);
  by_gate[CN_GRU_CANDIDATE] = by_sum;
  by_gate[CN_GRU_RECALLED] = cn_mul(cx, by_sum, reset);
  grads->hidden = cn_mul(cx, grad, update);
}

/* Puts one step's gradients for the gates in a list that is [blocks, steps]. */
static void file_by_block(cn_ctx *cx, const cn_recurrent *layer, cn_tensor **by_gate,
                          cn_tensor **list, int64_t steps) {
  int blocks = layer->params.blocks;
  for (int block = 0; block < blocks; block++)
    list[block * steps] =
        blocks > 1 ? by_gate[block] : cn_cat(cx, by_gate, cn_gate_count(layer->kind), 1);
}

static cn_recurrence_grads undo_steps(cn_ctx *cx, const cn_recurrent *layer, const step *taken,
                                      int64_t steps, cn_tensor *grad) {
  bool is_gru = layer->kind == CN_CELL_GRU;
  int64_t states = steps + (layer->kind == CN_CELL_LSTM), count = layer->params.blocks * steps;
  cn_recurrence_grads grads = {.cell =
                                   states > steps ? cn_share_of(cx, grad, steps, states) : NULL};
  cn_tensor **by_input = cn_malloc(cx, 2 * (size_t)count * sizeof(cn_tensor *));
  if (!by_input) return grads;
  cn_tensor **by_hidden = is_gru ? by_input + count : by_input;
  for (int64_t position = steps - 1; position >= 0 && !cn_failed(cx); position--) {
    int64_t at = step_at(layer, steps, position);
    cn_tensor *by_gate[CN_MOST_GATES] = {0};
    grads.hidden = cn_add_tangents(cx, grads.hidden, cn_share_of(cx, grad, at, states));
    if (is_gru) {
      undo_gru_step(cx, &taken[position], &grads, by_gate);
      file_by_block(cx, layer, by_gate, by_input + at, steps);
      by_gate[CN_GRU_CANDIDATE] = by_gate[CN_GRU_RECALLED];
    } else {
      undo_lstm_step(cx, layer->kind, &taken[position], &grads, by_gate);
    }
    file_by_block(cx, layer, by_gate, by_hidden + at, steps);
    for (int block = 0; block < layer->params.blocks; block++) {
      cn_tensor *weight = layer->params.of[block][CN_WEIGHT_HH];
      grads.hidden =
          cn_add_tangents(cx, grads.hidden, cn_matmul(cx, by_hidden[block * steps + at], weight));
    }
  }
  grads.by_input = cn_cat(cx, by_input, (int)count, 0);
  grads.by_hidden = is_gru ? cn_cat(cx, by_hidden, (int)count, 0) : grads.by_input;
  free(by_input);
  return grads;
}

cn_recurrence_grads cn_composed_grads(cn_ctx *cx, const cn_recurrent *layer, int64_t steps,
                                      cn_tensor *grad) {
  step *taken = cn_malloc(cx, (size_t)steps * sizeof *taken);
  if (!taken) return (cn_recurrence_grads){0};
  step last = {.hidden = layer->hidden, .cell = layer->cell};
  for (int64_t position = 0; position < steps; position++) {
    cn_tensor *x = cn_share_of(cx, layer->x, step_at(layer, steps, position), steps);
    taken[position] = last = take_step(cx, layer, x, &last);
  }
  cn_recurrence_grads grads = undo_steps(cx, layer, taken, steps, grad);
  free(taken);
  return grads;
}
