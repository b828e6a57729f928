/* What the parts of the emulation share. Tests steer it through environment variables:
 *
 *   CATNIFF_EMULATED_FAULT    no-driver, old-driver, no-device, old-gpu, no-cublas, no-nccl,
 *                             no-kernel-image, or crash, which makes the first matrix product raise
 *                             a sticky error; or wrong-NAME, for a NAME given to `spoiled`;
 *                             no-pinning; large-kernels, which cannot load while half the memory is
 *                             taken; low-powers (see math.cc); or network, which stalls NCCL;
 *                             new-gpu, of compute capability 12; no-cudnn; broken-cudnn, which
 *                             cannot start; other-cudnn, built for CUDA 12; or no-cusolver.
 *                             For graphs: stale-graphs, no-graph-updates or no-large-graphs.
 *   CATNIFF_EMULATED_STATUS   an error code for CUDA to give as it starts
 *   CATNIFF_EMULATED_DEVICES  how many there are; 2 by default
 *   CATNIFF_EMULATED_MEMORY   each one's bytes; 1 GB by default
 *   CATNIFF_EMULATED_LOG      a file that gets a line for each command, launch, allocation, free,
 *                             download, wait, graph and NCCL call
 *   CATNIFF_EMULATED_COUNTING 1 runs no work at all, so that the log of a large model takes no
 *                             time. Downloads give zeros, and the device has an H100's sizes.
 */
#ifndef CN_EMULATION_H
#define CN_EMULATION_H

#include <cuda_runtime.h>

#include <mutex>
#include <vector>

namespace emulation {

/* settings.cc */
bool has_fault(const char *name);
/* `value`, or something else under the fault wrong-NAME. A fast path's results pass through it. */
double spoiled(const char *name, double value);
bool only_counts();
int device_count();
size_t device_bytes();
void log_event(const char *event, long number = 0);
/* For a mistake in the plugin. Ends the process, so that no test can mistake it for an error that
 * it expects. */
[[noreturn]] __attribute__((format(printf, 1, 2))) void misuse(const char *format, ...);

/* runtime.cc */
/* One thread at a time uses the emulation. */
std::unique_lock<std::recursive_mutex> lock();
int current_device();
/* Must lie within one allocation of the current device. */
void require_device_range(const void *data, size_t bytes, const char *what);

/* streams.cc */
/* The work runs only when something waits for the stream, as late as a device might run it. Each
 * call counts as one launch. */
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
/* As one launch, though each piece takes a place in the queue. */
cudaError_t enqueue_all(cudaStream_t stream, const std::vector<std::function<void()>> &work);
/* Runs what is queued, as a device may at any time. It does not count as a wait. */
cudaError_t catch_up(cudaStream_t stream);
/* The stream stops here until `resume`, and a wait for it would never end. */
void stall(cudaStream_t stream);
void resume(cudaStream_t stream);
/* 0 for the first that this process made, and so on. */
int number_of(cudaStream_t stream);
void raise_sticky_error(cudaError_t status);
cudaError_t sticky_error();

/* graphs.cc */
/* Whether this thread is capturing the stream's work. */
bool is_captured(cudaStream_t stream);
cudaError_t add_to_capture(const std::vector<std::function<void()>> &work);
/* For a call that may wait. If this thread is capturing, the capture is invalidated, and the call
 * must fail with cudaErrorStreamCaptureUnsupported. */
bool breaks_capture();

/* memory.cc */
void *allocate(int device, size_t bytes);
/* Returns the block's size. */
size_t release(void *data);
size_t allocated_bytes(int device);
bool owns(int device, const void *data, size_t bytes);
/* Device memory is open only while queued work runs, so the host faults if it touches it. */
void set_accessible(int device, bool accessible);

/* threads.cc */
void run_grid(dim3 grid, dim3 block, size_t shared_bytes, const std::function<void()> &thread_body);
/* Once all of a warp's lanes have come with the same action, it runs on what each has brought. */
using WarpAction = void(void *const *lanes);
void act_as_warp(WarpAction *action, void *operands);

/* shared_memory.cc */
/* Those of an H100, or under the fault old-gpu those of a T4. */
int capability();
size_t most_shared_bytes();
void with_shared_memory(size_t bytes, const std::function<void()> &run_block);
/* It must also be aligned to its size. */
void require_shared_range(const void *data, size_t bytes, const char *what);

}  // namespace emulation

#endif
