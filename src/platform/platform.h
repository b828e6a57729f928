/* The operating-system services that have no portable C11 or POSIX spelling. */
#ifndef CN_PLATFORM_H
#define CN_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>

/* Seconds on a monotonic clock. */
double cn_now(void);
/* The same clock to within a few milliseconds, cheap enough to read on every op. */
double cn_now_coarse(void);

/* The cores this process may use: its affinity mask, capped by its cgroup's CPU quota. */
int cn_usable_cores(void);

/* Whole pages straight from the system, so that unmapping lowers RSS. NULL on failure. */
void *cn_map_pages(size_t bytes);
void cn_unmap_pages(void *pages, size_t bytes);
/* The machine's memory in bytes, or 0 if the process has a limit that makes allocations fail. */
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
  __asm__ volatile("yield");
#endif
}

#endif
