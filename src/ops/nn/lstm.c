/* The element-wise part of an LSTM's step. It is two ops, so that the next cell state lies in the
 * graph between the gates and the hidden state, where scripts expect it. */
#include "ops/ops.h"

CN_SAVING_RULE(lstm);

enum { GATES, CELL };

static cn_launch lstm_launch(cn_ctx *cx, cn_command_kind command, cn_lstm_stage stage,
                             cn_tensor *gates, cn_tensor *cell, cn_dtype dtype) {
  return (cn_launch){command, .in = {cn_dense_as(cx, gates, dtype), cn_dense_as(cx, cell, dtype)},
                     .attrs.lstm = {cn_extent_around(cell, cell->rank - 1), stage}};
}

/* The derivatives of each element of the result, as plain ops. */
typedef struct slopes {
  cn_tensor *by_gates; /* [..., 4, size] */
  cn_tensor *by_cell;
} slopes;

static cn_tensor *one_minus(cn_ctx *cx, cn_tensor *x) {
  return cn_unary(cx, CN_MAP_affine, x, -1, 1);
}

static cn_tensor *sigmoid_slope(cn_ctx *cx, cn_tensor *y) {
  return cn_mul(cx, y, one_minus(cx, y));
}

static cn_tensor *tanh_slope(cn_ctx *cx, cn_tensor *y) {
  return one_minus(cx, CN_F(cx, square, y));
}

static cn_tensor *opened(cn_ctx *cx, cn_tensor *gates, int gate) {
  int64_t size = gates->shape[gates->rank - 1] / CN_LSTM_GATE_COUNT;
  return cn_unary(cx, gate == CN_LSTM_CANDIDATE ? CN_MAP_tanh : CN_MAP_sigmoid,
                  cn_narrow(cx, gates, gates->rank - 1, gate * size, size, 1), 0, 0);
}

static slopes slopes_at(cn_ctx *cx, cn_lstm_stage stage, cn_tensor *gates, cn_tensor *cell) {
  cn_tensor *zero = cn_constant_like(cx, cell, 0);
  cn_tensor *by_gate[CN_LSTM_GATE_COUNT] = {zero, zero, zero, zero}, *by_cell;
  if (stage == CN_LSTM_HIDDEN) {
    cn_tensor *output = opened(cx, gates, CN_LSTM_OUTPUT), *shown = CN_F(cx, tanh, cell);
    by_gate[CN_LSTM_OUTPUT] = cn_mul(cx, shown, sigmoid_slope(cx, output));
    by_cell = cn_mul(cx, output, tanh_slope(cx, shown));
  } else {
    cn_tensor *input = opened(cx, gates, CN_LSTM_INPUT),
              *candidate = opened(cx, gates, CN_LSTM_CANDIDATE);
    by_cell = opened(cx, gates, CN_LSTM_FORGET);
    by_gate[CN_LSTM_INPUT] = cn_mul(cx, candidate, sigmoid_slope(cx, input));
    by_gate[CN_LSTM_FORGET] = cn_mul(cx, cell, sigmoid_slope(cx, by_cell));
    by_gate[CN_LSTM_CANDIDATE] = cn_mul(cx, input, tanh_slope(cx, candidate));
  }
  return (slopes){cn_stack(cx, by_gate, CN_LSTM_GATE_COUNT, -2), by_cell};
}

static cn_operands lstm_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(GATES) | CN_IN(CELL);
}

static void lstm_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_lstm_stage stage = *(const cn_lstm_stage *)vjp->node->attrs;
  cn_tensor *gates = cn_saved_input(cx, vjp, GATES), *cell = cn_saved_input(cx, vjp, CELL),
            *grad = vjp->grad;
  if (cn_failed(cx)) return;
  if (cn_is_tracking(cx)) {
    slopes slope = slopes_at(cx, stage, gates, cell);
    cn_tensor *by_gates = cn_mul(cx, slope.by_gates, cn_unsqueeze(cx, grad, CN_DIMS(-2)));
    CN_GIVE(cx, vjp, GATES, cn_reshape(cx, by_gates, cn_shape_of(gates)));
    CN_GIVE(cx, vjp, CELL, cn_mul(cx, slope.by_cell, grad));
    return;
  }
  cn_dtype dtype = cn_compute_dtype(grad->dtype);
  cn_launch launch = lstm_launch(cx, CN_LSTM_GATES_BACKWARD, stage, gates, cell, dtype);
  cn_tensor *sum = cn_accumulator(cx, vjp, GATES, dtype);
  launch.in[2] = cn_dense_as(cx, grad, dtype);
  launch.out[GATES] = sum ? sum : cn_empty_like(cx, launch.in[GATES]);
  launch.out[CELL] = cn_empty_like(cx, launch.in[CELL]);
  launch.accumulates = sum != NULL;
  cn_run(cx, &launch);
  if (!sum) cn_give(cx, vjp, GATES, launch.out[GATES]);
  cn_give(cx, vjp, CELL, launch.out[CELL]);
}

static cn_tensor *lstm_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  slopes slope =
      slopes_at(cx, *(const cn_lstm_stage *)jvp->attrs, jvp->inputs[GATES], jvp->inputs[CELL]);
  if (cn_failed(cx)) return NULL;
  cn_tensor *of_gates = cn_tangent(jvp, GATES), *of_cell = cn_tangent(jvp, CELL);
  if (of_gates) {
    of_gates = cn_mul(cx, slope.by_gates, cn_reshape(cx, of_gates, cn_shape_of(slope.by_gates)));
    of_gates = cn_sum(cx, of_gates, 1U << (jvp->out->rank - 1), false);
  }
  return cn_add_tangents(cx, of_gates, of_cell ? cn_mul(cx, slope.by_cell, of_cell) : NULL);
}

cn_tensor *cn_lstm_gates(cn_ctx *cx, cn_lstm_stage stage, cn_tensor *gates, cn_tensor *cell) {
  if (!cn_require_rank(cx, gates, "the gates", 1, CN_MAX_RANK - 1)) return NULL;
  int64_t width = gates->shape[gates->rank - 1], size = width / CN_LSTM_GATE_COUNT;
  cn_dims shape = cn_shape_of(gates);
  shape.at[shape.count - 1] = size;
  if (width % CN_LSTM_GATE_COUNT != 0 || !cn_broadcast_into(&shape, cell->shape, cell->rank) ||
      shape.at[shape.count - 1] != size) {
    return cn_fail(cx, CN_ERR_SHAPE,
                   "a cell state of shape %s does not fit four gates of shape %s.", CN_SHAPE(cell),
                   CN_SHAPE(gates));
  }
  cn_dtype dtype = cn_real_dtype(cn_promote(gates->dtype, cell->dtype));
  cell = cn_broadcast_to(cx, cell, shape);
  shape.at[shape.count - 1] = width;
  gates = cn_broadcast_to(cx, gates, shape);
  if (cn_failed(cx)) return NULL;
  cn_launch launch = lstm_launch(cx, CN_LSTM_GATES, stage, gates, cell, cn_compute_dtype(dtype));
  launch.out[0] = cn_empty_like(cx, launch.in[CELL]);
  cn_tensor *out = cn_record(cx, cn_run(cx, &launch), &lstm_rule, launch.in, 2, CN_ATTRS(stage));
  return cn_cast(cx, out, dtype);
}
