#include "cpu/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "platform/platform.h"

#define THREADS_VARIABLE "OPENBLAS_NUM_THREADS"
enum { BUILD_SERIAL = 0, BUILD_OPENMP = 2 };

static cn_openblas loaded;

const cn_openblas *cn_openblas_loaded(void) {
  return loaded.sgemm ? &loaded : NULL;
}

/* The variable keeps OpenBLAS from starting threads. It is put back for child processes. */
static void *open_without_threads(void) {
  const char *setting = getenv(THREADS_VARIABLE);
  char *previous = setting ? strdup(setting) : NULL;
  setenv(THREADS_VARIABLE, "1", 1);
  void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
  if (!library) library = dlopen("libopenblas.dylib", RTLD_NOW | RTLD_LOCAL);
  if (previous) {
    setenv(THREADS_VARIABLE, previous, 1);
  } else {
    unsetenv(THREADS_VARIABLE);
  }
  free(previous);
  return library;
}

static bool find(void *library, const char *name, void *function_address) {
  void *symbol = dlsym(library, name);
  memcpy(function_address, &symbol, sizeof symbol);
  return symbol != NULL;
}

/* Old builds pick a wrong kernel on some newer processors. */
static bool multiplies_correctly(const cn_openblas *blas) {
  enum { N = 37 };
  float a[N * N], c[N * N];
  double wide_a[N * N], wide_c[N * N];
  for (int i = 0; i < N * N; i++) wide_a[i] = a[i] = (float)(i * 7 % 11 - 5);
  blas->sgemm(CN_BLAS_ROW_MAJOR, CN_BLAS_AS_IS, CN_BLAS_TRANSPOSED, N, N, N, 1, a, N, a, N, 0, c,
              N);
  blas->dgemm(CN_BLAS_ROW_MAJOR, CN_BLAS_AS_IS, CN_BLAS_TRANSPOSED, N, N, N, 1, wide_a, N, wide_a,
              N, 0, wide_c, N);
  for (int i = 0; i < N * N; i++) {
    float expected = 0;
    for (int k = 0; k < N; k++) expected += a[i / N * N + k] * a[i % N * N + k];
    if (c[i] != expected || wide_c[i] != expected) return false;
  }
  return true;
}

/* Returns NULL if the library will do, else the reason that it will not. */
static const char *vet(void *library, cn_openblas *blas) {
  if (!library) return "libopenblas.so.0 was not found (on Debian, install libopenblas-dev)";

  int (*get_parallel)(void);
  const char *(*get_config)(void);
  void (*set_threads)(int);
  if (!find(library, "cblas_sgemm", &blas->sgemm) || !find(library, "cblas_dgemm", &blas->dgemm) ||
      !find(library, "openblas_get_parallel", &get_parallel) ||
      !find(library, "openblas_get_config", &get_config) ||
      !find(library, "openblas_set_num_threads", &set_threads)) {
    return "the installed library lacks the CBLAS functions";
  }
  if (strstr(get_config(), "USE64BITINT")) return "the installed build takes 64-bit integers";
  if (get_parallel() == BUILD_SERIAL)
    return "the installed serial build gives wrong results when two threads call it";
  if (get_parallel() == BUILD_OPENMP) blas->set_threads_here = set_threads;
  set_threads(1); /* Something else in the process may have loaded it first. */
  if (!multiplies_correctly(blas)) return "the installed build failed a self-test";
  return NULL;
}

const char *cn_openblas_load(int64_t min_work) {
  cn_openblas blas = {.min_work = min_work};
  const char *obstacle = vet(open_without_threads(), &blas);
  if (!obstacle) loaded = blas;
  return obstacle;
}

static struct {
  pthread_once_t once;
  const char *obstacle;
  cn_lapack float32, float64;
} lapack = {PTHREAD_ONCE_INIT};

static bool find_routines(void *library, bool is_float32, cn_lapack *found) {
#define FIND(name) find(library, is_float32 ? "s" #name "_" : "d" #name "_", &found->name)
  return FIND(getrf) && FIND(getrs) && FIND(trsm) && FIND(potrf) && FIND(geqrf) && FIND(orgqr) &&
         FIND(syevd) && FIND(gesdd);
#undef FIND
}

static void load_lapack(void) {
  void *library = open_without_threads();
  cn_openblas blas = {0};
  lapack.obstacle = vet(library, &blas);
  if (lapack.obstacle) return;
  lapack.float32.set_threads_here = lapack.float64.set_threads_here = blas.set_threads_here;
  if (!find_routines(library, true, &lapack.float32) ||
      !find_routines(library, false, &lapack.float64))
    lapack.obstacle = "the installed library was built without it";
}

/* OpenBLAS maps 128 MiB for each caller, and tries for ever if a limit on the address space refuses
 * that. As much again covers the library itself, or the thread's heap. */
enum { MIB_FOR_EACH_CALLER = 256 };

int cn_lapack_callers(int wanted) {
  int callers = wanted;
  while (callers > 0 && !cn_limits_allow((size_t)callers * MIB_FOR_EACH_CALLER << 20)) callers /= 2;
  return callers;
}

const cn_lapack *cn_lapack_for(cn_dtype dtype, cn_error *error) {
  if (cn_lapack_callers(1) == 0) {
    cn_error_set(error, CN_ERR_MEMORY, "out of memory: LAPACK needs %d MiB of free address space.",
                 MIB_FOR_EACH_CALLER);
    return NULL;
  }
  pthread_once(&lapack.once, load_lapack);
  if (!lapack.obstacle) return dtype == CN_FLOAT32 ? &lapack.float32 : &lapack.float64;
  cn_error_set(error, CN_ERR_DEVICE, "this needs LAPACK from OpenBLAS, but %s.", lapack.obstacle);
  return NULL;
}
