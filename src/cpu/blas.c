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
  const char *c_suffix, *fortran_suffix; /* Of its functions' names. */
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

#ifdef CN_ACCELERATE_FILE
static const char *prepare_accelerate(void *library, cn_blas *blas) {
  /* From macOS 15 on. There too, 1 stands for one thread. */
  cn_find_function(library, "BLASSetThreading", &blas->set_threads_here);
  return NULL;
}
#endif

/* In order of preference. */
static const provider providers[] = {
#ifdef CN_ACCELERATE_FILE
    /* The suffix came with macOS 13.3. The plain names are an old LAPACK, whose SVD can be wrong.
     */
    {"accelerate",
     {CN_ACCELERATE_FILE},
     "Accelerate was not found",
     "VECLIB_MAXIMUM_THREADS",
     prepare_accelerate,
     "$NEWLAPACK",
     "$NEWLAPACK"},
#endif
    {"openblas",
     {CN_OPENBLAS_FILES},
     CN_OPENBLAS_MISSING,
     "OPENBLAS_NUM_THREADS",
     prepare_openblas,
     "",
     "_"},
};

static const provider *demanded; /* By CATNIFF_BLAS. */
static cn_blas loaded;

const cn_blas *cn_blas_loaded(void) {
  return loaded.sgemm ? &loaded : NULL;
}

/* The variable keeps the library from starting threads. It is put back for child processes. */
static void *open_without_threads(const provider *from) {
  char *previous = cn_copy_variable(from->threads_variable);
  cn_set_variable(from->threads_variable, "1");
  void *library = NULL;
  for (const char *const *file = from->files; *file && !library; file++)
    library = cn_load_library(*file, CN_SYMBOLS_PRIVATE);
  cn_set_variable(from->threads_variable, previous);
  free(previous);
  return library;
}

static bool find(void *library, const char *name, const char *suffix, void *pointer) {
  char symbol[64];
  snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
  return cn_find_function(library, symbol, pointer);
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

typedef struct opened {
  const provider *from;
  void *library;
  cn_blas blas;
  const char *obstacle; /* NULL if it will do. */
} opened;

static const char *vet(opened *it) {
  if (!it->library) return it->from->missing;
  if (!find(it->library, "cblas_sgemm", it->from->c_suffix, &it->blas.sgemm) ||
      !find(it->library, "cblas_dgemm", it->from->c_suffix, &it->blas.dgemm))
    return "the installed library is too old, or lacks the CBLAS functions";
  const char *obstacle = it->from->prepare(it->library, &it->blas);
  if (obstacle) return obstacle;
  return multiplies_correctly(&it->blas) ? NULL : "the installed build failed a self-test";
}

/* The first library that will do, or else the last that was tried. */
static opened open_best(void) {
  const provider *last = demanded ? demanded : &providers[CN_COUNT_OF(providers) - 1];
  for (const provider *from = demanded ? demanded : providers;; from++) {
    opened it = {from, open_without_threads(from), {from->name}};
    it.obstacle = vet(&it);
    if (!it.obstacle || from == last) return it;
  }
}

static const char *load(int64_t min_work) {
  opened it = open_best();
  it.blas.min_work = min_work;
  if (!it.obstacle) loaded = it.blas;
  return it.obstacle;
}

/* A fixed rule rather than a race at start-up, so that two runs give the same bits. */
void cn_choose_blas(const char *wanted, bool builtin_is_tuned, cn_error *error) {
  if (!wanted && !builtin_is_tuned) load(WORTHWHILE);
  if (!wanted || strcmp(wanted, "builtin") == 0) return;
  for (int i = 0; i < CN_COUNT_OF(providers); i++) {
    if (strcmp(wanted, providers[i].name) == 0) demanded = &providers[i];
  }
  if (!demanded) {
    cn_error_set(error, CN_ERR_VALUE, "CATNIFF_BLAS is \"%.64s\"; use \"%s\" or \"builtin\".",
                 wanted, providers->name);
    return;
  }
  const char *obstacle = load(0);
  if (obstacle)
    cn_error_set(error, CN_ERR_DEVICE, "CATNIFF_BLAS is \"%s\", but %s.", wanted, obstacle);
}

static struct {
  cn_once once;
  const char *obstacle;
  cn_lapack float32, float64;
} lapack = {CN_ONCE_INIT};

static bool find_routines(const opened *it, bool is_float32, cn_lapack *found) {
  found->set_threads_here = it->blas.set_threads_here;
#define FIND(name) \
  find(it->library, is_float32 ? "s" #name : "d" #name, it->from->fortran_suffix, &found->name)
  return FIND(getrf) && FIND(getrs) && FIND(trsm) && FIND(potrf) && FIND(geqrf) && FIND(orgqr) &&
         FIND(syevd) && FIND(gesdd);
#undef FIND
}

static void load_lapack(void) {
  opened it = open_best();
  lapack.obstacle = it.obstacle;
  if (it.obstacle) return;
  if (!find_routines(&it, true, &lapack.float32) || !find_routines(&it, false, &lapack.float64))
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
