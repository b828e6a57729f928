/* Copies of a product's factors, for when cuBLAS would be slow or unsafe on them as they lie. */
#ifndef CN_CUDA_REPACK_CUH
#define CN_CUDA_REPACK_CUH

#include "kernels/products/gemm.cuh"

/* A copy in borrowed memory, with a matrix for each position of `batch`, one after another. Every
 * line starts at a multiple of 16 bytes, and a transposed matrix stays so. `to` is `from`, or
 * bfloat16 for float32. */
Matrices repack(const Call &call, const Batch &batch, const Matrices &matrices, int64_t rows,
                int64_t columns, cn_dtype from, cn_dtype to);

#endif
