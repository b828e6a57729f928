/* Norms, attention and recurrent layers. */
#include "binding/exports/macros.h"
#include "ops/ops.h"

static cn_norm_params norm_params(cn_call *call, int eps_index) {
  return (cn_norm_params){OPTIONAL_ARG(1), OPTIONAL_ARG(2), CN_NUMBER_ARG(eps_index, "eps")};
}

OP(layer_norm) {
  return cn_layer_norm(CX, X, CN_DIMS_ARG(4, "normalizedShape"), norm_params(call, 3),
                       call->variant);
}
OP(group_norm) {
  return cn_group_norm(CX, X, CN_INTEGER_ARG(4, "numGroups"), norm_params(call, 3));
}
OP(instance_norm) {
  return cn_instance_norm(CX, X, norm_params(call, 3));
}
OP(batch_norm) {
  return cn_batch_norm(CX, X, norm_params(call, 5), OPTIONAL_ARG(3), OPTIONAL_ARG(4),
                       CN_NUMBER_ARG(6, "momentum"));
}
OP(frozen_batch_norm) {
  return cn_frozen_batch_norm(CX, X, norm_params(call, 5), CN_TENSOR_ARG(3), CN_TENSOR_ARG(4));
}

/* (x, hidden, cell?, the slots of each block's parameters, reverse) */
static cn_recurrent recurrent_args(cn_call *call) {
  cn_recurrent layer = {(cn_cell)call->variant, CN_FLAG_ARG(4, "reverse"), X, CN_TENSOR_ARG(1)};
  if (layer.kind != CN_CELL_GRU) layer.cell = CN_TENSOR_ARG(2);
  uint32_t count =
      cn_read_length(call, call->args[3], "the parameters", CN_MOST_GATES * CN_BLOCK_PARAMS);
  layer.params.blocks = (int)count / CN_BLOCK_PARAMS;
  for (uint32_t i = 0; i < count; i++) {
    int64_t slot = cn_read_integer(call, cn_read_element(call, call->args[3], i), "a parameter");
    layer.params.of[i / CN_BLOCK_PARAMS][i % CN_BLOCK_PARAMS] =
        cn_optional_tensor_in_slot(call, slot);
  }
  return layer;
}

OP(run_sequence) {
  return cn_run_sequence(CX, recurrent_args(call));
}
OP(run_cell) {
  return cn_run_cell(CX, recurrent_args(call));
}

static cn_attention_params attention_params(cn_call *call, int first) {
  double divisor =
      cn_is_missing(call, call->args[first + 2]) ? NAN : CN_NUMBER_ARG(first + 2, "scale");
  return (cn_attention_params){OPTIONAL_ARG(first), CN_FLAG_ARG(first + 1, "isCausal"), divisor};
}

OP(scaled_dot_product_attention) {
  cn_dropping dropout = cn_dropping_at(CX, key_arg(call, 6), CN_NUMBER_ARG(8, "the rate"));
  return cn_scaled_dot_product_attention(CX, X, CN_TENSOR_ARG(1), CN_TENSOR_ARG(2),
                                         attention_params(call, 3), dropout);
}
OP(attention) {
  cn_dropping dropout = cn_dropping_at(CX, key_arg(call, 6), CN_NUMBER_ARG(8, "dropout"));
  double divisor = cn_is_missing(call, call->args[5]) ? NAN : 1 / CN_NUMBER_ARG(5, "scale");
  cn_attention_params params = {OPTIONAL_ARG(3), call->variant, divisor, OPTIONAL_ARG(4)};
  return cn_attention(CX, X, CN_TENSOR_ARG(1), CN_TENSOR_ARG(2), params, dropout);
}
OP(attention_weights) {
  return cn_attention_weights(CX, X, CN_TENSOR_ARG(1), attention_params(call, 2));
}

const cn_export cn_layer_exports[] = {
    {"layerNorm", layer_norm, .variant = true},
    {"rmsNorm", layer_norm, .variant = false},
    {"groupNorm", group_norm},
    {"instanceNorm", instance_norm},
    {"batchNorm", batch_norm},
    {"frozenBatchNorm", frozen_batch_norm, .profiled_as = "batchNorm"},
    {"gru", run_sequence, .variant = CN_CELL_GRU, .profiled_as = "GRU"},
    {"lstm", run_sequence, .variant = CN_CELL_LSTM, .profiled_as = "LSTM"},
    {"gruCell", run_cell, .variant = CN_CELL_GRU, .profiled_as = "GRUCell"},
    {"lstmMemory", run_cell, .variant = CN_CELL_LSTM_MEMORY},
    {"lstmHidden", run_cell, .variant = CN_CELL_LSTM_OUTPUT},
    {"scaledDotProductAttention", scaled_dot_product_attention},
    {"attention", attention, .variant = false},
    {"causalAttention", attention, .variant = true, .profiled_as = "attention"},
    {"attentionWeights", attention_weights},
    {NULL},
};
