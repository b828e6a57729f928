/* Each device's memory is one reserved range of addresses, protected as a whole. */
#include <sanitizer/asan_interface.h>
#include <string.h>
#include <sys/mman.h>

#include <algorithm>
#include <map>

#include "emulation.h"

namespace emulation {

constexpr size_t ALIGNMENT = 256; /* As cudaMalloc's. */
constexpr size_t GAP = 256;       /* Before each block; under ASan, touching it is an error. */
constexpr int POISON = 0xff;      /* NaN in every float type. */

struct Arena {
  char *base = nullptr;
  size_t allocated_bytes = 0;
  size_t used_bytes = 0;           /* The furthest that a block has ever reached. */
  std::map<char *, size_t> blocks; /* Their sizes, by address. */
  std::map<char *, size_t> fresh;  /* Those that get their poison when the memory next opens. */
  char *search_from = nullptr;     /* Nothing before this was freed since a search passed it. */
};

/* Never destroyed: Node may free memory while the process exits. */
static std::map<int, Arena> &arenas = *new std::map<int, Arena>;

void set_accessible(int device, bool accessible) {
  Arena &arena = arenas[device];
  if (mprotect(arena.base, arena.used_bytes, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) != 0)
    misuse("mprotect failed");
  if (!accessible) return;
  for (auto [data, bytes] : arena.fresh) memset(data, POISON, bytes);
  arena.fresh.clear();
}

static size_t footprint(size_t bytes) {
  return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + GAP;
}

/* The first free place from `start` on that is large enough, or NULL. */
static char *find_room(const Arena &arena, char *start, size_t bytes) {
  for (auto block = arena.blocks.lower_bound(start); block != arena.blocks.end(); ++block) {
    if ((size_t)(block->first - start) >= footprint(bytes)) break;
    start = block->first + footprint(block->second);
  }
  return (size_t)(start - arena.base) + footprint(bytes) <= device_bytes() ? start : nullptr;
}

void *allocate(int device, size_t bytes) {
  Arena &arena = arenas[device];
  if (bytes > device_bytes()) return nullptr;
  if (!arena.base) {
    void *range = mmap(nullptr, device_bytes(), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) misuse("cannot reserve addresses for a device");
    arena.base = static_cast<char *>(range);
  }

  char *data = arena.search_from ? find_room(arena, arena.search_from, bytes) : nullptr;
  if (!data) data = find_room(arena, arena.base + GAP, bytes);
  if (!data) return nullptr;
  arena.blocks[data] = arena.fresh[data] = bytes;
  arena.allocated_bytes += bytes;
  arena.search_from = data + footprint(bytes);
  arena.used_bytes = std::max(arena.used_bytes, (size_t)(arena.search_from - arena.base));

  ASAN_POISON_MEMORY_REGION(data - GAP, GAP + footprint(bytes));
  ASAN_UNPOISON_MEMORY_REGION(data, bytes);
  return data;
}

size_t release(void *data) {
  for (auto &[device, arena] : arenas) {
    auto block = arena.blocks.find(static_cast<char *>(data));
    if (block == arena.blocks.end()) continue;
    ASAN_POISON_MEMORY_REGION(data, block->second);
    arena.search_from = std::min(arena.search_from, block->first);
    arena.fresh.erase(block->first);
    size_t bytes = arena.blocks.extract(block).mapped();
    arena.allocated_bytes -= bytes;
    return bytes;
  }
  misuse("cudaFree of %p, which is not allocated", data);
}

size_t allocated_bytes(int device) {
  return arenas[device].allocated_bytes;
}

bool owns(int device, const void *data, size_t bytes) {
  const Arena &arena = arenas[device];
  char *start = static_cast<char *>(const_cast<void *>(data));
  auto next = arena.blocks.upper_bound(start);
  if (next == arena.blocks.begin()) return false;
  auto [block, size] = *std::prev(next);
  return (size_t)(start - block) + bytes <= size;
}

}  // namespace emulation
