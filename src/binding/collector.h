/* Collects garbage when policy.h says so, so that a loop which never disposes stays flat. */
#ifndef CN_BINDING_COLLECTOR_H
#define CN_BINDING_COLLECTOR_H

#include <node_api.h>

#include "binding/policy.h"
#include "core/context.h"
#include "core/tensor.h"

typedef struct cn_instance cn_instance;

typedef struct cn_collector {
  cn_policy policy;
  napi_ref v8;                /* The function in lib/engine/collector.js. */
  napi_ref run_action;        /* The function of that name in collector.c. */
  napi_ref sentinel;          /* Weak, to garbage that only a full collection frees. */
  napi_ref spare;             /* Strong, to the next sentinel. */
  int64_t futile_collections; /* Full ones that left the sentinel. */
  bool needs_no_warning;      /* One has worked, or the script has been told that they do not. */
  int64_t new_handles;
  size_t recorded_bytes;
  size_t heap_bytes;
  size_t high_water; /* Since malloc was last trimmed. */
} cn_collector;

bool cn_collector_init(cn_instance *instance);
void cn_collector_destroy(cn_instance *instance);
/* Counts a new handle, and says whether cn_collect should run before the next one is made. */
bool cn_note_handle(cn_instance *instance, const cn_tensor *tensor);
void cn_collect(cn_instance *instance);
/* `held_bytes` is the size of the graph's intermediates that may still have handles. */
void cn_collect_before_backward(cn_instance *instance, size_t held_bytes);
/* The engine's cn_host.collect. */
void cn_collect_for_allocation(cn_ctx *cx, cn_effort effort);

#endif
