#include "core/storage.h"

#include <stdlib.h>

#include "core/context.h"

/* Without this, AddressSanitizer could see no misuse of a pooled block. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define HIDE(pool, data, bytes) \
  ((pool)->device->is_host ? __asan_poison_memory_region(data, bytes) : (void)0)
#define SHOW(pool, data, bytes) \
  ((pool)->device->is_host ? __asan_unpoison_memory_region(data, bytes) : (void)0)
#else
#define HIDE(pool, data, bytes) ((void)0)
#define SHOW(pool, data, bytes) ((void)0)
#endif

enum { SMALLEST_POWER = 6, CLASS_BITS = 3, CLASSES_PER_POWER = 1 << CLASS_BITS };
#define POOL_SLACK ((size_t)32 << 20)
/* On the CPU, a size that may well fail is asked for at once, so that the error is its own op's. */
#define MOST_PENDING_BYTES ((size_t)128 << 20)
/* Segments grow this far without a look for garbage, which would slow a small model's steps. */
#define FREE_GROWTH_BYTES ((size_t)1 << 30)
#define HUGE_BLOCK ((size_t)2 << 20)

static size_t class_bytes(int size_class) {
  size_t steps = (size_t)CLASSES_PER_POWER + (size_t)(size_class % CLASSES_PER_POWER);
  return steps << (size_class / CLASSES_PER_POWER + SMALLEST_POWER - CLASS_BITS);
}

static int class_of(size_t bytes) {
  if (bytes <= class_bytes(0)) return 0;
  int power = 63 - __builtin_clzll(bytes - 1);
  int step = (int)((bytes - 1) >> (power - CLASS_BITS)) % CLASSES_PER_POWER;
  return (power - SMALLEST_POWER) * CLASSES_PER_POWER + step + 1;
}

static void count_live(cn_pool *pool, size_t bytes) {
  pool->live_bytes += bytes;
  if (pool->live_bytes > pool->peak_bytes) pool->peak_bytes = pool->live_bytes;
}

static cn_storage *pop(cn_pool *pool, int size_class) {
  cn_free_list *list = &pool->lists[size_class];
  cn_storage *block = list->top;
  if (!block) return NULL;
  list->top = block->next_free;
  cn_prefetch_block(list->top, sizeof(cn_storage));
  list->count--;
  list->idle = cn_min(list->idle, list->count);
  pool->pooled_bytes -= class_bytes(size_class);
  return block;
}

static void push(cn_pool *pool, cn_storage *block) {
  cn_free_list *list = &pool->lists[block->size_class];
  HIDE(pool, block->data, class_bytes(block->size_class));
  block->next_free = list->top;
  list->top = block;
  list->count++;
  pool->pooled_bytes += class_bytes(block->size_class);
}

static void free_data(cn_storage *block) {
  size_t bytes = class_bytes(block->size_class);
  SHOW(block->pool, block->data, bytes);
  block->pool->device->free(block->pool->device, block->data, bytes);
}

static void free_one(cn_pool *pool, int size_class) {
  cn_storage *block = pop(pool, size_class);
  free_data(block);
  free(block);
}

/* Frees blocks from `first_class` up, for as long as the pool holds more than `bytes`. */
static void free_stalest(cn_pool *pool, int first_class, size_t bytes) {
  while (pool->pooled_bytes > bytes) {
    int stalest = -1;
    for (int i = first_class; i < CN_SIZE_CLASSES; i++) {
      const cn_free_list *list = &pool->lists[i];
      if (list->top && (stalest < 0 || list->used_at < pool->lists[stalest].used_at)) stalest = i;
    }
    if (stalest < 0) return;
    while (pool->lists[stalest].top && pool->pooled_bytes > bytes) free_one(pool, stalest);
  }
}

static void drop_arena(cn_pool *pool) {
  if (!pool->arena) return;
  cn_return_parcel(&pool->segments, pool->arena->parcel);
  free(pool->arena);
  pool->arena = NULL;
}

void cn_pool_empty(cn_pool *pool) {
  drop_arena(pool);
  free_stalest(pool, 0, 0);
  cn_free_unused_segments(&pool->segments, pool->device);
}

void cn_pool_drop_idle(cn_pool *pool) {
  for (int i = 0; i < CN_SIZE_CLASSES; i++) {
    cn_free_list *list = &pool->lists[i];
    for (int64_t idle = list->idle; idle > 0; idle--) free_one(pool, i);
    list->idle = list->count;
  }
  pool->earlier_peak = pool->recent_peak;
  pool->recent_peak = pool->taken_bytes;
}

