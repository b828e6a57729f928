/* cuSOLVER, opened on first use. Small toolkits leave out its header, so what is needed of it is
 * declared here. Where the header is there, solver.cu checks these declarations against it. */
#ifndef CN_CUDA_SOLVER_CUH
#define CN_CUDA_SOLVER_CUH

#include "instance.cuh"

#if defined(__CUDACC__) && __has_include(<cusolverDn.h>)
#include <cusolverDn.h>
#else
enum cusolverStatus_t { CUSOLVER_STATUS_SUCCESS = 0, CUSOLVER_STATUS_ALLOC_FAILED = 2 };
enum cusolverEigMode_t { CUSOLVER_EIG_MODE_VECTOR = 1 };
using cusolverDnHandle_t = struct cusolverDnContext *;
#endif

/* X(name, parameters): each is cusolverDnS or cusolverDnD and its name, for elements of type T. */
/* clang-format off */
#define CN_FOR_EACH_SOLVER_ROUTINE(X)                                                             \
  X(getrf_bufferSize, int m, int n, T *a, int lda, int *length)                                   \
  X(getrf, int m, int n, T *a, int lda, T *work, int *pivots, int *info)                          \
  X(getrs, cublasOperation_t, int n, int columns, const T *a, int lda, const int *pivots, T *b,   \
    int ldb, int *info)                                                                           \
  X(potrf_bufferSize, cublasFillMode_t, int n, T *a, int lda, int *length)                        \
  X(potrf, cublasFillMode_t, int n, T *a, int lda, T *work, int length, int *info)                \
  X(geqrf_bufferSize, int m, int n, T *a, int lda, int *length)                                   \
  X(geqrf, int m, int n, T *a, int lda, T *tau, T *work, int length, int *info)                   \
  X(orgqr_bufferSize, int m, int n, int k, const T *a, int lda, const T *tau, int *length)        \
  X(orgqr, int m, int n, int k, T *a, int lda, const T *tau, T *work, int length, int *info)      \
  X(syevd_bufferSize, cusolverEigMode_t, cublasFillMode_t, int n, const T *a, int lda,            \
    const T *values, int *length)                                                                 \
  X(syevd, cusolverEigMode_t, cublasFillMode_t, int n, T *a, int lda, T *values, T *work,         \
    int length, int *info)                                                                        \
  X(gesvd_bufferSize, int m, int n, int *length)                                                  \
  X(gesvd, signed char job_u, signed char job_vt, int m, int n, T *a, int lda, T *s, T *u,        \
    int ldu, T *vt, int ldvt, T *work, int length, T *unconverged, int *info)

template <class T>
struct Solver {
#define CN_MEMBER(name, ...) cusolverStatus_t (*name)(cusolverDnHandle_t, __VA_ARGS__);
  CN_FOR_EACH_SOLVER_ROUTINE(CN_MEMBER)
#undef CN_MEMBER
};
/* clang-format on */

/* Also gives the instance its `solver`, bound to its stream. NULL after a failure. */
template <class T>
const Solver<T> *open_solver(Instance &device, cn_error *error);
void close_solver(Instance &device, cn_error *error);

bool check_solver(cusolverStatus_t status, const char *action, cn_error *error);

#endif
