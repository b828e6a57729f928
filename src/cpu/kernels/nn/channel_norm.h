/* Batch norm takes the moments of each part of the batch, fits a line for each channel to those,
 * and applies it. */
#ifndef CN_CPU_CHANNEL_NORM_H
#define CN_CPU_CHANNEL_NORM_H

#include "cpu/kernels/simd/vec.h"

enum { MOST_BLOCK_CHANNELS = 64 };

typedef struct norm_job {
  cn_extent extent;
  bool is_channels_last;
  int64_t part_length, parts;
  const real *x, *grad;
  const real *stats;
  /* [parts, 2, channels]: the mean of x, and that of the squares around it. On the way back, the
   * means of grad, and of grad * (x - the batch's mean). */
  real *moments;
  real *coefficients, *out;
} norm_job;

static inline double samples_in(const norm_job *job, int64_t part) {
  int64_t length = cn_min(job->part_length, job->extent.outer - part * job->part_length);
  return (double)(length * job->extent.inner);
}

#define take_moments VARIANT(take_moments)
void take_moments(const norm_job *job);

#endif
