#include <pthread.h>
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/isa/bfloat16.h"
#include "cpu/openblas.h"
#include "cpu/simd.h"
#include "cpu/words.h"
#include "platform/platform.h"

/* Blocks from this size up are mapped, so that freeing them returns memory to the system. */
enum { MAPPED_BYTES = 128 << 10, ALIGNMENT = 64 };
/* Below this many multiplications, OpenBLAS's fixed cost outweighs a better kernel. */
enum { BLAS_WORTHWHILE = 64 * 64 * 64 };

static struct {
  pthread_once_t once;
  cn_error error;
} settings = {PTHREAD_ONCE_INIT, {CN_OK}};

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

/* A fixed rule rather than a race at start-up, so that two runs give the same bits. */
static void choose_blas(bool builtin_is_faster) {
  const char *wanted = variable("CATNIFF_BLAS");
  if (!wanted) {
    if (!builtin_is_faster) cn_openblas_load(BLAS_WORTHWHILE);
  } else if (strcmp(wanted, "openblas") == 0) {
    const char *obstacle = cn_openblas_load(0);
    if (obstacle)
      cn_error_set(&settings.error, CN_ERR_DEVICE, "CATNIFF_BLAS is \"openblas\", but %s.",
                   obstacle);
  } else if (strcmp(wanted, "builtin") != 0) {
    cn_error_set(&settings.error, CN_ERR_VALUE,
                 "CATNIFF_BLAS is \"%.64s\"; use \"openblas\" or \"builtin\".", wanted);
  }
}

static void choose_threads(void) {
  const char *wanted = variable("CATNIFF_NUM_THREADS");
  if (!wanted) {
    cn_set_thread_count(cn_usable_cores());
    return;
  }
  char *rest;
  long count = strtol(wanted, &rest, 10);
  if (*rest == '\0' && count >= 1 && count <= CN_MAX_THREADS) {
    cn_set_thread_count((int)count);
  } else {
    cn_error_set(&settings.error, CN_ERR_VALUE,
                 "CATNIFF_NUM_THREADS is \"%.64s\"; use a whole number from 1 to %d.", wanted,
                 CN_MAX_THREADS);
  }
}

static void read_settings(void) {
  choose_blas(cn_choose_simd(variable("CATNIFF_SIMD"), &settings.error));
  cn_choose_bfloat16(variable("CATNIFF_BFLOAT16"), strcmp(cn_cpu_simd_name(), "avx512") == 0,
                     &settings.error);
  choose_threads();
}

const char *cn_cpu_blas_name(void) {
  return cn_openblas_loaded() ? "openblas" : "builtin";
}

static void *alloc(const cn_device *device, size_t bytes) {
  if (bytes >= MAPPED_BYTES) return cn_map_pages(bytes);
  void *data;
  return posix_memalign(&data, ALIGNMENT, bytes) == 0 ? data : NULL;
}

static void free_block(const cn_device *device, void *data, size_t bytes) {
  if (bytes >= MAPPED_BYTES) {
    cn_unmap_pages(data, bytes);
  } else {
    free(data);
  }
}

static void synchronize(const cn_device *device, cn_error *error) {}

static bool supports(const cn_device *device, cn_command_kind kind, cn_dtype dtype) {
  if (kind == CN_CHECK_INDICES && (dtype == CN_INT32 || dtype == CN_FLOAT32)) return true;
  switch (cn_info_of(kind)->dtypes) {
    case CN_TAKES_CPU_REALS:
    case CN_TAKES_REALS: return dtype == CN_FLOAT32 || dtype == CN_FLOAT64;
    case CN_TAKES_FLOAT64: return dtype == CN_FLOAT64;
    default: return true;
  }
}

static bool computes_in_float32(const cn_command *command) {
  const cn_view *source = &command->in[0];
  switch (command->kind) {
    case CN_MAP: return command->attrs.map.compute == CN_FLOAT32 || cn_maps_words(command);
    case CN_SELECT:
    case CN_LERP: return command->attrs.map.compute == CN_FLOAT32;
    case CN_COPY: /* A copy within one dtype moves 32-bit integers as if they were floats. */
      return cn_fits_float32(source->dtype) ||
             (!source->is_constant && source->dtype == command->out[0].dtype &&
              cn_dtype_size(source->dtype) == 4);
    default: return cn_command_dtype(command) == CN_FLOAT32;
  }
}

static void run(const cn_device *device, const cn_command *command, cn_workspace *workspace) {
  if (workspace->paths) cn_paths_taken = 0;
  cn_simd_kernels(command, computes_in_float32(command))->of[command->kind](command, workspace);
  if (workspace->paths) *workspace->paths = cn_path_names();
}

static bool prefers_channels_last(const cn_device *device, const cn_command *command) {
  return cn_simd_kernels(command, computes_in_float32(command))->prefers_channels_last(command);
}

const cn_device *cn_cpu_device(void) {
  static const cn_device cpu = {
      .name = "cpu",
      .is_host = true,
      .takes_narrow_weights = true,
      .alloc = alloc,
      .free = free_block,
      .synchronize = synchronize,
      .supports = supports,
      .run = run,
      .prefers_channels_last = prefers_channels_last,
  };
  pthread_once(&settings.once, read_settings);
  return &cpu;
}

void cn_cpu_check_settings(cn_error *error) {
  *error = settings.error;
}
