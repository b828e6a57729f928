#include "dnn.cuh"

#include <stdlib.h>

#include "blas.cuh"
#include "symbols.cuh"

static bool find_all(void *handle, Dnn &found) {
  return handle
#define HANDLE(...)
#define ENUM(...)
#define VALUE(...)
#define RANKING(...)
#define FUNCTION(Result, name, ...) &&find_symbol(handle, #name, found.name)
#include "cudnn_api.def"
      ;
}

static void say_unused(const char *name, const char *reason) {
  fprintf(stderr, "catniff-native: %s is not used, so convolutions will be slower: %s.\n", name,
          reason);
}

static const Dnn *open_library() {
  static Dnn functions;
  const char *wanted = getenv("CATNIFF_CUDNN_LIBRARY");
  if (wanted && !*wanted) wanted = nullptr;
  if (wanted && strcmp(wanted, "none") == 0) return nullptr;
  const char *name = wanted ? wanted : "libcudnn.so.9";
  void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!find_all(handle, functions)) {
    /* To have none is not a fault. */
    const char *reason = dlerror();
    if (wanted || handle) say_unused(name, reason ? reason : "it could not be loaded");
    return nullptr;
  }
  /* It opens the cuBLASLt of its own CUDA release, and may end the process if that is missing. */
  if ((int)(functions.cudnnGetCudartVersion() / 1000) == blas().major) return &functions;
  say_unused(name, "it was built for another major release of CUDA than cuBLAS was");
  return nullptr;
}

const Dnn *dnn() {
  static const Dnn *const once = open_library();
  return once;
}

bool check_dnn(cudnnStatus_t status, const char *action, cn_error *error) {
  if (status == CUDNN_STATUS_SUCCESS) return true;
  bool lacks_memory = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  cn_error_set(error, lacks_memory ? CN_ERR_MEMORY : CN_ERR_DEVICE,
               "cuDNN failed while %s: %s (status %d). CATNIFF_CUDNN_LIBRARY=none does without it.",
               action, dnn()->cudnnGetErrorString(status), (int)status);
  return false;
}
