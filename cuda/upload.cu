/* Uploads go through a ring of pinned pages. The caller may then reuse its memory at once, and the
 * host does not wait for the stream; CUDA promises neither for a copy from pageable memory. */
#include <deque>

#include "device.cuh"
#include "kernels.cuh"

constexpr size_t PAGE_BYTES = 4 << 20;
/* With this many in use, the GPU has so much to do that a wait costs little. */
constexpr size_t MOST_PAGES = 64;

struct StagingPage {
  char *data;
  cudaEvent_t emptied; /* Follows the last copy from it. */
};

struct Staging {
  std::deque<StagingPage> pages; /* The oldest first. The last is being filled. */
  size_t filled = PAGE_BYTES;
};

/* False, with no error, if the host will pin no more. */
static bool add_page(Staging &staging) {
  StagingPage page;
  void *data;
  if (cudaHostAlloc(&data, PAGE_BYTES, cudaHostAllocDefault) == cudaSuccess) {
    page.data = static_cast<char *>(data);
    if (cudaEventCreateWithFlags(&page.emptied, cudaEventDisableTiming) == cudaSuccess) {
      staging.pages.push_back(page);
      return true;
    }
    (void)cudaFreeHost(data);
  }
  (void)cudaGetLastError();
  return false;
}

/* Not for the whole stream, which would leave the GPU idle until the next step had been sent. Only
 * that wait ends when links fail, though. */
static bool wait_for_page(Instance &device, const StagingPage &page, cn_error *error) {
  if (device.links) return wait_for(device, error);
  return check(cudaEventSynchronize(page.emptied), "waiting for the device", error);
}

/* Makes an empty page the last one. False if there is none, or after an error. */
static bool turn_page(Instance &device, cn_error *error) {
  Staging &staging = *device.staging;
  std::deque<StagingPage> &pages = staging.pages;
  if (!pages.empty() &&
      !check(cudaEventRecord(pages.back().emptied, device.stream), "copying to the device", error))
    return false;
  bool oldest_is_empty = !pages.empty() && cudaEventQuery(pages.front().emptied) == cudaSuccess;
  (void)cudaGetLastError();
  if (oldest_is_empty || pages.size() == MOST_PAGES || !add_page(staging)) {
    if (pages.empty() || !(oldest_is_empty || wait_for_page(device, pages.front(), error)))
      return false;
    pages.push_back(pages.front());
    pages.pop_front();
  }
  staging.filled = 0;
  return true;
}

static bool copy_up(Instance &device, char *to, const char *from, size_t bytes, cn_error *error) {
  return check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, device.stream),
               "copying to the device", error);
}

void run_upload(const Call &call) {
  constexpr int64_t ALIGNMENT = 256;
  Instance &device = call.device;
  cn_error *error = call.workspace->error;
  if (!device.staging) device.staging = new Staging;
  Staging &staging = *device.staging;
  char *to = call.out<char>(0);
  const char *from = call.in<char>(0);

  for (size_t left = cn_view_bytes(&call.command.out[0]); left > 0 && !call.failed();) {
    if (staging.filled == PAGE_BYTES && !turn_page(device, error)) {
      /* With nothing pinned, the wait is what makes the source safe to reuse. */
      if (!call.failed() && copy_up(device, to, from, left, error)) wait_for(device, error);
      return;
    }
    size_t bytes = (size_t)cn_min((int64_t)left, (int64_t)(PAGE_BYTES - staging.filled));
    char *staged = staging.pages.back().data + staging.filled;
    memcpy(staged, from, bytes);
    copy_up(device, to, staged, bytes, error);
    staging.filled += (size_t)cn_round_up((int64_t)bytes, ALIGNMENT);
    to += bytes;
    from += bytes;
    left -= bytes;
  }
}

void close_staging(Instance &device, cn_error *error) {
  if (!device.staging) return;
  for (const StagingPage &page : device.staging->pages) {
    check(cudaEventDestroy(page.emptied), "destroying an event", error);
    check(cudaFreeHost(page.data), "freeing memory", error);
  }
  delete device.staging;
}
