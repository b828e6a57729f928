/* Allocation, transfers and waiting. The engine does the caching. */
#include "device.cuh"
#include "kernels.cuh"

void *allocate(const cn_device *handle, size_t bytes) {
  Instance &device = instance_of(handle);
  if (!check(cudaSetDevice(device.index), "selecting the device", &device.unreported))
    return nullptr;
  void *data = nullptr;
  cudaError_t status = cudaMalloc(&data, bytes ? bytes : 1);
  if (status == cudaErrorMemoryAllocation) {
    (void)cudaGetLastError(); /* The engine collects garbage and tries again. */
    return nullptr;
  }
  return check(status, "allocating memory", &device.unreported) ? data : nullptr;
}

void release(const cn_device *handle, void *data, size_t bytes) {
  Instance &device = instance_of(handle);
  cn_error *error = &device.unreported;
  if (!check(cudaSetDevice(device.index), "selecting the device", error)) return;
  /* Queued kernels may still use the block, and cudaFree does not promise to wait for them. */
  check(cudaStreamSynchronize(device.stream), "waiting for the device", error);
  check(cudaFree(data), "freeing memory", error);
}

void run_upload(const Call &call) {
  size_t bytes = cn_view_bytes(&call.command.out[0]);
  if (bytes == 0) return;
  /* The source is pageable, so the driver has staged all of it by the time that this returns. */
  check(cudaMemcpyAsync(call.out<char>(0), call.in<char>(0), bytes, cudaMemcpyHostToDevice,
                        call.device.stream),
        "copying to the device", call.workspace->error);
}

bool read_back(Instance &device, void *host, const void *from, size_t bytes, cn_error *error) {
  if (bytes > 0 && !check(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, device.stream),
                          "copying from the device", error))
    return false;
  return check(cudaStreamSynchronize(device.stream), "waiting for the device", error);
}

static void report_bad_index(Instance &device, cn_error *error) {
  IndexFault fault;
  if (!device.may_have_bad_index ||
      !read_back(device, &fault, device.index_fault, sizeof fault, error))
    return;
  device.may_have_bad_index = false;
  if (!fault.raised || !check(cudaMemsetAsync(device.index_fault, 0, sizeof fault, device.stream),
                              "clearing an index error", error))
    return;
  cn_error_set(error, CN_ERR_INDEX,
               "index %s is %s a dimension of size %" PRId64
               ". An earlier operation on %s met it and used index 0 instead.",
               number_text(fault.index).text,
               fault.index == floor(fault.index) ? "out of range for"
                                                 : "not a whole number, so it names nothing in",
               fault.size, device.name);
}

void run_download(const Call &call) {
  cn_error *error = call.workspace->error;
  if (read_back(call.device, call.out<char>(0), call.in<char>(0),
                cn_view_bytes(&call.command.in[0]), error))
    report_bad_index(call.device, error);
}

void synchronize(const cn_device *handle, cn_error *error) {
  Instance &device = instance_of(handle);
  if (enter(device, error) && read_back(device, nullptr, nullptr, 0, error))
    report_bad_index(device, error);
}
