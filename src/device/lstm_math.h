/* One element of an LSTM's step. There is no include guard: a device includes this once for each
 * precision, after core/elementwise_math.h. The pointers are to that element's input gate; the
 * other gates follow at distances of `size`. */

CN_SHARED real lstm_gate(const real *gates, int64_t size, int gate) {
  real x = gates[gate * size];
  return gate == CN_LSTM_CANDIDATE ? tanh_value(x, 0, 0) : sigmoid_value(x, 0, 0);
}

CN_SHARED real lstm_value(cn_lstm_stage stage, const real *gates, int64_t size, real cell) {
  if (stage == CN_LSTM_HIDDEN)
    return lstm_gate(gates, size, CN_LSTM_OUTPUT) * tanh_value(cell, 0, 0);
  return lstm_gate(gates, size, CN_LSTM_FORGET) * cell +
         lstm_gate(gates, size, CN_LSTM_INPUT) * lstm_gate(gates, size, CN_LSTM_CANDIDATE);
}

/* Adds to the gradients of the stage's gates, and returns the cell's. */
CN_SHARED real lstm_chain(cn_lstm_stage stage, real *grads, const real *gates, int64_t size,
                          real cell, real grad) {
  if (stage == CN_LSTM_HIDDEN) {
    real output = lstm_gate(gates, size, CN_LSTM_OUTPUT), shown = tanh_value(cell, 0, 0);
    grads[CN_LSTM_OUTPUT * size] += grad * shown * output * (1 - output);
    return grad * output * (1 - shown * shown);
  }
  real input = lstm_gate(gates, size, CN_LSTM_INPUT),
       forget = lstm_gate(gates, size, CN_LSTM_FORGET),
       candidate = lstm_gate(gates, size, CN_LSTM_CANDIDATE);
  grads[CN_LSTM_INPUT * size] += grad * candidate * input * (1 - input);
  grads[CN_LSTM_FORGET * size] += grad * cell * forget * (1 - forget);
  grads[CN_LSTM_CANDIDATE * size] += grad * input * (1 - candidate * candidate);
  return grad * forget;
}
