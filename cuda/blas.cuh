/* cuBLAS and cuBLASLt, opened on first use, so that the library loads and explains itself without
 * them. */
#ifndef CN_CUDA_BLAS_CUH
#define CN_CUDA_BLAS_CUH

#include <cublasLt.h>

#include "instance.cuh"

/* The _64 entry points came with CUDA 12.0. */
#define FOR_EACH_BLAS_FUNCTION(X)         \
  X(cublasCreate_v2)                      \
  X(cublasDestroy_v2)                     \
  X(cublasSetStream_v2)                   \
  X(cublasSetWorkspace_v2)                \
  X(cublasSetMathMode)                    \
  X(cublasGetStatusString)                \
  X(cublasGemmEx_64)                      \
  X(cublasGemmStridedBatchedEx_64)        \
  X(cublasGemmBatchedEx_64)               \
  X(cublasLtMatmulDescCreate)             \
  X(cublasLtMatmulDescSetAttribute)       \
  X(cublasLtMatmulDescDestroy)            \
  X(cublasLtMatrixLayoutCreate)           \
  X(cublasLtMatrixLayoutDestroy)          \
  X(cublasLtMatmulPreferenceCreate)       \
  X(cublasLtMatmulPreferenceSetAttribute) \
  X(cublasLtMatmulPreferenceDestroy)      \
  X(cublasLtMatmulAlgoGetHeuristic)       \
  X(cublasLtMatmul)

struct Blas {
  int major; /* The CUDA release that it belongs to. */
#define MEMBER(name) decltype(&::name) name;
  FOR_EACH_BLAS_FUNCTION(MEMBER)
#undef MEMBER
};

bool load_blas(cn_error *error);
/* Only after load_blas has succeeded. */
const Blas &blas();

bool check_blas(cublasStatus_t status, const char *action, cn_error *error);

/* Gives an instance its own handle and workspace, bound to its stream. */
bool open_blas(Instance &device, cn_error *error);
void close_blas(Instance &device, cn_error *error);

#endif
