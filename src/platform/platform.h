/* The operating system's services. posix/ and windows/ each define them all. */
#ifndef CN_PLATFORM_H
#define CN_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>

/* Seconds on a monotonic clock. */
double cn_now(void);
/* The same clock to within a few milliseconds, cheap enough to read on every op. */
double cn_now_coarse(void);

/* The cores this process may use: its affinity mask, capped by its container's CPU quota. On a
 * Mac, only the performance cores count. */
int cn_usable_cores(void);

/* A copy of an environment variable, which the caller frees. NULL if it is unset. */
char *cn_copy_variable(const char *name);
/* NULL unsets it. */
void cn_set_variable(const char *name, const char *value);

/* NULL on failure. */
void *cn_alloc_aligned(size_t bytes, size_t alignment);
void cn_free_aligned(void *block);
/* Whole pages straight from the system, so that unmapping lowers RSS. NULL on failure. */
void *cn_map_pages(size_t bytes);
void cn_unmap_pages(void *pages, size_t bytes);
/* The bytes that the process can count on: the machine's memory, or 0 under an unknown limit. */
size_t cn_unlimited_memory(void);
/* Whether the process's limits, if it has any, leave room to map this much more. */
bool cn_limits_allow(size_t bytes);
/* Asks malloc to hand its free pages back to the system. */
void cn_trim_heap(void);

/* True only when the operating system also saves the registers. */
bool cn_cpu_has_avx2_fma(void);
bool cn_cpu_has_avx512(void);
bool cn_cpu_has_avx512_bf16(void);
bool cn_cpu_has_amx_bf16(void);
bool cn_cpu_is_amd(void);
/* Asks the system to let all of this process's threads use the tiles. It may refuse. */
bool cn_request_amx(void);

/* Tells the core that this thread is in a spin loop. */
static inline void cn_spin_hint(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb"); /* On most cores, `yield` takes no time at all. */
#endif
}

#endif
