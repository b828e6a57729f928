/* One SIMD register of reals, and the loops that compilers do not vectorize by themselves. */
#ifndef CN_CPU_VEC_H
#define CN_CPU_VEC_H

#include "cpu/kernels/variant.h"

/* <immintrin.h> and <arm_neon.h> take longer to parse than most kernels take to compile, so the
 * headers that many files share use the compilers' builtins, or one line of assembly, instead. */
#if defined(__AVX512F__)
#define VEC_BYTES 64
#elif defined(__AVX2__)
#define VEC_BYTES 32
#else
#define VEC_BYTES 16
#endif
#if defined(__AVX512F__) || defined(__aarch64__)
#define VEC_REGISTERS 32
#else
#define VEC_REGISTERS 16
#endif
#define LANES ((int64_t)(VEC_BYTES / sizeof(real)))
enum { LINE_REALS = 64 / sizeof(real) }; /* In a cache line. */
/* Arguments of the AVX-512 builtins. */
enum { NOT_EQUAL = 4, USUAL_ROUNDING = 4, ALL_LANES = -1 };

typedef real vec __attribute__((vector_size(VEC_BYTES)));
typedef real_sized_int vec_mask __attribute__((vector_size(VEC_BYTES)));
typedef real unaligned_vec
    __attribute__((vector_size(VEC_BYTES), aligned(sizeof(real)), may_alias));

CN_SHARED vec vec_load(const real *from) {
  return *(const unaligned_vec *)from;
}
CN_SHARED void vec_store(real *to, vec value) {
  *(unaligned_vec *)to = value;
}
CN_SHARED vec vec_splat(real value) {
  return value - (vec){0};
}

CN_SHARED vec vec_select(vec_mask condition, vec a, vec b) {
  return (vec)((condition & (vec_mask)a) | (~condition & (vec_mask)b));
}

/* b if either is NaN. */
CN_SHARED vec vec_larger(vec a, vec b) {
#if defined(__clang__) || VEC_BYTES == 16
  return vec_select(a > b, a, b); /* Clang finds the one instruction; GCC does not. */
#elif VEC_BYTES == 32 && CN_REAL_BITS == 32
  return __builtin_ia32_maxps256(a, b);
#elif VEC_BYTES == 32
  return __builtin_ia32_maxpd256(a, b);
#elif CN_REAL_BITS == 32
  return __builtin_ia32_maxps512_mask(a, b, a, ALL_LANES, USUAL_ROUNDING);
#else
  return __builtin_ia32_maxpd512_mask(a, b, a, ALL_LANES, USUAL_ROUNDING);
#endif
}

/* Short runs are cheaper inline than through memcpy. The last vector may overlap the one before. */
CN_SHARED void copy_reals(real *to, const real *from, int64_t count) {
  if (count < LANES || count > 8 * LANES) {
    memcpy(to, from, (size_t)count * sizeof(real));
    return;
  }
  for (int64_t i = 0; i < count - LANES; i += LANES) {
    vec_store(to + i, vec_load(from + i));
    __asm__(""); /* Or the compiler turns the loop back into a call. */
  }
  vec_store(to + count - LANES, vec_load(from + count - LANES));
}

/* The addresses need not be valid. A function that only prefetches must be inlined, or GCC takes it
 * to have no effect and drops its calls. */
CN_SHARED void prefetch_to_read(const real *from, int64_t count) {
  for (int64_t i = 0; i < count; i += LINE_REALS) __builtin_prefetch(from + i);
}
CN_SHARED void prefetch_to_write(real *to, int64_t count) {
  for (int64_t i = 0; i < count; i += LINE_REALS) __builtin_prefetch(to + i, 1);
}

/* Folds the lanes pairwise, which takes log(LANES) dependent steps. */
#define VEC_FOLD(value, combine)                        \
  real lanes[LANES];                                    \
  vec_store(lanes, value);                              \
  for (int64_t half = LANES / 2; half > 0; half /= 2) { \
    for (int64_t i = 0; i < half; i++) {                \
      real a = lanes[i], b = lanes[i + half];           \
      lanes[i] = (combine);                             \
    }                                                   \
  }                                                     \
  return lanes[0]

#if VEC_BYTES == 64
/* Each lane gets the one that is `distance` away. */
CN_SHARED vec vec_swap(vec value, int distance) {
#if CN_REAL_BITS == 32
  vec_mask from = (vec_mask){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} ^ distance;
#else
  vec_mask from = (vec_mask){0, 1, 2, 3, 4, 5, 6, 7} ^ distance;
#endif
#ifdef __clang__
  vec swapped;
  for (int lane = 0; lane < LANES; lane++) swapped[lane] = value[from[lane]];
  return swapped;
#else
  return __builtin_shuffle(value, from);
#endif
}
#endif

