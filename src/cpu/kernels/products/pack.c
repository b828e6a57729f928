#include "cpu/kernels/products/pack.h"

#include "cpu/kernels/simd/halves.h"
#include "cpu/kernels/simd/transpose.h"

/* The lines of both operands lie too far apart for the processor to fetch ahead by itself. */
enum { B_RUN = 8, PREFETCHED_COLUMNS = 16, PREFETCHED_DEPTH = 4 * LINE_REALS };

void pack_b(real *panels, int64_t panel_depth, matrix b, int64_t depth, int64_t columns) {
  int64_t whole = columns / TILE_COLUMNS * TILE_COLUMNS;
  if (whole < columns)
    memset(panels + whole * panel_depth, 0, (size_t)(depth * TILE_COLUMNS) * sizeof(real));
  if (b.column_stride != 1) {
    for (int64_t j = 0; j < columns; j += TILE_COLUMNS) {
      for (int64_t next = j + TILE_COLUMNS; next < cn_min(j + 2 * TILE_COLUMNS, columns); next++)
        prefetch_to_read(b.data + next * b.column_stride, cn_min(depth, PREFETCHED_DEPTH));
      transpose_block(panels + j * panel_depth, TILE_COLUMNS, b.data + j * b.column_stride,
                      b.column_stride, cn_min(TILE_COLUMNS, columns - j), depth);
    }
    return;
  }
  /* A few rows at a time: reads run along rows, and writes along panels. */
  for (int64_t first = 0; first < depth; first += B_RUN) {
    int64_t last = cn_min(depth, first + B_RUN);
    for (int64_t j = 0; j < whole; j += TILE_COLUMNS) {
      for (int64_t k = first; k < last; k++) {
        const real *from = b.data + k * b.row_stride + j;
        real *to = panels + j * panel_depth + k * TILE_COLUMNS;
        prefetch_to_read(from + B_RUN * b.row_stride, TILE_COLUMNS);
        vec_store(to, vec_load(from));
        vec_store(to + LANES, vec_load(from + LANES));
      }
    }
    for (int64_t k = first; whole < columns && k < last; k++) {
      for (int64_t j = whole; j < columns; j++)
        panels[whole * panel_depth + k * TILE_COLUMNS + j - whole] = b.data[k * b.row_stride + j];
    }
  }
}

#if CN_REAL_BITS == 32
CN_SHARED void widen_line(real *to, const uint16_t *from, cn_dtype dtype, int64_t length) {
  for (int64_t i = 0; i < length && length < LANES; i++) to[i] = narrow_to_real(from[i], dtype);
  for (int64_t next = 0; next < length && length >= LANES; next += LANES) {
    int64_t i = cn_min(next, length - LANES);
    vec_store(to + i, vec_load_narrow(from + i, dtype));
  }
}
#endif

void widen_lines(real *to, int64_t to_stride, const void *from, int64_t stride, cn_dtype dtype,
                 int64_t lines, int64_t length) {
  for (int64_t line = 0; line < lines; line++, to += to_stride) {
    if (dtype == REAL_DTYPE) copy_reals(to, (const real *)from + line * stride, length);
#if CN_REAL_BITS == 32
    const uint16_t *narrow = (const uint16_t *)from + line * stride;
    if (dtype == CN_BFLOAT16) widen_line(to, narrow, CN_BFLOAT16, length);
    if (dtype == CN_FLOAT16) widen_line(to, narrow, CN_FLOAT16, length);
#endif
  }
}

/* A narrow b is widened into the nearest cache, a few lines at a time, and packed from there. */
void pack_stored_panels(real *panels, stored_matrix b, int64_t depth, int64_t columns) {
  if (b.dtype == REAL_DTYPE) {
    pack_panels(panels, (matrix){b.data, b.row_stride, b.column_stride}, depth, columns);
    return;
  }
  enum { LENGTH = 128, STRIDE = LENGTH + LINE_REALS };
  _Alignas(64) real buffer[TILE_COLUMNS * STRIDE];
  real *wide = buffer;
  OPAQUE(wide); /* The analyzer cannot see that vectors fill it. */
  bool by_rows = b.column_stride == 1;
  int64_t lines = by_rows ? depth : columns, length = by_rows ? columns : depth;
  int64_t stride = by_rows ? b.row_stride : b.column_stride;
  for (int64_t line = 0; line < lines; line += TILE_COLUMNS) {
    for (int64_t at = 0; at < length; at += LENGTH) {
      int64_t count = cn_min(TILE_COLUMNS, lines - line), run = cn_min(LENGTH, length - at);
      const uint16_t *from = (const uint16_t *)b.data + line * stride + at;
      for (int64_t next = TILE_COLUMNS; next < cn_min(2 * TILE_COLUMNS, lines - line); next++) {
        for (int64_t i = 0; i < run; i += 32) __builtin_prefetch(from + next * stride + i, 0, 2);
      }
      widen_lines(wide, STRIDE, from, stride, b.dtype, count, run);
      if (by_rows) {
        pack_b(panels + at * depth + line * TILE_COLUMNS, depth, row_major(wide, STRIDE), count,
               run);
      } else {
        pack_b(panels + line * depth + at * TILE_COLUMNS, depth,
               transposed(row_major(wide, STRIDE)), run, count);
      }
    }
  }
}

/* The common case of pack_a, with no branch inside. */
static void pack_whole_block(real *restrict panels, int64_t panel_depth, matrix a, int64_t depth) {
  for (int64_t k = 0; k < depth; k++) {
    const real *restrict from = a.data + k * a.column_stride;
    for (int64_t row = 0; row <= A_BLOCK_ROWS; row += LINE_REALS)
      __builtin_prefetch(from + PREFETCHED_COLUMNS * a.column_stride + row);
#pragma GCC unroll 8
    for (int64_t row = 0; row < A_BLOCK_ROWS; row += TILE_ROWS) {
      real *to = panels + row * panel_depth + k * TILE_ROWS;
      /* A whole register moves faster, if there is more to read and the next k overwrites it. */
      if ((int)SQUARE >= TILE_ROWS && row + SQUARE <= A_BLOCK_ROWS && k + 1 < depth) {
        memcpy(to, from + row, SQUARE * sizeof(real));
      } else {
        memcpy(to, from + row, TILE_ROWS * sizeof(real));
      }
    }
  }
}

void pack_a(real *restrict panels, int64_t panel_depth, matrix a, int64_t rows, int64_t depth) {
  if (rows == A_BLOCK_ROWS) {
    pack_whole_block(panels, panel_depth, a, depth);
    return;
  }
  for (int64_t k = 0; k < depth; k++) {
    const real *restrict from = a.data + k * a.column_stride;
    real *to = panels + k * TILE_ROWS;
    for (int64_t row = 0, count; row < rows; row += count, to += panel_depth * TILE_ROWS) {
      count = next_rows(rows - row);
      if (row + TILE_ROWS <= rows) {
        memcpy(to, from + row, TILE_ROWS * sizeof(real));
      } else {
        for (int64_t r = 0; r < count; r++) to[r] = from[row + r];
      }
    }
  }
}
