#ifndef CN_CPU_TRANSPOSE_H
#define CN_CPU_TRANSPOSE_H

#include "cpu/kernels/simd/vec.h"

/* Wider squares would leave more blocks to the scalar loop. */
enum { SQUARE = (VEC_BYTES < 32 ? VEC_BYTES : 32) / sizeof(real) };

/* Transposes SQUARE by SQUARE elements. */
CN_SHARED void transpose_square(real *to, int64_t to_stride, const real *from,
                                int64_t from_stride) {
#if defined(__AVX2__) && CN_REAL_BITS == 32
  /* Loading rows r and r + 4 into one register's halves leaves two 4x4 transposes side by side. */
  for (int64_t half = 0; half < 8; half += 4) {
    __m256 rows[4];
    for (int64_t r = 0; r < 4; r++) {
      __m256 low = _mm256_castps128_ps256(_mm_loadu_ps(from + r * from_stride + half));
      rows[r] = _mm256_insertf128_ps(low, _mm_loadu_ps(from + (r + 4) * from_stride + half), 1);
    }
    __m256 front01 = _mm256_unpacklo_ps(rows[0], rows[1]),
           back01 = _mm256_unpackhi_ps(rows[0], rows[1]);
    __m256 front23 = _mm256_unpacklo_ps(rows[2], rows[3]),
           back23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    _mm256_storeu_ps(to + (half + 0) * to_stride, _mm256_shuffle_ps(front01, front23, 0x44));
    _mm256_storeu_ps(to + (half + 1) * to_stride, _mm256_shuffle_ps(front01, front23, 0xEE));
    _mm256_storeu_ps(to + (half + 2) * to_stride, _mm256_shuffle_ps(back01, back23, 0x44));
    _mm256_storeu_ps(to + (half + 3) * to_stride, _mm256_shuffle_ps(back01, back23, 0xEE));
  }
#else
  for (int64_t column = 0; column < SQUARE; column++) {
    real __attribute__((vector_size(SQUARE * sizeof(real)))) line = {0};
    for (int64_t row = 0; row < SQUARE; row++) line[row] = from[row * from_stride + column];
    memcpy(to + column * to_stride, &line, sizeof line);
  }
#endif
}

/* to[column][row] = from[row][column]. The last squares overlap the ones before them. */
static inline void transpose_block(real *to, int64_t to_stride, const real *from,
                                   int64_t from_stride, int64_t rows, int64_t columns) {
  if (rows < SQUARE || columns < SQUARE) {
    for (int64_t row = 0; row < rows; row++) {
      for (int64_t column = 0; column < columns; column++)
        to[column * to_stride + row] = from[row * from_stride + column];
    }
    return;
  }
  for (int64_t next_column = 0; next_column < columns; next_column += SQUARE) {
    int64_t column = cn_min(next_column, columns - SQUARE);
    for (int64_t next_row = 0; next_row < rows; next_row += SQUARE) {
      int64_t row = cn_min(next_row, rows - SQUARE);
      transpose_square(to + column * to_stride + row, to_stride, from + row * from_stride + column,
                       from_stride);
    }
  }
}

#endif
