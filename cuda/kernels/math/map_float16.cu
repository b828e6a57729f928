/* The packed float16 kernels of the element-wise table. */
#include "kernels/math/table.cuh"

PackedKernel packed_float16_kernel(cn_map_op op, cn_map_part part) {
  return packed_kernel_for<__half>(op, part);
}
