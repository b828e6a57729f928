/* While a compiled function runs, its commands are queued here, and the tensors that they
 * will write get no memory yet. src/compile plans and runs them.
 *
 * Whatever is about to touch a storage's memory first calls cn_settle. So the tape changes when
 * work is done, and never what the script sees.
 */
#ifndef CN_CORE_TAPE_H
#define CN_CORE_TAPE_H

#include "core/storage.h"

/* A queued command. It owns its views, and their shapes and strides. */
typedef struct cn_entry {
  cn_command command;
  size_t bytes;         /* Of this whole block. */
  int inputs, operands; /* The inputs come first. */
  bool is_planned;
  cn_storage **storages; /* NULL for an operand that is absent or constant. */
  int64_t *offsets;      /* In elements. The views have no data until they are planned. */
  cn_view views[];
} cn_entry;

typedef struct cn_tape {
  bool is_recording;
  /* Another thread will run the commands, so this one should run as few as it can. */
  bool is_async;
  /* Planning has gained this function nothing, so the CPU's commands run at once until one is
   * large. */
  bool skips_small;
  uint64_t opened_at; /* The epoch. */
  cn_entry **entries;
  size_t count, capacity;
  /* Runs what must come before this thread reads, or also writes, the storage. With no storage, it
   * empties the tape. */
  void (*settle)(cn_ctx *cx, cn_storage *storage, bool writes);
} cn_tape;

/* A smaller operand stays in cache anyway, so no pass spends time on it. */
enum { CN_LARGE_BYTES = 256 << 10 };

/* Whether a command that writes so much is queued, and a storage of that size is pending. */
static inline bool cn_defers(const cn_tape *tape, const cn_pool *pool, size_t bytes) {
  return tape->is_recording &&
         (!tape->skips_small || tape->count > 0 || bytes >= CN_LARGE_BYTES || pool->launcher);
}

struct cn_tensor;

/* Empties the tape if it is too full for a command that has so many bytes of pending storages.
 * False if that command must not be put off even then. */
bool cn_make_room_on_tape(cn_ctx *cx, cn_pool *pool, size_t bytes);
/* `tensors` has one for each of the command's inputs and then its outputs, present or not. */
void cn_queue(cn_ctx *cx, const cn_command *command, struct cn_tensor *const *tensors, int inputs,
              int operands);
/* For an entry that has left the tape, whether or not it ran. */
void cn_free_entry(cn_ctx *cx, cn_entry *entry);
/* Gives the storage memory, and waits for the commands that matter. False after a failure. */
bool cn_settle(cn_ctx *cx, cn_storage *storage, bool writes);

/* For what must follow all queued commands. False after a failure. */
bool cn_empty_tape(cn_ctx *cx);

static inline bool cn_is_output(const cn_entry *entry, int operand) {
  return operand >= entry->inputs;
}

/* The pool of all its storages. */
static inline cn_pool *cn_pool_of_entry(const cn_entry *entry) {
  int operand = entry->inputs;
  while (!entry->storages[operand]) operand++;
  return entry->storages[operand]->pool;
}

#endif
