#include "cpu/openblas.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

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

const char *cn_openblas_load(int64_t min_work) {
  void *library = open_without_threads();
  if (!library) return "libopenblas.so.0 was not found (on Debian, install libopenblas-dev)";

  cn_openblas blas = {.min_work = min_work};
  int (*get_parallel)(void);
  const char *(*get_config)(void);
  void (*set_threads)(int);
  if (!find(library, "cblas_sgemm", &blas.sgemm) || !find(library, "cblas_dgemm", &blas.dgemm) ||
      !find(library, "openblas_get_parallel", &get_parallel) ||
      !find(library, "openblas_get_config", &get_config) ||
      !find(library, "openblas_set_num_threads", &set_threads)) {
    return "the installed library lacks the CBLAS functions";
  }
  if (strstr(get_config(), "USE64BITINT")) return "the installed build takes 64-bit integers";
  if (get_parallel() == BUILD_SERIAL)
    return "the installed serial build gives wrong results when two threads call it";
  if (get_parallel() == BUILD_OPENMP) blas.set_threads_here = set_threads;
  set_threads(1); /* Something else in the process may have loaded it first. */
  if (!multiplies_correctly(&blas)) return "the installed build failed a self-test";
  loaded = blas;
  return NULL;
}
