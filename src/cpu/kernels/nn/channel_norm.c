#include "cpu/kernels/nn/channel_norm.h"

/* The rows of `coefficients`: out = (x - mean) * slope + offset, plus grad * gain if there is one.
 */
enum { MEAN, SLOPE, OFFSET, GAIN, COEFFICIENTS };

static norm_job job_of(const cn_command *command) {
  cn_extent extent = command->attrs.norm.extent;
  int64_t part_length = cn_norm_part_length(extent);
  return (norm_job){extent, command->attrs.norm.is_channels_last, part_length,
                    cn_ceil_div(extent.outer, part_length)};
}

static double samples_of(const norm_job *job) {
  return (double)(job->extent.outer * job->extent.inner);
}

/* The whole batch's moments, for a block of channels. */
typedef struct pooled {
  double first[MOST_BLOCK_CHANNELS], second[MOST_BLOCK_CHANNELS];
} pooled;

/* Each part's squares are around its own mean, and are moved to the batch's. */
static void pool_moments(const norm_job *job, int64_t first, int64_t count, pooled *restrict it) {
  int64_t size = job->extent.size;
  for (int64_t c = 0; c < count; c++) it->first[c] = it->second[c] = 0;
  for (int64_t part = 0; part < job->parts; part++) {
    const real *moments = job->moments + 2 * part * size + first;
    double share = samples_in(job, part) / samples_of(job);
    for (int64_t c = 0; c < count; c++) {
      it->first[c] += share * moments[c];
      it->second[c] += share * moments[size + c];
    }
  }
  for (int64_t part = 0; part < job->parts && !job->stats; part++) {
    const real *means = job->moments + 2 * part * size + first;
    double share = samples_in(job, part) / samples_of(job);
    for (int64_t c = 0; c < count; c++) {
      double shift = means[c] - it->first[c];
      it->second[c] += share * shift * shift;
    }
  }
}

/* `results` are the statistics, or on the way back the gradients for the weight and the bias. */
static void fit(const norm_job *job, double eps, const real *weight, const real *bias,
                const cn_view *results) {
  int64_t size = job->extent.size;
  real *first_result = results[0].data, *second_result = results[1].data;
  pooled batch = {{0}};
  for (int64_t c = 0; c < size; c++) {
    int64_t i = c % MOST_BLOCK_CHANNELS;
    if (job->moments && i == 0) pool_moments(job, c, cn_min(MOST_BLOCK_CHANNELS, size - c), &batch);
    real *line = job->coefficients + c;
    double variance = job->stats ? job->stats[2 * c + 1] : batch.second[i];
    double scale = 1 / sqrt(variance + eps), gain = weight ? weight[c] * scale : scale;
    line[MEAN * size] = job->stats ? job->stats[2 * c] : (real)batch.first[i];
    line[GAIN * size] = (real)gain;
    if (job->moments && job->stats) {
      line[SLOPE * size] = (real)(-gain * batch.second[i] * scale * scale);
      line[OFFSET * size] = (real)(-gain * batch.first[i]);
      if (first_result) first_result[c] = (real)(batch.second[i] * samples_of(job) * scale);
      if (second_result) second_result[c] = (real)(batch.first[i] * samples_of(job));
      continue;
    }
    line[SLOPE * size] = (real)gain;
    line[OFFSET * size] = bias ? bias[c] : 0;
    if (!first_result) continue;
    first_result[2 * c] = line[MEAN * size];
    first_result[2 * c + 1] = (real)variance;
  }
}

typedef struct lines {
  vec of[COEFFICIENTS];
} lines;

/* `out` may be x or grad, so a vector that overlaps another is computed before that one is stored.
 */
CN_SHARED vec applied_at(const lines *f, const real *x, const real *grad, int64_t at) {
  vec value = (vec_load(x + at) - f->of[MEAN]) * f->of[SLOPE] + f->of[OFFSET];
  return grad ? value + vec_load(grad + at) * f->of[GAIN] : value;
}

CN_SHARED lines lines_at(const norm_job *job, int64_t channel, bool is_one_channel) {
  lines f;
  for (int i = 0; i < COEFFICIENTS; i++) {
    const real *first = job->coefficients + i * job->extent.size + channel;
    f.of[i] = is_one_channel ? vec_splat(*first) : vec_load(first);
  }
  return f;
}

CN_SHARED void apply_to_pixels(const norm_job *job, int64_t begin, int64_t end, const real *grad) {
  enum { ROWS = 8, ROWS_AHEAD = 16 };
  const real *x = job->x;
  real *out = job->out;
  int64_t size = job->extent.size, last = size - LANES;
  for (int64_t row = begin; row < end; row += ROWS) {
    int64_t rows = cn_min(ROWS, end - row), start = row * size;
    vec ends[ROWS];
    lines f = lines_at(job, last, false);
    for (int64_t i = 0; i < rows; i++) ends[i] = applied_at(&f, x, grad, start + i * size + last);
    for (int64_t c = 0; c < last; c += LANES) {
      f = lines_at(job, c, false);
      for (int64_t at = start + c; at < start + rows * size; at += size) {
        __builtin_prefetch(x + at + ROWS_AHEAD * size);
        if (grad) __builtin_prefetch(grad + at + ROWS_AHEAD * size);
        vec_store(out + at, applied_at(&f, x, grad, at));
      }
    }
    for (int64_t i = 0; i < rows; i++) {
      __builtin_prefetch(x + start + (i + ROWS_AHEAD) * size + last);
      vec_store(out + start + i * size + last, ends[i]);
    }
  }
}

