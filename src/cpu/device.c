#include <stdlib.h>

#include "cpu/blas.h"
#include "cpu/cpu.h"
#include "cpu/isa/bfloat16.h"
#include "cpu/simd.h"
#include "cpu/words.h"
#include "platform/platform.h"
#include "platform/threads.h"

/* Blocks from this size up are mapped, so that freeing them returns memory to the system. */
enum { MAPPED_BYTES = 128 << 10, ALIGNMENT = 64 };

static struct {
  cn_once once;
  cn_error error;
} settings = {CN_ONCE_INIT, {CN_OK}};

static void choose_threads(const char *wanted) {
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

/* An empty one counts as unset. */
static char *copy_setting(const char *name) {
  char *value = cn_copy_variable(name);
  if (value && *value) return value;
  free(value);
  return NULL;
}

static void read_settings(void) {
  char *simd = copy_setting("CATNIFF_SIMD"), *blas = copy_setting("CATNIFF_BLAS");
  char *bfloat16 = copy_setting("CATNIFF_BFLOAT16"), *threads = copy_setting("CATNIFF_NUM_THREADS");
  cn_choose_blas(blas, cn_choose_simd(simd, &settings.error), &settings.error);
  cn_choose_bfloat16(bfloat16, strcmp(cn_cpu_simd_name(), "avx512") == 0, &settings.error);
  choose_threads(threads);
  free(simd);
  free(blas);
  free(bfloat16);
  free(threads);
}

const char *cn_cpu_blas_name(void) {
  return cn_blas_loaded() ? cn_blas_loaded()->name : "builtin";
}

static void *alloc(const cn_device *device, size_t bytes) {
  return bytes >= MAPPED_BYTES ? cn_map_pages(bytes) : cn_alloc_aligned(bytes, ALIGNMENT);
}

static void free_block(const cn_device *device, void *data, size_t bytes) {
  if (bytes >= MAPPED_BYTES) {
    cn_unmap_pages(data, bytes);
  } else {
    cn_free_aligned(data);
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
  cn_call_once(&settings.once, read_settings);
  return &cpu;
}

void cn_cpu_check_settings(cn_error *error) {
  *error = settings.error;
}
