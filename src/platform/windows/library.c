#include "platform/library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

enum { LONGEST_TEXT = 32768 }; /* For a path, or an environment variable. */

static _Thread_local DWORD last_failure;

/* A bare name is sought on PATH alone. Windows would try the current folder first, where a library
 * may have come with a download. */
static bool find_file(const char *name, WCHAR *path, WCHAR *wide_name, WCHAR *folders) {
  if (!MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, LONGEST_TEXT)) return false;
  if (strpbrk(name, "/\\")) return GetFullPathNameW(wide_name, LONGEST_TEXT, path, NULL) != 0;
  return GetEnvironmentVariableW(L"PATH", folders, LONGEST_TEXT) &&
         SearchPathW(folders, wide_name, NULL, LONGEST_TEXT, path, NULL);
}

void *cn_load_library(const char *name, cn_symbol_scope scope) {
  WCHAR(*texts)[LONGEST_TEXT] = calloc(3, sizeof *texts);
  HMODULE library = NULL;
  if (texts && find_file(name, texts[0], texts[1], texts[2])) {
    library = LoadLibraryExW(texts[0], NULL,
                             LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  }
  last_failure = GetLastError();
  free(texts);
  return library;
}

const char *cn_load_failure(void) {
  static _Thread_local char text[64];
  snprintf(text, sizeof text, "Windows gives error %lu", last_failure);
  return text;
}

bool cn_find_function(void *library, const char *name, void *pointer) {
  FARPROC function = GetProcAddress(library, name);
  memcpy(pointer, &function, sizeof function);
  return function != NULL;
}

void *cn_host_program(void) {
  HMODULE embedded = GetModuleHandleW(L"libnode.dll");
  return embedded ? embedded : GetModuleHandleW(NULL);
}
