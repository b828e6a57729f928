/* Stands in for the CUDA toolkit's header. */
#ifndef CN_EMULATED_CUDA_FP16_H
#define CN_EMULATED_CUDA_FP16_H

#include "device/dtype.h"

struct __half {
  uint16_t bits;
};

inline float __half2float(__half half) {
  return cn_half_to_float(half.bits);
}

inline __half __float2half_rn(float value) {
  return {cn_half_from_float(value)};
}

#endif
