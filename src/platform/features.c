/* The processor's instruction sets. */
#include "platform/platform.h"

#if defined(__x86_64__)
#include <cpuid.h>
#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

typedef struct leaf {
  unsigned eax, ebx, ecx, edx;
} leaf;

/* All zeros if the processor has no such leaf. */
static leaf cpuid(unsigned number, unsigned subleaf) {
  leaf it = {0};
  __get_cpuid_count(number, subleaf, &it.eax, &it.ebx, &it.ecx, &it.edx);
  return it;
}

static bool has_all(unsigned bits, unsigned wanted) {
  return (bits & wanted) == wanted;
}

/* The registers that the operating system saves when it switches threads. */
enum { YMM_STATE = 0x6, ZMM_STATE = 0xe0, TILE_STATE = 0x60000 };

static bool system_saves(unsigned states) {
  if (!has_all(cpuid(1, 0).ecx, bit_OSXSAVE)) return false;
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
#ifdef __APPLE__
  low &= ~(unsigned)ZMM_STATE; /* macOS turns it on thread by thread, so the answer would vary. */
#endif
  return has_all(low, states);
}

bool cn_cpu_has_avx2_fma(void) {
  return system_saves(YMM_STATE) && has_all(cpuid(1, 0).ecx, bit_AVX | bit_FMA | bit_F16C) &&
         has_all(cpuid(7, 0).ebx, bit_AVX2);
}

bool cn_cpu_has_avx512(void) {
  return cn_cpu_has_avx2_fma() && system_saves(ZMM_STATE) &&
         has_all(cpuid(7, 0).ebx, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW);
}

/* Older compilers have no names for the bfloat16 bits. */
bool cn_cpu_has_avx512_bf16(void) {
  enum { AVX512_BF16 = 1 << 5 };
  return cn_cpu_has_avx512() && cpuid(7, 0).eax >= 1 && has_all(cpuid(7, 1).eax, AVX512_BF16);
}

bool cn_cpu_has_amx_bf16(void) {
  enum { AMX_BF16 = 1 << 22, AMX_TILE = 1 << 24 };
  return cn_cpu_has_avx512() && system_saves(TILE_STATE) &&
         has_all(cpuid(7, 0).edx, AMX_BF16 | AMX_TILE);
}

bool cn_cpu_is_amd(void) {
  return cpuid(0, 0).ebx == signature_AMD_ebx;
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
