#include "binding/instance.h"
#include "platform/platform.h"

/* V8 ends the process if external memory changes by 32 GB at once. */
#define MOST_BYTES_PER_REPORT ((int64_t)16 << 30)
#define WORTH_TRIMMING_BYTES ((size_t)64 << 20)

enum { BYTES_PER_TENSOR = 320, FUTILE_COLLECTIONS_TO_WARN = 2 };

/* The requests that lib/engine/collector.js answers. */
typedef enum request { SCAVENGE, COLLECT_FULLY, MARK, HEAP_BYTES, WARN_OF_GROWTH } request;

/* Calls a function from a number to a number, and says whether it answered. */
static bool call_function(napi_env env, napi_ref reference, int32_t number, double *answer) {
  napi_handle_scope scope;
  if (!reference || napi_open_handle_scope(env, &scope) != napi_ok) return false;
  napi_value function, argument, result;
  bool has_answered =
      napi_get_reference_value(env, reference, &function) == napi_ok &&
      napi_create_int32(env, number, &argument) == napi_ok &&
      napi_call_function(env, function, function, 1, &argument, &result) == napi_ok &&
      napi_get_value_double(env, result, answer) == napi_ok;
  napi_close_handle_scope(env, scope);
  return has_answered;
}

static double ask_runtime(cn_instance *instance, request what) {
  double answer;
  return call_function(instance->env, instance->collector.v8, what, &answer) ? answer : 0;
}

/* Reports external memory and takes it back, for the collection that V8 answers a rise with. */
static void feign_external_memory(napi_env env, int64_t bytes) {
  if (bytes <= 0) return;
  int64_t part = cn_min(bytes, MOST_BYTES_PER_REPORT), total;
  if (napi_adjust_external_memory(env, part, &total) != napi_ok) return;
  feign_external_memory(env, bytes - part);
  napi_adjust_external_memory(env, -part, &total);
}

/* Returns the bytes that it had to feign. */
static int64_t request_collection(cn_instance *instance, request what) {
  int64_t bytes = (int64_t)ask_runtime(instance, what);
  feign_external_memory(instance->env, bytes);
  return bytes;
}

static cn_observation observe(const cn_instance *instance, cn_policy_event event) {
  const cn_ctx *cx = &instance->cx;
  size_t pressure = (size_t)cx->tensor_count * BYTES_PER_TENSOR;
  for (int i = 0; i < cx->pool_count; i++) pressure += cx->pools[i]->live_bytes;
  return (cn_observation){event,
                          cn_now_coarse(),
                          pressure,
                          instance->collector.heap_bytes,
                          instance->collector.new_handles,
                          instance->collector.recorded_bytes};
}

/* Lets go of a symbol that is old, so that only a full collection frees it. In V8 all are born old.
 * In JavaScriptCore one is old once it has been held through a collection, as the spare has. */
static void replace_sentinel(napi_env env, cn_collector *collector) {
  napi_value spare = NULL, fresh;
  if (napi_create_symbol(env, NULL, &fresh) != napi_ok) return;
  if (collector->spare) {
    napi_get_reference_value(env, collector->spare, &spare);
    napi_delete_reference(env, collector->spare);
  } else {
    napi_create_symbol(env, NULL, &spare);
  }
  if (collector->sentinel) napi_delete_reference(env, collector->sentinel);
  collector->spare = collector->sentinel = NULL;
  if (spare) napi_create_reference(env, spare, 0, &collector->sentinel);
  napi_create_reference(env, fresh, 1, &collector->spare);
}

/* Whether a full collection has finished since the last call. */
static bool sentinel_has_died(cn_instance *instance) {
  napi_env env = instance->env;
  cn_collector *collector = &instance->collector;
  napi_handle_scope scope;
  if (napi_open_handle_scope(env, &scope) != napi_ok) return false;
  napi_value symbol = NULL;
  bool has_died = collector->sentinel &&
                  napi_get_reference_value(env, collector->sentinel, &symbol) == napi_ok && !symbol;
  if (has_died || !collector->sentinel) replace_sentinel(env, collector);
  napi_close_handle_scope(env, scope);
  return has_died;
}

static cn_policy_event sweep_after_full_collection(cn_instance *instance) {
  cn_sweep_all(instance);
  instance->collector.heap_bytes = (size_t)ask_runtime(instance, HEAP_BYTES);
  return CN_COLLECTED_FULLY;
}

static cn_policy_event scavenge(cn_instance *instance) {
  request_collection(instance, SCAVENGE);
  cn_sweep_after_scavenge(instance);
  instance->collector.new_handles = 0;
  if (sentinel_has_died(instance)) return sweep_after_full_collection(instance);
  instance->collector.heap_bytes = (size_t)ask_runtime(instance, HEAP_BYTES);
  return CN_SCAVENGED;
}

static cn_policy_event collect_fully(cn_instance *instance) {
  cn_collector *collector = &instance->collector;
  request_collection(instance, COLLECT_FULLY);
  /* Asking also keeps this collection from being reported twice. */
  if (sentinel_has_died(instance)) {
    collector->needs_no_warning = true;
  } else {
    collector->futile_collections++;
  }
  return sweep_after_full_collection(instance);
}

