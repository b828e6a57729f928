#include "cpu/kernels/nn/conv/winograd.h"

/* The large tile evaluates polynomials at 0, P, -P, Q, -Q and infinity. These two lose far fewer
 * bits than the usual 1 and 2, and their powers are exact. */
#define P 0.6875
#define Q 1.5
#define PP (P * P)
#define QQ (Q * Q)
#define OVER_P (1 / (2 * PP * (PP - QQ)))
#define OVER_Q (1 / (2 * QQ * (QQ - PP)))

typedef enum factor { PIXELS, FILTER, RESULTS, FACTORS } factor;

/* B', G and A', for the small tile and the large. */
/* clang-format off */
static const double factors[2][FACTORS][MOST_SIDE][MOST_SIDE] = {
    {[PIXELS] = {{-1, 0, 1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}},
     [FILTER] = {{-1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}},
     [RESULTS] = {{1, 1, 1, 0}, {0, 1, -1, 1}}},
    {[PIXELS] = {{PP * QQ, 0, -PP - QQ, 0, 1, 0},
                 {0, -P * QQ, -QQ, P, 1, 0},
                 {0, P * QQ, -QQ, -P, 1, 0},
                 {0, -Q * PP, -PP, Q, 1, 0},
                 {0, Q * PP, -PP, -Q, 1, 0},
                 {0, PP * QQ, 0, -PP - QQ, 0, 1}},
     [FILTER] = {{1 / (PP * QQ), 0, 0},
                 {OVER_P, P * OVER_P, PP * OVER_P},
                 {OVER_P, -P * OVER_P, PP * OVER_P},
                 {OVER_Q, Q * OVER_Q, QQ * OVER_Q},
                 {OVER_Q, -Q * OVER_Q, QQ * OVER_Q},
                 {0, 0, 1}},
     [RESULTS] = {{1, 1, 1, 1, 1, 0},
                  {0, P, -P, Q, -Q, 0},
                  {0, PP, PP, QQ, QQ, 0},
                  {0, P * PP, -P * PP, Q * QQ, -Q * QQ, 1}}},
};
/* clang-format on */

/* One of the factors, or its transpose. It is a constant at every call, so that the compiler drops
 * its zeros and ones. */
typedef struct transform {
  int tile;
  factor which;
  bool is_transposed;
} transform;

CN_SHARED int size_of(transform m, bool of_result) {
  if (of_result != m.is_transposed) return m.which == RESULTS ? m.tile : side_of(m.tile);
  return m.which == FILTER ? KERNEL_SIDE : side_of(m.tile);
}

#define EACH UNROLL_FULLY(6)

CN_SHARED void transform_line(transform m, const vec *from, int64_t from_stride, vec *to,
                              int64_t to_stride) {
  const int terms = size_of(m, false), results = size_of(m, true);
  vec line[MOST_SIDE];
  EACH for (int j = 0; j < terms; j++) line[j] = from[j * from_stride];
  EACH for (int i = 0; i < results; i++) {
    vec sum = {0};
    bool is_first = true;
    EACH for (int j = terms - 1; j >= 0; j--) {
      real weight = (real)
          factors[m.tile == LARGE_TILE][m.which][m.is_transposed ? j : i][m.is_transposed ? i : j];
      if (weight == 0) continue;
      sum = is_first ? weight * line[j] : sum + weight * line[j];
      is_first = false;
    }
    to[i * to_stride] = sum;
  }
}

/* A square of vectors. */
typedef struct square {
  vec *data;
  int64_t row_stride, column_stride;
} square;

/* to = m * from * m' */
CN_SHARED void transform_square_by(transform m, square from, square to) {
  vec middle[MOST_SIDE][MOST_SIDE];
#pragma GCC unroll 1
  for (int j = 0; j < size_of(m, false); j++)
    transform_line(m, from.data + j * from.column_stride, from.row_stride, &middle[0][j],
                   MOST_SIDE);
#pragma GCC unroll 1
  for (int i = 0; i < size_of(m, true); i++)
    transform_line(m, middle[i], 1, to.data + i * to.row_stride, to.column_stride);
}

CN_SHARED void apply(int tile, factor which, bool is_transposed, square from, square to) {
  if (tile == LARGE_TILE) {
    transform_square_by((transform){LARGE_TILE, which, is_transposed}, from, to);
  } else {
    transform_square_by((transform){SMALL_TILE, which, is_transposed}, from, to);
  }
}

CN_SHARED square square_of(const vec *data, int side, int64_t stride) {
  return (square){(vec *)data, side * stride, stride};
}

/* The strips of a band that lie in one image, for one vector of channels. */
typedef struct piece {
  planes planes;
  int64_t first_row, rows; /* Of tiles. */
  vec *points;             /* Of its first tile. */
} piece;

