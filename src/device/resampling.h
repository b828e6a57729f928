/* Where an interpolated element comes from, along one axis. */
#ifndef CN_DEVICE_RESAMPLING_H
#define CN_DEVICE_RESAMPLING_H

#include "device/base.h"

typedef enum cn_resampling_kind {
  CN_NEAREST,
  CN_LINEAR,        /* The elements are cells, and the outer edges of both grids meet. */
  CN_LINEAR_CORNERS /* The first and last elements of both grids meet. */
} cn_resampling_kind;

/* From [outer, size, inner] to [outer, count, inner]. */
typedef struct cn_resampling {
  int64_t outer, size, count, inner;
  double step; /* Between two results, in elements of the input. */
  cn_resampling_kind kind;
} cn_resampling;

/* A result is (1 - weight) * x[low] + weight * x[high], or x[low] for CN_NEAREST. Neither position
 * goes down from one result to the next. */
typedef struct cn_sources {
  int64_t low, high;
  double weight;
} cn_sources;

CN_SHARED cn_sources cn_sources_of(const cn_resampling *how, int64_t result) {
  int64_t last = how->size - 1;
  double at = how->step * (double)result;
  if (how->kind == CN_LINEAR) at = how->step * ((double)result + 0.5) - 0.5;
  /* PyTorch multiplies in float32, which decides the side of a boundary that a result falls on.
   * That cannot count far, though. */
  if (how->kind == CN_NEAREST && cn_max(how->size, how->count) < 1 << 22)
    at = (float)how->step * (float)result;
  if (at < 0) at = 0;
  int64_t low = cn_min((int64_t)at, last);
  cn_sources sources = {low, low, 0};
  if (how->kind != CN_NEAREST && low < last) {
    sources.high = low + 1;
    sources.weight = at - (double)low;
  }
  return sources;
}

#endif
