#include "compile/compiler.h"

#include "compile/choice.h"
#include "compile/executor.h"
#include "compile/launch.h"
#include "compile/report.h"
#include "core/entry.h"
#include "core/log.h"

/* Results of less than this are not worth a scavenge to learn which of them the script dropped. */
enum { WORTH_COLLECTING_BYTES = 1 << 20, WORTH_SEARCHING_BYTES = 16 << 20 };

static cn_plan_queue *queue_for(cn_compiler *compiler, const cn_pool *pool) {
  return pool->launcher ? &compiler->stopped : &compiler->queue;
}

static void retire(cn_ctx *cx, cn_plan *plan) {
  for (int32_t at = 0; at < plan->node_count; at++) {
    const cn_plan_node *node = &plan->nodes[at];
    if (cx->log.is_on && !node->is_skipped)
      cn_log_command(cx, plan->pool, &node->entry->command, "");
    cn_free_entry(cx, node->entry);
  }
  cn_free_plan(cx, plan);
}

static void retire_from(cn_ctx *cx, cn_plan_queue *queue, bool abandons) {
  for (cn_plan *plan; (plan = cn_dequeue(queue, abandons));) retire(cx, plan);
}

void cn_retire_plans(cn_ctx *cx, cn_compiler *compiler) {
  retire_from(cx, &compiler->queue, false);
  retire_from(cx, &compiler->stopped, false);
}

/* The plan's own entries are now its to free, and the dead ones go. */
static void leave_tape(cn_ctx *cx, const cn_plan *plan, size_t count) {
  cn_tape *tape = &cx->tape;
  for (int32_t at = 0; at < plan->node_count; at++) plan->nodes[at].entry->is_planned = true;
  for (size_t at = 0; at < count; at++) {
    cn_entry *entry = tape->entries[at];
    cn_unqueue(entry);
    if (!entry->is_planned) cn_free_entry(cx, entry);
  }
  tape->count -= count;
  memmove(tape->entries, tape->entries + count, tape->count * sizeof(cn_entry *));
}

static size_t bytes_of_results(const cn_ctx *cx, size_t count) {
  size_t bytes = 0;
  for (size_t at = 0; at < count; at++) {
    const cn_entry *entry = cx->tape.entries[at];
    CN_FOR_EACH_STORAGE (it, i, entry)
      bytes += cn_is_output(entry, i) && cn_is_pending(it) && it->refs > 0 ? it->bytes : 0;
  }
  return bytes;
}

/* The passes need to know which results the script has dropped. */
static void find_garbage(cn_ctx *cx, cn_compiler *compiler, const cn_pool *pool, size_t count) {
  if (pool->pending_bytes < WORTH_COLLECTING_BYTES ||
      bytes_of_results(cx, count) < WORTH_COLLECTING_BYTES)
    return;
  cx->host.collect(cx, CN_GLANCE);
  /* While V8 marks for a full collection of its own, all that the call has made is spared. The
   * first search may only end that collection. */
  size_t expected = 2 * compiler->most_results + WORTH_SEARCHING_BYTES;
  if (cx->tape.is_recording) return;
  compiler->most_results -= compiler->most_results / 16;
  if (bytes_of_results(cx, count) <= expected) return;
  cx->host.collect(cx, CN_QUICK_SEARCH);
  if (bytes_of_results(cx, count) > expected) cx->host.collect(cx, CN_QUICK_SEARCH);
  compiler->most_results = bytes_of_results(cx, count);
}

/* Returns how many commands the tape's first `count` have become. Without memory, they stay slower.
 */
static size_t rewrite_front(cn_ctx *cx, cn_plan_report *report, const cn_pool *pool, size_t count) {
  cn_tape *tape = &cx->tape;
  if (pool->pending_bytes < CN_LARGE_BYTES || cn_failed(cx)) return count;
  size_t rest = tape->count - count;
  cn_split_norms(cx, count);
  cn_plan *plan = cn_failed(cx) ? NULL : cn_new_plan(cx, tape->count - rest);
  if (plan) {
    report->channels_last += cn_put_channels_last(cx, plan);
    if (!pool->launcher) report->recomputed += cn_recompute(cx, plan);
    cn_forget_buffers(cx, tape->count - rest);
    cn_free_plan(cx, plan);
  }
  cx->error.code = CN_OK;
  return tape->count - rest;
}

