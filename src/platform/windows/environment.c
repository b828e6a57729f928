#include <stdlib.h>
#include <windows.h>

#include "platform/platform.h"

/* getenv reads the C library's own copy, which misses what a script put in process.env. */
char *cn_copy_variable(const char *name) {
  DWORD size = GetEnvironmentVariableA(name, NULL, 0);
  char *value = size ? calloc(size, 1) : NULL;
  if (value) GetEnvironmentVariableA(name, value, size);
  return value;
}

/* This changes both that copy and the process's. */
void cn_set_variable(const char *name, const char *value) {
  _putenv_s(name, value ? value : "");
}
