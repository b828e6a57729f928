#include "cpu/paths.h"

#include <string.h>

atomic_uint cn_paths_taken;

cn_text cn_path_names(void) {
#define PATH_NAME(name) #name,
  static const char *const all[] = {CN_FOR_EACH_PATH(PATH_NAME)};
  cn_text names = {""};
  for (int path = 0; path < CN_COUNT_OF(all); path++) {
    size_t length = strlen(names.text);
    if (cn_paths_taken & (1U << path))
      snprintf(names.text + length, sizeof names.text - length, " %s", all[path]);
  }
  return names;
}