/* Plans the tape's first commands. After a failure they stay there, and it returns NULL. */
static cn_plan *plan_front(cn_ctx *cx, cn_compiler *compiler, size_t count, bool is_async) {
  cn_plan *plan = cn_new_plan(cx, count);
  if (!plan) return NULL;
  bool is_cached = cn_recall_plan(cx, &compiler->cache, plan);
  if (!is_cached) {
    cn_remove_dead_code(plan);
    cn_fuse(plan);
    if (plan->pool->launcher) cn_link_chains(plan);
    cn_reuse_in_place(plan);
    cn_pack_lifetimes(cx, plan);
    if (!cn_failed(cx)) cn_remember_plan(&compiler->cache, plan);
  }
  if (!plan->pool->launcher) cn_share_packed_weights(plan);
  const cn_plan *ahead = is_async ? compiler->queue.newest : NULL;
  cn_bind_memory(cx, plan, ahead ? ahead->arena : NULL);
  cn_forget_buffers(cx, count);
  if (cn_failed(cx)) {
    cn_free_plan(cx, plan);
    return NULL;
  }
  cn_report_plan(&compiler->report, plan, count, is_cached);
  leave_tape(cx, plan, count);
  return plan;
}

static void enqueue(cn_plan_queue *queue, cn_plan *plan) {
  uint64_t number = queue->added + 1;
  for (int32_t at = 0; at < plan->node_count; at++) {
    const cn_entry *entry = plan->nodes[at].entry;
    CN_FOR_EACH_STORAGE (it, i, entry) {
      it->last_use = number;
      if (cn_is_output(entry, i)) it->last_write = number;
    }
  }
  cn_enqueue(queue, plan);
}

void cn_recover_plans(cn_ctx *cx, cn_compiler *compiler, cn_pool *pool) {
  cx->host.collect(cx, CN_FULL_SEARCH);
  cn_retire_plans(cx, compiler);
  cn_skip_if_unwanted(queue_for(compiler, pool));
  cn_retire_plans(cx, compiler);
  cn_pool_empty(pool);
}

void cn_drop_unwanted_plans(cn_ctx *cx, cn_compiler *compiler) {
  cn_plan_queue *queue = &compiler->stopped;
  /* The queue, or the marks in its storages, may be in use. */
  if (compiler->is_settling) return;
  for (uint64_t finished = UINT64_MAX; queue->oldest && queue->finished != finished;) {
    finished = queue->finished;
    cn_skip_if_unwanted(queue);
    retire_from(cx, queue, false);
  }
}

static bool run_again(cn_ctx *cx, cn_compiler *compiler, cn_pool *pool, uint64_t number) {
  bool may_go_on = cn_forgive_shortage(cx);
  cn_recover_plans(cx, compiler, pool);
  return may_go_on && cn_run_through(queue_for(compiler, pool), number, &cx->error);
}

/* Lets the queued plans that touch the same memory go first. */
static bool wait_for(cn_ctx *cx, cn_compiler *compiler, const cn_storage *storage, bool writes) {
  uint64_t number = writes ? storage->last_use : storage->last_write;
  return cn_run_through(queue_for(compiler, storage->pool), number, &cx->error) ||
         run_again(cx, compiler, storage->pool, number);
}

/* Returns whether it is done. */
static bool start(cn_ctx *cx, cn_compiler *compiler, cn_plan *plan) {
  if (plan->pool->launcher) {
    bool is_graph = cn_launch_as_graph(plan);
    compiler->report.graphs += is_graph;
    return is_graph || cn_launch_plan(plan);
  }
  plan->progress = compiler->spare;
  if (cn_execute(plan, &cx->error)) return true;
  plan->owns_progress = true;
  compiler->spare = NULL;
  return false;
}

