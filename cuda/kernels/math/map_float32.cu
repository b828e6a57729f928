/* The packed float32 kernels of the element-wise table. */
#include "kernels/math/table.cuh"

PackedKernel packed_float32_kernel(cn_map_op op, cn_map_part part) {
  return packed_kernel_for<float>(op, part);
}
