/* What gemm.cu asks of cuBLAS and cuBLASLt, once the operands lie as those need. */
#ifndef CN_CUDA_BLAS_CALLS_CUH
#define CN_CUDA_BLAS_CALLS_CUH

#include "blas.cuh"
#include "kernels/products/gemm.cuh"

struct Arithmetic {
  cn_dtype factors, result;
  cublasComputeType_t compute;
};

inline cudaDataType blas_type(cn_dtype dtype) {
  switch (dtype) {
    case CN_FLOAT16: return CUDA_R_16F;
    case CN_BFLOAT16: return CUDA_R_16BF;
    case CN_FLOAT32: return CUDA_R_32F;
    default: return CUDA_R_64F;
  }
}

/* cuBLAS reads a row-major matrix as its transpose, so it is asked for c' = b' * a'. */
struct BlasLayout {
  cublasOperation_t operation;
  int64_t lines, length; /* As it lies in memory, where each line is dense. */
  int64_t leading;
};

/* The stride of a dimension of size 1 can be anything, but cuBLAS checks it all the same. */
inline BlasLayout layout_of(const Matrices &matrices, int64_t rows, int64_t columns) {
  if (cn_is_row_major(rows, columns, matrices.row_stride, matrices.column_stride))
    return {CUBLAS_OP_N, rows, columns, rows == 1 ? columns : matrices.row_stride};
  return {CUBLAS_OP_T, columns, rows, columns == 1 ? rows : matrices.column_stride};
}

CN_SHARED void *address_of(const Matrices &matrices, const Batch &batch, int64_t number,
                           int64_t element_bytes) {
  return (char *)matrices.data + matrices.offset_of(batch, number) * element_bytes;
}

/* One call for each run of matrices that are evenly spaced. */
void multiply_runs(const Call &call, const Batch &batch, const Product &product, Arithmetic math);
/* One call for any strides. Every matrix must start at a multiple of 16 bytes. */
void multiply_by_pointers(const Call &call, const Batch &batch, const Product &product,
                          Arithmetic math);
/* One matrix, with its bias added on the way out. False if cuBLASLt has no kernel for it. */
bool multiply_with_bias(const Call &call, const Batch &batch, const Product &product,
                        Arithmetic math);

#endif
