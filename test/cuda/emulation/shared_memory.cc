/* A block's dynamic shared memory, and asynchronous copies into it. What has not been written, or
 * is still on its way, reads as NaN. */
#include <cuda_pipeline_primitives.h>
#include <string.h>

#include <map>
#include <vector>

#include "emulation.h"

namespace emulation {

constexpr size_t WITHOUT_ASKING = 48 << 10;
constexpr int POISON = 0xFF;

struct Copy {
  void *to;
  const void *from;
  size_t bytes;
  bool is_committed;
};

static std::vector<char> memory;
static std::vector<std::vector<Copy>> copies; /* For each thread. */

/* For each kernel on each device. */
static std::map<std::pair<const void *, int>, size_t> &allowances() {
  static auto &bytes = *new std::map<std::pair<const void *, int>, size_t>;
  return bytes;
}

int capability() {
  return has_fault("old-gpu") ? 7 : has_fault("new-gpu") ? 12 : 9;
}

size_t most_shared_bytes() {
  return capability() == 7 ? 64 << 10 : 227 << 10;
}

cudaError_t allow_shared_bytes(const void *kernel, size_t bytes) {
  if (bytes > most_shared_bytes()) misuse("a block cannot have %zu bytes of shared memory", bytes);
  auto held = lock();
  allowances()[{kernel, current_device()}] = bytes;
  return cudaSuccess;
}

void require_shared_bytes(const void *kernel, size_t bytes) {
  auto held = lock();
  if (bytes > WITHOUT_ASKING && bytes > allowances()[{kernel, current_device()}])
    misuse("a kernel was not allowed %zu bytes of shared memory", bytes);
}

void with_shared_memory(size_t bytes, const std::function<void()> &run_block) {
  if (bytes == 0) return run_block();
  memory = std::vector<char>(bytes, (char)POISON);
  copies.resize(blockDim.x);
  run_block();
  for (const auto &pending : copies) {
    if (!pending.empty()) misuse("a thread ended without waiting for its copies");
  }
  memory = std::vector<char>();
}

void *dynamic_shared_memory() {
  return memory.data();
}

void require_shared_range(const void *data, size_t bytes, const char *what) {
  size_t offset = (uintptr_t)data - (uintptr_t)memory.data();
  if (offset >= memory.size() || bytes > memory.size() - offset || offset % bytes != 0)
    misuse("%s is not aligned within the block's shared memory", what);
}

}  // namespace emulation

using namespace emulation;

void __pipeline_memcpy_async(void *to_shared, const void *from_global, size_t bytes) {
  if ((bytes != 4 && bytes != 8 && bytes != 16) || (uintptr_t)from_global % bytes != 0)
    misuse("an asynchronous copy takes 4, 8 or 16 aligned bytes");
  require_shared_range(to_shared, bytes, "a copy's destination");
  memset(to_shared, POISON, bytes);
  copies[threadIdx.x].push_back({to_shared, from_global, bytes, false});
}

void __pipeline_commit() {
  for (Copy &copy : copies[threadIdx.x]) copy.is_committed = true;
}

void __pipeline_wait_prior(size_t prior) {
  if (prior != 0) misuse("only a wait for all copies is emulated");
  for (const Copy &copy : copies[threadIdx.x]) {
    if (!copy.is_committed) misuse("a copy was not committed before the wait");
    memcpy(copy.to, copy.from, copy.bytes);
  }
  copies[threadIdx.x].clear();
}
