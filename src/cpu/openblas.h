/* OpenBLAS, found at run time and run single-threaded inside our own pool. */
#ifndef CN_CPU_OPENBLAS_H
#define CN_CPU_OPENBLAS_H

#include "device/base.h"

enum { CN_BLAS_ROW_MAJOR = 101, CN_BLAS_AS_IS = 111, CN_BLAS_TRANSPOSED = 112 };

#define CN_BLAS_GEMM(name, real)                                                             \
  void (*name)(int order, int transpose_a, int transpose_b, int m, int n, int k, real alpha, \
               const real *a, int lda, const real *b, int ldb, real beta, real *c, int ldc)

typedef struct cn_openblas {
  CN_BLAS_GEMM(sgemm, float);
  CN_BLAS_GEMM(dgemm, double);
  /* The OpenMP build keeps its thread count per thread; for it, call this with 1 before a GEMM. */
  void (*set_threads_here)(int count);
  /* Products with fewer multiplications than this stay with the built-in kernel. */
  int64_t min_work;
} cn_openblas;

/* Loads and tests the library. Returns NULL on success, else the reason that it cannot be used. */
const char *cn_openblas_load(int64_t min_work);
/* NULL unless it was loaded. */
const cn_openblas *cn_openblas_loaded(void);

#endif
