/* What the parts of the emulation share. Tests steer it through environment variables:
 *
 *   CATNIFF_EMULATED_FAULT    no-driver, old-driver, no-device, no-cublas, no-nccl,
 *                             no-kernel-image, or crash, which makes the first matrix product raise
 *                             a sticky error; or wrong-NAME, for a NAME given to `spoiled`
 *   CATNIFF_EMULATED_DEVICES  how many there are; 2 by default
 *   CATNIFF_EMULATED_MEMORY   each one's bytes; 1 GB by default
 *   CATNIFF_EMULATED_LOG      a file that gets a line for each download, wait and NCCL call
 */
#ifndef CN_EMULATION_H
#define CN_EMULATION_H

#include <cuda_runtime.h>

#include <mutex>

namespace emulation {

/* settings.cc */
bool has_fault(const char *name);
/* `value`, or something else under the fault wrong-NAME. A fast path's results pass through it. */
double spoiled(const char *name, double value);
int device_count();
size_t device_bytes();
void log_event(const char *event, long number = 0);
/* For a mistake in the plugin. Ends the process, so that no test can mistake it for an error that
 * it expects. */
[[noreturn]] __attribute__((format(printf, 1, 2))) void misuse(const char *format, ...);

/* runtime.cc */
/* One thread at a time uses the emulation. */
std::unique_lock<std::recursive_mutex> lock();
/* The work runs only when something waits for the stream, as late as a device might run it. */
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
int current_device();
void raise_sticky_error(cudaError_t status);
/* Must lie within one allocation of the current device. */
void require_device_range(const void *data, size_t bytes, const char *what);

/* memory.cc */
void *allocate(int device, size_t bytes);
void release(void *data);
bool owns(int device, const void *data, size_t bytes);
/* Device memory is open only while queued work runs, so the host faults if it touches it. */
void set_accessible(int device, bool accessible);

/* threads.cc */
void run_grid(dim3 grid, dim3 block, const std::function<void()> &thread_body);

}  // namespace emulation

#endif
