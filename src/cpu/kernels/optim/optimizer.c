/* Optimizer steps: one pass over each parameter, and one parallel region for them all. */
#include <float.h>

#include "cpu/kernels/variant.h"

enum { STEP_CHUNK = 8192, LEAST_PART = 512, SHARES_PER_THREAD = 4 };

static const real LEAST_NORMAL = CN_REAL_BITS == 32 ? FLT_MIN : DBL_MIN;

/* Once a unit stops firing, its averages decay until rounding holds them at a subnormal for good.
 * That triples a step's time on Intel's processors, so they are stored as zero instead. */
static inline real zero_below(real least, real average) {
  return LIBM(fabs)(average) < least ? 0 : average;
}

/* A mean square is a divisor, so it may be dropped only if eps hides its root. */
static real least_mean_square(real eps) {
  return eps >= (real)1e-10 ? LEAST_NORMAL : 0;
}

static void sgd_step(const cn_step_entry *entry, cn_step_rates rates, int64_t first, int64_t end) {
  const real *param = entry->before[CN_STEP_PARAM], *old_momentum = entry->before[CN_STEP_MOMENTUM],
             *grads = entry->grad;
  real *new_param = entry->after[CN_STEP_PARAM], *new_momentum = entry->after[CN_STEP_MOMENTUM];
  real lr = (real)rates.step_size, decay = (real)rates.decay;
  real beta = (real)rates.beta1, intake = (real)rates.intake1;
  bool nesterov = entry->options.nesterov;
  INDEPENDENT
  for (int64_t i = first; i < end; i++) {
    real grad = decay != 0 ? grads[i] + decay * param[i] : grads[i];
    if (new_momentum) {
      real momentum = beta * old_momentum[i] + intake * grad;
      new_momentum[i] = zero_below(LEAST_NORMAL, momentum);
      grad = nesterov ? grad + beta * momentum : momentum;
    }
    new_param[i] = param[i] - lr * grad;
  }
}

static void adam_step(const cn_step_entry *entry, cn_step_rates rates, int64_t first, int64_t end) {
  const real *param = entry->before[CN_STEP_PARAM], *grads = entry->grad;
  const real *old_momentum = entry->before[CN_STEP_MOMENTUM],
             *old_velocity = entry->before[CN_STEP_VELOCITY];
  real *new_param = entry->after[CN_STEP_PARAM], *new_momentum = entry->after[CN_STEP_MOMENTUM],
       *new_velocity = entry->after[CN_STEP_VELOCITY];
  real beta1 = (real)rates.beta1, intake1 = (real)rates.intake1;
  real beta2 = (real)rates.beta2, intake2 = (real)rates.intake2;
  real step_size = (real)rates.step_size, unbias = (real)rates.unbias;
  real decay = (real)rates.decay, shrink = (real)rates.shrink, eps = (real)entry->options.eps;
  real least_velocity = least_mean_square(eps);
  INDEPENDENT
  for (int64_t i = first; i < end; i++) {
    real grad = decay != 0 ? grads[i] + decay * param[i] : grads[i];
    real kept = shrink != 0 ? param[i] - shrink * param[i] : param[i];
    real momentum = beta1 * old_momentum[i] + intake1 * grad;
    real velocity = beta2 * old_velocity[i] + intake2 * (grad * grad);
    new_momentum[i] = zero_below(LEAST_NORMAL, momentum);
    new_velocity[i] = zero_below(least_velocity, velocity);
    new_param[i] = kept - step_size * momentum / (LIBM(sqrt)(velocity * unbias) + eps);
  }
}

