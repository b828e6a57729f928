/* Turns the tape into plans when their results are wanted, and sees that they run. */
#ifndef CN_COMPILE_COMPILER_H
#define CN_COMPILE_COMPILER_H

#include "compile/cache.h"
#include "compile/queue.h"

typedef struct cn_compiler {
  cn_plan_queue queue;
  cn_plan_queue stopped;      /* The plans of plugins' devices that ran out of memory halfway. */
  struct cn_progress *spare;  /* So that a step finds the last one's scratch memory. */
  struct cn_progress *shared; /* Queued plans run one at a time, and so need only one. */
  bool is_settling;
  cn_plan_cache cache;
  size_t
      most_results; /* The bytes of a call's results that a full collection last left. It fades. */
  cn_plan_report report;
} cn_compiler;

void cn_init_compiler(cn_compiler *compiler);
/* Drops whatever has not run. */
void cn_destroy_compiler(cn_ctx *cx, cn_compiler *compiler);
/* The tape's `settle`. An asynchronous tape that is emptied is only queued. */
void cn_settle_tape(cn_ctx *cx, cn_compiler *compiler, cn_storage *storage, bool writes);
/* Frees the queued plans that have run. */
void cn_retire_plans(cn_ctx *cx, cn_compiler *compiler);
/* After a plan has stopped: frees what memory it can, and drops the plan if nothing can read its
 * results any more. */
void cn_recover_plans(cn_ctx *cx, cn_compiler *compiler, cn_pool *pool);
/* After a full collection: drops a device's plans that have stopped, if nothing can read their
 * results. Nothing else would, and they hold memory. */
void cn_drop_unwanted_plans(cn_ctx *cx, cn_compiler *compiler);
/* Frees the cache, and scratch memory that no plan is using. */
void cn_trim_compiler(cn_compiler *compiler);

#endif
