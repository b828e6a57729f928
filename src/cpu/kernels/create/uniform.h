/* Uniform numbers in [0, 1), from consecutive Philox blocks. */
#ifndef CN_CPU_UNIFORM_H
#define CN_CPU_UNIFORM_H

#include "cpu/kernels/simd/vec.h"

enum { PER_BLOCK = 16 / sizeof(real) };

CN_SHARED real unit_at(const uint32_t *words, int64_t i) {
  return CN_REAL_BITS == 32 ? cn_unit_float(words[i])
                            : (real)cn_unit_double(words[2 * i], words[2 * i + 1]);
}

#ifdef __AVX2__
/* One word of a block in the low half of each lane. The high halves hold leftovers. Given
 * cn_philox, compilers pack the words, and spend most of their time shuffling them. */
typedef uint64_t words_vec __attribute__((vector_size(VEC_BYTES)));
enum { VEC_BLOCKS = VEC_BYTES / 8, GROUP_VECS = 2, GROUP_BLOCKS = GROUP_VECS * VEC_BLOCKS };

CN_SHARED words_vec widening_product(words_vec words, uint32_t factor) {
#ifdef __clang__
  return (words & UINT32_MAX) * factor;
#else
  typedef int ints __attribute__((vector_size(VEC_BYTES)));
  ints factors = (ints){0} + (int)factor;
#if VEC_BYTES == 64
  typedef long long longs __attribute__((vector_size(VEC_BYTES)));
  return (words_vec)__builtin_ia32_pmuludq512_mask((ints)words, factors, (longs){0}, ALL_LANES);
#else
  return (words_vec)__builtin_ia32_pmuludq256((ints)words, factors);
#endif
#endif
}

/* cn_philox for GROUP_BLOCKS blocks. Several vectors at a time hide the multiplier's latency. */
CN_SHARED void draw_group(real *restrict units, cn_random_key key, uint64_t first_block) {
  words_vec lanes, a[GROUP_VECS], b[GROUP_VECS], c[GROUP_VECS], d[GROUP_VECS];
  for (int lane = 0; lane < VEC_BLOCKS; lane++) lanes[lane] = (uint64_t)lane;
  for (int v = 0; v < GROUP_VECS; v++) {
    a[v] = lanes + (first_block + (uint64_t)v * VEC_BLOCKS);
    b[v] = a[v] >> 32;
    c[v] = (words_vec){0} + key.stream;
    d[v] = c[v] >> 32;
  }
  words_vec key_low = (words_vec){0} + key.seed, key_high = key_low >> 32;
#pragma GCC unroll 10
  for (int round = 0; round < CN_PHILOX_ROUNDS; round++) {
    for (int v = 0; v < GROUP_VECS; v++) {
      words_vec first = widening_product(a[v], CN_PHILOX_FACTOR_A);
      words_vec second = widening_product(c[v], CN_PHILOX_FACTOR_C);
      a[v] = (second >> 32) ^ b[v] ^ key_low;
      b[v] = second;
      c[v] = (first >> 32) ^ d[v] ^ key_high;
      d[v] = first;
    }
    key_low += CN_PHILOX_STEP_LOW;
    key_high += CN_PHILOX_STEP_HIGH;
  }
  uint64_t halves[2][GROUP_BLOCKS], pairs[2 * GROUP_BLOCKS];
  for (int64_t v = 0; v < GROUP_VECS; v++) {
    words_vec front = (a[v] & UINT32_MAX) | b[v] << 32, back = (c[v] & UINT32_MAX) | d[v] << 32;
    memcpy(halves[0] + v * VEC_BLOCKS, &front, sizeof front);
    memcpy(halves[1] + v * VEC_BLOCKS, &back, sizeof back);
  }
#pragma GCC unroll 1
  for (int64_t i = 0; i < GROUP_BLOCKS; i++) {
    pairs[2 * i] = halves[0][i];
    pairs[2 * i + 1] = halves[1][i];
  }
  uint32_t words[4 * GROUP_BLOCKS];
  memcpy(words, pairs, sizeof words);
  for (int64_t i = 0; i < (int64_t)GROUP_BLOCKS * PER_BLOCK; i++) units[i] = unit_at(words, i);
}
#endif

static inline void draw_uniform(real *restrict units, cn_random_key key, int64_t first_block,
                                int64_t blocks) {
  int64_t i = 0;
#ifdef __AVX2__
  /* The last group overlaps the one before it. */
  for (; i < blocks && blocks >= GROUP_BLOCKS; i += GROUP_BLOCKS) {
    int64_t start = cn_min(i, blocks - GROUP_BLOCKS);
    draw_group(units + start * PER_BLOCK, key, (uint64_t)(first_block + start));
  }
#endif
  for (; i < blocks; i++) {
    cn_random_block block = cn_philox(key, (uint64_t)(first_block + i));
    for (int64_t j = 0; j < PER_BLOCK; j++) units[i * PER_BLOCK + j] = unit_at(block.word, j);
  }
}

#endif