CN_SHARED void rmsprop_loop(const cn_step_entry *entry, cn_step_rates rates, int64_t first,
                            int64_t end, bool centred, bool has_momentum) {
  const real *param = entry->before[CN_STEP_PARAM], *grads = entry->grad;
  const real *old_momentum = entry->before[CN_STEP_MOMENTUM],
             *old_velocity = entry->before[CN_STEP_VELOCITY],
             *old_mean = entry->before[CN_STEP_MEAN];
  real *new_param = entry->after[CN_STEP_PARAM], *new_momentum = entry->after[CN_STEP_MOMENTUM],
       *new_velocity = entry->after[CN_STEP_VELOCITY], *new_mean = entry->after[CN_STEP_MEAN];
  real beta = (real)rates.beta1, alpha = (real)rates.beta2, intake = (real)rates.intake2;
  real lr = (real)rates.step_size, decay = (real)rates.decay, eps = (real)entry->options.eps;
  /* Dropping a centred one could leave it below the square of the mean. */
  real least_velocity = centred ? 0 : least_mean_square(eps);
  INDEPENDENT
  for (int64_t i = first; i < end; i++) {
    real grad = decay != 0 ? grads[i] + decay * param[i] : grads[i];
    real spread = alpha * old_velocity[i] + intake * (grad * grad);
    new_velocity[i] = zero_below(least_velocity, spread);
    if (centred) {
      real mean = old_mean[i] + intake * (grad - old_mean[i]);
      new_mean[i] = zero_below(LEAST_NORMAL, mean);
      real least = CN_LEAST_SPREAD(real) * spread;
      spread -= mean * mean;
      spread = spread < least ? least : spread;
    }
    real direction = grad / (LIBM(sqrt)(spread) + eps);
    if (has_momentum) {
      direction += beta * old_momentum[i];
      new_momentum[i] = zero_below(LEAST_NORMAL, direction);
    }
    new_param[i] = param[i] - lr * direction;
  }
}

/* The loop is vectorized only if the compiler knows which averages it keeps. */
static void rmsprop_step(const cn_step_entry *entry, cn_step_rates rates, int64_t first,
                         int64_t end) {
  bool centred = entry->after[CN_STEP_MEAN], has_momentum = entry->after[CN_STEP_MOMENTUM];
  if (centred && has_momentum) {
    rmsprop_loop(entry, rates, first, end, true, true);
  } else if (centred) {
    rmsprop_loop(entry, rates, first, end, true, false);
  } else if (has_momentum) {
    rmsprop_loop(entry, rates, first, end, false, true);
  } else {
    rmsprop_loop(entry, rates, first, end, false, false);
  }
}

static void step_part(cn_optimizer optimizer, const cn_step_entry *entry, int64_t first,
                      int64_t end) {
  if (first >= end) return;
  cn_step_rates rates = cn_step_rates_for(optimizer, &entry->options);
  if (optimizer == CN_SGD) {
    sgd_step(entry, rates, first, end);
  } else if (optimizer == CN_ADAM || optimizer == CN_ADAMW) {
    adam_step(entry, rates, first, end);
  } else {
    rmsprop_step(entry, rates, first, end);
  }
}

typedef struct step_job {
  const cn_command *command;
  int64_t shares;
} step_job;

/* A share is the same fraction of every large parameter, so each thread steps the rows whose
 * gradient it has just computed. Small parameters are dealt out whole. */
static void step_shares(const void *job_address, int64_t share, int64_t end, int worker) {
  const step_job *job = job_address;
  const cn_command *command = job->command;
  for (int64_t i = 0; i < command->attrs.step.count; i++) {
    const cn_step_entry *entry = &command->attrs.step.entries[i];
    int64_t length = cn_round_up(cn_ceil_div(entry->numel, job->shares), LEAST_PART);
    int64_t first = (entry->numel > LEAST_PART ? share : (share + i) % job->shares) * length;
    step_part(command->attrs.step.optimizer, entry, first, cn_min(first + length, entry->numel));
  }
}

void VARIANT(optimizer_step)(const cn_command *command, cn_workspace *workspace) {
  int64_t total = 0;
  for (int64_t i = 0; i < command->attrs.step.count; i++)
    total += command->attrs.step.entries[i].numel;
  int64_t threads = cn_thread_count();
  step_job job = {command, cn_clamp(total / STEP_CHUNK, 1, SHARES_PER_THREAD * threads)};
  cn_parallel(job.shares, 1, step_shares, &job);
}
