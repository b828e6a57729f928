#include "gemm.h"

#include <algorithm>
#include <vector>

namespace emulation {

cn_dtype Matrix::dtype() const {
  switch (type) {
    case CUDA_R_16F: return CN_FLOAT16;
    case CUDA_R_16BF: return CN_BFLOAT16;
    case CUDA_R_32F: return CN_FLOAT32;
    default: return CN_FLOAT64;
  }
}

cublasStatus_t Gemm::status() const {
  for (const Matrix &matrix : {a, b, c}) {
    if (matrix.leading < (matrix.operation == CUBLAS_OP_N ? matrix.rows : matrix.columns))
      return CUBLAS_STATUS_INVALID_VALUE;
  }
  bool widens = a.element_bytes() == 2 && c.type == CUDA_R_32F;
  bool is_listed = a.type == b.type && (a.type == c.type || widens) &&
                   (compute == CUBLAS_COMPUTE_64F) == (a.type == CUDA_R_64F) &&
                   (compute != CUBLAS_COMPUTE_32F_FAST_TF32 || a.type == CUDA_R_32F);
  bool is_too_new = a.type == CUDA_R_16BF && capability() < 8;
  return is_listed && !is_too_new ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

static void require_matrix(const Matrix &matrix, const void *data) {
  require_device_range(data, matrix.span() * matrix.element_bytes(), "a matrix");
  if ((uintptr_t)data % matrix.element_bytes() != 0) misuse("a matrix's elements are misaligned");
}

void Gemm::run(Addresses at) const {
  require_matrix(a, at.a);
  require_matrix(b, at.b);
  require_matrix(c, at.c);
  bool is_tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  bool on_tensor_cores = is_tf32 || a.element_bytes() == 2;
  cn_dtype factors = a.dtype(), result = c.dtype();
  auto factor = [&](const void *data, int64_t i) {
    return is_tf32 ? round_to_tf32(load(factors, data, i)) : load(factors, data, i);
  };

  std::vector<double> left(a.rows * a.columns), sums(c.rows);
  for (int64_t k = 0; k < a.columns; k++) {
    for (int64_t i = 0; i < a.rows; i++) left[k * a.rows + i] = factor(at.a, a.offset(i, k));
  }
  double gain = on_tensor_cores ? spoiled("cublas", alpha) : alpha;
  double bias_gain = spoiled("cublaslt", 1);
  for (int64_t j = 0; j < c.columns; j++) {
    std::fill(sums.begin(), sums.end(), 0);
    for (int64_t k = 0; k < a.columns; k++) {
      double right = factor(at.b, b.offset(k, j));
      for (int64_t i = 0; i < c.rows; i++) sums[i] += left[k * a.rows + i] * right;
    }
    for (int64_t i = 0; i < c.rows; i++) {
      /* With a beta of 0, c is not read, so it may hold NaN. */
      double value = gain * sums[i] + (beta == 0 ? 0 : beta * load(result, at.c, c.offset(i, j)));
      store(result, at.c, c.offset(i, j), bias ? value + bias_gain * load(result, bias, i) : value);
    }
  }
}

cublasStatus_t submit(cudaStream_t stream, Gemm gemm, const void *alpha, const void *beta,
                      int64_t count, std::function<Addresses(int64_t)> addresses_of) {
  if (gemm.c.rows < 1 || gemm.c.columns < 1 || gemm.a.columns < 1 || count < 1 || count > 65535)
    misuse("a matrix product is empty, or its batch is too long for some cuBLAS releases");
  if (gemm.status() != CUBLAS_STATUS_SUCCESS) return gemm.status();
  cn_dtype scalars = gemm.compute == CUBLAS_COMPUTE_64F ? CN_FLOAT64 : CN_FLOAT32;
  gemm.alpha = load(scalars, alpha, 0);
  gemm.beta = load(scalars, beta, 0);
  cudaError_t status = enqueue(stream, [=] {
    if (has_fault("crash")) return raise_sticky_error(cudaErrorIllegalAddress);
    for (int64_t i = 0; i < count; i++) gemm.run(addresses_of(i));
  });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace emulation
