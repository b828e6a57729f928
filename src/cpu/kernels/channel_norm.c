/* Batch norm over x [outer, channels, inner]. A task takes a block of whole channels. */
#include "cpu/kernels/vec.h"

/* With inner == 1 a block's channels lie side by side, and the loops vectorize across them. */
enum { CHANNEL_BLOCK = 64 };

typedef struct block {
  cn_extent extent;
  int64_t first, count;
} block;

static int64_t start_of(const block *b, int64_t outer, int64_t channel) {
  return (outer * b->extent.size + b->first + channel) * b->extent.inner;
}

typedef enum term { SHIFTED, SHIFTED_SQUARE, SHIFTED_PRODUCT } term;

/* Each channel's sum of x - shift, alone, squared, or times z. */
CN_SHARED void sum_channels(const block *b, term kind, const real *x, const real *z,
                            const real *shifts, double *restrict sums) {
  int64_t inner = b->extent.inner;
  for (int64_t c = 0; c < b->count; c++) sums[c] = 0;
  for (int64_t outer = 0; outer < b->extent.outer; outer++) {
    const real *xs = x + start_of(b, outer, 0), *zs = z + start_of(b, outer, 0);
    if (inner == 1) {
      for (int64_t c = 0; c < b->count; c++) {
        real shifted = xs[c] - shifts[c];
        sums[c] += kind == SHIFTED ? shifted : shifted * (kind == SHIFTED_SQUARE ? shifted : zs[c]);
      }
      continue;
    }
    for (int64_t c = 0; c < b->count; c++, xs += inner, zs += inner) {
      if (kind == SHIFTED) sums[c] += sum_shifted(xs, zs, shifts[c], inner);
      if (kind == SHIFTED_SQUARE) sums[c] += sum_shifted_squares(xs, zs, shifts[c], inner);
      if (kind == SHIFTED_PRODUCT) sums[c] += sum_shifted_products(xs, zs, shifts[c], inner);
    }
  }
}

/* out = (x - mean) * slope + offset, plus seed * gain if there is a seed. */
typedef struct affine {
  real mean[CHANNEL_BLOCK], slope[CHANNEL_BLOCK], offset[CHANNEL_BLOCK], gain[CHANNEL_BLOCK];
} affine;

CN_SHARED void apply(const block *b, const affine *f, real *restrict out, const real *x,
                     const real *seed) {
  for (int64_t outer = 0; outer < b->extent.outer; outer++) {
    for (int64_t c = 0; c < b->count; c++) {
      int64_t start = start_of(b, outer, c);
      real mean = f->mean[c], slope = f->slope[c], offset = f->offset[c],
           gain = seed ? f->gain[c] : 0;
      for (int64_t i = start; i < start + b->extent.inner; i++) {
        real value = (x[i] - mean) * slope + offset;
        out[i] = seed ? value + seed[i] * gain : value;
      }
    }
  }
}

static const real no_shift[CHANNEL_BLOCK];

static void normalize_channels(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  block b = {command->attrs.norm.extent, begin, end - begin};
  const real *x = command->in[0].data, *weight = command->in[1].data, *bias = command->in[2].data;
  real *stats = (real *)command->out[1].data + 2 * begin;
  double samples = (double)(b.extent.outer * b.extent.inner);
  double sums[CHANNEL_BLOCK];
  affine f;

  sum_channels(&b, SHIFTED, x, x, no_shift, sums);
  for (int64_t c = 0; c < b.count; c++) stats[2 * c] = f.mean[c] = (real)(sums[c] / samples);
  sum_channels(&b, SHIFTED_SQUARE, x, x, f.mean, sums);
  for (int64_t c = 0; c < b.count; c++) {
    stats[2 * c + 1] = (real)(sums[c] / samples);
    f.slope[c] = (real)((weight ? weight[begin + c] : 1) /
                        sqrt(sums[c] / samples + command->attrs.norm.eps));
    f.offset[c] = bias ? bias[begin + c] : 0;
  }
  apply(&b, &f, command->out[0].data, x, NULL);
}

static void backward_channels(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  block b = {command->attrs.norm.extent, begin, end - begin};
  const real *seed = command->in[0].data, *x = command->in[1].data, *weight = command->in[2].data;
  const real *stats = (const real *)command->in[3].data + 2 * begin;
  real *weight_grad = command->out[1].data, *bias_grad = command->out[2].data;
  double samples = (double)(b.extent.outer * b.extent.inner);
  double seed_sums[CHANNEL_BLOCK], product_sums[CHANNEL_BLOCK];
  affine f;

  for (int64_t c = 0; c < b.count; c++) f.mean[c] = stats[2 * c];
  sum_channels(&b, SHIFTED, seed, seed, no_shift, seed_sums);
  sum_channels(&b, SHIFTED_PRODUCT, x, seed, f.mean, product_sums);
  for (int64_t c = 0; c < b.count; c++) {
    double scale = 1 / sqrt(stats[2 * c + 1] + command->attrs.norm.eps);
    double gain = weight ? weight[begin + c] * scale : scale;
    if (weight_grad) weight_grad[begin + c] = (real)(product_sums[c] * scale);
    if (bias_grad) bias_grad[begin + c] = (real)seed_sums[c];
    f.gain[c] = (real)gain;
    f.slope[c] = (real)(-gain * product_sums[c] * scale * scale / samples);
    f.offset[c] = (real)(-gain * seed_sums[c] / samples);
  }
  if (command->out[0].present) apply(&b, &f, command->out[0].data, x, seed);
}

static void for_each_block(const cn_command *command, cn_task *task) {
  cn_extent extent = command->attrs.norm.extent;
  /* A block spans at least a cache line or two of each sample. */
  int64_t channels =
      cn_max(cn_grain(2 * extent.outer * extent.inner), 32 / cn_max(extent.inner, 1));
  cn_parallel(extent.size, cn_min(channels, CHANNEL_BLOCK), task, command);
}

void VARIANT(channel_norm)(const cn_command *command, cn_workspace *workspace) {
  for_each_block(command, normalize_channels);
}

void VARIANT(channel_norm_backward)(const cn_command *command, cn_workspace *workspace) {
  for_each_block(command, backward_channels);
}
