#include "binding/instance.h"
#include "platform/platform.h"

#define MB ((size_t)1 << 20)
#define LEAST_HEADROOM (8 * MB)
#define LEAST_FULL_LIMIT (64 * MB)
/* Less old data than this is not worth a full collection on suspicion. */
#define SUSPICIOUS_BYTES (96 * MB)
/* Below this, giving every intermediate its `.grad` is cheaper than finding out which need one. */
#define LARGE_GRAPH_BYTES (1 * MB)
/* A scavenge takes under 0.1 ms in a small JS heap, and over 1 ms in one of 500 MB. Quick ones come
 * often, so that results are recycled before they leave the cache. */
#define SMALL_HEAP_BYTES (32.0 * MB)
#define MOST_PATIENCE 14.0
#define REVIEW_SECONDS 0.5
#define LONGEST_STEP_SECONDS 10.0
/* Optional full collections may take this share of the time. */
#define FULL_COLLECTION_SHARE 0.02
/* A guess, until one has been timed. */
#define SECONDS_PER_HEAP_BYTE 1e-9

enum { BYTES_PER_TENSOR = 320, HANDLES_PER_SCAVENGE = 1024 };

/* The requests that lib/engine/collector.js answers. */
typedef enum request { SCAVENGE, COLLECT_FULLY, HEAP_BYTES } request;

static double ask_v8(cn_instance *instance, request what) {
  napi_env env = instance->env;
  napi_handle_scope scope;
  if (!instance->collector.v8 || napi_open_handle_scope(env, &scope) != napi_ok) return 0;
  napi_value function, argument, result;
  double answer = 0;
  if (napi_get_reference_value(env, instance->collector.v8, &function) == napi_ok &&
      napi_create_int32(env, what, &argument) == napi_ok &&
      napi_call_function(env, function, function, 1, &argument, &result) == napi_ok) {
    napi_get_value_double(env, result, &answer);
  }
  napi_close_handle_scope(env, scope);
  return answer;
}

static size_t larger(size_t a, size_t b) {
  return a > b ? a : b;
}
static size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

static size_t pressure(const cn_instance *instance) {
  const cn_ctx *cx = &instance->cx;
  size_t bytes = (size_t)cx->tensor_count * BYTES_PER_TENSOR;
  for (int i = 0; i < cx->pool_count; i++) bytes += cx->pools[i]->live_bytes;
  return bytes;
}

/* How many times further apart scavenges are kept, because they are slow. */
static double patience(const cn_collector *c) {
  double ratio = c->heap_bytes / SMALL_HEAP_BYTES;
  return ratio < 1 ? 1 : ratio < MOST_PATIENCE ? ratio : MOST_PATIENCE;
}

static size_t with_headroom(const cn_collector *c, size_t bytes) {
  return bytes + larger((size_t)(patience(c) * LEAST_HEADROOM), bytes / 4);
}

static void start_window(cn_collector *c) {
  /* A window spans a whole training step, or it would mistake the step's buffers for idle. */
  c->window = (cn_window){.ends_at = cn_now_coarse() + fmax(REVIEW_SECONDS, 2 * c->step_seconds),
                          .least_kept = SIZE_MAX};
}

void cn_collector_init(cn_collector *collector) {
  *collector = (cn_collector){
      .limit = LEAST_HEADROOM, .full_limit = LEAST_FULL_LIMIT, .full_ended_at = cn_now()};
  start_window(collector);
}

static void collect_fully(cn_instance *instance) {
  cn_collector *c = &instance->collector;
  double start = cn_now();
  ask_v8(instance, COLLECT_FULLY);
  cn_sweep_all(instance);
  c->full_ended_at = cn_now();
  c->full_seconds = c->full_ended_at - start;
  c->full_limit = larger(LEAST_FULL_LIMIT, 2 * with_headroom(c, pressure(instance)));
}

static bool can_afford_full(const cn_collector *c, double share) {
  double cost = c->full_seconds > 0 ? c->full_seconds : c->heap_bytes * SECONDS_PER_HEAP_BYTE;
  return cost < (cn_now() - c->full_ended_at) * share;
}

/* What a scavenge left is either needed or old garbage, which only a full collection finds. That
 * takes time in proportion to the JS heap, so a large heap is allowed more garbage. */
static void look_for_old_garbage(cn_instance *instance) {
  cn_collector *c = &instance->collector;
  size_t kept = pressure(instance);
  if (with_headroom(c, kept) <= c->full_limit && kept < SUSPICIOUS_BYTES) return;
  size_t allowance = c->full_limit + (size_t)c->heap_bytes;
  if (with_headroom(c, kept) <= allowance &&
      !(kept >= SUSPICIOUS_BYTES && can_afford_full(c, FULL_COLLECTION_SHARE)))
    return;
  cn_sweep_all(instance); /* V8 may have collected by itself. */
  if (with_headroom(c, pressure(instance)) > c->limit) collect_fully(instance);
}