static void run_front(cn_ctx *cx, cn_compiler *compiler, size_t count, bool is_async) {
  cn_pool *pool = cn_pool_of_entry(cx->tape.entries[0]);
  cn_plan_queue *queue = queue_for(compiler, pool);
  for (size_t at = 0; at < count && !is_async && queue->oldest; at++) {
    const cn_entry *entry = cx->tape.entries[at];
    CN_FOR_EACH_STORAGE (it, i, entry)
      if (!wait_for(cx, compiler, it, cn_is_output(entry, i))) return;
  }
  cn_retire_plans(cx, compiler);
  cn_progress **progress = is_async ? &compiler->shared : &compiler->spare;
  if (!*progress && !(*progress = cn_new_progress())) {
    cn_report(cx, CN_ERR_MEMORY, "cannot allocate the state of a plan.");
    return;
  }
  cn_plan *plan = plan_front(cx, compiler, count, is_async);
  if (!plan) return;
  if (is_async) {
    plan->progress = compiler->shared;
    enqueue(queue, plan);
  } else if (start(cx, compiler, plan)) {
    retire(cx, plan);
  } else {
    /* One that has stopped waits in the queue, and goes on when its results are next wanted. */
    enqueue(queue, plan);
    run_again(cx, compiler, pool, queue->added);
  }
}

/* A shorter plan needs less memory at once, down to what its commands would need one by one. */
static void run_in_pieces(cn_ctx *cx, cn_compiler *compiler, size_t count, bool is_async) {
  for (size_t most = count; count > 0 && !cn_failed(cx);) {
    size_t piece = most < count ? most : count, before = cx->tape.count;
    run_front(cx, compiler, piece, is_async);
    if (cx->tape.count < before) {
      count -= piece;
    } else if (piece > 1 && cn_forgive_shortage(cx)) {
      most = piece / 2;
    }
  }
}

static void run_chosen(cn_ctx *cx, cn_compiler *compiler, size_t count, bool is_async) {
  if (count == 0) return;
  const cn_pool *pool = cn_pool_of_entry(cx->tape.entries[0]);
  find_garbage(cx, compiler, pool, count);
  compiler->report.queued += (int64_t)count;
  count = rewrite_front(cx, &compiler->report, pool, count);
  run_in_pieces(cx, compiler, count, is_async && !pool->launcher);
}

void cn_settle_tape(cn_ctx *cx, cn_compiler *compiler, cn_storage *storage, bool writes) {
  if (compiler->stopped.oldest) cx->host.collect(cx, CN_FULL_SEARCH);
  compiler->is_settling = true;
  if (storage) {
    run_chosen(cx, compiler, cn_choose_for_storage(cx, storage, writes), false);
    if (!cn_failed(cx)) wait_for(cx, compiler, storage, writes);
  }
  /* The CPU goes last, so that the others work meanwhile. */
  for (int i = cx->pool_count - 1; !storage && i >= 0 && !cn_failed(cx); i--)
    run_chosen(cx, compiler, cn_choose_for_pool(cx, cx->pools[i]), cx->tape.is_async);
  cn_retire_plans(cx, compiler);
  compiler->is_settling = false;
}

void cn_init_compiler(cn_compiler *compiler) {
  *compiler = (cn_compiler){0};
  cn_init_queue(&compiler->queue);
  cn_init_queue(&compiler->stopped);
}

void cn_trim_compiler(cn_compiler *compiler) {
  cn_trim_cache(&compiler->cache);
  cn_free_progress(compiler->spare);
  compiler->spare = NULL;
  if (compiler->queue.oldest) return;
  cn_free_progress(compiler->shared);
  compiler->shared = NULL;
}

void cn_destroy_compiler(cn_ctx *cx, cn_compiler *compiler) {
  retire_from(cx, &compiler->queue, true);
  retire_from(cx, &compiler->stopped, true);
  while (cx->tape.count > 0) cn_free_entry(cx, cx->tape.entries[--cx->tape.count]);
  free(cx->tape.entries);
  cn_clear_cache(&compiler->cache);
  cn_trim_compiler(compiler);
  cn_destroy_queue(&compiler->queue);
  cn_destroy_queue(&compiler->stopped);
}
