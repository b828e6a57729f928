/* Operands are packed in square blocks, in which term k shares a pair with term k + CN_PAIR_UNIT.
 */
#include "cpu/kernels/products/pairs.h"

#include "cpu/kernels/products/pack.h"
#include "cpu/kernels/simd/halves.h"
#include "cpu/kernels/simd/partial.h"
#include "cpu/kernels/simd/transpose.h"

#if CN_REAL_BITS == 32
#if VEC_BYTES == 64
#include <immintrin.h>
#endif

enum { UNIT = CN_PAIR_UNIT, SIDE = CN_PAIR_PANEL };

/* As cn_bfloat_from_float, in the upper half of each lane. */
CN_SHARED vec_bits rounded(vec value) {
#if VEC_BYTES == 64
  /* Both kinds of NaN become the default one, which has no low bits to carry. */
  enum { NANS_TO_DEFAULT = 0x33 };
  __m512i bits = (__m512i)_mm512_fixupimm_ps(value, value, _mm512_set1_epi32(NANS_TO_DEFAULT), 0);
  __mmask16 is_odd = _mm512_test_epi32_mask(bits, _mm512_set1_epi32(0x10000));
  __m512i if_even = _mm512_add_epi32(bits, _mm512_set1_epi32(0x7fff));
  return (vec_bits)_mm512_mask_add_epi32(if_even, is_odd, bits, _mm512_set1_epi32(0x8000));
#else
  vec_bits bits = (vec_bits)value;
  vec_mask is_nan = value != value; /* NOLINT(misc-redundant-expression) */
  return (bits + 0x7fffU + (bits >> 16 & 1U)) | (vec_bits)is_nan;
#endif
}

CN_SHARED vec paired(vec low, vec high) {
  return (vec)(rounded(low) >> 16 | (rounded(high) & 0xffff0000U));
}

void pair_up_run(real *to, const real *low, const real *high, int64_t count) {
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES)
    vec_store(to + i, paired(vec_load(low + i), high ? vec_load(high + i) : (vec){0}));
  if (i == count) return;
  vec last_highs = high ? vec_load_first(high + i, count - i) : (vec){0};
  vec_store_first(to + i, paired(vec_load_first(low + i, count - i), last_highs), count - i);
}

/* Up to SIDE lines of up to SIDE elements. */
typedef struct block {
  const void *data;
  int64_t stride, lines, length;
  cn_dtype dtype;
  bool lines_are_terms; /* Or else the terms run along each line. */
  int64_t bytes_to_next;
} block;

/* Lines that lie far apart are not fetched ahead by the processor. */
CN_SHARED void fetch_next(const block *b, const void *line) {
  __builtin_prefetch((const char *)line + b->bytes_to_next, 0, 2);
  __builtin_prefetch((const char *)line + b->bytes_to_next + 64, 0, 2);
}

CN_SHARED vec load(const block *b, int64_t offset, cn_dtype dtype) {
  return dtype == CN_FLOAT32 ? vec_load((const real *)b->data + offset)
                             : vec_load_narrow((const uint16_t *)b->data + offset, dtype);
}

/* For a whole block. The pairs keep its orientation. `dtype` is a constant at every call. */
CN_SHARED void pair_up_block(real *to, int64_t to_stride, block b, cn_dtype dtype) {
  const int64_t line_bytes = b.stride * (int64_t)cn_dtype_size(dtype);
  for (int64_t line = 0; line < UNIT; line++) {
    fetch_next(&b, (const char *)b.data + line * line_bytes);
    fetch_next(&b, (const char *)b.data + (line + UNIT) * line_bytes);
    for (int64_t i = 0; i < UNIT; i += LANES) {
      int64_t top = line * b.stride + i, bottom = top + UNIT * b.stride;
      vec top_left = load(&b, top, dtype), top_right = load(&b, top + UNIT, dtype);
      vec bottom_left = load(&b, bottom, dtype), bottom_right = load(&b, bottom + UNIT, dtype);
      real *first = to + line * to_stride + i;
      if (b.lines_are_terms) {
        vec_store(first, paired(top_left, bottom_left));
        vec_store(first + UNIT, paired(top_right, bottom_right));
      } else {
        vec_store(first, paired(top_left, top_right));
        vec_store(first + UNIT * to_stride, paired(bottom_left, bottom_right));
      }
    }
  }
}

/* `by_terms` says whether the lines that it writes are terms. */
static void pack_block(real *to, int64_t to_stride, bool by_terms, block b) {
  _Alignas(64) real padded[SIDE * SIDE], pairs[SIDE * UNIT];
  if (b.lines < SIDE || b.length < SIDE) {
    memset(padded, 0, sizeof padded);
    widen_lines(padded, SIDE, b.data, b.stride, b.dtype, b.lines, b.length);
    b = (block){padded, SIDE, SIDE, SIDE, CN_FLOAT32, b.lines_are_terms};
  }
  bool turns = b.lines_are_terms != by_terms;
  int64_t width = b.lines_are_terms ? SIDE : UNIT, stride = turns ? width : to_stride;
  real *first = turns ? pairs : to;
  switch (b.dtype) {
    case CN_BFLOAT16: pair_up_block(first, stride, b, CN_BFLOAT16); break;
    case CN_FLOAT16: pair_up_block(first, stride, b, CN_FLOAT16); break;
    default: pair_up_block(first, stride, b, CN_FLOAT32);
  }
  OPAQUE(first); /* The analyzer cannot see that vectors have filled it. */
  if (turns) transpose_block(to, to_stride, first, width, b.lines_are_terms ? UNIT : SIDE, width);
}

/* Of an operand whose rows are terms. */
CN_SHARED block block_at(stored_matrix m, int64_t term, int64_t terms, int64_t column,
                         int64_t columns) {
  int64_t rows = cn_min(SIDE, terms - term), width = cn_min(SIDE, columns - column);
  const void *data = stored_at(m, term, column).data;
  return m.column_stride == 1 ? (block){data, m.row_stride, rows, width, m.dtype, true}
                              : (block){data, m.column_stride, width, rows, m.dtype, false};
}

void pack_a_pairs(real *lines, int64_t line_stride, matrix a, int64_t rows, int64_t depth) {
  stored_matrix terms = as_stored(transposed(a));
  for (int64_t k = 0; k < depth; k += SIDE) {
    block b = block_at(terms, k, depth, 0, rows);
    int64_t to_next =
        k + SIDE < depth ? SIDE * a.column_stride : SIDE * a.row_stride - k * a.column_stride;
    b.bytes_to_next = to_next * (int64_t)sizeof(real);
    pack_block(lines + k / 2, line_stride, false, b);
  }
}

/* The blocks are taken along b's lines. */
void pack_b_pairs(real *panels, stored_matrix b, int64_t depth, int64_t columns) {
  bool by_rows = b.column_stride == 1;
  int64_t lines = by_rows ? depth : columns, length = by_rows ? columns : depth;
  for (int64_t line = 0; line < lines; line += SIDE) {
    for (int64_t at = 0; at < length; at += SIDE) {
      int64_t k = by_rows ? line : at, column = by_rows ? at : line;
      block it = block_at(b, k, depth, column, columns);
      it.bytes_to_next =
          (at + SIDE < length ? SIDE : SIDE * it.stride - at) * (int64_t)cn_dtype_size(b.dtype);
      pack_block(panels + column * pair_depth(depth) + k / 2 * SIDE, SIDE, true, it);
    }
  }
}

#endif
