/* The processor's instruction sets. */
#include "platform/platform.h"

#if defined(__x86_64__)
#include <cpuid.h>
#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

bool cn_cpu_has_avx2_fma(void) {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

bool cn_cpu_has_avx512(void) {
  return cn_cpu_has_avx2_fma() && __builtin_cpu_supports("avx512f") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw");
}

/* Older compilers have no names for the rest. */
typedef struct leaf {
  unsigned eax, ebx, ecx, edx;
} leaf;

static leaf extended_features(unsigned subleaf) {
  leaf it = {0};
  __get_cpuid_count(7, subleaf, &it.eax, &it.ebx, &it.ecx, &it.edx);
  return it;
}

bool cn_cpu_has_avx512_bf16(void) {
  enum { AVX512_BF16 = 1 << 5 };
  return cn_cpu_has_avx512() && extended_features(0).eax >= 1 &&
         (extended_features(1).eax & AVX512_BF16);
}

bool cn_cpu_has_amx_bf16(void) {
  enum { BF16_AND_TILE = 1 << 22 | 1 << 24, SAVES_CONFIG_AND_DATA = 1 << 17 | 1 << 18 };
  if (!cn_cpu_has_avx512() || (extended_features(0).edx & BF16_AND_TILE) != BF16_AND_TILE)
    return false;
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return (low & SAVES_CONFIG_AND_DATA) == SAVES_CONFIG_AND_DATA;
}

bool cn_cpu_is_amd(void) {
  return __builtin_cpu_is("amd");
}
#else
bool cn_cpu_has_avx2_fma(void) {
  return false;
}
bool cn_cpu_has_avx512(void) {
  return false;
}
bool cn_cpu_has_avx512_bf16(void) {
  return false;
}
bool cn_cpu_has_amx_bf16(void) {
  return false;
}
bool cn_cpu_is_amd(void) {
  return false;
}
#endif

bool cn_request_amx(void) {
#if defined(__x86_64__) && defined(__linux__)
  enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
  return syscall(SYS_arch_prctl, (long)REQUEST_PERMISSION, (long)TILE_DATA) == 0;
#else
  return false;
#endif
}
