#include "platform/library.h"

#include <dlfcn.h>
#include <string.h>

void *cn_load_library(const char *name, cn_symbol_scope scope) {
  return dlopen(name, RTLD_NOW | (scope == CN_SYMBOLS_SHARED ? RTLD_GLOBAL : RTLD_LOCAL));
}

const char *cn_load_failure(void) {
  return dlerror();
}

bool cn_find_function(void *library, const char *name, void *pointer) {
  void *symbol = dlsym(library, name);
  memcpy(pointer, &symbol, sizeof symbol);
  return symbol != NULL;
}
