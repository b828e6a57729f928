#include "blas.cuh"

#include <initializer_list>

#include "symbols.cuh"

struct Library {
  Blas functions;
  char obstacle[512]; /* Empty if it loaded. */
};

/* cuBLAS depends on cuBLASLt, so its handle finds the functions of the one that matches it. */
static bool find_all(void *handle, Blas &found) {
#define FIND(name) &&find_symbol(handle, #name, found.name)
  return handle FOR_EACH_BLAS_FUNCTION(FIND);
}

static Library open_library() {
  Library library = {};
  /* The toolkit's own version goes first, since the driver is known to support that one. */
  int own = CUDART_VERSION < 13000 ? 12 : 13;
  for (int major : {own, own == 12 ? 13 : 12}) {
    const char *name = major == 12 ? "libcublas.so.12" : "libcublas.so.13";
    Blas functions = {major};
    if (find_all(dlopen(name, RTLD_NOW | RTLD_LOCAL), functions)) return {functions, ""};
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
               "cuBLAS failed while %s: %s (status %d).", action,
               blas().cublasGetStatusString(status), (int)status);
  return false;
}

/* With a workspace of our own, cuBLAS allocates nothing in a step. It must come after the stream,
 * since choosing a stream takes it away. The sizes are those that NVIDIA advises. */
static bool give_workspace(Instance &device, cn_error *error) {
  int64_t advised = device.capability >= 9 ? 32 << 20 : 4 << 20, least = 16 << 10;
  device.blas_workspace_bytes = (size_t)cn_clamp(device.workspace_bytes, least, advised);
  return check(cudaMalloc(&device.blas_workspace, device.blas_workspace_bytes), "allocating memory",
               error) &&
         check_blas(blas().cublasSetWorkspace_v2(device.blas, device.blas_workspace,
                                                 device.blas_workspace_bytes),
                    "taking its workspace", error);
}

bool open_blas(Instance &device, cn_error *error) {
  cublasHandle_t handle;
  if (!check_blas(blas().cublasCreate_v2(&handle), "starting", error)) return false;
  device.blas = handle;
  /* By default, a 16-bit product that is split along k may add its parts in 16 bits. */
  return check_blas(blas().cublasSetStream_v2(handle, device.stream), "choosing a stream", error) &&
         give_workspace(device, error) &&
         check_blas(
             blas().cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
             "choosing a precision", error);
}

void close_blas(Instance &device, cn_error *error) {
  if (device.blas) check_blas(blas().cublasDestroy_v2(device.blas), "stopping", error);
  check(cudaFree(device.blas_workspace), "freeing memory", error);
}
