/* When to make V8 collect, so that a loop which never disposes anything stays flat.
 * docs/memory.md explains the policy. */
#ifndef CN_BINDING_COLLECTOR_H
#define CN_BINDING_COLLECTOR_H

#include <node_api.h>

#include "core/context.h"

typedef struct cn_instance cn_instance;

/* What was seen since the last review. Amounts are "pressure": bytes that tensors hold. */
typedef struct cn_window {
  double ends_at;
  int64_t scavenges;
  size_t least_kept, most_kept; /* After a scavenge. */
  size_t most_seen;             /* Before one. */
  size_t most_at_backward;
} cn_window;

typedef struct cn_collector {
  napi_ref v8;       /* The function in lib/engine/collector.js. */
  size_t limit;      /* Above this, scavenge. */
  size_t full_limit; /* What a scavenge may leave before a full collection is due. */
  int64_t new_handles;
  double heap_bytes; /* Of the JS heap, after the last scavenge. */
  double full_ended_at, full_seconds;
  double search_share; /* Of the time, for finding dropped data; it is high just after growth. */
  double backward_at, step_seconds;
  size_t high_water; /* Since malloc was last trimmed. */
  cn_window window;
} cn_collector;

void cn_collector_init(cn_collector *collector);
/* Counts a new handle, and says whether cn_collect should run before the next one is made. */
bool cn_note_handle(cn_instance *instance);
void cn_collect(cn_instance *instance);
/* `held_bytes` is the size of the graph's intermediates that may still have handles. */
void cn_collect_before_backward(cn_instance *instance, size_t held_bytes);
/* The engine's cn_host.collect. */
void cn_collect_for_allocation(cn_ctx *cx, bool thorough);

#endif