static cn_policy_event mark(cn_instance *instance) {
  if (sentinel_has_died(instance)) return sweep_after_full_collection(instance);
  return request_collection(instance, MARK) > 0 ? CN_BETWEEN_OPS : collect_fully(instance);
}

static size_t held_bytes_of(const cn_instance *instance) {
  return instance->collector.policy.limit + instance->cx.cpu->pooled_bytes;
}

static cn_policy_event return_idle_memory(cn_instance *instance) {
  cn_ctx *cx = &instance->cx;
  for (int i = 0; i < cx->pool_count; i++) cn_pool_drop_idle(cx->pools[i]);
  if (held_bytes_of(instance) + WORTH_TRIMMING_BYTES < instance->collector.high_water) {
    cn_free_spare_blocks(&cx->blocks);
    cn_trim_compiler(&instance->compiler);
    cn_trim_heap();
    instance->collector.high_water = held_bytes_of(instance);
  }
  return CN_BETWEEN_OPS;
}

static cn_policy_event (*const actions[])(cn_instance *) = {
    [CN_SCAVENGE] = scavenge,
    [CN_COLLECT_FULLY] = collect_fully,
    [CN_MARK] = mark,
    [CN_RETURN_IDLE_MEMORY] = return_idle_memory};

static napi_value run_action(napi_env env, napi_callback_info info) {
  size_t count = 1;
  napi_value argument, event = NULL;
  void *instance;
  int32_t action;
  if (napi_get_cb_info(env, info, &count, &argument, NULL, &instance) == napi_ok &&
      napi_get_value_int32(env, argument, &action) == napi_ok)
    napi_create_int32(env, actions[action](instance), &event);
  return event;
}

/* Deno closes no handle scope until the call returns, so what one action looked at would survive
 * the next one's collection. Each therefore gets a call of its own. */
static cn_policy_event perform(cn_instance *instance, cn_policy_action action) {
  double event;
  if (call_function(instance->env, instance->collector.run_action, action, &event))
    return (cn_policy_event)event;
  /* No call can be made while an exception is pending, or the thread is being terminated. */
  return actions[action](instance);
}

/* Shows the policy `seen`, and then the outcome of each action, until it asks for no more. */
static void follow_policy(cn_instance *instance, cn_observation seen) {
  cn_collector *collector = &instance->collector;
  for (;;) {
    size_t held = held_bytes_of(instance);
    if (held > collector->high_water) collector->high_water = held;
    cn_decision decision = cn_decide(collector->policy, seen);
    collector->policy = decision.next;
    if (decision.action == CN_CARRY_ON) return;
    seen = observe(instance, perform(instance, decision.action));
  }
}

bool cn_collector_init(cn_instance *instance) {
  napi_env env = instance->env;
  cn_collector *collector = &instance->collector;
  *collector = (cn_collector){.policy = cn_initial_policy(cn_now_coarse())};
  napi_value function;
  return napi_create_function(env, "collect", NAPI_AUTO_LENGTH, run_action, instance, &function) ==
             napi_ok &&
         napi_create_reference(env, function, 1, &collector->run_action) == napi_ok;
}

void cn_collector_destroy(cn_instance *instance) {
  const cn_collector *collector = &instance->collector;
  if (collector->v8) napi_delete_reference(instance->env, collector->v8);
  if (collector->run_action) napi_delete_reference(instance->env, collector->run_action);
  if (collector->sentinel) napi_delete_reference(instance->env, collector->sentinel);
  if (collector->spare) napi_delete_reference(instance->env, collector->spare);
}

bool cn_note_handle(cn_instance *instance, const cn_tensor *tensor) {
  if (tensor->node)
    instance->collector.recorded_bytes += (size_t)tensor->numel * cn_dtype_size(tensor->dtype);
  instance->collector.new_handles++;
  cn_observation seen = observe(instance, CN_BETWEEN_OPS);
  return cn_decision_is_due(&instance->collector.policy, &seen);
}

/* Runs between ops, where a script's listener for warnings can do no harm. */
static void warn_if_collecting_is_futile(cn_instance *instance) {
  cn_collector *collector = &instance->collector;
  if (collector->needs_no_warning || collector->futile_collections < FUTILE_COLLECTIONS_TO_WARN)
    return;
  perform(instance, CN_COLLECT_FULLY);
  if (collector->needs_no_warning) return;
  collector->needs_no_warning = true;
  ask_runtime(instance, WARN_OF_GROWTH);
}

void cn_collect(cn_instance *instance) {
  warn_if_collecting_is_futile(instance);
  follow_policy(instance, observe(instance, CN_BETWEEN_OPS));
}

void cn_collect_before_backward(cn_instance *instance, size_t held_bytes) {
  cn_observation seen = observe(instance, CN_BACKWARD_STARTS);
  instance->collector.recorded_bytes = 0;
  seen.graph_bytes = held_bytes;
  follow_policy(instance, seen);
}

void cn_collect_for_allocation(cn_ctx *cx, cn_effort effort) {
  cn_instance *instance = cn_instance_of(cx);
  if (effort == CN_GLANCE) {
    perform(instance, CN_SCAVENGE);
  } else if (effort == CN_FULL_SEARCH || instance->collector.heap_bytes <= CN_SMALL_HEAP_BYTES) {
    perform(instance, CN_COLLECT_FULLY);
    cn_drop_unwanted_plans(cx, &instance->compiler);
  }
}
