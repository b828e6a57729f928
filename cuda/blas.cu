#include "blas.cuh"

#include <dlfcn.h>

struct Library {
  Blas functions;
  char obstacle[512]; /* Empty if it loaded. */
};

template <class Function>
static bool find(void *handle, const char *name, Function *function) {
  *function = reinterpret_cast<Function>(dlsym(handle, name));
  return *function != nullptr;
}

static bool find_all(void *handle, Blas *found) {
  return find(handle, "cublasCreate_v2", &found->create) &&
         find(handle, "cublasDestroy_v2", &found->destroy) &&
         find(handle, "cublasSetStream_v2", &found->set_stream) &&
         find(handle, "cublasSetMathMode", &found->set_math_mode) &&
         find(handle, "cublasGetStatusString", &found->status_text) &&
         find(handle, "cublasGemmEx_64", &found->gemm) &&
         find(handle, "cublasGemmStridedBatchedEx_64", &found->gemm_strided) &&
         find(handle, "cublasGemmBatchedEx_64", &found->gemm_by_pointers);
}

static Library open_library() {
  /* The toolkit's own version goes first, since the driver is known to support that one. */
  const char *older = "libcublas.so.12", *newer = "libcublas.so.13";
  const char *names[] = {CUDART_VERSION < 13000 ? older : newer,
                         CUDART_VERSION < 13000 ? newer : older};
  Library library = {};
  for (const char *name : names) {
    void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (handle && find_all(handle, &library.functions)) return {library.functions, ""};
    const char *reason = dlerror();
    if (!library.obstacle[0])
      snprintf(library.obstacle, sizeof library.obstacle, "%s", reason ? reason : name);
  }
  return library;
}

static const Library &library() {
  static const Library once = open_library(); /* The language makes this thread-safe. */
  return once;
}

const Blas &blas() {
  return library().functions;
}

bool load_blas(cn_error *error) {
  if (!library().obstacle[0]) return true;
  cn_error_set(error, CN_ERR_DEVICE,
               "cuBLAS could not be loaded (%s). Install cuBLAS 12 or 13, which comes with the "
               "CUDA toolkit, or add its folder to LD_LIBRARY_PATH.",
               library().obstacle);
  return false;
}

bool check_blas(cublasStatus_t status, const char *action, cn_error *error) {
  if (status == CUBLAS_STATUS_SUCCESS) return true;
  cn_error_set(error, status == CUBLAS_STATUS_ALLOC_FAILED ? CN_ERR_MEMORY : CN_ERR_DEVICE,
               "cuBLAS failed while %s: %s (status %d).", action, blas().status_text(status),
               (int)status);
  return false;
}

bool open_blas(Instance &device, cn_error *error) {
  cublasHandle_t handle;
  if (!check_blas(blas().create(&handle), "starting", error)) return false;
  device.blas = handle;
  /* By default, a float16 product that is split along k may add its parts in float16. */
  return check_blas(blas().set_stream(handle, device.stream), "choosing a stream", error) &&
         check_blas(blas().set_math_mode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                    "choosing a precision", error);
}

void close_blas(Instance &device, cn_error *error) {
  if (device.blas) check_blas(blas().destroy(device.blas), "stopping", error);
}
