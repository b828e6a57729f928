#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulation.h"

namespace emulation {

static long long number_or(const char *variable, long long fallback) {
  const char *value = getenv(variable);
  return value ? strtoll(value, nullptr, 10) : fallback;
}

bool has_fault(const char *name) {
  static const char *const fault = getenv("CATNIFF_EMULATED_FAULT");
  return fault && strcmp(fault, name) == 0;
}

double spoiled(const char *name, double value) {
  static const char *const fault = getenv("CATNIFF_EMULATED_FAULT");
  bool is_wrong = fault && strncmp(fault, "wrong-", 6) == 0 && strcmp(fault + 6, name) == 0;
  return is_wrong ? 0.75 * value : value;
}

bool only_counts() {
  static const bool is_set = number_or("CATNIFF_EMULATED_COUNTING", 0);
  return is_set;
}

int device_count() {
  static const int count = (int)number_or("CATNIFF_EMULATED_DEVICES", 2);
  return count;
}

size_t device_bytes() {
  static const size_t bytes =
      (size_t)number_or("CATNIFF_EMULATED_MEMORY", (only_counts() ? 80LL : 1) << 30);
  return bytes;
}

void log_event(const char *event, long number) {
  static const char *const path = getenv("CATNIFF_EMULATED_LOG");
  static FILE *const log = path ? fopen(path, "a") : nullptr;
  if (!log) return;
  fprintf(log, "%s %ld\n", event, number);
  fflush(log);
}

void misuse(const char *format, ...) {
  va_list values;
  va_start(values, format);
  fputs("CUDA emulation: ", stderr);
  vfprintf(stderr, format, values);
  fputs("\n", stderr);
  va_end(values);
  abort();
}

}  // namespace emulation
