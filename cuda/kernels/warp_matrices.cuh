/* The instructions with which a warp multiplies 16-bit matrices on tensor cores. They need compute
 * capability 8.0. The PTX manual has the layouts, under "ldmatrix" and "mma.m16n8k16". */
#ifndef CN_CUDA_WARP_MATRICES_CUH
#define CN_CUDA_WARP_MATRICES_CUH

#include "kernels/numbers.cuh"

constexpr int WARP_MATRICES_CAPABILITY = 8;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr bool HAS_WARP_MATRICES = false;
#else
constexpr bool HAS_WARP_MATRICES = true;
#endif

#ifdef __CUDACC__

/* Two numbers, rounded, as a register holds them. */
template <class T>
DEVICE_INLINE uint32_t pack_pair(float low, float high) {
  uint32_t pair;
  if constexpr (std::is_same_v<T, __half>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

/* Loads four matrices of 8 by 8 from shared memory. Lane 8 m + r says where row r of matrix m is.
 * Lane 4 r + c gets pair c of each matrix's row r, or else of its column r. */
template <bool TRANSPOSES>
DEVICE_INLINE void load_matrices(uint32_t (&pairs)[4], const void *row) {
  auto address = (uint32_t)__cvta_generic_to_shared(row);
#define LOAD_MATRICES(variant)                                                               \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" variant ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])              \
               : "r"(address)                                                                \
               : "memory")
  if constexpr (TRANSPOSES) {
    LOAD_MATRICES(".trans");
  } else {
    LOAD_MATRICES("");
  }
#undef LOAD_MATRICES
}

/* c [16, 8] += a [16, 16] * b [16, 8]. Lane 4 r + i has pair i of c's rows r and r + 8, in `upper`
 * and `lower`. Of a, it has the same of those rows' first 8 columns and then of their last 8. Of b,
 * it has pair i of the upper and of the lower half of column r. */
template <class T>
DEVICE_INLINE void multiply_matrices(float *upper, float *lower, const uint32_t (&a)[4],
                                     const uint32_t *b) {
#define MULTIPLY_MATRICES(type)                                                  \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type            \
               ".f32 "                                                           \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])  \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (std::is_same_v<T, __half>) {
    MULTIPLY_MATRICES("f16");
  } else {
    MULTIPLY_MATRICES("bf16");
  }
#undef MULTIPLY_MATRICES
}

#else
#include <emulated_warp_matrices.h>
#endif

#endif
