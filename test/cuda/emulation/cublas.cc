/* cuBLAS's handles, and its three ways to ask for products. */
#include <cublas_v2.h>

#include "gemm.h"

using namespace emulation;

struct EmulatedBlas {
  cudaStream_t stream;
  bool has_workspace;
};

static cudaStream_t stream_of(cublasHandle_t handle) {
  if (!handle->has_workspace) misuse("cuBLAS has no workspace, so it would allocate in a step");
  return handle->stream;
}

/* On compute capability 12.x, cuBLAS is reported to read past the end of such a batch. */
static void refuse_interleaving(const Matrix &matrix, int64_t stride) {
  if (capability() == 12 && stride != 0 && llabs(stride) < matrix.span())
    misuse("the matrices of a batch interleave");
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
  *handle = new EmulatedBlas{};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream, false}; /* As documented, this takes the workspace away. */
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t bytes) {
  if ((uintptr_t)workspace % 256 != 0) return CUBLAS_STATUS_INVALID_VALUE;
  require_device_range(workspace, bytes, "cuBLAS's workspace");
  handle->has_workspace = true;
  return CUBLAS_STATUS_SUCCESS;
}

/* The emulation always adds in float64. */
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
  if (count > 1) {
    refuse_interleaving(gemm.a, a_stride);
    refuse_interleaving(gemm.b, b_stride);
  }
  int64_t bytes = gemm.a.element_bytes(), c_bytes = gemm.c.element_bytes();
  return submit(stream_of(handle), gemm, alpha, beta, count, [=](int64_t i) {
    return Addresses{static_cast<const char *>(a) + i * a_stride * bytes,
                     static_cast<const char *>(b) + i * b_stride * bytes,
                     static_cast<char *>(c) + i * c_stride * c_bytes};
  });
}

cublasStatus_t cublasGemmBatchedEx_64(cublasHandle_t handle, cublasOperation_t op_a,
                                      cublasOperation_t op_b, int64_t m, int64_t n, int64_t k,
                                      const void *alpha, const void *const a[], cudaDataType a_type,
                                      int64_t lda, const void *const b[], cudaDataType b_type,
                                      int64_t ldb, const void *beta, void *const c[],
                                      cudaDataType c_type, int64_t ldc, int64_t count,
                                      cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  for (const void *list : {(const void *)a, (const void *)b, (const void *)c}) {
    require_device_range(list, count * sizeof(void *), "a list of matrices");
    if ((uintptr_t)list % 16 != 0) misuse("a list of matrices is not 16-byte aligned");
  }
  Gemm gemm = {{a_type, m, k, lda, op_a},
               {b_type, k, n, ldb, op_b},
               {c_type, m, n, ldc, CUBLAS_OP_N},
               compute};
  return submit(stream_of(handle), gemm, alpha, beta, count, [=](int64_t i) {
    if (((uintptr_t)a[i] | (uintptr_t)b[i] | (uintptr_t)c[i]) % 16 != 0)
      misuse("a matrix in a list of pointers is not 16-byte aligned");
    auto distance = [&](const void *const list[]) {
      return ((const char *)list[i] - (const char *)list[0]) / gemm.a.element_bytes();
    };
    refuse_interleaving(gemm.a, distance(a));
    refuse_interleaving(gemm.b, distance(b));
    return Addresses{a[i], b[i], c[i]};
  });
}
