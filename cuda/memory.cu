/* Allocation, downloads and waiting. The engine does the caching. */
#include "device.cuh"
#include "kernels.cuh"
#include "nccl.cuh"

/* Left to CUDA and its libraries, which allocate for themselves as they load kernels. */
static size_t reserve_of(size_t total_bytes) {
  constexpr int64_t MOST_RESERVE = 512 << 20;
  return (size_t)cn_min((int64_t)(total_bytes / 32), MOST_RESERVE);
}

/* NULL is no error yet: the engine collects garbage and tries again. */
void *allocate(const cn_device *handle, size_t bytes) {
  Instance &device = instance_of(handle);
  cn_error *error = &device.unreported;
  size_t free_bytes, total_bytes;
  if (!check(cudaSetDevice(device.index), "selecting the device", error) ||
      !check(cudaMemGetInfo(&free_bytes, &total_bytes), "allocating memory", error))
    return nullptr;
  /* Where the GPU shares the host's memory, the free bytes leave out caches that can be dropped. */
  if (!device.shares_host_memory && bytes + reserve_of(total_bytes) > free_bytes) return nullptr;
  void *data = nullptr;
  cudaError_t status = cudaMalloc(&data, bytes ? bytes : 1);
  if (status == cudaErrorMemoryAllocation) {
    (void)cudaGetLastError();
    return nullptr;
  }
  return check(status, "allocating memory", error) ? data : nullptr;
}

size_t count_free_bytes(const cn_device *handle) {
  Instance &device = instance_of(handle);
  cn_error *error = &device.unreported;
  size_t free_bytes, total_bytes;
  if (!check(cudaSetDevice(device.index), "selecting the device", error) ||
      !check(cudaMemGetInfo(&free_bytes, &total_bytes), "measuring memory", error))
    return 0;
  return free_bytes > reserve_of(total_bytes) ? free_bytes - reserve_of(total_bytes) : 0;
}

void release(const cn_device *handle, void *data, size_t bytes) {
  Instance &device = instance_of(handle);
  cn_error *error = &device.unreported;
  if (!check(cudaSetDevice(device.index), "selecting the device", error)) return;
  /* Queued kernels may still use the block, and cudaFree does not promise to wait for them. */
  wait_for(device, error);
  check(cudaFree(data), "freeing memory", error);
}

bool wait_for(Instance &device, cn_error *error) {
  if (device.links) return wait_with_links(device, error);
  return check(cudaStreamSynchronize(device.stream), "waiting for the device", error);
}

bool read_back(Instance &device, void *host, const void *from, size_t bytes, cn_error *error) {
  /* A copy to pageable memory waits inside the driver, where no fault of the links would end it. */
  if (bytes > 0 &&
      ((device.links && !wait_for(device, error)) ||
       !check(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, device.stream),
              "copying from the device", error)))
    return false;
  return wait_for(device, error);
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
