/* A channel's rows are first staged with their padding, and dealt out by column into one phase for
 * each step of the stride. Whatever the stride, a kernel position then reads each output row as one
 * contiguous run, which moves in whole vectors. */
#include "cpu/kernels/nn/conv/patches.h"

patch_layout plan_patches(const conv_problem *conv, int64_t band_rows) {
  patch_layout p = {*conv};
  const cn_conv_geometry *geometry = &conv->geometry;
  int64_t out_width = conv->out_width;
  int64_t reach = (conv->kernel_width - 1) * geometry->dilation[1];
  int64_t whole_vectors = cn_round_up(out_width, LANES);
  /* The last row's vectors may run over. An odd number of pairs spreads lines over the cache. */
  p.line_stride =
      (cn_ceil_div((band_rows - 1) * out_width + whole_vectors, 2 * LANES) | 1) * 2 * LANES;
  p.phases = cn_min(geometry->stride[1], reach + 1);
  p.phase_stride = cn_round_up(whole_vectors + reach / geometry->stride[1], LANES);
  /* Padding never takes rows: the image's own are staged, and then one of zeros. */
  double staged_rows = (double)cn_min(spanned(conv, 0, band_rows), conv->height) + 1;
  /* A wild geometry then fails to get its memory, rather than overflowing. */
  p.stage_reals =
      (int64_t)fmin(staged_rows * (double)p.phases * (double)p.phase_stride, CN_MAX_ELEMENTS);
  return p;
}

typedef enum direction { UNFOLD, FOLD } direction;

/* A band's place in the image, and where it is staged. */
typedef struct staging {
  const patch_layout *layout;
  int64_t out_rows;
  int64_t top; /* The image row under the band's first kernel row; negative in the padding. */
  span rows;   /* The image rows that are staged. */
  int64_t row_stride;
  real *stage;
} staging;

static staging stage_band(const patch_layout *p, int64_t first_row, int64_t out_rows, real *stage) {
  int64_t top = first_row * p->conv.geometry.stride[0] - p->conv.geometry.padding[0];
  span rows = {cn_clamp(top, 0, p->conv.height),
               cn_clamp(top + spanned(&p->conv, 0, out_rows), 0, p->conv.height)};
  return (staging){p, out_rows, top, rows, p->phases * p->phase_stride, stage};
}

static void clear_stage(const staging *s) {
  memset(s->stage, 0, (size_t)((s->rows.end - s->rows.first + 1) * s->row_stride) * sizeof(real));
}

CN_SHARED void move_phase(direction way, const staging *s, real *staged, real *pixels,
                          int64_t stride, int64_t count) {
  int64_t width = s->layout->conv.width, row_stride = s->row_stride;
  for (int64_t rows = s->rows.end - s->rows.first; rows > 0;
       rows--, staged += row_stride, pixels += width) {
    INDEPENDENT
    for (int64_t i = 0; i < count; i++) {
      if (way == UNFOLD) {
        staged[i] = pixels[i * stride];
      } else {
        pixels[i * stride] += staged[i];
      }
    }
  }
}

/* Between one channel of the image and the stage. */
CN_SHARED void move_channel(direction way, const staging *s, real *plane) {
  const patch_layout *p = s->layout;
  int64_t stride = p->conv.geometry.stride[1];
  for (int64_t phase = 0; phase < p->phases; phase++) {
    int64_t shift = phase - p->conv.geometry.padding[1];
    span columns = inside(p->phase_stride, stride, shift, p->conv.width);
    int64_t count = columns.end - columns.first;
    if (count == 0) continue;
    real *staged = s->stage + phase * p->phase_stride + columns.first;
    real *pixels = plane + s->rows.first * p->conv.width + columns.first * stride + shift;
    /* The two common strides become constants, so their loops vectorize. */
    if (stride == 1) {
      move_phase(way, s, staged, pixels, 1, count);
    } else if (stride == 2) {
      move_phase(way, s, staged, pixels, 2, count);
    } else {
      move_phase(way, s, staged, pixels, stride, count);
    }
  }
}

/* Between the stage, from a kernel position's column on, and that position's line. */
CN_SHARED void move_line(direction way, const staging *s, real *line, real *staged,
                         int64_t image_row, vec_mask in_last_vector) {
  const int64_t width = s->layout->conv.out_width, step = s->layout->conv.geometry.stride[0];
  const int64_t staged_rows = s->rows.end - s->rows.first, row_stride = s->row_stride;
  int64_t row = image_row - s->rows.first;
  for (int64_t left = s->out_rows; left > 0; left--, row += step, line += width) {
    real *run = staged + (row >= 0 && row < staged_rows ? row : staged_rows) * row_stride;
    /* Unfolding may write past a row's end, since the next row overwrites that. */
    for (int64_t i = 0;; i += LANES) {
      bool last = i + LANES >= width;
      if (way == UNFOLD) {
        vec_store(line + i, vec_load(run + i));
      } else {
        vec patch = vec_load(line + i);
        vec_store(run + i,
                  vec_load(run + i) + (last ? (vec)((vec_mask)patch & in_last_vector) : patch));
      }
      if (last) break;
    }
  }
}

CN_SHARED void move_patches(direction way, const staging *s, real *patches, real *image) {
  const patch_layout *p = s->layout;
  const cn_conv_geometry *g = &p->conv.geometry;
  vec_mask in_last_vector;
  for (int lane = 0; lane < LANES; lane++)
    in_last_vector[lane] = lane <= (p->conv.out_width - 1) % LANES ? -1 : 0;

  for (int64_t channel = 0; channel < p->conv.in_channels; channel++) {
    real *plane = image + channel * p->conv.height * p->conv.width;
    real *lines = patches + channel * p->conv.kernel_height * p->conv.kernel_width * p->line_stride;
    /* Unfolding never writes to the padding, so that stays zero. */
    if (way == FOLD || channel == 0) clear_stage(s);
    if (way == UNFOLD) move_channel(way, s, plane);
    for (int64_t column = 0; column < p->conv.kernel_width; column++) {
      int64_t reach = column * g->dilation[1];
      real *staged = s->stage + reach % g->stride[1] * p->phase_stride + reach / g->stride[1];
      for (int64_t row = 0; row < p->conv.kernel_height; row++) {
        move_line(way, s, lines + (row * p->conv.kernel_width + column) * p->line_stride, staged,
                  s->top + row * g->dilation[0], in_last_vector);
      }
    }
    if (way == FOLD) move_channel(way, s, plane);
  }
}

void unfold_patches(const patch_layout *layout, real *patches, const real *image, int64_t first_row,
                    int64_t rows, real *stage) {
  staging s = stage_band(layout, first_row, rows, stage);
  move_patches(UNFOLD, &s, patches, (real *)image);
}

void fold_patches(const patch_layout *layout, real *image, const real *patches, int64_t first_row,
                  int64_t rows, real *stage) {
  staging s = stage_band(layout, first_row, rows, stage);
  move_patches(FOLD, &s, (real *)patches, image);
}
