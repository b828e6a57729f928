/* The product behind cuBLAS and cuBLASLt: a plain column-major loop that checks its arguments. */
#ifndef CN_EMULATION_GEMM_H
#define CN_EMULATION_GEMM_H

#include <cublas_v2.h>

#include "elements.h"
#include "emulation.h"

namespace emulation {

struct Matrix {
  cudaDataType type;
  int64_t rows, columns; /* As the product reads it. */
  int64_t leading;
  cublasOperation_t operation;

  cn_dtype dtype() const;
  int64_t element_bytes() const {
    return (int64_t)cn_dtype_size(dtype());
  }
  int64_t offset(int64_t row, int64_t column) const {
    return operation == CUBLAS_OP_N ? row + column * leading : column + row * leading;
  }
  /* The elements from its first to its last. */
  int64_t span() const {
    return offset(rows - 1, columns - 1) + 1;
  }
};

struct Addresses {
  const void *a, *b;
  void *c;
};

struct Gemm {
  Matrix a, b, c;
  cublasComputeType_t compute;
  const void *bias = nullptr; /* One for each row of c. */
  double alpha = 0, beta = 0;

  /* What cuBLAS says to these shapes and types. */
  cublasStatus_t status() const;
  void run(Addresses at) const;
};

/* `addresses_of` is called when the work runs, so it may read device memory. */
cublasStatus_t submit(cudaStream_t stream, Gemm gemm, const void *alpha, const void *beta,
                      int64_t count, std::function<Addresses(int64_t)> addresses_of);

}  // namespace emulation

#endif
