#include "cpu/kernels/nn/conv/lanes.h"

#include "cpu/kernels/nn/conv/conv.h"
#include "cpu/kernels/simd/partial.h"

/* Pixels are transposed in runs that ignore where rows end, so narrow images fill the squares. */
enum { RUN = 64 };

/* Planes often lie a multiple of 4 kB apart, and so only a few at a time fit the cache. */
static int64_t next_planes(int64_t remaining) {
  return remaining < 2 * (int64_t)SQUARE ? remaining : SQUARE;
}

static void read_run(vec *run, const planes *from, int64_t first, int64_t length) {
  for (int64_t lane = 0, count; lane < from->count; lane += count) {
    count = next_planes(from->count - lane);
    const real *pixels = from->data + lane * from->steps.channel + first;
    for (int64_t i = 0; i < count; i++)
      prefetch_to_read(pixels + i * from->steps.channel + RUN, RUN);
    transpose_block((real *)run + lane, LANES, pixels, from->steps.channel, count, length);
  }
}

CN_SHARED vec *clear_until(vec *from, vec *end) {
  for (; from < end; from++) {
    *from = (vec){0};
    __asm__(""); /* The gaps are too short for a call to memset. */
  }
  return end;
}

/* Channels that lie last are vectors already. The next ones are fetched, since they come next. */
static vec *load_pixels(vec *to, const planes *from, int64_t first, int64_t count) {
  int64_t step = from->steps.pixel, lanes = from->count;
  const real *pixel = from->data + first * step;
  for (; count > 0 && lanes == LANES; count--, pixel += step) {
    prefetch_to_read(pixel + LINE_REALS, 1);
    *to++ = vec_load(pixel);
  }
  for (; count > 0; count--, pixel += step) *to++ = vec_load_first(pixel, lanes);
  return to;
}

static void store_pixels(const planes *to, const vec *from, int64_t first, int64_t count) {
  int64_t step = to->steps.pixel, lanes = to->count;
  real *pixel = to->data + first * step;
  for (; count > 0 && lanes == LANES; count--, pixel += step) {
    prefetch_to_write(pixel + LINE_REALS, 1);
    vec_store(pixel, *from++);
  }
  for (; count > 0; count--, pixel += step) vec_store_first(pixel, *from++, lanes);
}

void gather_lanes(vec *to, const planes *from, window area) {
  span rows = inside(area.rows, 1, area.top, from->height);
  span columns = inside(area.columns, 1, area.left, from->width);
  vec run[RUN], *written = to;
  if (from->count < LANES && is_planar(from->steps)) memset(run, 0, sizeof run);
  int64_t end = (area.top + rows.end) * from->width, run_first = 0, run_end = 0;
  for (int64_t row = rows.first; row < rows.end; row++) {
    written = clear_until(written, to + row * area.columns + columns.first);
    int64_t pixel = (area.top + row) * from->width + area.left + columns.first;
    if (!is_planar(from->steps)) {
      written = load_pixels(written, from, pixel, columns.end - columns.first);
      continue;
    }
    for (int64_t row_end = pixel + columns.end - columns.first; pixel < row_end;) {
      if (pixel >= run_end) {
        run_first = pixel;
        run_end = cn_min(pixel + RUN, end);
        read_run(run, from, run_first, run_end - run_first);
      }
      for (int64_t last = cn_min(row_end, run_end); pixel < last; pixel++) {
        *written++ = run[pixel - run_first];
        __asm__("");
      }
    }
  }
  clear_until(written, to + area.rows * area.columns);
}

void scatter_lanes(const planes *to, const vec *from, int64_t top, int64_t rows) {
  if (!is_planar(to->steps)) {
    store_pixels(to, from, top * to->width, rows * to->width);
    return;
  }
  for (int64_t lane = 0, count; lane < to->count; lane += count) {
    count = next_planes(to->count - lane);
    transpose_block(to->data + lane * to->steps.channel + top * to->width, to->steps.channel,
                    (const real *)from + lane, LANES, rows * to->width, count);
  }
}
