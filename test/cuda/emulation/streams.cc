/* The CUDA runtime's streams and events. */
#include <deque>

#include "emulation.h"

struct EmulatedStream {
  int device, number;
  std::deque<std::function<void()>> queue;
  uint64_t done = 0; /* How much work has left the queue. */
  bool is_stalled = false;

  uint64_t end() const {
    return done + queue.size();
  }
};

/* A place in a stream. One that was never recorded has been reached. */
struct EmulatedEvent {
  cudaStream_t stream = nullptr;
  uint64_t place = 0;
};

namespace emulation {

constexpr size_t QUEUE_LIMIT = 1024;

static cudaError_t sticky = cudaSuccess;

void raise_sticky_error(cudaError_t status) {
  sticky = status;
}

cudaError_t sticky_error() {
  auto held = lock();
  return sticky;
}

static void require_current(cudaStream_t stream) {
  if (!stream) misuse("work was given to the default stream");
  if (stream->device != current_device()) misuse("the stream belongs to another device");
}

/* Work in one stream may itself run another, up to an event. */
static cudaError_t run_until(cudaStream_t stream, uint64_t place) {
  static int depth = 0;
  if (!stream || stream->done >= place) return sticky;
  if (depth++ == 0 && !only_counts()) set_accessible(stream->device, true);
  while (stream->done < place) {
    std::function<void()> work = std::move(stream->queue.front());
    stream->queue.pop_front();
    stream->done++;
    if (sticky == cudaSuccess && !only_counts()) work();
  }
  if (--depth == 0 && !only_counts()) set_accessible(stream->device, false);
  return sticky;
}

static cudaError_t wait_until(cudaStream_t stream, uint64_t place) {
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (stream && stream->is_stalled) misuse("this wait would never end");
  log_event("wait");
  return run_until(stream, place);
}

cudaError_t catch_up(cudaStream_t stream) {
  auto held = lock();
  return run_until(stream, stream->end());
}

cudaError_t enqueue_all(cudaStream_t stream, const std::vector<std::function<void()>> &work) {
  auto held = lock();
  require_current(stream);
  if (is_captured(stream)) return add_to_capture(work);
  log_event("launch", stream->number);
  stream->queue.insert(stream->queue.end(), work.begin(), work.end());
  if (stream->queue.size() < QUEUE_LIMIT) return sticky;
  /* A device that only counts stays as far behind as it can. */
  return run_until(stream, stream->end() - (only_counts() ? QUEUE_LIMIT - 1 : 0));
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  return enqueue_all(stream, {std::move(work)});
}

void stall(cudaStream_t stream) {
  stream->is_stalled = true;
}

void resume(cudaStream_t stream) {
  stream->is_stalled = false;
}

int number_of(cudaStream_t stream) {
  return stream->number;
}

}  // namespace emulation

using namespace emulation;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  static int count = 0;
  auto held = lock();
  *stream = new EmulatedStream{current_device(), count++};
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  auto held = lock();
  require_current(stream);
  return wait_until(stream, stream->end());
}

/* Whoever asks is waiting. */
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return stream->is_stalled ? cudaErrorNotReady : cudaStreamSynchronize(stream);
}

/* The stream itself stays, since events may still name it. */
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return catch_up(stream);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  *event = new EmulatedEvent;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  auto held = lock();
  require_current(stream);
  if (is_captured(stream)) misuse("events in a capture are not emulated");
  *event = {stream, stream->end()};
  return sticky;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  auto held = lock();
  if (sticky != cudaSuccess) return sticky;
  return !event->stream || event->stream->done >= event->place ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  auto held = lock();
  return wait_until(event->stream, event->place);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  auto held = lock();
  require_current(stream);
  if (is_captured(stream)) misuse("a capture cannot wait for work outside it");
  log_event("follow", stream->number);
  stream->queue.push_back([at = *event] { run_until(at.stream, at.place); });
  return sticky;
}
