#include <windows.h>

#include "platform/platform.h"

double cn_now(void) {
  LARGE_INTEGER ticks, ticks_per_second;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&ticks_per_second);
  return (double)ticks.QuadPart / (double)ticks_per_second.QuadPart;
}

/* GetTickCount64 is cheaper, but moves in steps of 16 ms, longer than most of what is timed. */
double cn_now_coarse(void) {
  return cn_now();
}
