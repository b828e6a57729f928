/* Spreads a pooling's gradient back over its windows. They may overlap, so each plane belongs to
 * one task. */
#include "cpu/kernels/nn/pooling.h"

enum { GRAD, TAPS };

static void scatter_planes(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_pooling pooling = command->attrs.pooling;
  const real *grad = command->in[GRAD].data;
  const void *taps = command->in[TAPS].data;
  int64_t window = begin * pooling.rows.out * pooling.columns.out;
  for (int64_t plane = begin; plane < end; plane++) {
    real *x_grad = (real *)command->out[0].data + plane * plane_size(&pooling);
    memset(x_grad, 0, (size_t)plane_size(&pooling) * sizeof(real));
    for (int64_t row = 0; row < pooling.rows.out; row++) {
      for (int64_t column = 0; column < pooling.columns.out; column++, window++) {
        int64_t offset = cn_tap_offset(&pooling, row, column, cn_load_tap(&pooling, taps, window));
        if (offset >= 0) x_grad[offset] += grad[window];
      }
    }
  }
}

typedef struct sharing {
  const cn_command *command;
  const cn_span *spans;     /* Of each column of windows. */
  const cn_interval *overs; /* The windows over each column of the image. */
  cn_scratch scratch;       /* A row of windows, and then a line of the image. */
} sharing;

/* What a row of windows gives to each line that it covers is the same, so it is summed once. */
static void share_row(const sharing *job, const real *grad, int64_t row, real *x_grad,
                      real *restrict shares) {
  const cn_pooling *pooling = &job->command->attrs.pooling;
  int64_t width = pooling->columns.size;
  cn_span rows = cn_span_of(&pooling->rows, row);
  real *restrict line = shares + pooling->columns.out;
  for (int64_t column = 0; column < pooling->columns.out; column++)
    shares[column] = grad[column] / (real)cn_window_divisor(pooling, rows, job->spans[column]);
  for (int64_t i = 0; i < width; i++) {
    real sum = 0;
    for (int64_t column = job->overs[i].first; column < job->overs[i].end; column++)
      sum += shares[column];
    line[i] = sum;
  }
  for (int64_t down = rows.inside.first; down < rows.inside.end; down++) {
    real *restrict target = x_grad + (rows.origin + down) * width;
    for (int64_t i = 0; i < width; i++) target[i] += line[i];
  }
}

static void share_planes(const void *job_address, int64_t begin, int64_t end, int worker) {
  const sharing *job = job_address;
  const cn_pooling *pooling = &job->command->attrs.pooling;
  const real *grad = job->command->in[GRAD].data;
  grad += begin * pooling->rows.out * pooling->columns.out;
  for (int64_t plane = begin; plane < end; plane++) {
    real *x_grad = (real *)job->command->out[0].data + plane * plane_size(pooling);
    memset(x_grad, 0, (size_t)plane_size(pooling) * sizeof(real));
    for (int64_t row = 0; row < pooling->rows.out; row++, grad += pooling->columns.out)
      share_row(job, grad, row, x_grad, cn_scratch_of(&job->scratch, worker));
  }
}

/* One line of the gradient under a row of 2 by 2 windows; `left` is the tap of its left elements.
 * As in pooling.c, spare lanes run on into what is written later, for the first `room` windows. */
CN_SHARED void double_line(real *line, const real *grad, const uint8_t *taps, int32_t left,
                           const cn_pooling_axis *columns, int64_t room, real divisor) {
  int64_t column = 0;
  for (; column < columns->out && column + LANES <= room; column += LANES) {
    vec even = vec_load(grad + column), odd;
    if (taps) {
      vec_mask winners = load_bytes(taps + column);
      odd = vec_select(winners == mask_splat(left + 1), even, vec_splat(0));
      even = vec_select(winners == mask_splat(left), even, vec_splat(0));
    } else {
      odd = even /= divisor;
    }
    vec_store(line + 2 * column, SHUFFLE(even, odd, LOW_HALVES_MIXED));
    vec_store(line + 2 * column + LANES, SHUFFLE(even, odd, HIGH_HALVES_MIXED));
  }
  for (int64_t i = 2 * column; i < 2 * columns->out; i++) {
    if (taps) {
      line[i] = taps[i / 2] == left + i % 2 ? grad[i / 2] : 0;
    } else {
      line[i] = grad[i / 2] / divisor;
    }
  }
  if (columns->size % 2) line[columns->size - 1] = 0;
}

/* Either pooling, if it is_halving. Every element is written, so nothing is cleared first. */
static void double_planes(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_pooling pooling = command->attrs.pooling;
  cn_pooling_axis rows = pooling.rows, columns = pooling.columns;
  real divisor = (real)cn_window_divisor(&pooling, cn_span_of(&rows, 0), cn_span_of(&columns, 0));
  const real *grad = command->in[GRAD].data;
  const uint8_t *taps = command->in[TAPS].data;
  real *line = (real *)command->out[0].data + begin * plane_size(&pooling);
  int64_t window = begin * rows.out * columns.out, last = end * rows.out * columns.out;
  for (int64_t plane = begin; plane < end; plane++) {
    for (int64_t row = 0; row < rows.out; row++, window += columns.out) {
      for (int32_t down = 0; down < 2; down++, line += columns.size) {
        double_line(line, grad + window, taps ? taps + window : NULL, 2 * down, &columns,
                    last - window, divisor);
      }
    }
    if (rows.size % 2) {
      memset(line, 0, (size_t)columns.size * sizeof(real));
      line += columns.size;
    }
  }
}

void VARIANT(max_pool_backward)(const cn_command *command, cn_workspace *workspace) {
  const cn_pooling *pooling = &command->attrs.pooling;
  cn_parallel(pooling->planes, cn_grain(plane_size(pooling)),
              is_halving(pooling) ? double_planes : scatter_planes, command);
}

void VARIANT(avg_pool_backward)(const cn_command *command, cn_workspace *workspace) {
  const cn_pooling *pooling = &command->attrs.pooling;
  int64_t grain = cn_grain(plane_size(pooling));
  if (is_halving(pooling)) {
    cn_parallel(pooling->planes, grain, double_planes, command);
    return;
  }
  const cn_pooling_axis *columns = &pooling->columns;
  cn_span *spans = workspace->borrow(workspace, (size_t)columns->out * sizeof *spans);
  cn_interval *overs = workspace->borrow(workspace, (size_t)columns->size * sizeof *overs);
  sharing job = {command, spans, overs,
                 cn_borrow_scratch(workspace, cn_ceil_div(pooling->planes, grain),
                                   (size_t)(columns->out + columns->size) * sizeof(real))};
  if (!spans || !overs || !job.scratch.memory) return;
  for (int64_t i = 0; i < columns->out; i++) spans[i] = cn_span_of(columns, i);
  for (int64_t i = 0; i < columns->size; i++) overs[i] = cn_windows_over(columns, i);
  cn_parallel_on(job.scratch.workers, pooling->planes, grain, share_planes, &job);
}
