/* Reference-counted blocks of device memory, and the pool that recycles them. */
#ifndef CN_CORE_STORAGE_H
#define CN_CORE_STORAGE_H

#include "core/segments.h"

typedef struct cn_ctx cn_ctx;
typedef struct cn_pool cn_pool;

/* What every op reads comes first, so that a small one fetches fewer cache lines. */
typedef struct cn_storage {
  int64_t refs;
  void *data;
  int size_class; /* Of the pooled block at `data`; CN_UNPOOLED if the memory is the host's. */
  int32_t holds;  /* By commands that have yet to run, which are not among its `refs`. */
  /* Set once a script can see this memory. It is then never reused for a result, and the host
   * refreshes `data` before each use. */
  void *exposure;
  struct cn_storage *marks; /* Set while only some rows are written; see sparse.h. */
  cn_pool *pool;
  size_t bytes;
  struct cn_storage *next_free;
  struct cn_snapshot *snapshot; /* The one that reads this memory, if any. */
  /* Weak links between an exposed storage and the latest copy that was made for a snapshot. */
  struct cn_storage *copy, *original;
  uint64_t refreshed_at;
  cn_parcel *parcel; /* The block at `data`, if the size class is CN_IN_SEGMENT. */

  /* See tape.h. */
  int32_t queued_uses, queued_writes;
  int32_t buffer;                /* Its number in the plan that is being made; else 0. */
  uint64_t last_use, last_write; /* The numbers of plans that another thread may be running. */
} cn_storage;

enum { CN_UNPOOLED = -1, CN_PENDING = -2, CN_IN_SEGMENT = -3, CN_SIZE_CLASSES = 8 * 48 };

typedef struct cn_free_list {
  cn_storage *top; /* Last in, first out: the newest block is the likeliest to be in cache. */
  int64_t count;
  int64_t idle; /* Blocks that nothing has taken since the last cn_pool_drop_idle. */
  uint64_t used_at;
} cn_free_list;

struct cn_pool {
  const cn_device *device;
  const struct cn_launcher *launcher; /* NULL for the CPU. */
  size_t live_bytes, pooled_bytes, peak_bytes;
  /* The whole blocks that tensors hold: now, at most since the last cn_pool_drop_idle, and at most
   * in the period before that. */
  size_t taken_bytes, recent_peak, earlier_peak;
  uint64_t takes;
  cn_free_list lists[CN_SIZE_CLASSES];
  cn_segments segments; /* In place of the lists, for a device that wants them. */
  /* The last plan's, kept whole for the next, since other blocks would split it. */
  cn_storage *arena;
  /* For the tape: the bytes of its pending storages, those that tensors held when it got its first
   * entry, and on a plugin's device how many more it can count on. */
  size_t pending_bytes, live_at_start, room;
};

static inline bool cn_is_pending(const cn_storage *storage) {
  return storage->size_class == CN_PENDING;
}

/* Uninitialized memory. Before it fails, the host gets the chance to collect garbage. While the
 * tape records, the storage is pending: it has no memory yet, and may never need any. */
cn_storage *cn_storage_new(cn_ctx *cx, cn_pool *pool, size_t bytes);
/* Gives a storage memory if it is pending. False after a failure. */
bool cn_storage_allocate(cn_ctx *cx, cn_storage *storage);
/* Moves a block to a pending storage of the same size. */
void cn_storage_hand_over(cn_storage *from, cn_storage *to);
/* Storage for memory that the host owns. The caller sets `exposure`. */
cn_storage *cn_storage_over(cn_ctx *cx, size_t bytes);
/* Gives up the pooled block of a storage whose contents have moved to the host's memory. */
void cn_storage_drop_block(cn_storage *storage);
/* Notes that `copy` holds bytes of `original`, until either is freed or there is a later copy. */
void cn_storage_link_copy(cn_storage *original, cn_storage *copy);
void cn_storage_release(cn_ctx *cx, cn_storage *storage);
/* Ends one of its `holds`. */
void cn_storage_let_go(cn_ctx *cx, cn_storage *storage);

/* A plan's arena, which is never pending. It may be larger than asked. */
cn_storage *cn_take_arena(cn_ctx *cx, cn_pool *pool, size_t bytes);
void cn_return_arena(cn_ctx *cx, cn_storage *arena);

/* The bytes that it has from the device, and that no tensor holds. */
static inline size_t cn_spare_bytes(const cn_pool *pool) {
  return pool->pooled_bytes + pool->segments.free_bytes + (pool->arena ? pool->arena->bytes : 0);
}
/* Frees all that it can of the memory that no tensor holds. */
void cn_pool_empty(cn_pool *pool);
/* Frees the blocks that went unused since the last call. Segments stay, since freeing one waits for
 * the device. */
void cn_pool_drop_idle(cn_pool *pool);

#endif
