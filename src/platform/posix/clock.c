#include <time.h>

#include "platform/platform.h"

static double read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double cn_now(void) {
  return read_clock(CLOCK_MONOTONIC);
}

double cn_now_coarse(void) {
#ifdef CLOCK_MONOTONIC_COARSE
  return read_clock(CLOCK_MONOTONIC_COARSE);
#else
  return cn_now();
#endif
}
