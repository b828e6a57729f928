/* Shared libraries. None is ever closed: neither a GPU runtime nor MPI survives being unloaded. */
#ifndef CN_PLATFORM_LIBRARY_H
#define CN_PLATFORM_LIBRARY_H

#include <stdbool.h>

/* Whether the libraries that it opens in turn see its symbols. */
typedef enum cn_symbol_scope { CN_SYMBOLS_PRIVATE, CN_SYMBOLS_SHARED } cn_symbol_scope;

/* `name`, in UTF-8, is a path, or a file's name to look for where the system keeps libraries. */
void *cn_load_library(const char *name, cn_symbol_scope scope);
/* Why this thread's cn_load_library has just returned NULL. */
const char *cn_load_failure(void);
/* Writes to the function pointer at `pointer`. False if the library lacks the function. */
bool cn_find_function(void *library, const char *name, void *pointer);

#ifdef _WIN32
/* A Windows library must name the file that it imports from, and Node, Bun, Deno and Electron all
 * differ. So the addon looks its imports up in this, the running program. */
#define CN_FINDS_OWN_IMPORTS
void *cn_host_program(void);
#endif

#ifdef _WIN32
#define CN_OPENBLAS_FILES "libopenblas.dll", "openblas.dll"
#define CN_OPENBLAS_MISSING "libopenblas.dll was not found (put its folder on PATH)"
#elif defined(__APPLE__)
#define CN_OPENBLAS_FILES                             \
  "/opt/homebrew/opt/openblas/lib/libopenblas.dylib", \
      "/usr/local/opt/openblas/lib/libopenblas.dylib", "libopenblas.dylib"
#define CN_OPENBLAS_MISSING "libopenblas.dylib was not found (brew install openblas)"
#define CN_ACCELERATE_FILE "/System/Library/Frameworks/Accelerate.framework/Accelerate"
#else
#define CN_OPENBLAS_FILES "libopenblas.so.0"
#define CN_OPENBLAS_MISSING \
  "libopenblas.so.0 was not found (install libopenblas-dev on Debian, or openblas on Alpine)"
#endif

#endif
