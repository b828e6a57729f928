/* Stands in for the inline assembly of cuda/kernels/warp_matrices.cuh. */
#ifndef CN_EMULATED_WARP_MATRICES_H
#define CN_EMULATED_WARP_MATRICES_H

namespace emulation {

void ldmatrix(uint32_t *registers, const void *row, bool transposes);
void mma(float *upper, float *lower, const uint32_t *a, const uint32_t *b, bool is_bfloat16);

}  // namespace emulation

template <class T>
uint32_t pack_pair(float low, float high) {
  return narrow<T>(low).bits | (uint32_t)narrow<T>(high).bits << 16;
}

template <bool TRANSPOSES>
void load_matrices(uint32_t (&pairs)[4], const void *row) {
  emulation::ldmatrix(pairs, row, TRANSPOSES);
}

template <class T>
void multiply_matrices(float *upper, float *lower, const uint32_t (&a)[4], const uint32_t *b) {
  emulation::mma(upper, lower, a, b, std::is_same_v<T, __nv_bfloat16>);
}

#endif
