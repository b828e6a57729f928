/* The functions of cn_device and cn_launcher. */
#ifndef CN_CUDA_DEVICE_CUH
#define CN_CUDA_DEVICE_CUH

#include "device/launcher.h"
#include "instance.cuh"

inline Instance &instance_of(const cn_device *device) {
  return *static_cast<Instance *>(const_cast<cn_device *>(device));
}

/* Starts every entry point. The current device belongs to the thread, which may use several. */
inline bool enter(Instance &device, cn_error *error) {
  if (device.unreported.code == CN_OK)
    return check(cudaSetDevice(device.index), "selecting the device", error);
  cn_error_set(error, device.unreported.code, "%s", device.unreported.message);
  device.unreported.code = CN_OK;
  return false;
}

/* memory.cu */
void *allocate(const cn_device *device, size_t bytes);
void release(const cn_device *device, void *data, size_t bytes);
size_t count_free_bytes(const cn_device *device);
void synchronize(const cn_device *device, cn_error *error);
/* Until the instance's stream is idle. */
bool wait_for(Instance &device, cn_error *error);

/* upload.cu */
void close_staging(Instance &device, cn_error *error);

/* kernels/nn/conv/ */
bool prefers_channels_last(const cn_device *device, const cn_command *command);
void close_convolver(Instance &device, cn_error *error);

/* graphs.cu */
cn_graph_outcome run_as_graph(const cn_device *device, void **graph, void (*send)(void *context),
                              void *context, cn_workspace *workspace);
void free_graph(const cn_device *device, void *graph);

/* kernels/math/chain.cu */
void run_chain(const cn_device *device, const cn_chained *chain, int length,
               cn_workspace *workspace);

/* dispatch.cu */
bool supports(const cn_device *device, cn_command_kind kind, cn_dtype dtype);
void run(const cn_device *device, const cn_command *command, cn_workspace *workspace);

#endif
