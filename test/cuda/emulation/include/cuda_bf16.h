/* Stands in for the CUDA toolkit's header. */
#ifndef CN_EMULATED_CUDA_BF16_H
#define CN_EMULATED_CUDA_BF16_H

#include "device/dtype.h"

struct __nv_bfloat16 {
  uint16_t bits;
};

inline float __bfloat162float(__nv_bfloat16 bfloat) {
  return cn_bfloat_to_float(bfloat.bits);
}

inline __nv_bfloat16 __float2bfloat16_rn(float value) {
  return {cn_bfloat_from_float(value)};
}

#endif
