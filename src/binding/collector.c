#include "binding/instance.h"
#include "platform/platform.h"

/* V8 starts marking when external memory is 64 MB above its low since the last full collection. */
#define MARKING_TRIGGER_BYTES ((int64_t)65 << 20)
#define WORTH_TRIMMING_BYTES ((size_t)64 << 20)

enum { BYTES_PER_TENSOR = 320 };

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

/* Whether V8 has finished a full collection since the last call. A symbol is born old. */
static bool sentinel_has_died(cn_instance *instance) {
  napi_env env = instance->env;
  napi_ref *sentinel = &instance->collector.sentinel;
  napi_handle_scope scope;
  if (napi_open_handle_scope(env, &scope) != napi_ok) return false;
  napi_value symbol = NULL;
  bool has_died =
      *sentinel && napi_get_reference_value(env, *sentinel, &symbol) == napi_ok && !symbol;
  if (has_died) {
    napi_delete_reference(env, *sentinel);
    *sentinel = NULL;
  }
  if (!*sentinel && napi_create_symbol(env, NULL, &symbol) == napi_ok)
    napi_create_reference(env, symbol, 0, sentinel);
  napi_close_handle_scope(env, scope);
  return has_died;
}

static cn_policy_event sweep_after_full_collection(cn_instance *instance) {
  cn_sweep_all(instance);
  instance->collector.heap_bytes = (size_t)ask_v8(instance, HEAP_BYTES);
  return CN_COLLECTED_FULLY;
}

static cn_policy_event scavenge(cn_instance *instance) {
  ask_v8(instance, SCAVENGE);
  cn_sweep_after_scavenge(instance);
  instance->collector.new_handles = 0;
  if (sentinel_has_died(instance)) return sweep_after_full_collection(instance);
  instance->collector.heap_bytes = (size_t)ask_v8(instance, HEAP_BYTES);
  return CN_SCAVENGED;
}

static cn_policy_event collect_fully(cn_instance *instance) {
  ask_v8(instance, COLLECT_FULLY);
  sentinel_has_died(instance); /* So that this collection is not reported twice. */
  return sweep_after_full_collection(instance);
}

/* V8 has no call for this, but it is how V8 answers a rise in external memory. */
static cn_policy_event mark(cn_instance *instance) {
  if (sentinel_has_died(instance)) return sweep_after_full_collection(instance);
  int64_t total;
  if (napi_adjust_external_memory(instance->env, MARKING_TRIGGER_BYTES, &total) == napi_ok)
    napi_adjust_external_memory(instance->env, -MARKING_TRIGGER_BYTES, &total);
  return CN_BETWEEN_OPS;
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

/* Shows the policy `seen`, and then the outcome of each action, until it asks for no more. */
static void follow_policy(cn_instance *instance, cn_observation seen) {
  static cn_policy_event (*const perform[])(cn_instance *) = {
      [CN_SCAVENGE] = scavenge,
      [CN_COLLECT_FULLY] = collect_fully,
      [CN_MARK] = mark,
      [CN_RETURN_IDLE_MEMORY] = return_idle_memory};
  cn_collector *collector = &instance->collector;
  for (;;) {
    size_t held = held_bytes_of(instance);
    if (held > collector->high_water) collector->high_water = held;
    cn_decision decision = cn_decide(collector->policy, seen);
    collector->policy = decision.next;
    if (decision.action == CN_CARRY_ON) return;
    seen = observe(instance, perform[decision.action](instance));
  }
}

void cn_collector_init(cn_collector *collector) {
  *collector = (cn_collector){.policy = cn_initial_policy(cn_now_coarse())};
}

void cn_collector_destroy(cn_instance *instance) {
  const cn_collector *collector = &instance->collector;
  if (collector->v8) napi_delete_reference(instance->env, collector->v8);
  if (collector->sentinel) napi_delete_reference(instance->env, collector->sentinel);
}

bool cn_note_handle(cn_instance *instance, const cn_tensor *tensor) {
  if (tensor->node)
    instance->collector.recorded_bytes += (size_t)tensor->numel * cn_dtype_size(tensor->dtype);
  instance->collector.new_handles++;
  cn_observation seen = observe(instance, CN_BETWEEN_OPS);
  return cn_decision_is_due(&instance->collector.policy, &seen);
}

void cn_collect(cn_instance *instance) {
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
    scavenge(instance);
  } else if (effort == CN_FULL_SEARCH || instance->collector.heap_bytes <= CN_SMALL_HEAP_BYTES) {
    collect_fully(instance);
    cn_drop_unwanted_plans(cx, &instance->compiler);
  }
}
