/* cuBLASLt's product with a bias. The kernel that it chooses counts on all that it was promised. */
#include <cublasLt.h>
#include <string.h>

#include <algorithm>

#include "gemm.h"

using namespace emulation;

struct EmulatedOperation {
  cublasComputeType_t compute;
  int32_t transposes[2] = {CUBLAS_OP_N, CUBLAS_OP_N};
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void *bias = nullptr;
};

struct EmulatedLayout {
  cudaDataType type;
  int64_t rows, columns, leading;
};

struct EmulatedPreference {
  uint64_t workspace_bytes = 0;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t alignments[4] = {256, 256, 256, 256};
};

template <class T>
static cublasStatus_t assign(T &field, const void *value, size_t bytes) {
  if (bytes != sizeof field) return CUBLAS_STATUS_INVALID_VALUE;
  memcpy(&field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
static cublasStatus_t destroy(T *description) {
  delete description;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation,
                                        cublasComputeType_t compute, cudaDataType scale_type) {
  if ((compute == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F) != scale_type)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  *operation = new EmulatedOperation{compute};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(operation->epilogue, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return assign(operation->bias, value, bytes);
  return assign(operation->transposes[attribute - CUBLASLT_MATMUL_DESC_TRANSA], value, bytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy(operation);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  *layout = new EmulatedLayout{type, (int64_t)rows, (int64_t)columns, leading};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy(layout);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  *preference = new EmulatedPreference;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return assign(preference->workspace_bytes, value, bytes);
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
    return assign(preference->reductions, value, bytes);
  return assign(preference->alignments[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES],
                value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy(preference);
}

/* A layout gives a matrix's shape as it is stored, before any transposition. */
static Matrix matrix_of(const EmulatedLayout &layout, int32_t operation) {
  bool flips = operation == CUBLAS_OP_T;
  return {layout.type, flips ? layout.columns : layout.rows, flips ? layout.rows : layout.columns,
          layout.leading, (cublasOperation_t)operation};
}

static Gemm gemm_of(const EmulatedOperation &operation, cublasLtMatrixLayout_t a,
                    cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d) {
  Gemm gemm = {matrix_of(*a, operation.transposes[0]), matrix_of(*b, operation.transposes[1]),
               matrix_of(*c, CUBLAS_OP_N), operation.compute, operation.bias};
  if (c != d || operation.epilogue != CUBLASLT_EPILOGUE_BIAS || !operation.bias)
    misuse("only a product in place, with a bias, is emulated");
  if (gemm.a.rows != c->rows || gemm.b.columns != c->columns || gemm.a.columns != gemm.b.rows)
    misuse("the shapes of a product's matrices do not fit together");
  return gemm;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int *found) {
  Gemm gemm = gemm_of(*operation, a, b, c, d);
  if (gemm.status() != CUBLAS_STATUS_SUCCESS) return gemm.status();
  if (preference->reductions & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE)
    misuse("a split product may add its parts in the result's type");
  /* It need not have a kernel for every shape. */
  *found = wanted > 0 && gemm.c.rows > 1;
  if (*found == 0) return CUBLAS_STATUS_SUCCESS;
  std::copy_n(preference->alignments, 4, results->algo.alignments);
  results->algo.workspace_bytes = preference->workspace_bytes;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  Gemm gemm = gemm_of(*operation, a_layout, b_layout, c_layout, d_layout);
  const void *const operands[] = {a, b, c, d};
  for (int i = 0; i < 4; i++) {
    if ((uintptr_t)operands[i] % algorithm->alignments[i] != 0)
      misuse("a matrix is less aligned than cuBLASLt was told");
  }
  if (c != d || (uintptr_t)gemm.bias % 16 != 0) misuse("c is not d, or the bias is misaligned");
  if ((uintptr_t)workspace % 256 != 0 || workspace_bytes < algorithm->workspace_bytes)
    return CUBLAS_STATUS_INVALID_VALUE;
  require_device_range(workspace, workspace_bytes, "cuBLASLt's workspace");
  require_device_range(gemm.bias, gemm.c.rows * gemm.c.element_bytes(), "a bias");
  return submit(stream, gemm, alpha, beta, 1, [=](int64_t) { return Addresses{a, b, d}; });
}
