/* Optimizer steps: one pass over each parameter, and one parallel region for them all. */
#include "cpu/kernels/variant.h"

#include "device/optimizer_math.h"

enum { STEP_CHUNK = 8192, LEAST_PART = 512, SHARES_PER_THREAD = 4 };

CN_SHARED void step_loop(step_form form, const cn_step_entry *entry, step_rates rates,
                         const real *grads, int64_t first, int64_t end) {
  const real *params = entry->before[CN_STEP_PARAM];
  const real *momenta = entry->before[CN_STEP_MOMENTUM],
             *velocities = entry->before[CN_STEP_VELOCITY], *means = entry->before[CN_STEP_MEAN];
  real *next_params = entry->after[CN_STEP_PARAM], *next_momenta = entry->after[CN_STEP_MOMENTUM];
  real *next_velocities = entry->after[CN_STEP_VELOCITY], *next_means = entry->after[CN_STEP_MEAN];
  bool has_velocity = form.optimizer != CN_SGD;
  INDEPENDENT
  for (int64_t i = first; i < end; i++) {
    step_state was = {params[i], form.has_momentum ? momenta[i] : 0,
                      has_velocity ? velocities[i] : 0, form.is_centred ? means[i] : 0};
    step_state next = stepped(form, rates, was, grads[i - first]);
    next_params[i] = next.param;
    if (form.has_momentum) next_momenta[i] = next.momentum;
    if (has_velocity) next_velocities[i] = next.velocity;
    if (form.is_centred) next_means[i] = next.mean;
  }
}

/* Each form gets a loop of its own. `grads` starts at element `first`. */
static void step_run(cn_optimizer optimizer, const cn_step_entry *entry, step_rates rates,
                     const real *grads, int64_t first, int64_t end) {
  bool has_momentum = entry->after[CN_STEP_MOMENTUM], is_centred = entry->after[CN_STEP_MEAN];
#define STEP(...) step_loop((step_form){__VA_ARGS__}, entry, rates, grads, first, end)
  if (optimizer == CN_ADAM || optimizer == CN_ADAMW) {
    STEP(CN_ADAM, true);
  } else if (optimizer == CN_SGD) {
    has_momentum ? STEP(CN_SGD, true) : STEP(CN_SGD, false);
  } else if (is_centred) {
    has_momentum ? STEP(CN_RMSPROP, true, true) : STEP(CN_RMSPROP, false, true);
  } else {
    has_momentum ? STEP(CN_RMSPROP, true) : STEP(CN_RMSPROP, false);
  }
}

static void step_part(cn_optimizer optimizer, const cn_step_entry *entry, int64_t first,
                      int64_t end) {
  step_rates rates = rates_for(optimizer, entry);
  const real *grads = entry->grad;
  if (!entry->marks) {
    step_run(optimizer, entry, rates, grads + first, first, end);
    return;
  }
  cn_note_path(CN_PATH_SPARSE);
  _Alignas(64) real run[LEAST_PART];
  for (int64_t length = entry->row_length; first < end; first += LEAST_PART) {
    int64_t last = cn_min(first + LEAST_PART, end);
    memset(run, 0, sizeof run);
    for (int64_t row = first / length; row * length < last; row++) {
      if (entry->marks[row] == 0) continue;
      int64_t from = cn_max(row * length, first), to = cn_min((row + 1) * length, last);
      memcpy(run + (from - first), grads + from, (size_t)(to - from) * sizeof(real));
    }
    step_run(optimizer, entry, rates, run, first, last);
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
  for (int64_t i = 0; i < command->groups; i++) {
    int64_t numel = command->out[i * CN_STEP_BUFFERS].numel;
    int64_t length = cn_round_up(cn_ceil_div(numel, job->shares), LEAST_PART);
    int64_t first = (numel > LEAST_PART ? share : (share + i) % job->shares) * length;
    if (first >= numel) continue;
    cn_step_entry entry = cn_step_entry_at(command, i);
    step_part(command->attrs.step.optimizer, &entry, first, cn_min(first + length, numel));
  }
}

void VARIANT(optimizer_step)(const cn_command *command, cn_workspace *workspace) {
  int64_t total = 0;
  for (int64_t i = 0; i < command->groups; i++) total += command->out[i * CN_STEP_BUFFERS].numel;
  int64_t threads = cn_thread_count();
  step_job job = {command, cn_clamp(total / STEP_CHUNK, 1, SHARES_PER_THREAD * threads)};
  cn_parallel(job.shares, 1, step_shares, &job);
}