static void scavenge(cn_instance *instance) {
  cn_collector *c = &instance->collector;
  cn_window *window = &c->window;
  window->most_seen = larger(window->most_seen, pressure(instance));
  ask_v8(instance, SCAVENGE);
  c->heap_bytes = ask_v8(instance, HEAP_BYTES);
  cn_sweep_after_scavenge(instance);
  c->new_handles = 0;
  if (with_headroom(c, pressure(instance)) > c->limit) look_for_old_garbage(instance);

  size_t kept = pressure(instance);
  if (with_headroom(c, kept) > c->limit + c->limit / 8) c->search_share = 1;
  c->limit = larger(c->limit, with_headroom(c, kept));
  window->scavenges++;
  window->least_kept = smaller(window->least_kept, kept);
  window->most_kept = larger(window->most_kept, kept);
}

static void return_idle_memory(cn_instance *instance) {
  cn_collector *c = &instance->collector;
  cn_ctx *cx = &instance->cx;
  c->high_water = larger(c->high_water, c->window.most_seen + cx->cpu->pooled_bytes);
  for (int i = 0; i < cx->pool_count; i++) cn_pool_drop_idle(cx->pools[i]);
  size_t held = c->limit + cx->cpu->pooled_bytes;
  if (held + LEAST_FULL_LIMIT < c->high_water) {
    cn_free_spare_blocks(&cx->blocks);
    cn_trim_heap();
    c->high_water = held;
  }
}

/* Whether so much more sits still than the work turns over that the script may have dropped it. */
static bool should_search_for_dropped_data(cn_collector *c) {
  size_t still = c->window.least_kept;
  size_t turnover = c->window.most_seen - smaller(c->window.most_seen, still);
  if (still <= SUSPICIOUS_BYTES + 2 * turnover) return false;
  /* Data that dwarfs the heap is worth a slow collection, though less often after each one. */
  double share = (double)still > 2 * c->heap_bytes ? fmax(c->search_share, FULL_COLLECTION_SHARE)
                                                   : FULL_COLLECTION_SHARE;
  if (!can_afford_full(c, share)) return false;
  c->search_share /= 2;
  return true;
}

/* Brings the limits, and the memory, down again when the working set has shrunk. */
static void review(cn_instance *instance) {
  cn_collector *c = &instance->collector;
  cn_window *window = &c->window;
  if (window->scavenges == 0) scavenge(instance);

  if (should_search_for_dropped_data(c)) {
    collect_fully(instance);
    size_t freed = window->least_kept - smaller(window->least_kept, pressure(instance));
    window->least_kept -= freed;
    window->most_kept -= freed;
    window->most_at_backward -= smaller(window->most_at_backward, freed);
  }

  size_t swing = window->most_kept - window->least_kept;
  size_t needed = larger(with_headroom(c, window->most_kept) + 2 * swing,
                         with_headroom(c, window->most_at_backward));
  c->limit = smaller(c->limit, needed);
  c->full_limit = smaller(c->full_limit, larger(LEAST_FULL_LIMIT, 2 * c->limit));
  if (window->most_at_backward == 0) c->step_seconds = 0;
  return_idle_memory(instance);
  start_window(c);
}

static bool scavenge_is_due(const cn_instance *instance) {
  const cn_collector *c = &instance->collector;
  return (double)c->new_handles >= patience(c) * HANDLES_PER_SCAVENGE ||
         pressure(instance) > c->limit;
}

static bool review_is_due(const cn_instance *instance) {
  return cn_now_coarse() > instance->collector.window.ends_at;
}

bool cn_note_handle(cn_instance *instance) {
  instance->collector.new_handles++;
  return scavenge_is_due(instance) || review_is_due(instance);
}

void cn_collect(cn_instance *instance) {
  if (scavenge_is_due(instance)) scavenge(instance);
  if (review_is_due(instance)) review(instance);
}

void cn_collect_before_backward(cn_instance *instance, size_t held_bytes) {
  cn_collector *c = &instance->collector;
  if ((double)held_bytes >= patience(c) * LARGE_GRAPH_BYTES) {
    double now = cn_now_coarse();
    c->step_seconds = c->backward_at > 0 ? fmin(now - c->backward_at, LONGEST_STEP_SECONDS) : 0;
    c->backward_at = now;
    c->window.most_at_backward = larger(c->window.most_at_backward, pressure(instance));
    scavenge(instance);
  }
  cn_collect(instance);
}

void cn_collect_for_allocation(cn_ctx *cx, bool thorough) {
  cn_instance *instance = cn_instance_of(cx);
  if (thorough) {
    collect_fully(instance);
  } else {
    ask_v8(instance, SCAVENGE);
    cn_sweep_after_scavenge(instance);
  }
}
