/* Batch norm over x [outer, channels, inner]. The samples are cut into parts, as the convolutions
 * and activations around it cut them, so each thread keeps to the memory that its cache holds. A
 * first pass sums each part, and a second applies what the sums give. */
#include "cpu/kernels/simd/vec.h"

enum {
  /* With inner == 1 a block's channels lie side by side, and the loops vectorize across them. */
  MOST_CHANNELS = 64,
  MOST_PARTS = 16,
  LEAST_PART_SAMPLES = 64,
};

/* out = (x - mean) * slope + offset, plus grad * gain if there is a grad. */
typedef struct affine {
  real *mean, *slope, *offset, *gain;
} affine;

typedef struct norm_job {
  cn_extent extent;
  int64_t parts, part_length, blocks, block_length;
  const real *x, *grad;
  real *out;
  double *sums, *products; /* [parts, channels] */
  affine f;
} norm_job;

/* Some channels of one part. */
typedef struct block {
  int64_t first_outer, end_outer, first, count;
  double *sums, *products;
} block;

static block block_at(const norm_job *job, int64_t task) {
  int64_t part = task / job->blocks, first = task % job->blocks * job->block_length;
  int64_t first_outer = part * job->part_length, at = part * job->extent.size + first;
  return (block){first_outer,    cn_min(first_outer + job->part_length, job->extent.outer),
                 first,          cn_min(job->block_length, job->extent.size - first),
                 job->sums + at, job->products + at};
}

static double samples_in(const norm_job *job, int64_t part) {
  int64_t length = cn_min(job->part_length, job->extent.outer - part * job->part_length);
  return (double)(length * job->extent.inner);
}

/* GRADS is two sums: of z, and of (x - shift) * z. */
typedef enum term { VALUES, SHIFTED_SQUARES, GRADS } term;

/* Adds one sample's terms to each channel's `sums` or `products`. */
CN_SHARED void add_sample(const block *b, term kind, const real *x, const real *z, int64_t inner,
                          const real *shifts) {
  double *restrict sums = b->sums, *restrict products = b->products;
  if (inner == 1) {
    for (int64_t c = 0; c < b->count; c++) {
      if (kind != SHIFTED_SQUARES) sums[c] += z[c];
      if (kind != VALUES)
        products[c] += (x[c] - shifts[c]) * (kind == GRADS ? z[c] : x[c] - shifts[c]);
    }
    return;
  }
  for (int64_t c = 0; c < b->count; c++, x += inner, z += inner) {
    if (kind == SHIFTED_SQUARES) products[c] += sum_shifted_squares(x, x, shifts[c], inner);
    if (kind == GRADS) products[c] += sum_shifted_products(x, z, shifts[c], inner);
    if (kind != SHIFTED_SQUARES) sums[c] += sum_of(z, inner);
  }
}

CN_SHARED void sum_block(const norm_job *job, const block *b, term kind, const real *shifts) {
  for (int64_t c = 0; c < b->count; c++) {
    if (kind != SHIFTED_SQUARES) b->sums[c] = 0;
    b->products[c] = 0;
  }
  for (int64_t outer = b->first_outer; outer < b->end_outer; outer++) {
    int64_t start = (outer * job->extent.size + b->first) * job->extent.inner;
    add_sample(b, kind, job->x + start, (kind == GRADS ? job->grad : job->x) + start,
               job->extent.inner, shifts);
  }
}

/* A part's own mean, as a real. Its squares are summed around that. */
static real center_of(const norm_job *job, int64_t part, double sum) {
  return (real)(sum / samples_in(job, part));
}

static void sum_moments(const void *job_address, int64_t begin, int64_t end, int worker) {
  const norm_job *job = job_address;
  for (int64_t task = begin; task < end; task++) {
    block b = block_at(job, task);
    real centers[MOST_CHANNELS];
    sum_block(job, &b, VALUES, NULL);
    for (int64_t c = 0; c < b.count; c++)
      centers[c] = center_of(job, task / job->blocks, b.sums[c]);
    sum_block(job, &b, SHIFTED_SQUARES, centers);
  }
}

static void sum_grads(const void *job_address, int64_t begin, int64_t end, int worker) {
  const norm_job *job = job_address;
  for (int64_t task = begin; task < end; task++) {
    block b = block_at(job, task);
    sum_block(job, &b, GRADS, job->f.mean + b.first);
  }
}

CN_SHARED real applied(affine f, int64_t channel, const real *x, const real *grad, int64_t i) {
  real value = (x[i] - f.mean[channel]) * f.slope[channel] + f.offset[channel];
  return grad ? value + grad[i] * f.gain[channel] : value;
}

/* `grad` is NULL or not at each call, so that the loops vectorize. */
CN_SHARED void apply_to_block(const norm_job *job, const block *b, const real *grad) {
  const affine f = job->f;
  const real *x = job->x;
  real *out = job->out;
  int64_t inner = job->extent.inner, end = b->first + b->count;
  for (int64_t outer = b->first_outer; outer < b->end_outer; outer++) {
    int64_t row = outer * job->extent.size;
    if (inner == 1) {
      INDEPENDENT
      for (int64_t c = b->first; c < end; c++) out[row + c] = applied(f, c, x, grad, row + c);
      continue;
    }
    for (int64_t c = b->first; c < end; c++) {
      real mean = f.mean[c], slope = f.slope[c], offset = f.offset[c], gain = grad ? f.gain[c] : 0;
      affine one = {&mean, &slope, &offset, &gain};
      INDEPENDENT
      for (int64_t i = (row + c) * inner; i < (row + c + 1) * inner; i++)
        out[i] = applied(one, 0, x, grad, i);
    }
  }
}

