/* One opened device, and what a command needs in order to launch kernels on it. */
#ifndef CN_CUDA_INSTANCE_CUH
#define CN_CUDA_INSTANCE_CUH

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include "device/device.h"

constexpr int WARP = 32;
/* Blocks have one dimension, and this many threads unless a launch gives their shape. */
constexpr int BLOCK = 256;
#define KERNEL static __global__ __launch_bounds__(BLOCK) void

/* Filled in on the device by the first thread that meets a bad index. */
struct IndexFault {
  int raised;
  double index;
  int64_t size;
};

/* Used by one thread only. The engine sees the cn_device part. */
struct Instance : cn_device {
  int index;
  char label[24];
  char model[256];
  int multiprocessors;
  bool shares_host_memory;
  int capability;          /* The major number of its compute capability. */
  size_t shared_bytes;     /* The most shared memory that a block may ask for. */
  int64_t workspace_bytes; /* A convolution works in pieces of about this size. */
  cudaStream_t stream;
  cublasHandle_t blas;
  void *blas_workspace;
  size_t blas_workspace_bytes;
  struct Convolver *convolver;      /* See cudnn.cu. NULL until cuDNN is first used. */
  struct cusolverDnContext *solver; /* NULL until linear algebra is first used. */
  struct Staging *staging;          /* See upload.cu. NULL until the first upload. */
  struct Links *links; /* See nccl.cu. NULL unless it is linked to the GPUs of other ranks. */
  bool allow_tf32;
  bool is_capturing;       /* Its launches are going into a graph, and so nothing may wait. */
  IndexFault *index_fault; /* Device memory. */
  bool may_have_bad_index; /* Whether indices were checked since index_fault was last read. */
  cn_error unreported;     /* From `alloc` or `free`, which have nowhere to put an error. */
};

/* Records a failed CUDA call, with a remedy where there is one. Returns whether it succeeded. */
bool check(cudaError_t status, const char *action, cn_error *error);

/* Copies to the host once all earlier work is done. */
bool read_back(Instance &device, void *host, const void *from, size_t bytes, cn_error *error);

/* A number as JavaScript would spell it. */
cn_text number_text(double value);

struct BlockShape {
  unsigned threads;
  size_t shared_bytes; /* Dynamic. */
};

/* One command on its way to the device. After an error, `borrow` and `launch` do nothing, so a
 * sequence of them needs no checks in between. */
struct Call {
  Instance &device;
  const cn_command &command;
  cn_workspace *workspace;

  bool failed() const {
    return workspace->error->code != CN_OK;
  }

  /* Names the algorithm that was chosen, for the log of commands that tests read. */
  void took(const char *path) const {
    if (!workspace->paths) return;
    char *text = workspace->paths->text;
    size_t length = strlen(text);
    if (!strstr(text, path)) snprintf(text + length, sizeof(cn_text) - length, " %s", path);
  }

  /* NULL if the operand is absent. */
  template <class T>
  const T *in(int position) const {
    return static_cast<const T *>(command.in[position].data);
  }
  template <class T>
  T *out(int position) const {
    return static_cast<T *>(command.out[position].data);
  }

  /* The pool may lend this memory again before the kernels have run. That is safe, because the
   * next borrower's work goes on the same stream. */
  template <class T>
  T *borrow(int64_t count) const {
    if (failed()) return nullptr;
    return static_cast<T *>(workspace->borrow(workspace, cn_max(count, 1) * sizeof(T)));
  }

  /* For CUDA or one of its libraries, when it has found no memory: gives the driver what the pool
   * holds unused. Returns whether to try again. */
  bool reclaim() const {
    if (!workspace->reclaim || device.is_capturing) return false;
    (void)cudaGetLastError();
    workspace->reclaim(workspace);
    return true;
  }

  /* The grid may be smaller than asked, so every kernel loops over its work in steps of the grid.
   * That is also what lets sizes pass 2^31. */
  template <class... Parameters, class... Arguments>
  void launch_shaped(void (*kernel)(Parameters...), int64_t blocks, BlockShape shape,
                     const Arguments &...arguments) const {
    constexpr int MAX_BLOCKS_PER_MULTIPROCESSOR = 64;
    if (failed() || blocks == 0) return;
    cudaLaunchConfig_t config = {};
    int64_t limit = device.multiprocessors * MAX_BLOCKS_PER_MULTIPROCESSOR;
    config.gridDim = {(unsigned)cn_min(blocks, limit), 1, 1};
    config.blockDim = {shape.threads, 1, 1};
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = device.stream;
    auto attempt = [&] {
      cudaError_t status = cudaSuccess;
      if (shape.shared_bytes > 0) {
        status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      (int)shape.shared_bytes);
      }
      return status == cudaSuccess ? cudaLaunchKernelEx(&config, kernel, arguments...) : status;
    };
    cudaError_t status = attempt();
    /* A kernel's first launch loads its code, which takes memory. */
    if (status == cudaErrorMemoryAllocation && reclaim()) status = attempt();
    check(status, "launching a kernel", workspace->error);
  }

  template <class... Parameters, class... Arguments>
  void launch_blocks(void (*kernel)(Parameters...), int64_t blocks,
                     const Arguments &...arguments) const {
    launch_shaped(kernel, blocks, {BLOCK, 0}, arguments...);
  }

  /* For a kernel that gives each of `count` items to one thread, with FOR_EACH_ITEM. */
  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), int64_t count, const Arguments &...arguments) const {
    launch_blocks(kernel, cn_ceil_div(count, BLOCK), arguments...);
  }
};

#define FOR_EACH_ITEM(item, count)                                               \
  for (int64_t item = (int64_t)blockIdx.x * BLOCK + threadIdx.x; item < (count); \
       item += (int64_t)gridDim.x * BLOCK)

/* All threads of a block take the same turns, so the body may hold barriers and shuffles. */
#define FOR_EACH_BLOCK(block, count) \
  for (int64_t block = blockIdx.x; block < (count); block += gridDim.x)

#endif
