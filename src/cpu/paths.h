/* Which of a command's algorithms ran, so that tests can tell that a fast path is really taken. */
#ifndef CN_CPU_PATHS_H
#define CN_CPU_PATHS_H

#include <stdatomic.h>

#include "device/error.h"

/* clang-format off */
#define CN_FOR_EACH_PATH(X) \
  X(WINOGRAD) X(GROUPED) X(POINTWISE) X(WHOLE_ROWS) X(WIDENED) X(FILTERED) X(WORDS) \
  X(GEMV) X(FEW_ROWS) X(SPARSE) X(OPENBLAS) X(DIRECT) X(UNFOLDED) X(TRANSPOSED) X(NARROWER) \
  X(BFLOAT16)
/* clang-format on */

#define CN_PATH_CONSTANT(name) CN_PATH_##name,
typedef enum cn_path { CN_FOR_EACH_PATH(CN_PATH_CONSTANT) } cn_path;
#undef CN_PATH_CONSTANT

/* One bit for each path. It belongs to the process, so only one thread should log at a time. */
extern atomic_uint cn_paths_taken;

/* From any thread. Unless a log clears the bits, each is written only once, and so costs nothing.
 */
static inline void cn_note_path(cn_path path) {
  if (!(atomic_load_explicit(&cn_paths_taken, memory_order_relaxed) & (1U << path)))
    atomic_fetch_or(&cn_paths_taken, 1U << path);
}

/* The names of those that were noted, each after a space. */
cn_text cn_path_names(void);

#endif