/* Blocks of other sizes make way for a new one, so that the pool holds little more than tensors
 * have needed at one time. Only the host's huge pages are quick to get again, so of other blocks
 * more are kept. */
static void make_room(cn_pool *pool, size_t bytes) {
  size_t taken = pool->taken_bytes + bytes;
  size_t peak = pool->recent_peak > pool->earlier_peak ? pool->recent_peak : pool->earlier_peak;
  size_t spare = peak > taken ? peak - taken : 0;
  if (pool->device->is_host) free_stalest(pool, class_of(HUGE_BLOCK), spare + POOL_SLACK);
  free_stalest(pool, 0, spare + peak / 2 + POOL_SLACK);
}

static cn_storage *take_block(cn_pool *pool, int size_class) {
  pool->lists[size_class].used_at = ++pool->takes;
  cn_storage *block = pop(pool, size_class);
  if (block) return block;

  make_room(pool, class_bytes(size_class));
  block = malloc(sizeof *block);
  if (!block) return NULL;
  *block = (cn_storage){.pool = pool, .size_class = size_class};
  block->data = pool->device->alloc(pool->device, class_bytes(size_class));
  if (!block->data) {
    free(block);
    return NULL;
  }
  HIDE(pool, block->data, class_bytes(size_class));
  return block;
}

static cn_storage *from_lists(cn_ctx *cx, cn_pool *pool, size_t bytes) {
  int size_class = class_of(bytes);
  cn_storage *storage = take_block(pool, size_class);
  for (int attempt = 0; !storage && attempt < 2; attempt++) {
    cx->host.collect(cx, attempt > 0 ? CN_FULL_SEARCH : CN_GLANCE);
    if (!pool->lists[size_class].top) cn_pool_empty(pool);
    storage = take_block(pool, size_class);
  }
  if (!storage) return NULL;
  pool->taken_bytes += class_bytes(size_class);
  if (pool->taken_bytes > pool->recent_peak) pool->recent_peak = pool->taken_bytes;
  return storage;
}

static cn_parcel *after_collecting(cn_ctx *cx, cn_pool *pool, size_t bytes, cn_effort effort) {
  cx->host.collect(cx, effort);
  return cn_take_parcel(&pool->segments, bytes);
}

static cn_parcel *after_growing(cn_pool *pool, size_t bytes) {
  if (!cn_add_segment(&pool->segments, pool->device, bytes)) return NULL;
  return cn_take_parcel(&pool->segments, bytes);
}

/* A segment stays for good, so none is added for the sake of garbage that is quick to find. */
static cn_parcel *find_parcel(cn_ctx *cx, cn_pool *pool, size_t bytes) {
  cn_parcel *parcel = cn_take_parcel(&pool->segments, bytes);
  if (!parcel && pool->segments.held_bytes >= FREE_GROWTH_BYTES) {
    parcel = after_collecting(cx, pool, bytes, CN_GLANCE);
    if (!parcel) parcel = after_collecting(cx, pool, bytes, CN_QUICK_SEARCH);
  }
  if (!parcel) parcel = after_growing(pool, bytes);
  if (!parcel) parcel = after_collecting(cx, pool, bytes, CN_FULL_SEARCH);
  if (parcel) return parcel;
  cn_pool_empty(pool);
  return after_growing(pool, bytes);
}

static cn_storage *from_segments(cn_ctx *cx, cn_pool *pool, size_t bytes) {
  cn_storage *storage = malloc(sizeof *storage);
  cn_parcel *parcel = storage ? find_parcel(cx, pool, bytes) : NULL;
  if (!parcel) {
    free(storage);
    return NULL;
  }
  cn_grow_ahead(&pool->segments, pool->device);
  *storage = (cn_storage){
      .pool = pool, .data = parcel->data, .size_class = CN_IN_SEGMENT, .parcel = parcel};
  return storage;
}

static cn_storage *with_memory(cn_ctx *cx, cn_pool *pool, size_t bytes) {
  cn_storage *storage = NULL;
  if (class_of(bytes) < CN_SIZE_CLASSES && !cn_fault_is_due(cx)) {
    storage =
        pool->device->wants_segments ? from_segments(cx, pool, bytes) : from_lists(cx, pool, bytes);
  }
  if (!storage) {
    /* A device that has faulted cannot allocate either, and its own error says more. */
    pool->device->synchronize(pool->device, &cx->error);
    return cn_fail(cx, CN_ERR_MEMORY,
                   "cannot allocate %zu bytes on %s, where tensors already hold %zu.", bytes,
                   pool->device->name, pool->live_bytes);
  }
  SHOW(pool, storage->data, bytes);
  storage->refs = 1;
  storage->last_use = storage->last_write = 0;
  storage->bytes = bytes;
  count_live(pool, bytes);
  return storage;
}

