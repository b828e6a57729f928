/* Functions of a library that is opened at run time. */
#ifndef CN_CUDA_SYMBOLS_CUH
#define CN_CUDA_SYMBOLS_CUH

#include <dlfcn.h>

template <class Function>
bool find_symbol(void *library, const char *name, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, name));
  return function != nullptr;
}

#endif
