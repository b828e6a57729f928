/* cuBLAS's GEMM as a plain column-major loop that checks its arguments. */
#include <cublas_v2.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <vector>

#include "emulation.h"

using namespace emulation;

struct EmulatedBlas {
  cudaStream_t stream;
};

namespace {

struct Matrix {
  cudaDataType type;
  int64_t rows, columns; /* As the product reads it. */
  int64_t leading;
  cublasOperation_t operation;

  int64_t element_bytes() const {
    return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
  }
  int64_t offset(int64_t row, int64_t column) const {
    return operation == CUBLAS_OP_N ? row + column * leading : column + row * leading;
  }
  bool has_valid_leading() const {
    return leading >= std::max<int64_t>(1, operation == CUBLAS_OP_N ? rows : columns);
  }
  void require_in_bounds(const void *data) const {
    require_device_range(data, (offset(rows - 1, columns - 1) + 1) * element_bytes(), "a matrix");
  }
  double load(const void *data, int64_t row, int64_t column) const {
    int64_t i = offset(row, column);
    if (type == CUDA_R_64F) return static_cast<const double *>(data)[i];
    if (type == CUDA_R_32F) return static_cast<const float *>(data)[i];
    if (type == CUDA_R_16BF) return cn_bfloat_to_float(static_cast<const uint16_t *>(data)[i]);
    return __half2float(static_cast<const __half *>(data)[i]);
  }
  void store(void *data, int64_t row, int64_t column, double value) const {
    int64_t i = offset(row, column);
    if (type == CUDA_R_64F) static_cast<double *>(data)[i] = value;
    if (type == CUDA_R_32F) static_cast<float *>(data)[i] = (float)value;
    if (type == CUDA_R_16BF) static_cast<uint16_t *>(data)[i] = cn_bfloat_from_double(value);
    if (type == CUDA_R_16F) static_cast<__half *>(data)[i] = __float2half_rn((float)value);
  }
};

struct Addresses {
  const void *a, *b;
  void *c;
};

struct Gemm {
  Matrix a, b, c;
  cublasComputeType_t compute;
  double alpha = 0, beta = 0;

  /* TF32 keeps 10 bits of a float's fraction. */
  double factor(double value) const {
    if (compute != CUBLAS_COMPUTE_32F_FAST_TF32) return value;
    return cn_float_from_bits((cn_float_bits((float)value) + 0x1000U) & ~0x1fffU);
  }

