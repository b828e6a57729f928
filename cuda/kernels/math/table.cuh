/* The element-wise table as expressions for the loops in elementwise.cuh. */
#ifndef CN_CUDA_TABLE_CUH
#define CN_CUDA_TABLE_CUH

#include "device/erfinv.h"
#include "kernels/math/elementwise.cuh"

#define FORMULAS "kernels/math/table_math.cuh"
#include "kernels/each_precision.cuh"

/* NULL for the gradients that autograd never fuses, which saves compiling them. */
template <class T, cn_map_op OP, cn_map_part PART, bool IS_USED>
static PackedKernel packed_if_fused() {
  if constexpr (IS_USED) {
    return packed_loop<float32::Fixed<OP, PART>, T>;
  } else {
    return nullptr;
  }
}

template <class T>
static PackedKernel packed_kernel_for(cn_map_op op, cn_map_part part) {
#define PACKED(name, part, is_used) packed_if_fused<T, CN_MAP_##name, CN_MAP_##part, is_used>()
  static const PackedKernel kernels[CN_MAP_COUNT][CN_MAP_PARTS] = {
#define UNARY(name, kind, value, chain) \
  {PACKED(name, VALUE, true), PACKED(name, GRAD_A, CN_IS_FUSED(name, a))},
#define BINARY(name, kind, value, for_a, for_b)                           \
  {PACKED(name, VALUE, true), PACKED(name, GRAD_A, CN_IS_FUSED(name, a)), \
   PACKED(name, GRAD_B, CN_IS_FUSED(name, b))},
#include "device/elementwise.def"
  };
#undef PACKED
  return kernels[op][part];
}

/* Each has a file of its own, so that they compile side by side. */
PackedKernel packed_float32_kernel(cn_map_op op, cn_map_part part);
PackedKernel packed_float16_kernel(cn_map_op op, cn_map_part part);
PackedKernel packed_bfloat16_kernel(cn_map_op op, cn_map_part part);

#endif
