#include "cpu/blas.h"

#include <stdlib.h>
#include <string.h>

#include "platform/library.h"
#include "platform/platform.h"
#include "platform/threads.h"

/* Below this many multiplications, a library's fixed cost outweighs a better kernel. */
enum { WORTHWHILE = 64 * 64 * 64 };

typedef struct provider {
  const char *name;
  const char *files[4];
  const char *missing;
  const char *threads_variable;
  /* Keeps the library to one thread. Returns NULL if this build will do, else why not. */
  const char *(*prepare)(void *library, cn_blas *blas);
  bool beats_builtin; /* Even where the built-in kernels are tuned. */
} provider;

static const char *prepare_openblas(void *library, cn_blas *blas) {
  enum { BUILD_SERIAL = 0, BUILD_OPENMP = 2 };
  int (*get_parallel)(void);
  const char *(*get_config)(void);
  void (*set_threads)(int);
  if (!cn_find_function(library, "openblas_get_parallel", &get_parallel) ||
      !cn_find_function(library, "openblas_get_config", &get_config) ||
      !cn_find_function(library, "openblas_set_num_threads", &set_threads)) {
    return "the installed library is not OpenBLAS";
  }
  if (strstr(get_config(), "USE64BITINT")) return "the installed build takes 64-bit integers";
  if (get_parallel() == BUILD_SERIAL)
    return "the installed serial build gives wrong results when two threads call it";
  if (get_parallel() == BUILD_OPENMP) blas->set_threads_here = set_threads;
  set_threads(1); /* Something else in the process may have loaded it first. */
  return NULL;
}

/* The first is this system's usual one. */
static const provider providers[] = {
#ifdef CN_ACCELERATE_FILE
    {
        "accelerate",
        {CN_ACCELERATE_FILE},
        "Accelerate was not found",
        "VECLIB_MAXIMUM_THREADS",
#ifdef __aarch64__
        .beats_builtin = true /* Only it can use the matrix unit of Apple's processors. */
#endif
    },
#endif
    {"openblas",
     {CN_OPENBLAS_FILES},
     CN_OPENBLAS_MISSING,
     "OPENBLAS_NUM_THREADS",
     prepare_openblas},
};

static const provider *chosen = providers;
static cn_blas loaded;

const cn_blas *cn_blas_loaded(void) {
  return loaded.sgemm ? &loaded : NULL;
}

/* The variable keeps the library from starting threads. It is put back for child processes. */
static void *open_without_threads(void) {
  char *previous = cn_copy_variable(chosen->threads_variable);
  cn_set_variable(chosen->threads_variable, "1");
  void *library = NULL;
  for (const char *const *file = chosen->files; *file && !library; file++)
    library = cn_load_library(*file, CN_SYMBOLS_PRIVATE);
  cn_set_variable(chosen->threads_variable, previous);
  free(previous);
  return library;
}

/* Old builds pick a wrong kernel on some newer processors. */
static bool multiplies_correctly(const cn_blas *blas) {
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
static const char *vet(void *library, cn_blas *blas) {
  if (!library) return chosen->missing;
  if (!cn_find_function(library, "cblas_sgemm", &blas->sgemm) ||
      !cn_find_function(library, "cblas_dgemm", &blas->dgemm))
    return "the installed library lacks the CBLAS functions";
  const char *obstacle = chosen->prepare ? chosen->prepare(library, blas) : NULL;
  if (obstacle) return obstacle;
  return multiplies_correctly(blas) ? NULL : "the installed build failed a self-test";
}

static const char *load(int64_t min_work) {
  cn_blas blas = {.name = chosen->name, .min_work = min_work};
  const char *obstacle = vet(open_without_threads(), &blas);
  if (!obstacle) loaded = blas;
  return obstacle;
}

/* A fixed rule rather than a race at start-up, so that two runs give the same bits. */
void cn_choose_blas(const char *wanted, bool builtin_is_tuned, cn_error *error) {
  if (!wanted && (!builtin_is_tuned || chosen->beats_builtin)) load(WORTHWHILE);
  if (!wanted || strcmp(wanted, "builtin") == 0) return;
  for (int i = 0; i < CN_COUNT_OF(providers); i++) {
    if (strcmp(wanted, providers[i].name) != 0) continue;
    chosen = &providers[i];
    const char *obstacle = load(0);
    if (obstacle)
      cn_error_set(error, CN_ERR_DEVICE, "CATNIFF_BLAS is \"%s\", but %s.", wanted, obstacle);
    return;
  }
  cn_error_set(error, CN_ERR_VALUE, "CATNIFF_BLAS is \"%.64s\"; use \"%s\" or \"builtin\".", wanted,
               providers->name);
}

static struct {
  cn_once once;
  const char *obstacle;
  cn_lapack float32, float64;
} lapack = {CN_ONCE_INIT};

static bool find_routines(void *library, bool is_float32, cn_lapack *found) {
#define FIND(name) \
  cn_find_function(library, is_float32 ? "s" #name "_" : "d" #name "_", &found->name)
  return FIND(getrf) && FIND(getrs) && FIND(trsm) && FIND(potrf) && FIND(geqrf) && FIND(orgqr) &&
         FIND(syevd) && FIND(gesdd);
#undef FIND
}

static void load_lapack(void) {
  void *library = open_without_threads();
  cn_blas blas = {0};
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
  cn_call_once(&lapack.once, load_lapack);
  if (!lapack.obstacle) return dtype == CN_FLOAT32 ? &lapack.float32 : &lapack.float64;
  cn_error_set(error, CN_ERR_DEVICE, "this needs LAPACK, but %s.", lapack.obstacle);
  return NULL;
}
