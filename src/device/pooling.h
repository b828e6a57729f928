/* Where the windows of a 2-d pooling lie. Every device works from these definitions. */
#ifndef CN_DEVICE_POOLING_H
#define CN_DEVICE_POOLING_H

#include "device/dtype.h"

/* Each number is below 2^31. A kernel of 0 means adaptive: `out` windows share the axis evenly,
 * with no padding and a dilation of 1. */
typedef struct cn_pooling_axis {
  int64_t size, out, kernel, stride, padding, dilation;
} cn_pooling_axis;

typedef struct cn_pooling {
  int64_t planes;
  cn_pooling_axis rows, columns;
  /* A tap is a place in a window: (row << column_bits) | column. */
  int column_bits;
  /* An average divides by `divisor`; if that is 0, by the number of elements in the window. */
  double divisor;
  bool counts_padding;
} cn_pooling;

/* From `first` up to, but not including, `end`. */
typedef struct cn_interval {
  int64_t first, end;
} cn_interval;

/* One window along one axis. Place p is at position origin + p * dilation. */
typedef struct cn_span {
  int64_t origin;
  cn_interval inside;   /* The places that are not padding. */
  int64_t padded_count; /* Its places, less any beyond even the padding. */
} cn_span;

/* How many places lie within a distance. Dilation is rare, and division is slow. */
CN_SHARED int64_t cn_places_within(const cn_pooling_axis *axis, int64_t distance) {
  return axis->dilation > 1 ? cn_ceil_div(distance, axis->dilation) : distance;
}

CN_SHARED cn_span cn_span_of(const cn_pooling_axis *axis, int64_t window) {
  cn_span span = {window * axis->stride - axis->padding, {0, axis->kernel}, axis->kernel};
  if (axis->kernel == 0) {
    span.origin = window * axis->size / axis->out;
    span.inside.end = cn_ceil_div((window + 1) * axis->size, axis->out) - span.origin;
    span.padded_count = span.inside.end;
    return span;
  }
  if (span.origin < 0) span.inside.first = cn_places_within(axis, -span.origin);
  int64_t room = axis->size - span.origin;
  if ((axis->kernel - 1) * axis->dilation >= room) {
    span.inside.end = cn_places_within(axis, room);
    span.padded_count = cn_min(axis->kernel, room + axis->padding);
  }
  return span;
}

/* The windows that start at or before a position and end at or after it. */
CN_SHARED cn_interval cn_windows_over(const cn_pooling_axis *axis, int64_t position) {
  cn_interval windows;
  if (axis->kernel == 0) {
    windows.first = position * axis->out / axis->size;
    windows.end = cn_ceil_div((position + 1) * axis->out, axis->size);
  } else {
    int64_t padded = position + axis->padding, reach = (axis->kernel - 1) * axis->dilation;
    windows.first = cn_ceil_div(cn_max(padded - reach, 0), axis->stride);
    windows.end = cn_min(padded / axis->stride + 1, axis->out);
  }
  return windows;
}

CN_SHARED double cn_window_divisor(const cn_pooling *pooling, cn_span rows, cn_span columns) {
  if (pooling->divisor != 0) return pooling->divisor;
  if (pooling->counts_padding) return (double)(rows.padded_count * columns.padded_count);
  return (double)((rows.inside.end - rows.inside.first) *
                  (columns.inside.end - columns.inside.first));
}

CN_SHARED int32_t cn_tap(const cn_pooling *pooling, int64_t row, int64_t column) {
  return (int32_t)((row << pooling->column_bits) | column);
}

/* One byte is enough for windows up to 16 by 16. */
CN_SHARED cn_dtype cn_tap_dtype(const cn_pooling *pooling) {
  return pooling->rows.kernel << pooling->column_bits <= UINT8_MAX + 1 ? CN_UINT8 : CN_INT32;
}

CN_SHARED int32_t cn_load_tap(const cn_pooling *pooling, const void *taps, int64_t index) {
  return cn_tap_dtype(pooling) == CN_UINT8 ? ((const uint8_t *)taps)[index]
                                           : ((const int32_t *)taps)[index];
}

CN_SHARED void cn_store_tap(const cn_pooling *pooling, void *taps, int64_t index, int32_t tap) {
  if (cn_tap_dtype(pooling) == CN_UINT8) {
    ((uint8_t *)taps)[index] = (uint8_t)tap;
  } else {
    ((int32_t *)taps)[index] = tap;
  }
}

/* Where a tap of window (row, column) lies in its plane, or -1 if it lies beyond. */
CN_SHARED int64_t cn_tap_offset(const cn_pooling *pooling, int64_t row, int64_t column,
                                int32_t tap) {
  const cn_pooling_axis *rows = &pooling->rows, *columns = &pooling->columns;
  int64_t down = tap >> pooling->column_bits, across = tap - (down << pooling->column_bits);
  int64_t y = row * rows->stride - rows->padding + down * rows->dilation;
  int64_t x = column * columns->stride - columns->padding + across * columns->dilation;
  return y < rows->size && x < columns->size ? y * columns->size + x : -1;
}

#endif
