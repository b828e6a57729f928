#ifndef CN_CPU_TRANSPOSE_H
#define CN_CPU_TRANSPOSE_H

#include "cpu/kernels/simd/shuffle.h"

/* Wider squares would leave more blocks to the scalar loop. */
enum { SQUARE = (VEC_BYTES < 32 ? VEC_BYTES : 32) / sizeof(real) };

#if defined(__AVX2__) && CN_REAL_BITS == 32
typedef float quartet __attribute__((vector_size(16), aligned(4), may_alias));
typedef float octet __attribute__((vector_size(32), aligned(4), may_alias));

/* In each half, two lanes of a and two of b, numbered by two bits each. */
#define PICK(a, b, lanes) __builtin_ia32_shufps256(a, b, lanes)

CN_SHARED octet load_halves(const float *low, const float *high) {
#ifdef __clang__
  return __builtin_shufflevector(*(const quartet *)low, *(const quartet *)high, 0, 1, 2, 3, 4, 5, 6,
                                 7);
#else
  return __builtin_ia32_vinsertf128_ps256(__builtin_ia32_ps256_ps(*(const quartet *)low),
                                          *(const quartet *)high, 1);
#endif
}
#endif

/* Transposes SQUARE by SQUARE elements. */
CN_SHARED void transpose_square(real *to, int64_t to_stride, const real *from,
                                int64_t from_stride) {
#if defined(__AVX2__) && CN_REAL_BITS == 32
  /* Loading rows r and r + 4 into one register's halves leaves two 4x4 transposes side by side. */
  for (int64_t half = 0; half < 8; half += 4) {
    octet rows[4];
    for (int64_t r = 0; r < 4; r++)
      rows[r] = load_halves(from + r * from_stride + half, from + (r + 4) * from_stride + half);
    octet front01 = PICK(rows[0], rows[1], 0x44), back01 = PICK(rows[0], rows[1], 0xEE);
    octet front23 = PICK(rows[2], rows[3], 0x44), back23 = PICK(rows[2], rows[3], 0xEE);
    *(octet *)(to + (half + 0) * to_stride) = PICK(front01, front23, 0x88);
    *(octet *)(to + (half + 1) * to_stride) = PICK(front01, front23, 0xDD);
    *(octet *)(to + (half + 2) * to_stride) = PICK(back01, back23, 0x88);
    *(octet *)(to + (half + 3) * to_stride) = PICK(back01, back23, 0xDD);
  }
#elif defined(__aarch64__)
  /* Each round interleaves the first half of the rows with the second. */
  vec rows[SQUARE], mixed[SQUARE];
  for (int64_t r = 0; r < SQUARE; r++) rows[r] = vec_load(from + r * from_stride);
  for (int64_t round = 1; round < SQUARE; round *= 2) {
    for (int64_t r = 0; r < SQUARE / 2; r++) {
      mixed[2 * r] = SHUFFLE(rows[r], rows[r + SQUARE / 2], LOW_HALVES_MIXED);
      mixed[2 * r + 1] = SHUFFLE(rows[r], rows[r + SQUARE / 2], HIGH_HALVES_MIXED);
    }
    /* Or Clang merges the shuffles with the stores, into slower interleaving ones. */
    for (int64_t r = 0; r < SQUARE; r++) __asm__("" : "=w"(rows[r]) : "0"(mixed[r]));
  }
  for (int64_t r = 0; r < SQUARE; r++) vec_store(to + r * to_stride, rows[r]);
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
