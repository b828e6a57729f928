#include "compile/compiler.h"

#include "compile/executor.h"
#include "compile/report.h"
#include "core/entry.h"
#include "core/log.h"

/* Results of less than this are not worth a scavenge to learn which of them the script dropped. */
enum { WORTH_COLLECTING_BYTES = 1 << 20 };
/* Marks in a storage's `buffer`, while the commands for one storage are chosen. */
enum { UNTOUCHED = 0, READ = 1, WRITTEN = 2 };

/* Chooses the commands that must run before the storage is touched: those that write what a chosen
 * one touches, or touch what it writes. They move to the tape's front, in order. */
static size_t choose_for(cn_ctx *cx, cn_storage *storage, bool writes) {
  cn_tape *tape = &cx->tape;
  if ((writes ? storage->queued_uses : storage->queued_writes) == 0) return 0;
  cn_entry **chosen = cn_malloc(cx, tape->count * sizeof(cn_entry *));
  if (!chosen) return 0;
  storage->buffer = writes ? WRITTEN : READ;
  size_t count = 0, rest = tape->count;
  for (size_t at = tape->count; at-- > 0;) {
    cn_entry *entry = tape->entries[at];
    bool is_needed = false;
    CN_FOR_EACH_STORAGE (it, i, entry)
      is_needed |= it->buffer >= (cn_is_output(entry, i) ? READ : WRITTEN);
    if (!is_needed) {
      tape->entries[--rest] = entry;
      continue;
    }
    chosen[count++] = entry;
    CN_FOR_EACH_STORAGE (it, i, entry) it->buffer |= cn_is_output(entry, i) ? WRITTEN : READ;
  }
  for (size_t i = 0; i < count; i++) tape->entries[i] = chosen[count - 1 - i];
  cn_forget_buffers(cx, count);
  storage->buffer = UNTOUCHED;
  free(chosen);
  return count;
}

static void retire(cn_ctx *cx, cn_plan *plan) {
  for (int32_t at = 0; at < plan->node_count; at++) {
    const cn_plan_node *node = &plan->nodes[at];
    if (cx->log.is_on && !node->is_skipped) cn_log_command(cx, cx->cpu, &node->entry->command, "");
    cn_free_entry(cx, node->entry);
  }
  cn_free_plan(cx, plan);
}

