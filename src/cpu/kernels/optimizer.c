/* SGD, Adam and AdamW: one pass over each parameter, and one parallel region for them all. */
#include "cpu/kernels/variant.h"

enum { STEP_CHUNK = 8192 };

static void sgd_step(const cn_step_entry *entry, int64_t first, int64_t end) {
  const cn_step_options *options = &entry->options;
  const real *param = entry->before[CN_STEP_PARAM], *old_momentum = entry->before[CN_STEP_MOMENTUM],
             *grads = entry->grad;
  real *new_param = entry->after[CN_STEP_PARAM], *new_momentum = entry->after[CN_STEP_MOMENTUM];
  real lr = (real)options->lr, decay = (real)options->weight_decay, beta = (real)options->beta1;
  /* The first momentum is the gradient itself, undamped. */
  real intake = options->step == 1 ? 1 : (real)(1 - options->beta2);
  bool nesterov = options->nesterov;
  INDEPENDENT
  for (int64_t i = first; i < end; i++) {
    real grad = decay != 0 ? grads[i] + decay * param[i] : grads[i];
    if (new_momentum) {
      real momentum = beta * old_momentum[i] + intake * grad;
      new_momentum[i] = momentum;
      grad = nesterov ? grad + beta * momentum : momentum;
    }
    new_param[i] = param[i] - lr * grad;
  }
}

static void adam_step(const cn_step_entry *entry, int64_t first, int64_t end, bool decoupled) {
  const cn_step_options *options = &entry->options;
  const real *param = entry->before[CN_STEP_PARAM], *grads = entry->grad;
  const real *old_momentum = entry->before[CN_STEP_MOMENTUM],
             *old_velocity = entry->before[CN_STEP_VELOCITY];
  real *new_param = entry->after[CN_STEP_PARAM], *new_momentum = entry->after[CN_STEP_MOMENTUM],
       *new_velocity = entry->after[CN_STEP_VELOCITY];
  real beta1 = (real)options->beta1, intake1 = (real)(1 - options->beta1);
  real beta2 = (real)options->beta2, intake2 = (real)(1 - options->beta2);
  real step_size = (real)(options->lr / (1 - pow(options->beta1, options->step)));
  real unbias = (real)(1 / (1 - pow(options->beta2, options->step)));
  real decay = decoupled ? 0 : (real)options->weight_decay;
  real shrink = decoupled ? (real)(options->lr * options->weight_decay) : 0;
  real eps = (real)options->eps;
  INDEPENDENT
  for (int64_t i = first; i < end; i++) {
    real grad = decay != 0 ? grads[i] + decay * param[i] : grads[i];
    real kept = shrink != 0 ? param[i] - shrink * param[i] : param[i];
    real momentum = beta1 * old_momentum[i] + intake1 * grad;
    real velocity = beta2 * old_velocity[i] + intake2 * (grad * grad);
    new_momentum[i] = momentum;
    new_velocity[i] = velocity;
    new_param[i] = kept - step_size * momentum / (LIBM(sqrt)(velocity * unbias) + eps);
  }
}

/* The range counts through all the parameters' elements, one parameter after another. */
static void step_range(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_optimizer optimizer = command->attrs.step.optimizer;
  const cn_step_entry *entry = command->attrs.step.entries;
  for (; end > 0; begin -= entry->numel, end -= entry->numel, entry++) {
    int64_t first = cn_max(begin, 0), last = cn_min(end, entry->numel);
    if (first >= last) continue;
    if (optimizer == CN_SGD) {
      sgd_step(entry, first, last);
    } else {
      adam_step(entry, first, last, optimizer == CN_ADAMW);
    }
  }
}

void VARIANT(optimizer_step)(const cn_command *command, cn_workspace *workspace) {
  int64_t total = 0;
  for (int64_t i = 0; i < command->attrs.step.count; i++)
    total += command->attrs.step.entries[i].numel;
  cn_parallel(total, cn_max(STEP_CHUNK, cn_round_up(total / 256, STEP_CHUNK)), step_range, command);
}
