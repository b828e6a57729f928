/* The formulas for one unit of a recurrent cell. `in` and `out` are laid out as recurrence.h says.
 * There is no include guard: a device includes this once for each precision, after
 * elementwise_math.h. */

/* Gives the next cell state. */
CN_SHARED real lstm_memory(const real *in, real *out) {
  real input = out[CN_LSTM_INPUT] = sigmoid_value(in[CN_LSTM_INPUT], 0, 0);
  real forget = out[CN_LSTM_FORGET] = sigmoid_value(in[CN_LSTM_FORGET], 0, 0);
  real candidate = out[CN_LSTM_CANDIDATE] = tanh_value(in[CN_LSTM_CANDIDATE], 0, 0);
  return forget * in[CN_UNIT_CARRIED] + input * candidate;
}

CN_SHARED void lstm_memory_backward(const real *in, real *out, real grad) {
  real input = in[CN_LSTM_INPUT], forget = in[CN_LSTM_FORGET], candidate = in[CN_LSTM_CANDIDATE];
  out[CN_LSTM_INPUT] = grad * candidate * input * (1 - input);
  out[CN_LSTM_FORGET] = grad * in[CN_UNIT_CARRIED] * forget * (1 - forget);
  out[CN_LSTM_CANDIDATE] = grad * input * (1 - candidate * candidate);
  out[CN_UNIT_LATER_CELL] = grad * forget;
}

/* `gate` is where the output gate lies. Gives the next hidden state. */
CN_SHARED real lstm_output(const real *in, real *out, int gate, real cell) {
  out[gate] = sigmoid_value(in[gate], 0, 0);
  return out[gate] * tanh_value(cell, 0, 0);
}

/* Gives the gradient for `cell`. */
CN_SHARED real lstm_output_backward(const real *in, real *out, int gate, real cell, real grad) {
  real output = in[gate], shown = tanh_value(cell, 0, 0);
  out[gate] = grad * shown * output * (1 - output);
  return grad * output * (1 - shown * shown);
}

CN_SHARED void lstm_forward(const real *in, real *out) {
  out[CN_UNIT_CARRIED] = lstm_memory(in, out);
  out[CN_UNIT_RESULT] = lstm_output(in, out, CN_LSTM_OUTPUT, out[CN_UNIT_CARRIED]);
}

CN_SHARED void lstm_backward(const real *in, real *out) {
  real cell = in[CN_LSTM_FORGET] * in[CN_UNIT_CARRIED] + in[CN_LSTM_INPUT] * in[CN_LSTM_CANDIDATE];
  real grad = in[CN_UNIT_RESULT] + in[CN_UNIT_LATER_HIDDEN];
  real through_output = lstm_output_backward(in, out, CN_LSTM_OUTPUT, cell, grad);
  lstm_memory_backward(in, out, in[CN_UNIT_LATER_CELL] + through_output);
}

CN_SHARED void gru_forward(const real *in, real *out) {
  real reset = out[CN_GRU_RESET] = sigmoid_value(in[CN_GRU_RESET], 0, 0);
  real update = out[CN_GRU_UPDATE] = sigmoid_value(in[CN_GRU_UPDATE], 0, 0);
  real recalled = out[CN_GRU_RECALLED] = in[CN_GRU_RECALLED];
  real candidate = out[CN_GRU_CANDIDATE] =
      tanh_value(in[CN_GRU_CANDIDATE] + reset * recalled, 0, 0);
  out[CN_UNIT_RESULT] = candidate + update * (in[CN_UNIT_CARRIED] - candidate);
}

/* The gradients for the input's three products are followed by those for the hidden state's. */
CN_SHARED void gru_backward(const real *in, real *out) {
  real reset = in[CN_GRU_RESET], update = in[CN_GRU_UPDATE], candidate = in[CN_GRU_CANDIDATE];
  real grad = in[CN_UNIT_RESULT] + in[CN_UNIT_LATER_HIDDEN], *by_hidden = out + CN_GRU_RECALLED;
  out[CN_GRU_CANDIDATE] = grad * (1 - update) * (1 - candidate * candidate);
  by_hidden[CN_GRU_CANDIDATE] = out[CN_GRU_CANDIDATE] * reset;
  by_hidden[CN_GRU_RESET] = out[CN_GRU_RESET] =
      by_hidden[CN_GRU_CANDIDATE] * in[CN_GRU_RECALLED] * (1 - reset);
  by_hidden[CN_GRU_UPDATE] = out[CN_GRU_UPDATE] =
      grad * (in[CN_UNIT_CARRIED] - candidate) * update * (1 - update);
  out[CN_UNIT_LATER_HIDDEN] = grad * update;
}

CN_SHARED void unit_forward(cn_cell cell, const real *in, real *out) {
  switch (cell) {
    case CN_CELL_GRU: gru_forward(in, out); break;
    case CN_CELL_LSTM: lstm_forward(in, out); break;
    case CN_CELL_LSTM_MEMORY: out[CN_UNIT_RESULT] = lstm_memory(in, out); break;
    case CN_CELL_LSTM_OUTPUT: out[CN_UNIT_RESULT] = lstm_output(in, out, 0, in[CN_UNIT_CARRIED]);
  }
}

CN_SHARED void unit_backward(cn_cell cell, const real *in, real *out) {
  switch (cell) {
    case CN_CELL_GRU: gru_backward(in, out); break;
    case CN_CELL_LSTM: lstm_backward(in, out); break;
    case CN_CELL_LSTM_MEMORY:
      lstm_memory_backward(in, out, in[CN_UNIT_RESULT]);
      out[CN_UNIT_LATER_CELL] += in[CN_UNIT_LATER_CELL];
      break;
    case CN_CELL_LSTM_OUTPUT:
      out[CN_UNIT_LATER_CELL] =
          in[CN_UNIT_LATER_CELL] +
          lstm_output_backward(in, out, 0, in[CN_UNIT_CARRIED], in[CN_UNIT_RESULT]);
  }
}
