/* Elements as numbers, and 16-byte groups of them. */
#ifndef CN_CUDA_NUMBERS_CUH
#define CN_CUDA_NUMBERS_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "instance.cuh"

#define DEVICE_INLINE __device__ __forceinline__

/* The type that arithmetic on elements of type T runs in. */
template <class T>
using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class T>
constexpr cn_dtype DTYPE_OF = std::is_same_v<T, double>   ? CN_FLOAT64
                              : std::is_same_v<T, float>  ? CN_FLOAT32
                              : std::is_same_v<T, __half> ? CN_FLOAT16
                                                          : CN_BFLOAT16;

/* Calls `act` with a zero of the type that a float dtype names. */
template <class Action>
void with_float_type(cn_dtype dtype, Action act) {
  if (dtype == CN_FLOAT16) return act(__half{});
  if (dtype == CN_BFLOAT16) return act(__nv_bfloat16{});
  return dtype == CN_FLOAT32 ? act(float{}) : act(double{});
}

template <class T>
DEVICE_INLINE Real<T> widen(T element) {
  if constexpr (std::is_same_v<T, __half>) {
    return __half2float(element);
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return __bfloat162float(element);
  } else {
    return element;
  }
}

template <class T>
DEVICE_INLINE T narrow(Real<T> number) {
  if constexpr (std::is_same_v<T, __half>) {
    return __float2half_rn(number);
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return __float2bfloat16_rn(number);
  } else {
    return number;
  }
}

/* The widest load or store of one instruction. Its address must be a multiple of this. */
constexpr int PACK_BYTES = 16;

template <class T, int COUNT = PACK_BYTES / sizeof(T)>
struct alignas(PACK_BYTES) Pack {
  T at[COUNT];
};

CN_SHARED bool is_pack_aligned(const void *address) {
  return reinterpret_cast<uintptr_t>(address) % PACK_BYTES == 0;
}

#endif
