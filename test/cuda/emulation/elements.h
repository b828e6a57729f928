/* Elements as the emulated libraries read and write them. */
#ifndef CN_EMULATION_ELEMENTS_H
#define CN_EMULATION_ELEMENTS_H

#include "device/dtype.h"

namespace emulation {

inline double load(cn_dtype dtype, const void *data, int64_t i) {
  if (dtype == CN_FLOAT64) return static_cast<const double *>(data)[i];
  if (dtype == CN_FLOAT32) return static_cast<const float *>(data)[i];
  uint16_t bits = static_cast<const uint16_t *>(data)[i];
  return dtype == CN_FLOAT16 ? cn_half_to_float(bits) : cn_bfloat_to_float(bits);
}

inline void store(cn_dtype dtype, void *data, int64_t i, double value) {
  if (dtype == CN_FLOAT64) static_cast<double *>(data)[i] = value;
  if (dtype == CN_FLOAT32) static_cast<float *>(data)[i] = (float)value;
  if (dtype == CN_FLOAT16) static_cast<uint16_t *>(data)[i] = cn_half_from_float((float)value);
  if (dtype == CN_BFLOAT16) static_cast<uint16_t *>(data)[i] = cn_bfloat_from_float((float)value);
}

/* TF32 keeps 10 bits of a float's fraction. */
inline double round_to_tf32(double value) {
  if (value != value) return value;
  return cn_float_from_bits((cn_float_bits((float)value) + 0x1000U) & ~0x1fffU);
}

}  // namespace emulation

#endif
