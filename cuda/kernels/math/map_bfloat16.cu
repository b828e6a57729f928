/* The packed bfloat16 kernels of the element-wise table. */
#include "kernels/math/table.cuh"

PackedKernel packed_bfloat16_kernel(cn_map_op op, cn_map_part part) {
  return packed_kernel_for<__nv_bfloat16>(op, part);
}
