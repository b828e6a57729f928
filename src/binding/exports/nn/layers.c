/* Norms, attention and the LSTM's gates. */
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

OP(linear_pair) {
  return cn_linear_pair(CX, X, CN_TENSOR_ARG(1), CN_TENSOR_ARG(2), OPTIONAL_ARG(3),
                        CN_INTEGER_ARG(4, "inputSize"));
}

OP(lstm_gates) {
  return cn_lstm_gates(CX, (cn_lstm_stage)call->variant, X, CN_TENSOR_ARG(1));
}

static cn_attention_params attention_params(cn_call *call, int first) {
  double divisor =
      cn_is_missing(call, call->args[first + 2]) ? NAN : CN_NUMBER_ARG(first + 2, "scale");
  return (cn_attention_params){OPTIONAL_ARG(first), CN_FLAG_ARG(first + 1, "isCausal"), divisor};
}

OP(attention) {
  cn_dropping dropout = cn_dropping_at(CX, key_arg(call, 6), CN_NUMBER_ARG(8, "the rate"));
  return cn_attention(CX, X, CN_TENSOR_ARG(1), CN_TENSOR_ARG(2), attention_params(call, 3),
                      dropout);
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
    {"linearPair", linear_pair, .profiled_as = "linear"},
    {"lstmMemory", lstm_gates, .variant = CN_LSTM_MEMORY},
    {"lstmHidden", lstm_gates, .variant = CN_LSTM_HIDDEN},
    {"attention", attention, .profiled_as = "scaledDotProductAttention"},
    {"attentionWeights", attention_weights},
    {NULL},
};
