/* The library's entry point: finding devices, opening them and closing them. */
#include "device/plugin.h"

#include <stdlib.h>

#include "abi.h"
#include "blas.cuh"
#include "device.cuh"
#include "nccl.cuh"
#include "solver.cuh"

constexpr int64_t DEFAULT_WORKSPACE_BYTES = 128 << 20;
constexpr int TOOLKIT_MAJOR = CUDART_VERSION / 1000;

static int count_devices(cn_error *error) {
  int driver = 0, count = 0;
  if (!check(cudaDriverGetVersion(&driver), "asking for the driver's version", error)) return 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  (void)cudaGetLastError();

  /* A missing driver gives the same status as an old one; only its version tells them apart. */
  if (driver == 0 || status == cudaErrorStubLibrary) {
    cn_error_set(error, CN_ERR_DEVICE,
                 "no NVIDIA driver was found (libcuda.so.1). Install one for CUDA %d or later and "
                 "check it with nvidia-smi; start a container with --gpus all.",
                 TOOLKIT_MAJOR);
  } else if (status == cudaErrorInsufficientDriver) {
    cn_error_set(error, CN_ERR_DEVICE,
                 "the NVIDIA driver is too old: it supports CUDA %d.%d, and the library was built "
                 "with CUDA %d. Update the driver, or run \"npx catniff-native build-cuda\" with "
                 "a toolkit that it supports (12 or later).",
                 driver / 1000, driver % 1000 / 10, TOOLKIT_MAJOR);
  } else if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    cn_error_set(error, CN_ERR_DEVICE,
                 "no CUDA device was found, though the driver is installed. Check that nvidia-smi "
                 "lists one and that CUDA_VISIBLE_DEVICES does not hide it.");
  } else if (check(status, "counting devices", error) && load_blas(error)) {
    return count;
  }
  return 0;
}

static bool read_workspace_setting(Instance &device, cn_error *error) {
  const char *wanted = getenv("CATNIFF_CUDA_WORKSPACE");
  device.workspace_bytes = DEFAULT_WORKSPACE_BYTES;
  if (!wanted || !*wanted) return true;
  char *rest;
  device.workspace_bytes = strtoll(wanted, &rest, 10);
  if (*rest == '\0' && device.workspace_bytes > 0) return true;
  cn_error_set(error, CN_ERR_VALUE,
               "CATNIFF_CUDA_WORKSPACE is \"%.64s\"; use a positive whole number of bytes.",
               wanted);
  return false;
}

/* Without segments every tensor is an allocation of its own, so a checker can see its bounds. */
static bool read_segments_setting(Instance &device, cn_error *error) {
  const char *wanted = getenv("CATNIFF_CUDA_SEGMENTS");
  device.wants_segments = !wanted || !*wanted || strcmp(wanted, "1") == 0;
  if (device.wants_segments || strcmp(wanted, "0") == 0) return true;
  cn_error_set(error, CN_ERR_VALUE, "CATNIFF_CUDA_SEGMENTS is \"%.64s\"; use 0 or 1.", wanted);
  return false;
}

static bool read_properties(Instance &device, cn_error *error) {
  cudaDeviceProp properties;
  if (!check(cudaGetDeviceProperties(&properties, device.index), "describing the device", error))
    return false;
  snprintf(device.model, sizeof device.model, "%s", properties.name);
  device.multiprocessors = properties.multiProcessorCount;
  device.shares_host_memory = properties.integrated;
  device.capability = properties.major;
  device.shared_bytes = properties.sharedMemPerBlockOptin;
  return true;
}

KERNEL clear_index_fault(IndexFault *fault) {
  if (threadIdx.x == 0) *fault = {};
}

/* By a kernel, so that a library with no code for this GPU fails here and not at some later op. */
static bool prepare_index_fault(Instance &device, cn_error *error) {
  void *memory = nullptr;
  if (!check(cudaMalloc(&memory, sizeof(IndexFault)), "allocating memory", error)) return false;
  device.index_fault = static_cast<IndexFault *>(memory);
  cn_command no_command = {};
  cn_workspace no_workspace = {error, nullptr};
  Call call = {device, no_command, &no_workspace};
  call.launch(clear_index_fault, 1, device.index_fault);
  return !call.failed() && read_back(device, nullptr, nullptr, 0, error);
}

/* Also takes a half-opened instance. Errors have nowhere to go: when the process is exiting, the
 * runtime may have gone first. */
static void close_device(const cn_device *handle) {
  Instance &device = instance_of(handle);
  cn_error *ignored = &device.unreported;
  if (check(cudaSetDevice(device.index), "selecting the device", ignored) && device.stream) {
    wait_for(device, ignored);
    close_staging(device, ignored);
    close_convolver(device, ignored);
    close_solver(device, ignored);
    close_blas(device, ignored);
    check(cudaFree(device.index_fault), "freeing memory", ignored);
    check(cudaStreamDestroy(device.stream), "destroying a stream", ignored);
  }
  free(&device);
}

static const cn_device *open_device(int index, cn_error *error) {
  int count = count_devices(error);
  if (count == 0) return nullptr;
  if (index < 0 || index >= count) {
    cn_error_set(error, CN_ERR_DEVICE, "there is no cuda:%d; the last device is cuda:%d.", index,
                 count - 1);
    return nullptr;
  }
  auto *device = static_cast<Instance *>(calloc(1, sizeof(Instance)));
  if (!device) {
    cn_error_set(error, CN_ERR_MEMORY, "the host has no memory left to open a device.");
    return nullptr;
  }
  device->index = index;
  snprintf(device->label, sizeof device->label, index == 0 ? "cuda" : "cuda:%d", index);
  device->name = device->label;
  device->is_host = false;
  device->alloc = allocate;
  device->free = release;
  device->synchronize = synchronize;
  device->supports = supports;
  device->run = run;
  device->prefers_channels_last = prefers_channels_last;

  if (read_workspace_setting(*device, error) && read_segments_setting(*device, error) &&
      enter(*device, error) && read_properties(*device, error) &&
      check(cudaStreamCreateWithFlags(&device->stream, cudaStreamNonBlocking), "creating a stream",
            error) &&
      prepare_index_fault(*device, error) && open_blas(*device, error))
    return device;
  close_device(device);
  return nullptr;
}

static void allow_tf32(const cn_device *device, bool allowed) {
  instance_of(device).allow_tf32 = allowed;
}

static const char *model_of(const cn_device *device) {
  return instance_of(device).model;
}

extern "C" __attribute__((visibility("default"))) const cn_plugin *catniff_plugin(void) {
  static const cn_launcher launcher = {count_free_bytes, run_chain, run_as_graph, free_graph};
  static const cn_plugin plugin = {
      CN_DEVICE_ABI, /*emulated=*/false, count_devices, open_device, close_device,
      allow_tf32,    model_of,           &nccl_links,   &launcher,
  };
  return &plugin;
}
