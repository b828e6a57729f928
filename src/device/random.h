/* Counter-based random numbers. Element i of a draw depends only on the key and on i, so every
 * device and every thread count gives the same numbers. */
#ifndef CN_DEVICE_RANDOM_H
#define CN_DEVICE_RANDOM_H

#include "device/base.h"

typedef struct cn_random_key {
  uint64_t seed;
  uint64_t stream; /* Differs between draws made from one seed. */
} cn_random_key;

/* An element is kept, times `gain`, where its uniform number is below `keep`. */
typedef struct cn_dropping {
  bool is_on;
  cn_random_key key;
  double keep, gain;
} cn_dropping;

typedef struct cn_random_block {
  uint32_t word[4];
} cn_random_block;

#define CN_PHILOX_ROUNDS 10
#define CN_PHILOX_FACTOR_A 0xD2511F53U
#define CN_PHILOX_FACTOR_C 0xCD9E8D57U
#define CN_PHILOX_STEP_LOW 0x9E3779B9U
#define CN_PHILOX_STEP_HIGH 0xBB67AE85U

/* Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011). */
CN_SHARED cn_random_block cn_philox(cn_random_key key, uint64_t block) {
  uint32_t a = (uint32_t)block, b = (uint32_t)(block >> 32);
  uint32_t c = (uint32_t)key.stream, d = (uint32_t)(key.stream >> 32);
  uint32_t key_low = (uint32_t)key.seed, key_high = (uint32_t)(key.seed >> 32);
#ifndef __CUDACC__ /* nvcc unrolls it unasked, and does not know this pragma. */
#pragma GCC unroll 10
#endif
  for (int round = 0; round < CN_PHILOX_ROUNDS; round++) {
    uint64_t first = (uint64_t)CN_PHILOX_FACTOR_A * a;
    uint64_t second = (uint64_t)CN_PHILOX_FACTOR_C * c;
    a = (uint32_t)(second >> 32) ^ b ^ key_low;
    b = (uint32_t)second;
    c = (uint32_t)(first >> 32) ^ d ^ key_high;
    d = (uint32_t)first;
    key_low += CN_PHILOX_STEP_LOW;
    key_high += CN_PHILOX_STEP_HIGH;
  }
  cn_random_block out = {{a, b, c, d}};
  return out;
}

/* A block gives four float32 or two float64 numbers in [0, 1), in order. */
CN_SHARED float cn_unit_float(uint32_t word) {
  return (float)(int32_t)(word >> 8) * 0x1p-24F;
}

CN_SHARED double cn_unit_double(uint32_t high, uint32_t low) {
  return (double)(int32_t)(high >> 5) * 0x1p-27 + (double)(int32_t)(low >> 6) * 0x1p-53;
}

#endif
