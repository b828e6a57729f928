/* The process's one thread pool. */
#ifndef CN_CPU_THREADS_H
#define CN_CPU_THREADS_H

#include "cpu/cpu.h"

/* `worker` is below the `workers` given to cn_parallel, and no two running tasks share it. */
typedef void cn_task(const void *job, int64_t begin, int64_t end, int worker);

/* Cuts [0, count) into chunks of `grain` and runs them on up to `workers` threads, the caller
 * among them. The chunks never depend on the thread count, so neither do results. */
void cn_parallel_on(int workers, int64_t count, int64_t grain, cn_task *task, const void *job);

/* For tasks that keep no scratch memory per worker. */
static inline void cn_parallel(int64_t count, int64_t grain, cn_task *task, const void *job) {
  if (count > grain) {
    cn_parallel_on(cn_thread_count(), count, grain, task, job);
  } else if (count > 0) {
    task(job, 0, count, 0);
  }
}

/* A few microseconds of simple element-wise work: the least that is worth handing over. */
enum { CN_CHUNK_ELEMENTS = 16384 };

/* How many items make a chunk when each is as much work as `elements` elements. */
static inline int64_t cn_grain(int64_t elements) {
  return cn_ceil_div(CN_CHUNK_ELEMENTS, cn_max(elements, 1));
}

/* Shares out the rows of [outer, size], each of whose elements is `cost` times the simplest work.
 */
static inline void cn_parallel_rows(cn_extent extent, int64_t cost, cn_task *task,
                                    const void *job) {
  enum { ROW_OVERHEAD = 32 };
  cn_parallel(extent.outer, cn_grain(cost * extent.size + ROW_OVERHEAD), task, job);
}

/* A private block of scratch memory for each worker. */
typedef struct cn_scratch {
  int workers;
  size_t stride;
  char *memory; /* NULL after a failure */
} cn_scratch;

/* Without its memory. */
static inline cn_scratch cn_plan_scratch(int64_t chunks, size_t bytes) {
  return (cn_scratch){(int)cn_clamp(chunks, 1, cn_thread_count()),
                      (size_t)cn_round_up((int64_t)bytes, 64)};
}

static inline cn_scratch cn_borrow_scratch(cn_workspace *workspace, int64_t chunks, size_t bytes) {
  cn_scratch scratch = cn_plan_scratch(chunks, bytes);
  scratch.memory = workspace->borrow(workspace, scratch.stride * (size_t)scratch.workers);
  return scratch;
}

static inline void *cn_scratch_of(const cn_scratch *scratch, int worker) {
  return scratch->memory + scratch->stride * (size_t)worker;
}

#endif
