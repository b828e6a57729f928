#include "cpu/kernels/products/nonzeros.h"

typedef uint32_t lane_words __attribute__((vector_size(LANES * sizeof(uint32_t))));

/* One bit for each lane. */
CN_SHARED uint64_t nonzero_lanes(const real *values) {
#if VEC_BYTES == 64 && CN_REAL_BITS == 32
  return __builtin_ia32_cmpps512_mask(vec_load(values), (vec){0}, NOT_EQUAL, ALL_LANES,
                                      USUAL_ROUNDING);
#elif VEC_BYTES == 64
  return __builtin_ia32_cmppd512_mask(vec_load(values), (vec){0}, NOT_EQUAL, ALL_LANES,
                                      USUAL_ROUNDING);
#elif VEC_BYTES == 32 && CN_REAL_BITS == 32
  return (uint32_t)__builtin_ia32_movmskps256((vec)(vec_load(values) != 0));
#elif VEC_BYTES == 32
  return (uint32_t)__builtin_ia32_movmskpd256((vec)(vec_load(values) != 0));
#elif defined(__aarch64__) && CN_REAL_BITS == 32
  vec_mask bits = (vec_load(values) != 0) & (vec_mask){1, 2, 4, 8};
  __asm__("addv %s0, %0.4s" : "+w"(bits));
  return (uint32_t)bits[0];
#else
  vec_mask flags = vec_load(values) != 0;
  uint64_t bits = 0;
  for (int lane = 0; lane < LANES; lane++) bits |= (uint64_t)(flags[lane] & (1 << lane));
  return bits;
#endif
}

/* Whether the first LANES of `count` offsets lie side by side. */
static bool starts_a_vector(const int64_t *offsets, int64_t count) {
  if (count < LANES) return false;
  int64_t gaps = 0;
  for (int64_t lane = 0; lane < LANES; lane++) gaps |= offsets[lane] - offsets[0] - lane;
  return gaps == 0;
}

static void scan_along_rows(uint64_t *restrict masks, indirect_matrix a, int64_t rows,
                            int64_t columns) {
  int64_t vectors[MASK_BITS], singles[MASK_BITS], vector_count = 0, single_count = 0;
  for (int64_t j = 0; j < columns;) {
    bool is_vector = starts_a_vector(a.columns + j, columns - j);
    *(is_vector ? &vectors[vector_count++] : &singles[single_count++]) = j;
    j += is_vector ? LANES : 1;
  }
  for (int64_t i = 0; i < rows; i++) {
    const real *row = a.data + a.rows[i];
    uint64_t mask = 0;
    if (vector_count == MASK_BITS / LANES) {
#pragma GCC unroll 32
      for (int64_t j = 0; j < MASK_BITS; j += LANES) mask |= nonzero_lanes(row + a.columns[j]) << j;
    } else {
      for (int64_t v = 0; v < vector_count; v++)
        mask |= nonzero_lanes(row + a.columns[vectors[v]]) << vectors[v];
      for (int64_t s = 0; s < single_count; s++)
        mask |= (uint64_t)(row[a.columns[singles[s]]] != 0) << singles[s];
    }
    masks[i] = mask;
  }
}

/* For LANES rows that lie side by side, the bits of at most 32 columns. */
CN_SHARED lane_words scan_lanes(const real *rows, const int64_t *columns, int64_t count) {
  lane_words bits = {0};
#pragma GCC unroll 4
  for (int64_t j = count - 1; j >= 0; j--) {
    /* A true comparison is -1. */
    bits = bits + bits - __builtin_convertvector(vec_load(rows + columns[j]) != 0, lane_words);
  }
  return bits;
}

static void scan_across_rows(uint64_t *restrict masks, indirect_matrix a, int64_t rows,
                             int64_t columns) {
  int64_t low_count = cn_min(columns, MASK_BITS / 2);
  for (int64_t i = 0; i < rows;) {
    /* At the end of a run, a vector may overlap the one before it. */
    int64_t first = i;
    while (first >= 0 && first > i - LANES && !starts_a_vector(a.rows + first, rows - first))
      first--;
    if (first < 0 || first == i - LANES) {
      masks[i] = 0;
      for (int64_t j = 0; j < columns; j++)
        masks[i] |= (uint64_t)(a.data[a.rows[i] + a.columns[j]] != 0) << j;
      i++;
      continue;
    }
    const real *lanes = a.data + a.rows[first];
    lane_words low = scan_lanes(lanes, a.columns, low_count);
    lane_words high = scan_lanes(lanes, a.columns + low_count, columns - low_count);
    for (int lane = 0; lane < LANES; lane++)
      masks[first + lane] = low[lane] | (uint64_t)high[lane] << MASK_BITS / 2;
    i = first + LANES;
  }
}

void find_nonzeros(uint64_t *masks, indirect_matrix a, int64_t rows, int64_t columns) {
  bool columns_are_close = columns < 2 || a.columns[1] == a.columns[0] + 1 ||
                           a.columns[columns - 1] == a.columns[columns - 2] + 1;
  (columns_are_close ? scan_along_rows : scan_across_rows)(masks, a, rows, columns);
}
