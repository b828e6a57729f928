/* cuBLAS, opened on first use, so that the library loads and explains itself without it. */
#ifndef CN_CUDA_BLAS_CUH
#define CN_CUDA_BLAS_CUH

#include "instance.cuh"

/* The _64 entry points came with CUDA 12.0. */
struct Blas {
  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetMathMode) set_math_mode;
  decltype(&cublasGetStatusString) status_text;
  decltype(&cublasGemmEx_64) gemm;
  decltype(&cublasGemmStridedBatchedEx_64) gemm_strided;
  decltype(&cublasGemmBatchedEx_64) gemm_by_pointers;
};

bool load_blas(cn_error *error);
/* Only after load_blas has succeeded. */
const Blas &blas();

bool check_blas(cublasStatus_t status, const char *action, cn_error *error);

/* Gives an instance its own handle, bound to its stream. */
bool open_blas(Instance &device, cn_error *error);
void close_blas(Instance &device, cn_error *error);

#endif
