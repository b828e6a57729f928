/* Batch norm's sums. Those over an image have the same bits in both layouts: each of LANES running
 * sums takes every LANES-th pixel, and they are then folded as vec_sum folds its lanes. */
#include "cpu/kernels/nn/channel_norm.h"

enum {
  RUN = 512,        /* Pixels that are summed as reals, before they join a double. */
  SIDE_BY_SIDE = 4, /* Planes, whose sums hide each other's latency. */
};

typedef enum term { VALUES, SQUARES, PRODUCTS } term;

#define TERM(kind, deviation, z) \
  ((kind) == VALUES ? (z) : (deviation) * ((kind) == SQUARES ? (deviation) : (z)))
#define EVERY UNROLL_FULLY(16)

/* Some channels of one sample. The terms are z, (x - shift)^2, or (x - shift) * z. */
typedef struct block {
  int64_t channels, pixels, pixel_stride;
  const real *x, *z, *shifts;
  double *totals;
} block;

/* The last vector overlaps the one before it, so what is left over goes to the last lanes. */
CN_SHARED void add_planes(const block *b, term kind) {
  for (int64_t c = 0; c < b->channels; c += SIDE_BY_SIDE) {
    for (int64_t first = 0; first < b->pixels; first += RUN) {
      int64_t end = cn_min(first + RUN, b->pixels), i = first, starts[SIDE_BY_SIDE];
      vec sums[SIDE_BY_SIDE], shifts[SIDE_BY_SIDE];
      EVERY for (int j = 0; j < SIDE_BY_SIDE; j++) {
        starts[j] = cn_min(c + j, b->channels - 1) * b->pixels;
        shifts[j] = vec_splat(b->shifts[cn_min(c + j, b->channels - 1)]);
        sums[j] = (vec){0};
      }
      for (; i + LANES <= end; i += LANES) {
        EVERY for (int j = 0; j < SIDE_BY_SIDE; j++) {
          vec deviation = vec_load(b->x + starts[j] + i) - shifts[j];
          sums[j] += TERM(kind, deviation, vec_load(b->z + starts[j] + i));
        }
      }
      EVERY for (int j = 0; j < SIDE_BY_SIDE; j++) {
        if (i < end) {
          int64_t last = starts[j] + end - LANES;
          vec deviation = vec_last(vec_load(b->x + last) - shifts[j], end - i);
          sums[j] += TERM(kind, deviation, vec_last(vec_load(b->z + last), end - i));
        }
        if (c + j < b->channels) b->totals[c + j] += vec_sum(sums[j]);
      }
    }
  }
}

CN_SHARED void add_pixels(const block *b, term kind) {
  for (int64_t first = 0; first < b->pixels; first += RUN) {
    for (int64_t next = 0; next < b->channels; next += LANES) {
      int64_t c = cn_min(next, b->channels - LANES), end = cn_min(first + RUN, b->pixels);
      vec sums[LANES], shift = vec_load(b->shifts + c);
      EVERY for (int lane = 0; lane < LANES; lane++) sums[lane] = (vec){0};
      for (int64_t i = first, at = i * b->pixel_stride + c; i < end; i += LANES) {
        int64_t skipped = cn_max(i + LANES - end, 0);
        EVERY for (int lane = 0; lane < LANES; lane++) {
          if (lane < skipped) continue;
          vec deviation = vec_load(b->x + at) - shift;
          sums[lane] += TERM(kind, deviation, vec_load(b->z + at));
          at += b->pixel_stride;
        }
      }
      EVERY for (int half = LANES / 2; half > 0; half /= 2) {
        EVERY for (int lane = 0; lane < half; lane++) sums[lane] += sums[lane + half];
      }
      real folded[LANES];
      vec_store(folded, sums[0]);
      for (int64_t lane = next - c; lane < LANES; lane++) b->totals[c + lane] += folded[lane];
    }
  }
}

/* With one pixel, the loop vectorizes across the channels. */
CN_SHARED void add_few_pixels(const block *b, term kind, int64_t pixels) {
  double *restrict totals = b->totals;
  for (int64_t c = 0; c < b->channels; c++) {
    real sum = 0;
    for (int64_t i = c * pixels; i < (c + 1) * pixels; i++)
      sum += TERM(kind, b->x[i] - b->shifts[c], b->z[i]);
    totals[c] += sum;
  }
}

CN_SHARED void take_means(const norm_job *job, int64_t part, int64_t first, int64_t channels,
                          term kind, const real *shifts, real *means) {
  cn_extent e = job->extent;
  double totals[MOST_BLOCK_CHANNELS];
  for (int64_t c = 0; c < channels; c++) totals[c] = 0;
  int64_t end = cn_min((part + 1) * job->part_length, e.outer);
  for (int64_t sample = part * job->part_length; sample < end; sample++) {
    int64_t start = sample * e.size * e.inner + first * (job->is_channels_last ? 1 : e.inner);
    block b = {channels, e.inner, e.size, job->x + start, (job->grad ? job->grad : job->x) + start,
               shifts,   totals};
    if (job->is_channels_last) {
      add_pixels(&b, kind);
    } else if (e.inner >= CN_LEAST_NORM_VECTOR) {
      add_planes(&b, kind);
    } else if (e.inner == 1) {
      add_few_pixels(&b, kind, 1);
    } else {
      add_few_pixels(&b, kind, e.inner);
    }
  }
  double samples = samples_in(job, part);
  for (int64_t c = 0; c < channels; c++) means[c] = (real)(totals[c] / samples);
}

/* A block of planes should stay in cache between its two sums, and span a cache line or two. */
static int64_t block_count(const norm_job *job) {
  int64_t wanted = cn_round_up(cn_grain(job->part_length * job->extent.inner), SIDE_BY_SIDE);
  if (job->is_channels_last || job->part_length > 1)
    wanted = cn_max(wanted, 2 * (int64_t)CN_LEAST_NORM_VECTOR);
  return cn_ceil_div(job->extent.size, cn_min(wanted, MOST_BLOCK_CHANNELS));
}

static void take_blocks(const void *job_address, int64_t begin, int64_t end, int worker) {
  const norm_job *job = job_address;
  int64_t size = job->extent.size, blocks = block_count(job);
  for (int64_t task = begin; task < end; task++) {
    int64_t part = task / blocks, first = task % blocks * size / blocks;
    int64_t channels = (task % blocks + 1) * size / blocks - first;
    real *means = job->moments + 2 * part * size + first, shifts[MOST_BLOCK_CHANNELS] = {0};
    take_means(job, part, first, channels, VALUES, shifts, means);
    if (job->grad) {
      for (int64_t c = 0; c < channels; c++) shifts[c] = job->stats[2 * (first + c)];
      take_means(job, part, first, channels, PRODUCTS, shifts, means + size);
    } else {
      take_means(job, part, first, channels, SQUARES, means, means + size);
    }
  }
}

void take_moments(const norm_job *job) {
  int64_t blocks = block_count(job);
  if (blocks == 0) return;
  int64_t elements = job->part_length * job->extent.inner * job->extent.size / blocks;
  cn_parallel(job->parts * blocks, cn_grain(2 * elements), take_blocks, job);
}
