/* The formulas for one unit of a recurrent cell. `in` and `out` are laid out as recurrence.h says.
 * There is no include guard: a device includes this once for each precision, after
 * elementwise_math.h. */

CN_SHARED void lstm_forward(cn_cell cell, const real *in, real *out) {
  real input = out[CN_LSTM_INPUT] = sigmoid_value(in[CN_LSTM_INPUT], 0, 0);
  real forget = out[CN_LSTM_FORGET] = sigmoid_value(in[CN_LSTM_FORGET], 0, 0);
  real candidate = out[CN_LSTM_CANDIDATE] = tanh_value(in[CN_LSTM_CANDIDATE], 0, 0);
  real output = out[CN_LSTM_OUTPUT] = sigmoid_value(in[CN_LSTM_OUTPUT], 0, 0);
  real next = out[CN_UNIT_CARRIED] = forget * in[CN_UNIT_CARRIED] + input * candidate;
  out[CN_UNIT_HIDDEN] = cell == CN_CELL_LSTM ? output * tanh_value(next, 0, 0) : output;
}

CN_SHARED void lstm_backward(cn_cell cell, const real *in, real *out) {
  real input = in[CN_LSTM_INPUT], forget = in[CN_LSTM_FORGET], candidate = in[CN_LSTM_CANDIDATE];
  real output = in[CN_LSTM_OUTPUT], before = in[CN_UNIT_CARRIED];
  real by_output = in[CN_UNIT_HIDDEN] + in[CN_UNIT_LATER_HIDDEN], by_cell = in[CN_UNIT_LATER_CELL];
  if (cell == CN_CELL_LSTM) {
    real shown = tanh_value(forget * before + input * candidate, 0, 0);
    by_cell += by_output * output * (1 - shown * shown);
    by_output *= shown;
  }
  out[CN_LSTM_INPUT] = by_cell * candidate * input * (1 - input);
  out[CN_LSTM_FORGET] = by_cell * before * forget * (1 - forget);
  out[CN_LSTM_CANDIDATE] = by_cell * input * (1 - candidate * candidate);
  out[CN_LSTM_OUTPUT] = by_output * output * (1 - output);
  out[CN_UNIT_LATER_CELL] = by_cell * forget;
}

CN_SHARED void gru_forward(const real *in, real *out) {
  real reset = out[CN_GRU_RESET] = sigmoid_value(in[CN_GRU_RESET], 0, 0);
  real update = out[CN_GRU_UPDATE] = sigmoid_value(in[CN_GRU_UPDATE], 0, 0);
  real recalled = out[CN_GRU_RECALLED] = in[CN_GRU_RECALLED];
  real candidate = out[CN_GRU_CANDIDATE] =
      tanh_value(in[CN_GRU_CANDIDATE] + reset * recalled, 0, 0);
  out[CN_UNIT_HIDDEN] = candidate + update * (in[CN_UNIT_CARRIED] - candidate);
}

/* The gradients for the input's three products are followed by those for the hidden state's. */
CN_SHARED void gru_backward(const real *in, real *out) {
  real reset = in[CN_GRU_RESET], update = in[CN_GRU_UPDATE], candidate = in[CN_GRU_CANDIDATE];
  real grad = in[CN_UNIT_HIDDEN] + in[CN_UNIT_LATER_HIDDEN], *by_hidden = out + CN_GRU_RECALLED;
  out[CN_GRU_CANDIDATE] = grad * (1 - update) * (1 - candidate * candidate);
  by_hidden[CN_GRU_CANDIDATE] = out[CN_GRU_CANDIDATE] * reset;
  by_hidden[CN_GRU_RESET] = out[CN_GRU_RESET] =
      by_hidden[CN_GRU_CANDIDATE] * in[CN_GRU_RECALLED] * (1 - reset);
  by_hidden[CN_GRU_UPDATE] = out[CN_GRU_UPDATE] =
      grad * (in[CN_UNIT_CARRIED] - candidate) * update * (1 - update);
  out[CN_UNIT_LATER_HIDDEN] = grad * update;
}

CN_SHARED void unit_formula(cn_cell cell, bool backward, const real *in, real *out) {
  if (cell == CN_CELL_GRU) {
    backward ? gru_backward(in, out) : gru_forward(in, out);
  } else {
    backward ? lstm_backward(cell, in, out) : lstm_forward(cell, in, out);
  }
}
