/* The values that a derivative rule keeps from the forward pass. Nothing can change them later.
 *
 * Saving a tensor copies nothing: its storage gets a snapshot, which shares the memory. Whatever is
 * about to write there, or to show it to the script, first calls cn_prepare_to_write, and only then
 * does the snapshot take a copy. A script may write to an array that it can already see at any
 * time, so those elements are copied when they are saved.
 *
 * A write to a small part keeps only the elements that it replaces. The snapshot is then a later
 * one with that write undone, and gets memory of its own if a rule ever reads it.
 */
#ifndef CN_CORE_SAVED_H
#define CN_CORE_SAVED_H

#include "core/tensor.h"

typedef struct cn_snapshot {
  int64_t refs;
  cn_storage *storage;  /* Never exposed. NULL while it has an `undo`. */
  struct cn_undo *undo; /* What turns a later snapshot into this one. */
  size_t undo_bytes;    /* Of all the earlier snapshots that lead to this one. */
} cn_snapshot;

/* The layout that a tensor had when it was saved, over a snapshot. Its shape cannot change. */
typedef struct cn_saved {
  cn_snapshot *snapshot;
  int64_t offset;
  cn_dtype dtype;
  int64_t strides[];
} cn_saved;

static inline size_t cn_saved_bytes(const cn_tensor *tensor) {
  return sizeof(cn_saved) + (size_t)tensor->rank * sizeof(int64_t);
}

/* Fills in `saved` from a tensor that has storage. False after a failure. */
bool cn_save(cn_ctx *cx, cn_saved *saved, const cn_tensor *tensor);
/* NULL does nothing. */
void cn_release_saved(cn_ctx *cx, const cn_saved *saved);
/* The tensor itself if it still shows the saved elements, or else an unrecorded view of them. */
cn_tensor *cn_restore(cn_ctx *cx, const cn_saved *saved, cn_tensor *tensor);
/* The present elements of an exposed tensor, in memory that the script cannot write. */
cn_tensor *cn_private_copy(cn_ctx *cx, const cn_tensor *view);
/* False after a failure, when the storage must be left as it is. */
bool cn_prepare_to_write(cn_ctx *cx, cn_storage *storage);
/* The same for a write to one view, at the cost of what is written. With checked int64 `rows`, the
 * view is a dense matrix, and only those rows of it will change. */
bool cn_prepare_to_write_part(cn_ctx *cx, cn_tensor *view, cn_tensor *rows);

#endif
