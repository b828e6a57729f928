/* Settings, statistics, profiles and collection. */
#include <stdlib.h>

#include "binding/call.h"
#include "cpu/cpu.h"
#include "cpu/isa/bfloat16.h"

static napi_value simd_name(cn_call *call) {
  return cn_js_string(call, cn_cpu_simd_name());
}

static napi_value blas_name(cn_call *call) {
  return cn_js_string(call, cn_cpu_blas_name());
}

static napi_value bfloat16_name(cn_call *call) {
  const cn_pair_kernel *kernel = cn_bfloat16_kernel();
  return cn_js_string(call, kernel ? kernel->name : "none");
}

static napi_value thread_count(cn_call *call) {
  return cn_js_number(call, cn_thread_count());
}

static napi_value set_thread_count(cn_call *call) {
  int64_t count = CN_INTEGER_ARG(0, "the count");
  if (count < 1 || count > CN_MAX_THREADS) {
    cn_report(call->cx, CN_ERR_VALUE, "the count must be from 1 to %d, not %" PRId64 ".",
              CN_MAX_THREADS, count);
  }
  if (!cn_failed(call->cx)) cn_set_thread_count((int)count);
  return NULL;
}

static napi_value set_collector(cn_call *call) {
  napi_ref *v8 = &call->instance->collector.v8;
  if (*v8) napi_delete_reference(call->env, *v8);
  if (napi_create_reference(call->env, call->args[0], 1, v8) != napi_ok) *v8 = NULL;
  return NULL;
}

static napi_value collect(cn_call *call) {
  cn_collect(call->instance);
  return NULL;
}

static void write_numbers(cn_call *call, napi_value float64_array, const double *numbers,
                          int count) {
  size_t length;
  void *out = cn_read_typed_array(call, float64_array, &length);
  if (length >= (size_t)count) memcpy(out, numbers, (size_t)count * sizeof *numbers);
}

/* (device, Float64Array): writes live, pooled and peak bytes, and the number of tensors. */
static napi_value memory_stats(cn_call *call) {
  cn_sweep_all(call->instance);
  const cn_pool *pool = cn_pool_arg(call, 0);
  const double stats[] = {(double)pool->live_bytes, (double)cn_spare_bytes(pool),
                          (double)pool->peak_bytes, (double)call->cx->tensor_count};
  write_numbers(call, call->args[1], stats, CN_COUNT_OF(stats));
  return NULL;
}

/* For tests: the n-th allocation from now fails, or none for 0. Returns what was left of the
 * previous count, which is 0 if that fault has happened. */
static napi_value fail_allocation(cn_call *call) {
  int64_t left = call->cx->allocations_until_fault;
  call->cx->allocations_until_fault = cn_max(CN_INTEGER_ARG(0, "the count"), 0);
  return cn_js_number(call, (double)left);
}

static napi_value start_profile(cn_call *call) {
  if (call->cx->profile.active)
    return cn_fail(call->cx, CN_ERR_VALUE, "another profile is already running.");
  call->cx->profile.active = true;
  return NULL;
}

/* (index, Float64Array): the event's op, with its numbers in the array; nothing past the last. */
static napi_value profile_event(cn_call *call) {
  size_t index = (size_t)CN_INTEGER_ARG(0, "the index");
  if (index >= call->cx->profile.count) return NULL;
  const cn_event *event = &call->cx->profile.events[index];
  const double numbers[] = {event->backward, event->start, event->seconds, event->bytes};
  write_numbers(call, call->args[1], numbers, CN_COUNT_OF(numbers));
  return cn_js_string(call, event->op);
}

static napi_value stop_profile(cn_call *call) {
  free(call->cx->profile.events);
  call->cx->profile = (cn_profile){0};
  return NULL;
}

/* These describe the last call that failed. */
static napi_value error_code(cn_call *call) {
  return cn_js_string(call, cn_error_name(call->instance->last_error.code));
}

static napi_value error_message(cn_call *call) {
  return cn_js_string(call, call->instance->last_error.message);
}

/* Fails if a CATNIFF_* variable is wrong. */
static napi_value check_settings(cn_call *call) {
  cn_cpu_check_settings(&call->cx->error);
  return NULL;
}

const cn_export cn_system_exports[] = {
    {"simdName", .function = simd_name},
    {"blasName", .function = blas_name},
    {"bfloat16Name", .function = bfloat16_name},
    {"threadCount", .function = thread_count},
    {"setThreadCount", .function = set_thread_count},
    {"setCollector", .function = set_collector},
    {"collect", .function = collect, .profiled_as = "(collection)"},
    {"memoryStats", .function = memory_stats},
    {"failAllocation", .function = fail_allocation},
    {"startProfile", .function = start_profile},
    {"profileEvent", .function = profile_event},
    {"stopProfile", .function = stop_profile},
    {"errorCode", .function = error_code},
    {"errorMessage", .function = error_message},
    {"checkSettings", .function = check_settings},
    {NULL},
};
