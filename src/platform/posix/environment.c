#include <stdlib.h>
#include <string.h>

#include "platform/platform.h"

char *cn_copy_variable(const char *name) {
  const char *value = getenv(name);
  return value ? strdup(value) : NULL;
}

void cn_set_variable(const char *name, const char *value) {
  if (value) {
    setenv(name, value, 1);
  } else {
    unsetenv(name);
  }
}
