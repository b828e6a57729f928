#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "platform/platform.h"

#define HUGE_PAGE ((size_t)2 << 20)

void *cn_alloc_aligned(size_t bytes, size_t alignment) {
  void *block;
  return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
}

void cn_free_aligned(void *block) {
  free(block);
}

static char *map(size_t bytes) {
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

void *cn_map_pages(size_t bytes) {
  if (bytes < HUGE_PAGE) return map(bytes);

  /* Huge pages need their own alignment: map too much, then cut both ends off. */
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  bytes = (bytes + page - 1) / page * page;
  char *mapping = map(bytes + HUGE_PAGE);
  if (!mapping) return NULL;
  size_t lead = (HUGE_PAGE - (uintptr_t)mapping % HUGE_PAGE) % HUGE_PAGE;
  char *pages = mapping + lead;
  if (lead) munmap(mapping, lead);
  munmap(pages + bytes, HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
  madvise(pages, bytes, MADV_HUGEPAGE);
#endif
  return pages;
}

void cn_unmap_pages(void *pages, size_t bytes) {
  munmap(pages, bytes);
}

static bool is_limited(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

size_t cn_unlimited_memory(void) {
  long pages = sysconf(_SC_PHYS_PAGES);
  if (pages < 0 || is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) return 0;
  return (size_t)pages * (size_t)sysconf(_SC_PAGESIZE);
}

bool cn_limits_allow(size_t bytes) {
  if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA)) return true;
  char *pages = map(bytes);
  if (pages) munmap(pages, bytes);
  return pages != NULL;
}

void cn_trim_heap(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}
