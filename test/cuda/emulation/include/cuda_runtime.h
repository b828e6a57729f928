/* Stands in for the CUDA toolkit's header, so that a C++ compiler takes the plugin's .cu files.
 * It declares only what they use. */
#ifndef CN_EMULATED_CUDA_RUNTIME_H
#define CN_EMULATED_CUDA_RUNTIME_H

#include <math.h>
#include <stdint.h>

#include <functional>
#include <tuple>
#include <type_traits>

#define CUDART_VERSION 13000

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __forceinline__ inline
/* One block runs at a time. */
#define __shared__ static

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorMemoryAllocation = 2,
  cudaErrorStubLibrary = 34,
  cudaErrorInsufficientDriver = 35,
  cudaErrorDevicesUnavailable = 46,
  cudaErrorNoDevice = 100,
  cudaErrorInvalidDevice = 101,
  cudaErrorNoKernelImageForDevice = 209,
  cudaErrorECCUncorrectable = 214,
  cudaErrorUnsupportedPtxVersion = 222,
  cudaErrorNotReady = 600,
  cudaErrorIllegalAddress = 700,
  cudaErrorLaunchTimeout = 702,
  cudaErrorAssert = 710,
  cudaErrorHardwareStackError = 714,
  cudaErrorIllegalInstruction = 715,
  cudaErrorMisalignedAddress = 716,
  cudaErrorInvalidAddressSpace = 717,
  cudaErrorInvalidPc = 718,
  cudaErrorLaunchFailure = 719,
  cudaErrorSystemNotReady = 802,
  cudaErrorSystemDriverMismatch = 803,
  cudaErrorCompatNotSupportedOnDevice = 804,
  cudaErrorStreamCaptureUnsupported = 900,
  cudaErrorStreamCaptureInvalidated = 901,
  cudaErrorGraphExecUpdateFailure = 910,
};

enum cudaMemcpyKind {
  cudaMemcpyHostToDevice = 1,
  cudaMemcpyDeviceToHost = 2,
  cudaMemcpyDeviceToDevice = 3,
};

constexpr unsigned cudaStreamNonBlocking = 1;
constexpr unsigned cudaEventDisableTiming = 2;
constexpr unsigned cudaHostAllocDefault = 0;
using cudaStream_t = struct EmulatedStream *;
using cudaEvent_t = struct EmulatedEvent *;

struct dim3 {
  unsigned x = 1, y = 1, z = 1;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

struct cudaUUID_t {
  char bytes[16];
};

struct cudaDeviceProp {
  char name[256];
  cudaUUID_t uuid;
  int multiProcessorCount;
  int integrated;
  int major;
  size_t sharedMemPerBlockOptin;
};

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };

cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetLastError();
const char *cudaGetErrorString(cudaError_t status);
cudaError_t cudaMalloc(void **data, size_t bytes);
cudaError_t cudaFree(void *data);
cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes);
cudaError_t cudaHostAlloc(void **data, size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void *data);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *data, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventDestroy(cudaEvent_t event);

#include "emulated_graphs.h"

namespace emulation {

cudaError_t launch(const cudaLaunchConfig_t &config, std::function<void()> thread_body);
void require_device_pointer(const void *pointer);
cudaError_t allow_shared_bytes(const void *kernel, size_t bytes);
void require_shared_bytes(const void *kernel, size_t bytes);
void *dynamic_shared_memory();

template <class T>
void check_argument(const T &argument) {
  static_assert(std::is_trivially_copyable_v<T>, "kernel arguments are copied as bytes");
  if constexpr (std::is_pointer_v<T>) require_device_pointer(argument);
}

}  // namespace emulation

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute, int bytes) {
  return emulation::allow_shared_bytes(reinterpret_cast<const void *>(kernel), bytes);
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments &&...arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "kernel arguments are limited to 4 KB");
  (emulation::check_argument(arguments), ...);
  emulation::require_shared_bytes(reinterpret_cast<const void *>(kernel), config->dynamicSmemBytes);
  std::tuple<Parameters...> copies(arguments...);
  return emulation::launch(*config, [kernel, copies] { std::apply(kernel, copies); });
}

/* What kernels see. */
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
void __syncwarp();
unsigned __shfl_xor_sync(unsigned mask, unsigned value, int distance);

/* Threads change places only at barriers and shuffles, so these need no locks. */
inline int atomicExch(int *address, int value) {
  int old = *address;
  *address = value;
  return old;
}

inline unsigned long long atomicMin(unsigned long long *address, unsigned long long value) {
  unsigned long long old = *address;
  *address = value < old ? value : old;
  return old;
}

/* The emulation is compiled without fused multiply-adds. */
inline double __dmul_rn(double a, double b) {
  return a * b;
}

inline void sincospi(double x, double *sine, double *cosine) {
  *sine = sin(M_PI * x);
  *cosine = cos(M_PI * x);
}

inline void sincospif(float x, float *sine, float *cosine) {
  *sine = (float)sin(M_PI * x);
  *cosine = (float)cos(M_PI * x);
}

#endif
