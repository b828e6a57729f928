/* cuSOLVER's dense routines. Each checks its arguments, and queues LAPACK's routine of that name.
 */
#include <dlfcn.h>

#include <string>
#include <vector>

#include "emulation.h"
#include "solver.cuh"

using namespace emulation;

extern "C" void *__real_dlopen(const char *name, int flags);

struct cusolverDnContext {
  cudaStream_t stream;
};

namespace {

template <class T, class... Arguments>
void lapack(const std::string &routine, Arguments... arguments) {
  static void *library = __real_dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
  std::string name = (sizeof(T) == sizeof(float) ? "s" : "d") + routine + "_";
  void *symbol = library ? dlsym(library, name.c_str()) : nullptr;
  if (!symbol) misuse("the emulation of cuSOLVER needs %s from OpenBLAS", name.c_str());
  reinterpret_cast<void (*)(Arguments...)>(symbol)(arguments...);
}

/* Of a text that Fortran is given. */
constexpr size_t LENGTH = 1;

template <class T>
void require(const T *data, int64_t rows, int64_t columns, int64_t leading, const char *what) {
  if (rows < 1 || columns < 1 || leading < rows) misuse("%s has bad sizes", what);
  require_device_range(data, ((columns - 1) * leading + rows) * sizeof(T), what);
}

template <class T>
void require(const T *data, int64_t count, const char *what) {
  require(data, count, 1, count, what);
}

/* Enough for each of LAPACK's routines, and different for each size. */
cusolverStatus_t wanted(int m, int n, int *length) {
  *length = 2 * n * n + 6 * n + m + 1;
  return CUSOLVER_STATUS_SUCCESS;
}

template <class T>
void require_work(const T *work, int length, int m, int n) {
  int least;
  wanted(m, n, &least);
  if (length < least) misuse("a workspace is shorter than cuSOLVER asked for");
  require(work, length, "a workspace");
}

cusolverStatus_t submit(cusolverDnHandle_t handle, int *info, std::function<void()> work) {
  require(info, 1, "a status");
  enqueue(handle->stream, std::move(work));
  return CUSOLVER_STATUS_SUCCESS;
}

const char *triangle(cublasFillMode_t mode) {
  return mode == CUBLAS_FILL_MODE_LOWER ? "L" : "U";
}

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default"))) cusolverStatus_t

EXPORT cusolverDnCreate(cusolverDnHandle_t *handle) {
  *handle = new cusolverDnContext{};
  return CUSOLVER_STATUS_SUCCESS;
}

EXPORT cusolverDnDestroy(cusolverDnHandle_t handle) {
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

EXPORT cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

/* Defines a routine in both precisions. Its body may use `handle`, T and the parameters. */
#define IN_PRECISION(letter, type, name, parameters, ...)  \
  namespace name##letter {                                 \
    using T = type;                                        \
    EXPORT cusolverDn##letter##name parameters __VA_ARGS__ \
  }
#define ROUTINE(name, parameters, ...)                  \
  IN_PRECISION(S, float, name, parameters, __VA_ARGS__) \
  IN_PRECISION(D, double, name, parameters, __VA_ARGS__)
#define WITH(...) (cusolverDnHandle_t handle, __VA_ARGS__)

ROUTINE(getrf_bufferSize, WITH(int m, int n, T *, int, int *length),
        { return wanted(m, n, length); })
ROUTINE(geqrf_bufferSize, WITH(int m, int n, T *, int, int *length),
        { return wanted(m, n, length); })
ROUTINE(gesvd_bufferSize, WITH(int m, int n, int *length), { return wanted(m, n, length); })
ROUTINE(potrf_bufferSize, WITH(cublasFillMode_t, int n, T *, int, int *length),
        { return wanted(n, n, length); })
ROUTINE(orgqr_bufferSize, WITH(int m, int n, int, const T *, int, const T *, int *length),
        { return wanted(m, n, length); })
ROUTINE(syevd_bufferSize,
        WITH(cusolverEigMode_t, cublasFillMode_t, int n, const T *, int, const T *, int *length),
        { return wanted(n, n, length); })

ROUTINE(getrf, WITH(int m, int n, T *a, int lda, T *work, int *pivots, int *info), {
  int length;
  wanted(m, n, &length);
  require_work(work, length, m, n);
  require(a, m, n, lda, "a matrix");
  require(pivots, n, "the pivots");
  return submit(handle, info, [=] { lapack<T>("getrf", &m, &n, a, &lda, pivots, info); });
})

ROUTINE(getrs,
        WITH(cublasOperation_t operation, int n, int columns, const T *a, int lda,
             const int *pivots, T *b, int ldb, int *info),
        {
          require(a, n, n, lda, "a matrix");
          require(b, n, columns, ldb, "a right-hand side");
          require(pivots, n, "the pivots");
          const char *trans = operation == CUBLAS_OP_N ? "N" : "T";
          return submit(handle, info, [=] {
            lapack<T>("getrs", trans, &n, &columns, a, &lda, pivots, b, &ldb, info, LENGTH);
          });
        })

ROUTINE(potrf, WITH(cublasFillMode_t mode, int n, T *a, int lda, T *work, int length, int *info), {
  require_work(work, length, n, n);
  require(a, n, n, lda, "a matrix");
  return submit(handle, info,
                [=] { lapack<T>("potrf", triangle(mode), &n, a, &lda, info, LENGTH); });
})

ROUTINE(geqrf, WITH(int m, int n, T *a, int lda, T *tau, T *work, int length, int *info), {
  require_work(work, length, m, n);
  require(a, m, n, lda, "a matrix");
  require(tau, n, "the reflectors' factors");
  return submit(handle, info,
                [=] { lapack<T>("geqrf", &m, &n, a, &lda, tau, work, &length, info); });
})

ROUTINE(orgqr,
        WITH(int m, int n, int k, T *a, int lda, const T *tau, T *work, int length, int *info), {
          if (m < n || n < k) misuse("orgqr needs m >= n >= k");
          require_work(work, length, m, n);
          require(a, m, n, lda, "a matrix");
          require(tau, k, "the reflectors' factors");
          return submit(handle, info,
                        [=] { lapack<T>("orgqr", &m, &n, &k, a, &lda, tau, work, &length, info); });
        })

ROUTINE(syevd,
        WITH(cusolverEigMode_t job, cublasFillMode_t mode, int n, T *a, int lda, T *values, T *work,
             int length, int *info),
        {
          require_work(work, length, n, n);
          require(a, n, n, lda, "a matrix");
          require(values, n, "the eigenvalues");
          return submit(handle, info, [=] {
            int spare_length = 5 * n + 3;
            std::vector<int> spare(spare_length);
            lapack<T>("syevd", job == CUSOLVER_EIG_MODE_VECTOR ? "V" : "N", triangle(mode), &n, a,
                      &lda, values, work, &length, spare.data(), &spare_length, info, LENGTH,
                      LENGTH);
          });
        })

ROUTINE(gesvd,
        WITH(signed char job_u, signed char job_vt, int m, int n, T *a, int lda, T *s, T *u,
             int ldu, T *vt, int ldvt, T *work, int length, T *unconverged, int *info),
        {
          if (m < n) misuse("cuSOLVER's gesvd needs m >= n");
          require_work(work, length, m, n);
          require(a, m, n, lda, "a matrix");
          require(s, n, "the singular values");
          require(u, m, job_u == 'A' ? m : n, ldu, "the left vectors");
          require(vt, n, n, ldvt, "the right vectors");
          return submit(handle, info, [=] {
            lapack<T>("gesvd", &job_u, &job_vt, &m, &n, a, &lda, s, u, &ldu, vt, &ldvt, work,
                      &length, info, LENGTH, LENGTH);
          });
        })
