/* The CUDA runtime's functions: devices, memory, copies and launches. */
#include <stdlib.h>
#include <string.h>

#include <map>

#include "emulation.h"

namespace emulation {

/* Unlike CUDA's, it has no default, so that a forgotten cudaSetDevice shows. */
static thread_local int selected_device = -1;
/* The sizes of page-locked blocks, by address. Never destroyed, as with the device's. */
static auto &pinned = *new std::map<const char *, size_t>;

std::unique_lock<std::recursive_mutex> lock() {
  static auto &mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

int current_device() {
  if (selected_device < 0) misuse("this thread has not called cudaSetDevice");
  return selected_device;
}

static bool is_pinned(const void *data, size_t bytes) {
  const char *start = static_cast<const char *>(data);
  auto next = pinned.upper_bound(start);
  return next != pinned.begin() &&
         start + bytes <= std::prev(next)->first + std::prev(next)->second;
}

void require_device_range(const void *data, size_t bytes, const char *what) {
  auto held = lock();
  if (!owns(current_device(), data, bytes))
    misuse("%s (%zu bytes at %p) is not within an allocation on this device", what, bytes, data);
}

void require_device_pointer(const void *pointer) {
  if (pointer) require_device_range(pointer, 0, "a kernel's argument");
}

cudaError_t launch(const cudaLaunchConfig_t &config, std::function<void()> thread_body) {
  dim3 grid = config.gridDim, block = config.blockDim;
  if (grid.x < 1 || grid.x > INT32_MAX || block.x < 1 || block.x > 1024)
    misuse("a launch of %u blocks of %u threads is outside CUDA's limits", grid.x, block.x);
  if (grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1)
    misuse("only one-dimensional launches are emulated");
  if (has_fault("no-kernel-image")) return cudaErrorNoKernelImageForDevice;
  if (has_fault("large-kernels") && allocated_bytes(current_device()) > device_bytes() / 2)
    return cudaErrorMemoryAllocation;
  return enqueue(config.stream, [config, body = std::move(thread_body)] {
    run_grid(config.gridDim, config.blockDim, config.dynamicSmemBytes, body);
  });
}

}  // namespace emulation

using namespace emulation;

cudaError_t cudaDriverGetVersion(int *version) {
  *version = has_fault("no-driver") ? 0 : has_fault("old-driver") ? 11040 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
  if (has_fault("no-driver") || has_fault("old-driver")) return cudaErrorInsufficientDriver;
  if (has_fault("no-device")) return cudaErrorNoDevice;
  if (const char *status = getenv("CATNIFF_EMULATED_STATUS")) return (cudaError_t)atoi(status);
  *count = device_count();
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
  /* So few multiprocessors that kernels loop over their grids at modest sizes. */
  *properties = {"CPU emulation, not a GPU", {{(char)device}}, only_counts() ? 132 : 2};
  properties->major = capability();
  properties->sharedMemPerBlockOptin = most_shared_bytes();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count()) return cudaErrorInvalidDevice;
  selected_device = device;
  return cudaSuccess;
}

/* Every call here returns its own status, so only a sticky error lingers. */
cudaError_t cudaGetLastError() {
  return sticky_error();
}

const char *cudaGetErrorString(cudaError_t status) {
  return "an emulated error";
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  auto held = lock();
  *total_bytes = device_bytes();
  *free_bytes = device_bytes() - allocated_bytes(current_device());
  return sticky_error();
}

cudaError_t cudaMalloc(void **data, size_t bytes) {
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  auto held = lock();
  if (sticky_error() != cudaSuccess) return sticky_error();
  *data = allocate(current_device(), bytes);
  log_event("allocate", *data ? (long)bytes : 0);
  return *data ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void *data) {
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  auto held = lock();
  if (data) log_event("free", (long)release(data));
  return sticky_error();
}

cudaError_t cudaHostAlloc(void **data, size_t bytes, unsigned flags) {
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  auto held = lock();
  *data = has_fault("no-pinning") ? nullptr : malloc(bytes);
  if (!*data) return cudaErrorMemoryAllocation;
  log_event("pin", (long)bytes);
  pinned[static_cast<char *>(*data)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void *data) {
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  auto held = lock();
  if (!pinned.erase(static_cast<char *>(data))) misuse("cudaFreeHost of memory that is not pinned");
  free(data);
  return sticky_error();
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  auto held = lock();
  if (kind != cudaMemcpyDeviceToDevice && is_captured(stream))
    misuse("a graph would touch the host's memory after its caller had returned");
  if (kind != cudaMemcpyHostToDevice) require_device_range(from, bytes, "a copy's source");
  if (kind != cudaMemcpyDeviceToHost) require_device_range(to, bytes, "a copy's destination");
  if (kind == cudaMemcpyDeviceToHost) log_event("download", (long)bytes);
  if (kind == cudaMemcpyDeviceToHost && only_counts()) memset(to, 0, bytes);
  cudaError_t status = enqueue(stream, [=] { memcpy(to, from, bytes); });
  /* The driver is free to wait for the stream before it reads pageable memory. */
  bool waits = kind == cudaMemcpyHostToDevice && !is_pinned(from, bytes);
  return waits ? cudaStreamSynchronize(stream) : status;
}

cudaError_t cudaMemsetAsync(void *data, int byte, size_t bytes, cudaStream_t stream) {
  require_device_range(data, bytes, "memory to fill");
  return enqueue(stream, [=] { memset(data, byte, bytes); });
}
