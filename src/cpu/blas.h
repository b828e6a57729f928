/* OpenBLAS or Apple's Accelerate, found at run time and run single-threaded inside our own pool. */
#ifndef CN_CPU_BLAS_H
#define CN_CPU_BLAS_H

#include "device/dtype.h"
#include "device/error.h"

enum { CN_BLAS_ROW_MAJOR = 101, CN_BLAS_AS_IS = 111, CN_BLAS_TRANSPOSED = 112 };

#define CN_BLAS_GEMM(name, real)                                                             \
  void (*name)(int order, int transpose_a, int transpose_b, int m, int n, int k, real alpha, \
               const real *a, int lda, const real *b, int ldb, real beta, real *c, int ldc)

typedef struct cn_blas {
  const char *name;
  CN_BLAS_GEMM(sgemm, float);
  CN_BLAS_GEMM(dgemm, double);
  /* Some builds keep a thread count for each thread; for them, call this with 1 before a GEMM. */
  void (*set_threads_here)(int count);
  /* Products with fewer multiplications than this stay with the built-in kernel. */
  int64_t min_work;
} cn_blas;

/* Call once. `wanted` is a library's name, "builtin", or NULL for the faster. */
void cn_choose_blas(const char *wanted, bool builtin_is_tuned, cn_error *error);
/* NULL unless it was loaded. */
const cn_blas *cn_blas_loaded(void);

/* LAPACK in one precision. Fortran takes everything by address, and then the length of each text.
 */
typedef struct cn_lapack {
  void (*getrf)(const int *m, const int *n, void *a, const int *lda, int *pivots, int *info);
  void (*getrs)(const char *trans, const int *n, const int *columns, const void *a, const int *lda,
                const int *pivots, void *b, const int *ldb, int *info, size_t);
  void (*trsm)(const char *side, const char *uplo, const char *trans, const char *diag,
               const int *m, const int *n, const void *alpha, const void *a, const int *lda,
               void *b, const int *ldb, size_t, size_t, size_t, size_t);
  void (*potrf)(const char *uplo, const int *n, void *a, const int *lda, int *info, size_t);
  void (*geqrf)(const int *m, const int *n, void *a, const int *lda, void *tau, void *work,
                const int *lwork, int *info);
  void (*orgqr)(const int *m, const int *n, const int *k, void *a, const int *lda, const void *tau,
                void *work, const int *lwork, int *info);
  void (*syevd)(const char *job, const char *uplo, const int *n, void *a, const int *lda, void *w,
                void *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t,
                size_t);
  void (*gesdd)(const char *job, const int *m, const int *n, void *a, const int *lda, void *s,
                void *u, const int *ldu, void *vt, const int *ldvt, void *work, const int *lwork,
                int *iwork, int *info, size_t);
  void (*set_threads_here)(int count); /* As in cn_blas. */
} cn_lapack;

/* Opens the library on first use, whatever multiplies matrices. NULL after a failure. */
const cn_lapack *cn_lapack_for(cn_dtype dtype, cn_error *error);
/* How many of the wanted threads have room in the address space to call it at once. */
int cn_lapack_callers(int wanted);

#endif
