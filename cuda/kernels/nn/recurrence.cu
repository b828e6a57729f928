/* Recurrent layers, both ways. Each turn is cuBLAS's products and then a thread to a unit. */
#include "device/recurrence.h"
#include "kernels.cuh"
#include "kernels/math/table.cuh"
#include "kernels/products/gemm.cuh"

namespace float32 {
#include "device/recurrence_math.h"
}
namespace float64 {
#include "device/recurrence_math.h"
}
using float32::unit_backward, float32::unit_forward, float64::unit_backward, float64::unit_forward;

constexpr Batch ONE_MATRIX = {0, {}, 1};

template <class T>
static DEVICE_INLINE T &element_of(const cn_rows &rows, int64_t row, int64_t unit) {
  return static_cast<T *>(rows.data)[row * rows.stride + unit];
}

/* It also adds the products' biases, which cuBLAS cannot. */
template <class T>
KERNEL apply_formula(const __grid_constant__ cn_turn turn, cn_recurrence layer, bool backward) {
  FOR_EACH_ITEM(item, layer.batch * layer.size) {
    int64_t row = item / layer.size, unit = item % layer.size;
    T in[CN_UNIT_VALUES] = {}, out[CN_UNIT_VALUES] = {};
    for (int i = 0; i < CN_UNIT_VALUES; i++) {
      if (turn.in[i].data) in[i] = element_of<T>(turn.in[i], row, unit);
      for (int p = 0; p < turn.product_count; p++) {
        const cn_turn_product &product = turn.products[p];
        if (product.bias && product.out.data == turn.in[i].data)
          in[i] += static_cast<const T *>(product.bias)[unit];
      }
    }
    backward ? unit_backward(layer.cell, in, out) : unit_forward(layer.cell, in, out);
    for (int i = 0; i < CN_UNIT_VALUES; i++) {
      if (turn.out[i].data) element_of<T>(turn.out[i], row, unit) = out[i];
    }
  }
}

static Product product_of(const cn_turn_product &given, const cn_recurrence &layer, bool backward) {
  Matrices weight = {given.weight, 0, backward ? layer.size : given.depth, 1};
  return {{given.out.data, 0, given.out.stride, 1},
          {given.in.data, 0, given.in.stride, 1},
          backward ? weight : weight.transposed(),
          layer.batch,
          layer.size,
          given.depth,
          given.accumulates};
}

/* The gates of one block make one product. On the way forward each adds columns, up to the
 * first that differs in accumulating, and so in its input or output. On the way back each adds
 * terms. */
static void multiply(const Call &call, const cn_turn &turn, bool backward) {
  const cn_recurrence &layer = call.command.attrs.recurrence;
  bool has_one_block = call.command.groups == 2;
  for (int i = 0; i < turn.product_count;) {
    Product run = product_of(turn.products[i++], layer, backward);
    for (; has_one_block && i < turn.product_count; i++) {
      if (!backward && turn.products[i].accumulates != run.accumulate) break;
      (backward ? run.k : run.n) += layer.size;
    }
    gemm(call, ONE_MATRIX, run);
  }
}

template <class T>
void run_recurrence(const Call &call) {
  const cn_recurrence &layer = call.command.attrs.recurrence;
  bool backward = call.command.kind == CN_RECURRENCE_BACKWARD;
  for (int64_t number = 0; number < cn_turn_count(&call.command) && !call.failed(); number++) {
    cn_turn turn;
    cn_plan_turn(&turn, &call.command, number);
    multiply(call, turn, backward);
    if (turn.has_formula)
      call.launch(apply_formula<T>, layer.batch * layer.size, turn, layer, backward);
  }
}
INSTANTIATE_FOR_REALS(run_recurrence);

template <class T>
KERNEL add_to_bias(cn_param_sum sum, cn_recurrence layer) {
  FOR_EACH_ITEM(unit, layer.size) {
    T column = 0;
    for (int64_t row = 0; row < layer.batch; row++) column += element_of<T>(sum.grad, row, unit);
    static_cast<T *>(sum.total)[unit] += column;
  }
}

template <class T>
void run_recurrence_backward(const Call &call) {
  const cn_recurrence &layer = call.command.attrs.recurrence;
  run_recurrence<T>(call);
  for (int i = 0; i < CN_BLOCK_PARAMS * cn_gate_count(layer.cell); i++) {
    cn_param_sum sum = cn_plan_param_sum(&call.command, i % CN_BLOCK_PARAMS, i / CN_BLOCK_PARAMS);
    if (!sum.total) continue;
    if (sum.x) {
      gemm(call, ONE_MATRIX,
           {{sum.total, 0, sum.columns, 1},
            {sum.grad.data, 0, 1, sum.grad.stride},
            {sum.x, 0, sum.columns, 1},
            layer.size,
            sum.columns,
            layer.batch,
            true});
    } else {
      call.launch(add_to_bias<T>, layer.size, sum, layer);
    }
  }
}
INSTANTIATE_FOR_REALS(run_recurrence_backward);