static piece piece_at(const tiling *t, span strips, int64_t strip, images all, int64_t channel,
                      points matrices) {
  int64_t first_row = strip % t->rows;
  int64_t first_tile = (strip - strips.first) * t->columns;
  return (piece){{all.data + strip / t->rows * all.image_stride + channel * all.steps.channel,
                  cn_min(LANES, all.channels - channel), all.steps, all.height, all.width},
                 first_row,
                 cn_min(t->rows - first_row, strips.end - strip),
                 (vec *)(matrices.data + first_tile * matrices.row_stride + channel)};
}

CN_SHARED square points_at(const tiling *t, const piece *it, points matrices, int64_t row,
                           int64_t column) {
  return square_of(it->points + (row * t->columns + column) * (matrices.row_stride / LANES),
                   side_of(t->tile), matrices.point_stride / LANES);
}

static int64_t next_image(const tiling *t, int64_t strip) {
  return (strip / t->rows + 1) * t->rows;
}

/* Pixels come in windows that overlap, and gradients in the tiles themselves. */
CN_SHARED void transform_band(const tiling *t, span strips, images from, points to, vec *stage,
                              bool is_grad) {
  int64_t overlap = is_grad ? 0 : KERNEL_SIDE - 1;
  for (int64_t strip = strips.first; strip < strips.end; strip = next_image(t, strip)) {
    for (int64_t channel = 0; channel < from.channels; channel += LANES) {
      piece it = piece_at(t, strips, strip, from, channel, to);
      window area = {it.first_row * t->tile + (is_grad ? 0 : t->top), is_grad ? 0 : t->left,
                     it.rows * t->tile + overlap, t->columns * t->tile + overlap};
      gather_lanes(stage, &it.planes, area);
      for (int64_t row = 0; row < it.rows; row++) {
        for (int64_t column = 0; column < t->columns; column++) {
          square pixels = {stage + (row * area.columns + column) * t->tile, area.columns, 1};
          apply(t->tile, is_grad ? RESULTS : PIXELS, is_grad, pixels,
                points_at(t, &it, to, row, column));
        }
      }
    }
  }
}

void transform_pixels(const tiling *t, span strips, images from, points to, vec *stage) {
  transform_band(t, strips, from, to, stage, false);
}

void transform_grads(const tiling *t, span strips, images from, points to, vec *stage) {
  transform_band(t, strips, from, to, stage, true);
}

/* Adds the bias while it closes up rows of `stride` vectors. Returns zeros if all are finite. */
static vec finish_rows(vec *stage, int64_t rows, int64_t columns, int64_t stride, vec bias) {
  vec_mask bits = {0};
  for (int64_t row = 0; row < rows; row++) {
    for (int64_t column = 0; column < columns; column++) {
      vec result = stage[row * stride + column] + bias;
      stage[row * columns + column] = result;
      bits |= (vec_mask)(result * 0);
    }
  }
  return (vec)bits;
}

bool transform_results(const tiling *t, span strips, points from, images to, const real *bias,
                       vec *stage) {
  int64_t stride = t->columns * t->tile;
  vec check = {0};
  for (int64_t strip = strips.first; strip < strips.end; strip = next_image(t, strip)) {
    for (int64_t channel = 0; channel < to.channels; channel += LANES) {
      piece it = piece_at(t, strips, strip, to, channel, from);
      for (int64_t row = 0; row < it.rows; row++) {
        for (int64_t column = 0; column < t->columns; column++) {
          apply(t->tile, RESULTS, false, points_at(t, &it, from, row, column),
                (square){stage + (row * stride + column) * t->tile, stride, 1});
        }
      }
      vec offset = {0};
      if (bias) memcpy(&offset, bias + channel, (size_t)it.planes.count * sizeof(real));
      int64_t top = it.first_row * t->tile, rows = cn_min(it.rows * t->tile, to.height - top);
      check += finish_rows(stage, rows, to.width, stride, offset);
      scatter_lanes(&it.planes, stage, top, rows);
    }
  }
  return vec_sum(check) == 0;
}

void transform_filter(int tile, const vec *filter, int64_t tap_stride, vec *to,
                      int64_t point_stride) {
  apply(tile, FILTER, false, square_of(filter, KERNEL_SIDE, tap_stride),
        square_of(to, side_of(tile), point_stride));
}

bool transform_filter_grad(int tile, const vec *from, int64_t point_stride, vec *filter,
                           int64_t tap_stride) {
  apply(tile, FILTER, true, square_of(from, side_of(tile), point_stride),
        square_of(filter, KERNEL_SIDE, tap_stride));
  vec check = {0};
  for (int tap = 0; tap < KERNEL_AREA; tap++) check += filter[tap * tap_stride] * 0;
  return vec_sum(check) == 0;
}
