/* What CN_OPTIMIZER_STEP takes. */
#ifndef CN_DEVICE_OPTIMIZER_H
#define CN_DEVICE_OPTIMIZER_H

#include <math.h>

#include "device/base.h"

typedef enum cn_optimizer { CN_SGD, CN_ADAM, CN_ADAMW, CN_RMSPROP, CN_ADAGRAD } cn_optimizer;

typedef struct cn_step_options {
  double lr, weight_decay;
  double beta1; /* SGD's and RMSprop's momentum */
  double beta2; /* SGD's dampening, RMSprop's alpha, and the decay of Adagrad's rate */
  double eps;
  double step; /* Counts from 1. SGD's first step is not damped. */
  bool nesterov;
} cn_step_options;

enum {
  CN_STEP_PARAM,
  CN_STEP_MOMENTUM,
  CN_STEP_VELOCITY, /* The average of the squared gradients, or Adagrad's sum of them. */
  CN_STEP_MEAN,     /* Centered RMSprop's average gradient. */
  CN_STEP_BUFFERS,
  CN_STEP_GRAD = CN_STEP_BUFFERS,
  CN_STEP_MARKS,
  CN_STEP_INPUTS
};

/* One parameter's dense buffers. `after` may be `before`. Both are NULL for state that the
 * optimizer does not use. */
typedef struct cn_step_entry {
  const cn_step_options *options;
  int64_t numel;
  const void *grad;
  const float *marks;
  int64_t row_length;
  const void *before[CN_STEP_BUFFERS];
  void *after[CN_STEP_BUFFERS];
} cn_step_entry;

/* The factors of one update, which both devices work out on the host:
 *   momentum = beta1 * momentum + intake1 * (the gradient, which RMSprop scales first)
 *   velocity = beta2 * velocity + intake2 * the gradient squared
 * With its factors, Adagrad is RMSprop with no momentum and a velocity that forgets nothing. */
typedef struct cn_step_rates {
  double step_size;
  double decay;  /* Added to the gradient, times the parameter. */
  double shrink; /* AdamW takes this share off the parameter instead. */
  double beta1, intake1, beta2, intake2;
  double unbias; /* Adam's correction for a velocity that started at zero. */
} cn_step_rates;

static inline cn_step_rates cn_step_rates_for(cn_optimizer optimizer,
                                              const cn_step_options *options) {
  double lr = options->lr, beta1 = options->beta1, beta2 = options->beta2, step = options->step;
  cn_step_rates rates = {lr, options->weight_decay, 0, beta1, 1, beta2, 1 - beta2, 1};
  /* The first momentum is the gradient itself, undamped. */
  if (optimizer == CN_SGD && step != 1) rates.intake1 = 1 - beta2;
  if (optimizer == CN_ADAM || optimizer == CN_ADAMW) {
    rates.step_size = lr / (1 - pow(beta1, step));
    rates.intake1 = 1 - beta1;
    rates.unbias = 1 / (1 - pow(beta2, step));
  }
  if (optimizer == CN_ADAMW) {
    rates.shrink = lr * rates.decay;
    rates.decay = 0;
  }
  if (optimizer == CN_ADAGRAD) {
    rates.step_size = lr / (1 + (step - 1) * beta2);
    rates.beta2 = rates.intake2 = 1;
  }
  return rates;
}

#endif