/* Kernels for images that lie channels last add in this same order, to give the same bits. */
CN_SHARED real vec_sum(vec value) {
#if VEC_BYTES == 64
  UNROLL_FULLY(4)
  for (int half = LANES / 2; half > 0; half /= 2) value += vec_swap(value, half);
  return value[0];
#else
  VEC_FOLD(value, a + b);
#endif
}
/* A NaN may be missed. */
CN_SHARED real vec_largest(vec value) {
#if VEC_BYTES == 64
  UNROLL_FULLY(4)
  for (int half = LANES / 2; half > 0; half /= 2) value = vec_larger(vec_swap(value, half), value);
  return value[0];
#elif defined(__aarch64__) && CN_REAL_BITS == 32
  real largest;
  __asm__("fmaxnmv %s0, %1.4s" : "=w"(largest) : "w"(value));
  return largest;
#else
  VEC_FOLD(value, a > b ? a : b);
#endif
}

/* Runs of this length are summed as reals, and the runs as doubles, so errors do not pile up. */
enum { SUM_RUN = 2048 };

CN_SHARED vec_mask vec_last_lanes(int64_t count) {
  vec_mask lanes;
  for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane;
  return lanes >= (real_sized_int)(LANES - count);
}

/* The last `count` lanes, and zeros in the others. */
CN_SHARED vec vec_last(vec value, int64_t count) {
  return (vec)((vec_mask)value & vec_last_lanes(count));
}

/* Defines double name(a, b, shift, count): the sum of `term`, an expression in x, z and shift,
 * where x and z run over a and b. The last vector overlaps the one before it. */
#define DEFINE_SUM(name, term)                                                            \
  CN_SHARED vec name##_at(const real *a, const real *b, real shift) {                     \
    vec x = vec_load(a), z = vec_load(b);                                                 \
    (void)z;                                                                              \
    return (term);                                                                        \
  }                                                                                       \
  CN_SHARED double name(const real *a, const real *b, real shift, int64_t count) {        \
    if (count < LANES) {                                                                  \
      real sum = 0;                                                                       \
      for (int64_t i = 0; i < count; i++) {                                               \
        real x = a[i], z = b[i];                                                          \
        (void)z;                                                                          \
        sum += (term);                                                                    \
      }                                                                                   \
      return sum;                                                                         \
    }                                                                                     \
    double total = 0;                                                                     \
    for (int64_t i = 0, end = 0; end < count;) {                                          \
      end = cn_min(count, i + SUM_RUN);                                                   \
      vec sums[4] = {{0}};                                                                \
      for (; i + 4 * LANES <= end; i += 4 * LANES) {                                      \
        for (int j = 0; j < 4; j++)                                                       \
          sums[j] += name##_at(a + i + j * LANES, b + i + j * LANES, shift);              \
      }                                                                                   \
      for (; i + LANES <= end; i += LANES) sums[0] += name##_at(a + i, b + i, shift);     \
      if (i < end)                                                                        \
        sums[1] += vec_last(name##_at(a + end - LANES, b + end - LANES, shift), end - i); \
      total += vec_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));                        \
    }                                                                                     \
    return total;                                                                         \
  }

DEFINE_SUM(sum_shifted, x - shift)
DEFINE_SUM(sum_shifted_squares, (x - shift) * (x - shift))
DEFINE_SUM(sum_shifted_products, (x - shift) * z)

CN_SHARED double sum_of(const real *values, int64_t count) {
  return sum_shifted(values, values, 0, count);
}

CN_SHARED double dot_of(const real *a, const real *b, int64_t count) {
  return sum_shifted_products(a, b, 0, count);
}

/* Skips NaN; -Infinity if there is nothing else. */
CN_SHARED real largest_of(const real *values, int64_t count) {
  if (count < LANES) {
    real largest = -INFINITY;
    for (int64_t i = 0; i < count; i++) largest = values[i] > largest ? values[i] : largest;
    return largest;
  }
  vec best = vec_larger(vec_load(values + count - LANES), vec_splat(-INFINITY));
  for (int64_t i = 0; i < count - LANES; i += LANES) best = vec_larger(vec_load(values + i), best);
  return vec_largest(best);
}

#endif
