/* Gradient clipping. The gradients count as one long array, which threads take in chunks. */
#include "cpu/kernels/simd/vec.h"

enum { CLIP_CHUNK = 4 * CN_CHUNK_ELEMENTS };

typedef struct clip_job {
  const cn_command *command;
  int64_t *starts;  /* Where each gradient starts in that array, and then its length. */
  double *partials; /* Of a norm, one for each chunk. */
} clip_job;

static const cn_view *gradient_at(const cn_command *command, int64_t group) {
  return &command->in[group * cn_info_of(command->kind)->inputs];
}

static int64_t *list_starts(const cn_command *command, cn_workspace *workspace) {
  int64_t *starts = workspace->borrow(workspace, (size_t)(command->groups + 1) * sizeof *starts);
  if (!starts) return NULL;
  starts[0] = 0;
  for (int64_t i = 0; i < command->groups; i++)
    starts[i + 1] = starts[i] + gradient_at(command, i)->numel;
  return starts;
}

/* The part of one gradient that a chunk has from `begin` on. */
typedef struct piece {
  int64_t group, offset, count;
  const real *values;
} piece;

static piece piece_at(const clip_job *job, int64_t begin, int64_t end) {
  int64_t low = 0, high = job->command->groups;
  while (high - low > 1) {
    int64_t middle = (low + high) / 2;
    *(job->starts[middle] <= begin ? &low : &high) = middle;
  }
  int64_t offset = begin - job->starts[low];
  return (piece){low, offset, cn_min(end, job->starts[low + 1]) - begin,
                 (const real *)gradient_at(job->command, low)->data + offset};
}

static double joined(double a, double b, double order) {
  return !isinf(order) ? a + b : b > a || b != b ? b : a;
}

/* The greatest magnitude for an order of Infinity, and otherwise the sum of their powers. */
static double measure(const real *values, int64_t count, double order) {
  if (order == 2) return dot_of(values, values, count);
  if (isinf(order)) {
    /* With no sign, floats order as their bits do, and NaN comes last. */
    real_sized_int most = 0;
    for (int64_t i = 0; i < count; i++) {
      real size = LIBM(fabs)(values[i]);
      real_sized_int bits;
      memcpy(&bits, &size, sizeof bits);
      most = bits > most ? bits : most;
    }
    real largest;
    memcpy(&largest, &most, sizeof largest);
    return largest;
  }
  enum { TILE = 256 };
  double total = 0;
  for (int64_t first = 0; first < count; first += TILE) {
    real powers[TILE];
    int64_t length = cn_min(TILE, count - first);
    for (int64_t i = 0; i < length; i++) powers[i] = LIBM(fabs)(values[first + i]);
    for (int64_t i = 0; order != 1 && i < length; i++)
      powers[i] = LIBM(pow)(powers[i], (real)order);
    total += sum_of(powers, length);
  }
  return total;
}

static void measure_chunk(const void *job_address, int64_t begin, int64_t end, int worker) {
  const clip_job *job = job_address;
  double order = job->command->attrs.norm_order, total = 0;
  for (int64_t at = begin; at < end;) {
    piece next = piece_at(job, at, end);
    total = joined(total, measure(next.values, next.count, order), order);
    at += next.count;
  }
  job->partials[begin / CLIP_CHUNK] = total;
}

void VARIANT(joint_norm)(const cn_command *command, cn_workspace *workspace) {
  clip_job job = {command, list_starts(command, workspace)};
  if (!job.starts) return;
  int64_t length = job.starts[command->groups], chunks = cn_ceil_div(length, CLIP_CHUNK);
  job.partials = workspace->borrow(workspace, (size_t)(chunks + 1) * sizeof(double));
  if (!job.partials) return;
  cn_parallel(length, CLIP_CHUNK, measure_chunk, &job);

  double order = command->attrs.norm_order, total = 0;
  for (int64_t i = 0; i < chunks; i++) total = joined(total, job.partials[i], order);
  *(real *)command->out[0].data = (real)(isinf(order) ? total
                                         : order == 2 ? sqrt(total)
                                                      : pow(total, 1 / order));
}

static void clip_chunk(const void *job_address, int64_t begin, int64_t end, int worker) {
  const clip_job *job = job_address;
  const cn_command *command = job->command;
  real scale = command->in[1].present ? *(const real *)command->in[1].data : 1;
  real limit = (real)command->attrs.clip_limit;
  while (begin < end) {
    piece next = piece_at(job, begin, end);
    real *out = (real *)command->out[next.group].data + next.offset;
    begin += next.count;
    if (scale == 1 && isinf(limit) && out == next.values) continue;
    INDEPENDENT
    for (int64_t i = 0; i < next.count; i++) {
      real x = next.values[i] * scale, capped = x > limit ? limit : x;
      out[i] = capped < -limit ? -limit : capped;
    }
  }
}

void VARIANT(clip)(const cn_command *command, cn_workspace *workspace) {
  clip_job job = {command, list_starts(command, workspace)};
  if (job.starts) cn_parallel(job.starts[command->groups], CLIP_CHUNK, clip_chunk, &job);
}
