/* Optimizer steps and gradient clipping. */
#include <stdlib.h>

#include "binding/call.h"
#include "optim/clip.h"
#include "optim/step.h"

/* One parameter's numbers in the table that lib/optim/step.js fills. */
enum {
  GRAD,
  PARAM,
  MASTER = PARAM + CN_STEP_BUFFERS,
  LR,
  WEIGHT_DECAY,
  BETA1,
  BETA2,
  EPS,
  STEP,
  NESTEROV,
  ROW_LENGTH
};

static cn_step_item read_step_item(cn_call *call, cn_optimizer optimizer, const double *row) {
  cn_step_item item = {
      {row[LR], row[WEIGHT_DECAY], row[BETA1], row[BETA2], row[EPS], row[STEP], row[NESTEROV] != 0},
      .grad = cn_optional_tensor_in_slot(call, cn_wrap_int32(row[GRAD])),
      .master = cn_optional_tensor_in_slot(call, cn_wrap_int32(row[MASTER])),
  };
  for (int i = 0; i < CN_STEP_BUFFERS; i++)
    item.buffers[i] = cn_optional_tensor_in_slot(call, cn_wrap_int32(row[PARAM + i]));
  bool is_adam = optimizer == CN_ADAM || optimizer == CN_ADAMW;
  bool has_state = (optimizer == CN_SGD || item.buffers[CN_STEP_VELOCITY]) &&
                   (!is_adam || item.buffers[CN_STEP_MOMENTUM]);
  if (!item.grad || !item.buffers[CN_STEP_PARAM] || !has_state)
    cn_report(call->cx, CN_ERR_TYPE, "an operand is missing.");
  return item;
}

/* (table, rows): takes no step, and returns 1, if a parameter needs a master copy and has none. */
static napi_value step(cn_call *call) {
  size_t length;
  const double *table = cn_read_typed_array(call, call->args[0], &length);
  int64_t count = cn_clamp(CN_INTEGER_ARG(1, "the count"), 0, (int64_t)length / ROW_LENGTH);
  cn_optimizer optimizer = (cn_optimizer)call->variant;
  cn_step_item *items = cn_new_block(call->cx, (size_t)count * sizeof *items);
  if (!items) return NULL;
  for (int64_t i = 0; i < count; i++)
    items[i] = read_step_item(call, optimizer, table + i * ROW_LENGTH);
  bool lacks_master = false;
  for (int64_t i = 0; i < count && !cn_failed(call->cx); i++)
    lacks_master = lacks_master || cn_lacks_master(&items[i]);
  if (!lacks_master) cn_optimizer_step(call->cx, optimizer, items, count);
  cn_return_block(&call->cx->blocks, items, (size_t)count * sizeof *items);
  return lacks_master ? cn_js_number(call, 1) : NULL;
}

/* (grads, p) */
static cn_tensor *joint_norm(cn_call *call) {
  int count;
  cn_tensor **grads = cn_tensor_list_arg(call, 0, &count);
  if (count == 0) cn_report(call->cx, CN_ERR_VALUE, "there are no gradients.");
  cn_tensor *norm = cn_joint_norm(call->cx, grads, count, CN_NUMBER_ARG(1, "normType"));
  free(grads);
  return norm;
}

/* (grads, limit, norm?): with no norm, the limit is on each element. */
static napi_value clip_gradients(cn_call *call) {
  int count;
  cn_tensor **grads = cn_tensor_list_arg(call, 0, &count);
  double limit = CN_NUMBER_ARG(1, "the limit");
  cn_tensor *norm = cn_optional_tensor_arg(call, 2);
  if (norm) {
    cn_clip_to_norm(call->cx, grads, count, norm, limit);
  } else {
    cn_clip_to_value(call->cx, grads, count, limit);
  }
  free(grads);
  return NULL;
}

const cn_export cn_step_exports[] = {
    {"jointNorm", joint_norm, .profiled_as = "gradient norm"},
    {"clipGradients", .function = clip_gradients, .profiled_as = "gradient clipping"},
    {"stepSgd", .function = step, .variant = CN_SGD, .profiled_as = "SGD step"},
    {"stepAdam", .function = step, .variant = CN_ADAM, .profiled_as = "Adam step"},
    {"stepAdamW", .function = step, .variant = CN_ADAMW, .profiled_as = "AdamW step"},
    {"stepRmsprop", .function = step, .variant = CN_RMSPROP, .profiled_as = "RMSprop step"},
    {"stepAdagrad", .function = step, .variant = CN_ADAGRAD, .profiled_as = "Adagrad step"},
    {NULL},
};