cn_storage *cn_storage_new(cn_ctx *cx, cn_pool *pool, size_t bytes) {
  if (!cn_defers(&cx->tape, pool, bytes) || (pool == cx->cpu && bytes > MOST_PENDING_BYTES))
    return with_memory(cx, pool, bytes);
  cn_storage *storage = cn_malloc(cx, sizeof *storage);
  if (storage)
    *storage = (cn_storage){.refs = 1, .pool = pool, .bytes = bytes, .size_class = CN_PENDING};
  return storage;
}

cn_storage *cn_take_arena(cn_ctx *cx, cn_pool *pool, size_t bytes) {
  cn_storage *kept = pool->arena;
  if (kept && kept->bytes >= bytes) {
    pool->arena = NULL;
    count_live(pool, kept->bytes);
    return kept;
  }
  drop_arena(pool);
  return with_memory(cx, pool, bytes);
}

void cn_return_arena(cn_ctx *cx, cn_storage *arena) {
  if (arena && arena->size_class == CN_IN_SEGMENT && arena->refs == 1 && !arena->pool->arena) {
    arena->pool->live_bytes -= arena->bytes;
    arena->pool->arena = arena;
  } else {
    cn_storage_release(cx, arena);
  }
}

void cn_storage_hand_over(cn_storage *from, cn_storage *to) {
  to->data = from->data;
  to->size_class = from->size_class;
  to->parcel = from->parcel;
  from->data = NULL;
  from->size_class = CN_PENDING;
}

bool cn_storage_allocate(cn_ctx *cx, cn_storage *storage) {
  if (!cn_is_pending(storage)) return true;
  cn_storage *block = with_memory(cx, storage->pool, storage->bytes);
  if (!block) return false;
  cn_storage_hand_over(block, storage);
  free(block);
  return true;
}

cn_storage *cn_storage_over(cn_ctx *cx, size_t bytes) {
  cn_storage *storage = cn_malloc(cx, sizeof *storage);
  if (!storage) return NULL;
  *storage = (cn_storage){.refs = 1, .pool = cx->cpu, .bytes = bytes, .size_class = CN_UNPOOLED};
  count_live(cx->cpu, bytes);
  return storage;
}

void cn_storage_drop_block(cn_storage *storage) {
  storage->pool->taken_bytes -= class_bytes(storage->size_class);
  cn_storage *block = malloc(sizeof *block);
  if (block) {
    *block = (cn_storage){
        .pool = storage->pool, .data = storage->data, .size_class = storage->size_class};
    push(storage->pool, block);
  } else {
    free_data(storage);
  }
  storage->size_class = CN_UNPOOLED;
  storage->data = NULL;
  storage->refreshed_at = 0;
}

void cn_storage_link_copy(cn_storage *original, cn_storage *copy) {
  if (original->copy) original->copy->original = NULL;
  original->copy = copy;
  if (copy) copy->original = original;
}

static void free_storage(cn_storage *storage) {
  if (storage->original) cn_storage_link_copy(storage->original, NULL);
  if (!cn_is_pending(storage)) storage->pool->live_bytes -= storage->bytes;
  if (storage->size_class == CN_IN_SEGMENT)
    cn_return_parcel(&storage->pool->segments, storage->parcel);
  if (storage->size_class < 0) {
    free(storage);
  } else {
    storage->pool->taken_bytes -= class_bytes(storage->size_class);
    push(storage->pool, storage);
  }
}

void cn_storage_release(cn_ctx *cx, cn_storage *storage) {
  if (!storage || --storage->refs > 0) return;
  if (storage->copy) cn_storage_link_copy(storage, NULL);
  if (storage->marks) {
    cn_storage_release(cx, storage->marks);
    storage->marks = NULL;
  }
  if (storage->exposure) cx->host.forget(cx, storage);
  storage->exposure = NULL;
  if (storage->holds == 0) free_storage(storage);
}

void cn_storage_let_go(cn_ctx *cx, cn_storage *storage) {
  if (storage && --storage->holds == 0 && storage->refs == 0) free_storage(storage);
}
