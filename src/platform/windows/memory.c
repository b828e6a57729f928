#include <malloc.h>
#include <windows.h>

#include "platform/platform.h"

void *cn_alloc_aligned(size_t bytes, size_t alignment) {
  return _aligned_malloc(bytes, alignment);
}

void cn_free_aligned(void *block) {
  _aligned_free(block);
}

/* Large pages would need a privilege that users lack. */
void *cn_map_pages(size_t bytes) {
  return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void cn_unmap_pages(void *pages, size_t bytes) {
  VirtualFree(pages, 0, MEM_RELEASE);
}

static MEMORYSTATUSEX memory_status(void) {
  MEMORYSTATUSEX status = {.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return status;
}

/* Windows never overcommits, so an allocation fails once the page file is spoken for. */
size_t cn_unlimited_memory(void) {
  MEMORYSTATUSEX status = memory_status();
  return min(status.ullTotalPhys, status.ullAvailPageFile);
}

bool cn_limits_allow(size_t bytes) {
  return bytes <= memory_status().ullAvailPageFile;
}

/* The heap returns its free pages unasked. */
void cn_trim_heap(void) {}
