/* The element-wise part of an LSTM's step. */
#include "cpu/kernels/simd/real_math.h"
#include "cpu/kernels/simd/vec.h"
#include "device/erfinv.h"

#include "device/elementwise_math.h"

#include "device/lstm_math.h"

enum { GATES, CELL, GRAD };
/* An element costs about as much as this many simple ones. */
enum { ELEMENT_COST = 16 };

/* All that a thread needs, in one cache line. */
typedef struct lstm_job {
  int64_t size;
  const real *gates, *cell, *grad;
  real *out; /* The result, or the cell's gradient. */
  real *gate_grads;
  cn_lstm_stage stage;
  bool accumulate;
} lstm_job;

/* `stage` is a constant at every call, so that the loops vectorize. */
CN_SHARED void forward_row(const lstm_job *job, int64_t row, cn_lstm_stage stage) {
  int64_t size = job->size;
  const real *gates = job->gates + row * CN_LSTM_GATE_COUNT * size, *cell = job->cell + row * size;
  real *out = job->out + row * size;
  INDEPENDENT
  for (int64_t i = 0; i < size; i++) out[i] = lstm_value(stage, gates + i, size, cell[i]);
}

CN_SHARED void backward_row(const lstm_job *job, int64_t row, cn_lstm_stage stage) {
  int64_t size = job->size, width = CN_LSTM_GATE_COUNT * size;
  const real *gates = job->gates + row * width, *cell = job->cell + row * size;
  const real *grad = job->grad + row * size;
  real *gate_grads = job->gate_grads + row * width, *cell_grads = job->out + row * size;
  if (!job->accumulate) memset(gate_grads, 0, (size_t)width * sizeof(real));
  INDEPENDENT
  for (int64_t i = 0; i < size; i++)
    cell_grads[i] = lstm_chain(stage, gate_grads + i, gates + i, size, cell[i], grad[i]);
}

/* What the forward pass saved has left the cache, and the gates of a row are too short for the
 * processor to fetch ahead in. */
CN_SHARED void prefetch_backward_row(const lstm_job *job, int64_t row) {
  int64_t size = job->size, width = CN_LSTM_GATE_COUNT * size;
  prefetch_to_read(job->cell + row * size, size);
  prefetch_to_write(job->out + row * size, size);
  if (job->accumulate) return; /* The other stage has just been over the rest. */
  prefetch_to_read(job->gates + row * width, width);
  prefetch_to_write(job->gate_grads + row * width, width);
}

static void forward_rows(const void *job_address, int64_t begin, int64_t end, int worker) {
  const lstm_job *job = job_address;
  for (int64_t row = begin; row < end; row++) {
    if (job->stage == CN_LSTM_HIDDEN) {
      forward_row(job, row, CN_LSTM_HIDDEN);
    } else {
      forward_row(job, row, CN_LSTM_MEMORY);
    }
  }
}

static void backward_rows(const void *job_address, int64_t begin, int64_t end, int worker) {
  const lstm_job *job = job_address;
  prefetch_backward_row(job, begin);
  for (int64_t row = begin; row < end; row++) {
    if (row + 1 < end) prefetch_backward_row(job, row + 1);
    if (job->stage == CN_LSTM_HIDDEN) {
      backward_row(job, row, CN_LSTM_HIDDEN);
    } else {
      backward_row(job, row, CN_LSTM_MEMORY);
    }
  }
}

static lstm_job job_of(const cn_command *command) {
  return (lstm_job){.size = command->attrs.lstm.extent.size,
                    .gates = command->in[GATES].data,
                    .cell = command->in[CELL].data,
                    .grad = command->in[GRAD].data,
                    .stage = command->attrs.lstm.stage,
                    .accumulate = command->accumulates};
}

void VARIANT(lstm_gates)(const cn_command *command, cn_workspace *workspace) {
  lstm_job job = job_of(command);
  job.out = command->out[0].data;
  cn_parallel_rows(command->attrs.lstm.extent, ELEMENT_COST, forward_rows, &job);
}

void VARIANT(lstm_gates_backward)(const cn_command *command, cn_workspace *workspace) {
  lstm_job job = job_of(command);
  job.out = command->out[CELL].data;
  job.gate_grads = command->out[GATES].data;
  cn_parallel_rows(command->attrs.lstm.extent, ELEMENT_COST, backward_rows, &job);
}
