#include "solver.cuh"

#include <type_traits>

#include "symbols.cuh"

namespace {

struct SolverLibrary {
  cusolverStatus_t (*create)(cusolverDnHandle_t *);
  cusolverStatus_t (*destroy)(cusolverDnHandle_t);
  cusolverStatus_t (*set_stream)(cusolverDnHandle_t, cudaStream_t);
  Solver<float> float32;
  Solver<double> float64;
  char obstacle[512]; /* Empty if it loaded. */
};

}  // namespace

#ifdef CUSOLVER_VERSION
static_assert(CUSOLVER_STATUS_SUCCESS == 0 && CUSOLVER_STATUS_ALLOC_FAILED == 2 &&
              CUSOLVER_EIG_MODE_VECTOR == 1);
#define DECLARED_AS(symbol, member) static_cast<decltype(&symbol) &>(member)
#else
#define DECLARED_AS(symbol, member) member
#endif

static bool find_all(void *handle, SolverLibrary &found) {
#define FIND(symbol, member) find_symbol(handle, #symbol, DECLARED_AS(symbol, member))
#define FIND_BOTH(name, ...) \
  &&FIND(cusolverDnS##name, found.float32.name) && FIND(cusolverDnD##name, found.float64.name)
  return FIND(cusolverDnCreate, found.create) && FIND(cusolverDnDestroy, found.destroy) &&
         FIND(cusolverDnSetStream, found.set_stream) CN_FOR_EACH_SOLVER_ROUTINE(FIND_BOTH);
}

static SolverLibrary open_library() {
  /* These came with CUDA 12 and 13. The toolkit's own goes first, as for cuBLAS. */
  const char *older = "libcusolver.so.11", *newer = "libcusolver.so.12";
  const char *names[] = {CUDART_VERSION < 13000 ? older : newer,
                         CUDART_VERSION < 13000 ? newer : older};
  SolverLibrary library = {};
  for (const char *name : names) {
    void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (handle && find_all(handle, library)) {
      library.obstacle[0] = '\0';
      break;
    }
    const char *reason = dlerror();
    if (!library.obstacle[0])
      snprintf(library.obstacle, sizeof library.obstacle, "%s", reason ? reason : name);
  }
  return library;
}

static const SolverLibrary &library() {
  static const SolverLibrary once = open_library();
  return once;
}

bool check_solver(cusolverStatus_t status, const char *action, cn_error *error) {
  if (status == CUSOLVER_STATUS_SUCCESS) return true;
  cn_error_set(error, status == CUSOLVER_STATUS_ALLOC_FAILED ? CN_ERR_MEMORY : CN_ERR_DEVICE,
               "cuSOLVER failed while %s (status %d).", action, (int)status);
  return false;
}

template <class T>
const Solver<T> *open_solver(Instance &device, cn_error *error) {
  if (library().obstacle[0]) {
    cn_error_set(error, CN_ERR_DEVICE,
                 "cuSOLVER could not be loaded (%s). Install it from the CUDA toolkit, add its "
                 "folder to LD_LIBRARY_PATH, or move the matrix to the CPU.",
                 library().obstacle);
    return nullptr;
  }
  if (!device.solver) {
    cusolverDnHandle_t handle;
    if (!check_solver(library().create(&handle), "starting", error)) return nullptr;
    device.solver = handle;
  }
  if (!check_solver(library().set_stream(device.solver, device.stream), "choosing a stream", error))
    return nullptr;
  if constexpr (std::is_same_v<T, float>) {
    return &library().float32;
  } else {
    return &library().float64;
  }
}
template const Solver<float> *open_solver(Instance &, cn_error *);
template const Solver<double> *open_solver(Instance &, cn_error *);

void close_solver(Instance &device, cn_error *error) {
  if (device.solver) check_solver(library().destroy(device.solver), "stopping", error);
}
