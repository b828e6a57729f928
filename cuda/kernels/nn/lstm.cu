/* The element-wise part of an LSTM's step, a thread to an element. */
#include "kernels.cuh"
#include "kernels/math/table.cuh"

namespace float32 {
#include "device/lstm_math.h"
}
namespace float64 {
#include "device/lstm_math.h"
}
using float32::lstm_chain, float32::lstm_value, float64::lstm_chain, float64::lstm_value;

static DEVICE_INLINE int64_t first_gate_of(int64_t element, int64_t size) {
  return element / size * CN_LSTM_GATE_COUNT * size + element % size;
}

template <class T>
KERNEL lstm_forward(cn_extent extent, cn_lstm_stage stage, const T *gates, const T *cell, T *out) {
  FOR_EACH_ITEM(i, extent.outer * extent.size) {
    out[i] = lstm_value(stage, gates + first_gate_of(i, extent.size), extent.size, cell[i]);
  }
}

template <class T>
void run_lstm_gates(const Call &call) {
  const auto &attrs = call.command.attrs.lstm;
  call.launch(lstm_forward<T>, call.command.out[0].numel, attrs.extent, attrs.stage, call.in<T>(0),
              call.in<T>(1), call.out<T>(0));
}
INSTANTIATE_FOR_REALS(run_lstm_gates);

template <class T>
KERNEL lstm_backward(cn_extent extent, cn_lstm_stage stage, bool accumulate, const T *gates,
                     const T *cell, const T *grad, T *gate_grads, T *cell_grads) {
  FOR_EACH_ITEM(i, extent.outer * extent.size) {
    int64_t first = first_gate_of(i, extent.size);
    for (int gate = 0; !accumulate && gate < CN_LSTM_GATE_COUNT; gate++)
      gate_grads[first + gate * extent.size] = 0;
    cell_grads[i] =
        lstm_chain(stage, gate_grads + first, gates + first, extent.size, cell[i], grad[i]);
  }
}

template <class T>
void run_lstm_gates_backward(const Call &call) {
  const auto &attrs = call.command.attrs.lstm;
  call.launch(lstm_backward<T>, call.command.out[1].numel, attrs.extent, attrs.stage,
              call.command.accumulates, call.in<T>(0), call.in<T>(1), call.in<T>(2), call.out<T>(0),
              call.out<T>(1));
}
INSTANTIATE_FOR_REALS(run_lstm_gates_backward);
