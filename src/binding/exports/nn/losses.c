/* The losses. Each takes its tensors, then the reduction, then its other options. */
#include "binding/exports/macros.h"
#include "ops/ops.h"

#define TARGET CN_TENSOR_ARG(1)
#define REDUCTION_ARG(index) ((cn_loss_reduction)CN_INTEGER_ARG(index, "reduction"))

OP(class_loss) {
  bool from_logits = call->variant;
  cn_class_loss_params params = {OPTIONAL_ARG(2), (double)CN_INTEGER_ARG(4, "ignoreIndex"),
                                 from_logits ? CN_NUMBER_ARG(5, "labelSmoothing") : 0,
                                 REDUCTION_ARG(3), from_logits};
  return cn_class_loss(CX, X, TARGET, params);
}
OP(distance_loss) {
  return cn_distance_loss(CX, X, TARGET, (cn_map_op)call->variant, 0, REDUCTION_ARG(2));
}
OP(huber_loss) {
  return cn_huber_loss(CX, X, TARGET, CN_NUMBER_ARG(3, "delta"), REDUCTION_ARG(2));
}
OP(binary_cross_entropy) {
  return cn_binary_cross_entropy(CX, X, TARGET, OPTIONAL_ARG(2), REDUCTION_ARG(3));
}
OP(binary_cross_entropy_with_logits) {
  return cn_binary_cross_entropy_with_logits(CX, X, TARGET, OPTIONAL_ARG(2), OPTIONAL_ARG(3),
                                             REDUCTION_ARG(4));
}
OP(kl_divergence) {
  return cn_kl_divergence(CX, X, TARGET, CN_FLAG_ARG(3, "logTarget"), REDUCTION_ARG(2));
}

const cn_export cn_loss_exports[] = {
    {"crossEntropy", class_loss, .variant = true},
    {"nllLoss", class_loss, .variant = false},
    {"mseLoss", distance_loss, .variant = CN_MAP_square},
    {"l1Loss", distance_loss, .variant = CN_MAP_abs},
    {"huberLoss", huber_loss},
    {"binaryCrossEntropy", binary_cross_entropy},
    {"binaryCrossEntropyWithLogits", binary_cross_entropy_with_logits},
    {"klDiv", kl_divergence},
    {NULL},
};