void cn_retire_plans(cn_ctx *cx, cn_compiler *compiler) {
  for (cn_plan *plan; (plan = cn_dequeue(&compiler->queue, false));) retire(cx, plan);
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

/* The passes need to know which results the script has dropped. */
static void find_garbage(cn_ctx *cx, size_t count) {
  size_t bytes = 0;
  for (size_t at = 0; at < count && cx->tape.pending_bytes >= WORTH_COLLECTING_BYTES; at++) {
    const cn_entry *entry = cx->tape.entries[at];
    CN_FOR_EACH_STORAGE (it, i, entry)
      bytes += cn_is_output(entry, i) && cn_is_pending(it) && it->refs > 0 ? it->bytes : 0;
  }
  if (bytes >= WORTH_COLLECTING_BYTES) cx->host.collect(cx, CN_GLANCE);
}

/* Returns how many commands the tape's first `count` have become. Without memory, they stay slower.
 */
static size_t rewrite_front(cn_ctx *cx, cn_plan_report *report, size_t count) {
  cn_tape *tape = &cx->tape;
  if (count == 0 || tape->pending_bytes < CN_LARGE_BYTES || cn_failed(cx)) return count;
  size_t rest = tape->count - count;
  cn_split_norms(cx, count);
  cn_plan *plan = cn_failed(cx) ? NULL : cn_new_plan(cx, tape->count - rest);
  if (plan) {
    report->channels_last += cn_put_channels_last(plan);
    report->recomputed += cn_recompute(cx, plan);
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
    cn_reuse_in_place(plan);
    cn_pack_lifetimes(cx, plan);
    if (!cn_failed(cx)) cn_remember_plan(&compiler->cache, plan);
  }
  cn_share_packed_weights(plan);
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

static void enqueue(cn_compiler *compiler, cn_plan *plan) {
  uint64_t number = compiler->queue.added + 1;
  for (int32_t at = 0; at < plan->node_count; at++) {
    const cn_entry *entry = plan->nodes[at].entry;
    CN_FOR_EACH_STORAGE (it, i, entry) {
      it->last_use = number;
      if (cn_is_output(entry, i)) it->last_write = number;
    }
  }
  cn_enqueue(&compiler->queue, plan);
}

void cn_recover_plans(cn_ctx *cx, cn_compiler *compiler) {
  cx->host.collect(cx, CN_FULL_SEARCH);
  cn_retire_plans(cx, compiler);
  cn_skip_if_unwanted(&compiler->queue);
  cn_retire_plans(cx, compiler);
  cn_pool_empty(cx->cpu);
}

static bool run_through(cn_ctx *cx, cn_compiler *compiler, uint64_t number) {
  if (cn_run_through(&compiler->queue, number, &cx->error)) return true;
  cx->error.code = CN_OK;
  cn_recover_plans(cx, compiler);
  return cn_run_through(&compiler->queue, number, &cx->error);
}

/* Lets the queued plans that touch the same memory go first. */
static bool wait_for(cn_ctx *cx, cn_compiler *compiler, const cn_storage *storage, bool writes) {
  return run_through(cx, compiler, writes ? storage->last_use : storage->last_write);
}

static void run_front(cn_ctx *cx, cn_compiler *compiler, size_t count, bool is_async) {
  for (size_t at = 0; at < count && !is_async && compiler->queue.oldest; at++) {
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
  bool was_recording = cx->tape.is_recording;
  cx->tape.is_recording = false; /* Or the arena would get no memory either. */
  cn_plan *plan = plan_front(cx, compiler, count, is_async);
  cx->tape.is_recording = was_recording;
  if (!plan) return;
  plan->progress = *progress;
  if (!is_async && cn_execute(plan, &cx->error)) {
    retire(cx, plan);
    return;
  }
  /* One that has stopped waits in the queue, and goes on when its results are next wanted. */
  if (!is_async) {
    plan->owns_progress = true;
    *progress = NULL;
  }
  enqueue(compiler, plan);
  if (is_async) return;
  cx->error.code = CN_OK;
  cn_recover_plans(cx, compiler);
  run_through(cx, compiler, compiler->queue.added);
}

/* A shorter plan needs less memory at once, down to what its commands would need one by one. */
static void run_in_pieces(cn_ctx *cx, cn_compiler *compiler, size_t count, bool is_async) {
  for (size_t most = count; count > 0 && !cn_failed(cx);) {
    size_t piece = most < count ? most : count, before = cx->tape.count;
    run_front(cx, compiler, piece, is_async);
    if (cx->tape.count < before) {
      count -= piece;
    } else if (piece > 1) {
      cx->error.code = CN_OK;
      most = piece / 2;
    }
  }
}

void cn_settle_tape(cn_ctx *cx, cn_compiler *compiler, cn_storage *storage, bool writes) {
  size_t count = storage ? choose_for(cx, storage, writes) : cx->tape.count;
  find_garbage(cx, count);
  compiler->report.queued += (int64_t)count;
  count = rewrite_front(cx, &compiler->report, count);
  run_in_pieces(cx, compiler, count, !storage && cx->tape.is_async);
  if (storage && !cn_failed(cx)) wait_for(cx, compiler, storage, writes);
  cn_retire_plans(cx, compiler);
}

void cn_init_compiler(cn_compiler *compiler) {
  *compiler = (cn_compiler){0};
  cn_init_queue(&compiler->queue);
}

void cn_trim_compiler(cn_compiler *compiler) {
  cn_clear_cache(&compiler->cache);
  cn_free_progress(compiler->spare);
  compiler->spare = NULL;
  if (compiler->queue.oldest) return;
  cn_free_progress(compiler->shared);
  compiler->shared = NULL;
}

void cn_destroy_compiler(cn_ctx *cx, cn_compiler *compiler) {
  for (cn_plan *plan; (plan = cn_dequeue(&compiler->queue, true));) retire(cx, plan);
  while (cx->tape.count > 0) cn_free_entry(cx, cx->tape.entries[--cx->tape.count]);
  free(cx->tape.entries);
  cn_trim_compiler(compiler);
  cn_destroy_queue(&compiler->queue);
}