  void run(Addresses at) const {
    a.require_in_bounds(at.a);
    b.require_in_bounds(at.b);
    c.require_in_bounds(at.c);
    std::vector<double> left(a.rows * a.columns), sums(c.rows);
    for (int64_t k = 0; k < a.columns; k++) {
      for (int64_t i = 0; i < a.rows; i++) left[k * a.rows + i] = factor(a.load(at.a, i, k));
    }
    for (int64_t j = 0; j < c.columns; j++) {
      std::fill(sums.begin(), sums.end(), 0);
      for (int64_t k = 0; k < a.columns; k++) {
        double right = factor(b.load(at.b, k, j));
        for (int64_t i = 0; i < c.rows; i++) sums[i] += left[k * a.rows + i] * right;
      }
      /* With a beta of 0, c is not read, so it may hold NaN. */
      for (int64_t i = 0; i < c.rows; i++)
        c.store(at.c, i, j, alpha * sums[i] + (beta == 0 ? 0 : beta * c.load(at.c, i, j)));
    }
  }
};

cublasStatus_t submit(cublasHandle_t handle, Gemm gemm, const void *alpha, const void *beta,
                      int64_t count, std::function<Addresses(int64_t)> addresses_of) {
  if (gemm.c.rows < 1 || gemm.c.columns < 1 || gemm.a.columns < 1 || count < 1 || count > 65535)
    misuse("a matrix product is empty, or its batch is too long for some cuBLAS releases");
  if (!gemm.a.has_valid_leading() || !gemm.b.has_valid_leading() || !gemm.c.has_valid_leading())
    return CUBLAS_STATUS_INVALID_VALUE;
  bool in_doubles = gemm.compute == CUBLAS_COMPUTE_64F;
  if (gemm.a.type != gemm.c.type || gemm.b.type != gemm.c.type ||
      in_doubles != (gemm.c.type == CUDA_R_64F) ||
      (gemm.compute == CUBLAS_COMPUTE_32F_FAST_TF32 && gemm.c.type != CUDA_R_32F))
    return CUBLAS_STATUS_NOT_SUPPORTED;

  auto scalar = [&](const void *at) {
    return in_doubles ? *static_cast<const double *>(at) : *static_cast<const float *>(at);
  };
  gemm.alpha = scalar(alpha);
  gemm.beta = scalar(beta);
  cudaError_t status = enqueue(handle->stream, [=] {
    if (has_fault("crash")) return raise_sticky_error(cudaErrorIllegalAddress);
    for (int64_t i = 0; i < count; i++) gemm.run(addresses_of(i));
  });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
  *handle = new EmulatedBlas{};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

/* The loop above always adds in float64. */
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "a leading dimension is too small"
                                               : "an emulated error";
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t op_a,
                               cublasOperation_t op_b, int64_t m, int64_t n, int64_t k,
                               const void *alpha, const void *a, cudaDataType a_type, int64_t lda,
                               const void *b, cudaDataType b_type, int64_t ldb, const void *beta,
                               void *c, cudaDataType c_type, int64_t ldc,
                               cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx_64(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                       b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute,
                                       algorithm);
}

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int64_t m, int64_t n,
    int64_t k, const void *alpha, const void *a, cudaDataType a_type, int64_t lda,
    long long a_stride, const void *b, cudaDataType b_type, int64_t ldb, long long b_stride,
    const void *beta, void *c, cudaDataType c_type, int64_t ldc, long long c_stride, int64_t count,
    cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  if (count > 1 && (a_stride < 0 || b_stride < 0 || c_stride <= 0))
    misuse("a batch has a negative stride, or its results overlap");
  Gemm gemm = {{a_type, m, k, lda, op_a},
               {b_type, k, n, ldb, op_b},
               {c_type, m, n, ldc, CUBLAS_OP_N},
               compute};
  int64_t bytes = gemm.c.element_bytes();
  return submit(handle, gemm, alpha, beta, count, [=](int64_t i) {
    return Addresses{static_cast<const char *>(a) + i * a_stride * bytes,
                     static_cast<const char *>(b) + i * b_stride * bytes,
                     static_cast<char *>(c) + i * c_stride * bytes};
  });
}

cublasStatus_t cublasGemmBatchedEx_64(cublasHandle_t handle, cublasOperation_t op_a,
                                      cublasOperation_t op_b, int64_t m, int64_t n, int64_t k,
                                      const void *alpha, const void *const a[], cudaDataType a_type,
                                      int64_t lda, const void *const b[], cudaDataType b_type,
                                      int64_t ldb, const void *beta, void *const c[],
                                      cudaDataType c_type, int64_t ldc, int64_t count,
                                      cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  for (const void *list : {(const void *)a, (const void *)b, (const void *)c})
    require_device_range(list, count * sizeof(void *), "a list of matrices");
  Gemm gemm = {{a_type, m, k, lda, op_a},
               {b_type, k, n, ldb, op_b},
               {c_type, m, n, ldc, CUBLAS_OP_N},
               compute};
  return submit(handle, gemm, alpha, beta, count, [=](int64_t i) {
    if (((uintptr_t)a[i] | (uintptr_t)b[i] | (uintptr_t)c[i]) % 16 != 0)
      misuse("a matrix in a list of pointers is not 16-byte aligned");
    return Addresses{a[i], b[i], c[i]};
  });
}
