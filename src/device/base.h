/* Limits and small helpers that every layer and every device shares. */
#ifndef CN_DEVICE_BASE_H
#define CN_DEVICE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a header function that kernels call, whichever device they run on. */
#ifdef __CUDACC__
#define CN_SHARED static __host__ __device__ __forceinline__
#else
#define CN_SHARED static inline __attribute__((always_inline))
#endif

#define CN_MAX_RANK 16
/* Small enough that counts, strides and byte sizes are exact in int64_t and in a JS number. */
#define CN_MAX_ELEMENTS ((int64_t)1 << 48)

#define CN_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

CN_SHARED int64_t cn_min(int64_t a, int64_t b) {
  return a < b ? a : b;
}
CN_SHARED int64_t cn_max(int64_t a, int64_t b) {
  return a > b ? a : b;
}
CN_SHARED int64_t cn_clamp(int64_t x, int64_t low, int64_t high) {
  return cn_min(cn_max(x, low), high);
}
CN_SHARED int64_t cn_ceil_div(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}
CN_SHARED int64_t cn_round_up(int64_t a, int64_t step) {
  return cn_ceil_div(a, step) * step;
}
/* The size of the fewest equal shares, each of at most `most`, that cover a positive total. */
CN_SHARED int64_t cn_even_share(int64_t total, int64_t most) {
  return cn_ceil_div(total, cn_ceil_div(total, cn_max(most, 1)));
}

#endif
