/* Windows 10's source of random bytes, which Wine 8 lacks and Bun's crypto module aborts without.
 */
#include <stddef.h>

unsigned char SystemFunction036(void *bytes, unsigned long count); /* RtlGenRandom */

int ProcessPrng(void *bytes, size_t count) {
  return SystemFunction036(bytes, (unsigned long)count);
}

/* With its own entry point it needs no C runtime, which Zig would take minutes to build. */
int _DllMainCRTStartup(void) { /* NOLINT(bugprone-reserved-identifier) */
  return 1;
}