static void apply(const void *job_address, int64_t begin, int64_t end, int worker) {
  const norm_job *job = job_address;
  for (int64_t task = begin; task < end; task++) {
    block b = block_at(job, task);
    if (job->grad) {
      apply_to_block(job, &b, job->grad);
    } else {
      apply_to_block(job, &b, NULL);
    }
  }
}

/* False after a failure. */
static bool plan(norm_job *job, cn_workspace *workspace) {
  cn_extent e = job->extent;
  job->part_length =
      cn_max(cn_ceil_div(e.outer, MOST_PARTS), cn_ceil_div(LEAST_PART_SAMPLES, cn_max(e.inner, 1)));
  job->parts = cn_ceil_div(e.outer, job->part_length);
  /* A block spans at least a cache line or two of each sample. */
  job->block_length =
      cn_min(cn_max(cn_grain(job->part_length * e.inner), 32 / cn_max(e.inner, 1)), MOST_CHANNELS);
  job->blocks = cn_ceil_div(e.size, job->block_length);
  job->sums = workspace->borrow(workspace, (size_t)(2 * job->parts * e.size) * sizeof(double));
  real *numbers = borrow_reals(workspace, 4 * e.size);
  if (!job->sums || !numbers) return false;
  job->products = job->sums + job->parts * e.size;
  job->f = (affine){numbers, numbers + e.size, numbers + 2 * e.size, numbers + 3 * e.size};
  return true;
}

static void for_each_block(const norm_job *job, cn_task *task) {
  int64_t elements = job->part_length * job->block_length * job->extent.inner;
  cn_parallel(job->parts * job->blocks, cn_grain(2 * elements), task, job);
}

static double total_of(const norm_job *job, const double *sums, int64_t channel) {
  double total = 0;
  for (int64_t part = 0; part < job->parts; part++)
    total += sums[part * job->extent.size + channel];
  return total;
}

/* The sum of squares around `mean`, from those around each part's center. */
static double squares_around(const norm_job *job, int64_t channel, double mean) {
  double total = total_of(job, job->products, channel);
  for (int64_t part = 0; part < job->parts; part++) {
    double sum = job->sums[part * job->extent.size + channel], count = samples_in(job, part);
    double center = center_of(job, part, sum), shift = center - mean;
    total += shift * (2 * (sum - count * center) + count * shift);
  }
  return total < 0 ? 0 : total;
}

void VARIANT(channel_norm)(const cn_command *command, cn_workspace *workspace) {
  norm_job job = {command->attrs.norm.extent, .x = command->in[0].data,
                  .out = command->out[0].data};
  if (!plan(&job, workspace)) return;
  const real *weight = command->in[1].data, *bias = command->in[2].data;
  const real *given = command->in[3].data;
  if (!given) for_each_block(&job, sum_moments);
  real *stats = command->out[1].data;
  double samples = (double)(job.extent.outer * job.extent.inner);
  for (int64_t c = 0; c < job.extent.size; c++) {
    job.f.mean[c] = given ? given[2 * c] : (real)(total_of(&job, job.sums, c) / samples);
    double variance = given ? given[2 * c + 1] : squares_around(&job, c, job.f.mean[c]) / samples;
    if (stats) {
      stats[2 * c] = job.f.mean[c];
      stats[2 * c + 1] = (real)variance;
    }
    job.f.slope[c] = (real)((weight ? weight[c] : 1) / sqrt(variance + command->attrs.norm.eps));
    job.f.offset[c] = bias ? bias[c] : 0;
  }
  for_each_block(&job, apply);
}

void VARIANT(channel_norm_backward)(const cn_command *command, cn_workspace *workspace) {
  norm_job job = {command->attrs.norm.extent, .grad = command->in[0].data, .x = command->in[1].data,
                  .out = command->out[0].data};
  if (!plan(&job, workspace)) return;
  const real *weight = command->in[2].data, *stats = command->in[3].data;
  for (int64_t c = 0; c < job.extent.size; c++) job.f.mean[c] = stats[2 * c];
  for_each_block(&job, sum_grads);
  real *weight_grad = command->out[1].data, *bias_grad = command->out[2].data;
  double samples = (double)(job.extent.outer * job.extent.inner);
  for (int64_t c = 0; c < job.extent.size; c++) {
    double grads = total_of(&job, job.sums, c), products = total_of(&job, job.products, c);
    double scale = 1 / sqrt(stats[2 * c + 1] + command->attrs.norm.eps);
    double gain = weight ? weight[c] * scale : scale;
    if (weight_grad) weight_grad[c] = (real)(products * scale);
    if (bias_grad) bias_grad[c] = (real)grads;
    job.f.gain[c] = (real)gain;
    job.f.slope[c] = (real)(-gain * products * scale * scale / samples);
    job.f.offset[c] = (real)(-gain * grads / samples);
  }
  if (command->out[0].present) for_each_block(&job, apply);
}
