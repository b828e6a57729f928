/* One engine's state, and the conventions that every op follows.
 *
 * Arguments are borrowed, and results belong to the innermost scope. A failure is recorded in the
 * context and gives NULL; from then on every op returns NULL at once, so composed ops need a check
 * only before they look inside a result.
 */
#ifndef CN_CORE_CONTEXT_H
#define CN_CORE_CONTEXT_H

#include "core/blocks.h"
#include "core/profile.h"
#include "core/tape.h"

typedef struct cn_tensor cn_tensor;

/* How hard to look for garbage: only among what is young, everywhere if that is quick, or
 * everywhere. */
typedef enum cn_effort { CN_GLANCE, CN_QUICK_SEARCH, CN_FULL_SEARCH } cn_effort;

/* What the engine asks of the program that embeds it. */
typedef struct cn_host {
  /* Brings an exposed storage's `data` up to date, or fails. */
  void (*refresh)(cn_ctx *cx, cn_storage *storage);
  /* The last reference to an exposed storage is gone. */
  void (*forget)(cn_ctx *cx, cn_storage *storage);
  /* Memory is short: release whatever tensors the script can no longer reach. */
  void (*collect)(cn_ctx *cx, cn_effort effort);
  /* A tensor that the script has a handle on is about to get other elements. */
  void (*rebind)(cn_ctx *cx, cn_tensor *tensor);
} cn_host;

enum { CN_MAX_DEVICES = 33, CN_MAX_LEVELS = 30 };

/* Which derivatives ops look after, beside computing their values. */
typedef struct cn_tracking {
  bool recording;  /* Ops add to the graph. Off inside a first-order backward pass. */
  uint32_t levels; /* One bit for each level of forward mode whose tangents ops carry on. */
} cn_tracking;

/* See log.h. */
typedef struct cn_command_log {
  bool is_on;
  char *text;
  size_t length, capacity;
} cn_command_log;

struct cn_ctx {
  cn_host host;
  cn_error error;
  cn_tracking tracking;
  struct cn_dual *duals[CN_MAX_LEVELS]; /* Each level's tangents. */
  bool detects_nan;
  bool autocast;  /* Every command carries it; see cn_command. */
  uint64_t epoch; /* Advances whenever the script may have run. */
  int64_t tensor_count;
  cn_storage freed; /* Stands in for the storage of tensors that only edges still refer to. */
  cn_blocks blocks;
  int64_t allocations_until_fault; /* For tests of the error paths; otherwise 0. */
  const char *op; /* What the script called; in a backward rule, what made that node. */
  cn_profile profile;
  cn_command_log log;
  cn_tape tape;

  cn_pool *cpu; /* Also pools[0]. */
  cn_pool *pools[CN_MAX_DEVICES];
  int pool_count;

  cn_tensor **scoped;
  size_t scoped_count, scoped_capacity;
};

bool cn_ctx_init(cn_ctx *cx, cn_host host, const cn_device *cpu);
/* Every tensor must have been released. */
void cn_ctx_destroy(cn_ctx *cx);
/* This context's pool on a device, made on first use. */
cn_pool *cn_pool_of(cn_ctx *cx, const cn_device *device);

int cn_pool_number(const cn_ctx *cx, const cn_pool *pool);

#define cn_fail(cx, ...) (cn_error_set(&(cx)->error, __VA_ARGS__), NULL)
#define cn_report(cx, ...) cn_error_set(&(cx)->error, __VA_ARGS__)

static inline bool cn_failed(const cn_ctx *cx) {
  return cx->error.code != CN_OK;
}

/* Returns the setting to put back. */
static inline bool cn_set_autocast(cn_ctx *cx, bool autocast) {
  bool previous = cx->autocast;
  cx->autocast = autocast;
  return previous;
}

/* Counts one allocation, and says whether it is the one that a test wants to fail. */
static inline bool cn_fault_is_due(cn_ctx *cx) {
  return cx->allocations_until_fault > 0 && --cx->allocations_until_fault == 0;
}

/* malloc that records its failure. */
void *cn_malloc(cn_ctx *cx, size_t bytes);
/* Give it back with cn_return_block. */
static inline void *cn_new_block(cn_ctx *cx, size_t bytes) {
  void *block = cx->allocations_until_fault ? NULL : cn_take_block(&cx->blocks, bytes);
  return block ? block : cn_malloc(cx, cn_block_bytes(bytes));
}
/* Makes room for item number `count` in a growing array. On failure the array is unchanged. */
bool cn_reserve(cn_ctx *cx, void *array_address, size_t *capacity, size_t count, size_t item_bytes);

#endif