CN_SHARED void apply_to_planes(const norm_job *job, int64_t begin, int64_t end, const real *grad) {
  const real *x = job->x;
  real *out = job->out;
  int64_t size = job->extent.size, inner = job->extent.inner;
  for (int64_t row = begin, c = begin % size; row < end; row++, c = c + 1 < size ? c + 1 : 0) {
    lines f = lines_at(job, c, true);
    int64_t last = (row + 1) * inner - LANES;
    vec ending = applied_at(&f, x, grad, last);
    for (int64_t at = row * inner; at < last; at += LANES)
      vec_store(out + at, applied_at(&f, x, grad, at));
    vec_store(out + last, ending);
  }
}

/* For rows that are shorter than a vector. */
static void apply_to_elements(const norm_job *job, int64_t begin, int64_t end) {
  int64_t size = job->extent.size, inner = job->extent.inner;
  for (int64_t at = begin, c = begin / inner % size; at < end; c = c + 1 < size ? c + 1 : 0) {
    const real *f = job->coefficients + c;
    for (int64_t last = at + inner; at < last; at++) {
      real value = (job->x[at] - f[MEAN * size]) * f[SLOPE * size] + f[OFFSET * size];
      job->out[at] = job->grad ? value + job->grad[at] * f[GAIN * size] : value;
    }
  }
}

/* `grad` is NULL or not at each call. */
CN_SHARED void apply_rows_with(const norm_job *job, int64_t begin, int64_t end, const real *grad) {
  int64_t length = job->extent.inner == 1 ? job->extent.size : job->extent.inner;
  if (length < LANES) {
    apply_to_elements(job, begin * length, end * length);
  } else if (job->extent.inner == 1) {
    apply_to_pixels(job, begin, end, grad);
  } else {
    apply_to_planes(job, begin, end, grad);
  }
}

static void apply_rows(const void *job_address, int64_t begin, int64_t end, int worker) {
  const norm_job *job = job_address;
  if (job->grad) {
    apply_rows_with(job, begin, end, job->grad);
  } else {
    apply_rows_with(job, begin, end, NULL);
  }
}

static void apply(const norm_job *job) {
  cn_extent e = job->extent;
  cn_extent rows = job->extent.inner == 1 ? (cn_extent){e.outer, e.size}
                                          : (cn_extent){e.outer * e.size, e.inner};
  if (rows.size > 0) cn_parallel_rows(rows, 1, apply_rows, job);
}

void VARIANT(channel_moments)(const cn_command *command, cn_workspace *workspace) {
  norm_job job = job_of(command);
  job.x = command->in[0].data;
  job.grad = command->in[1].data;
  job.stats = command->in[2].data;
  job.moments = command->out[0].data;
  take_moments(&job);
}

void VARIANT(channel_fit)(const cn_command *command, cn_workspace *workspace) {
  norm_job job = job_of(command);
  job.moments = command->in[0].data;
  job.stats = command->in[3].data;
  job.coefficients = command->out[0].data;
  fit(&job, command->attrs.norm.eps, command->in[1].data, command->in[2].data, command->out + 1);
}

void VARIANT(channel_affine)(const cn_command *command, cn_workspace *workspace) {
  norm_job job = job_of(command);
  job.x = command->in[0].data;
  job.grad = command->in[1].data;
  job.coefficients = command->in[2].data;
  job.out = command->out[0].data;
  apply(&job);
}

static void run_stages(const cn_command *command, cn_workspace *workspace, const real *x,
                       const real *grad, const real *weight, const real *bias) {
  norm_job job = job_of(command);
  job.x = x;
  job.grad = grad;
  job.stats = command->in[3].data;
  job.out = command->out[0].data;
  job.coefficients = borrow_reals(workspace, (COEFFICIENTS + 2 * job.parts) * job.extent.size);
  if (!job.coefficients) return;
  if (grad || !job.stats) {
    job.moments = job.coefficients + COEFFICIENTS * job.extent.size;
    take_moments(&job);
  }
  fit(&job, command->attrs.norm.eps, weight, bias, command->out + 1);
  if (job.out) apply(&job);
}

void VARIANT(channel_norm)(const cn_command *command, cn_workspace *workspace) {
  const cn_view *in = command->in;
  run_stages(command, workspace, in[0].data, NULL, in[1].data, in[2].data);
}

void VARIANT(channel_norm_backward)(const cn_command *command, cn_workspace *workspace) {
  const cn_view *in = command->in;
  run_stages(command, workspace, in[1].data, in[0].data, in[2].data, NULL);
}
