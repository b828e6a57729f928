/* The start and the end of a compiled function's call; see lib/runtime/compile.js. */
#include "binding/call.h"
#include "compile/report.h"
#include "ops/ops.h"

/* (async, skipsSmall) */
static napi_value open_tape(cn_call *call) {
  cn_tape *tape = &call->cx->tape;
  tape->is_async = CN_FLAG_ARG(0, "async");
  tape->skips_small = CN_FLAG_ARG(1, "skipsSmall");
  tape->is_recording = true;
  tape->opened_at = call->cx->epoch;
  cn_clear_report(&call->instance->compiler.report);
  return NULL;
}

/* Runs or queues the commands. Returns the number of the last queued plan. */
static napi_value close_tape(cn_call *call) {
  cn_instance *instance = call->instance;
  call->cx->tape.is_recording = false;
  while (instance->root_count > 0) {
    cn_tensor *root = cn_handle_tensor(instance, instance->roots[--instance->root_count]);
    if (root && root->node && root->node->is_spent && root->scripting == CN_UNSCRIPTED)
      cn_release_graph(call->cx, root);
  }
  cn_settle_tape(call->cx, &instance->compiler, NULL, true);
  call->cx->tape.is_async = call->cx->tape.skips_small = false;
  return cn_js_number(call, (double)instance->compiler.queue.added);
}

/* (Float64Array): fills it with the report's numbers, and returns its lines. */
static napi_value plan_report(cn_call *call) {
  const cn_plan_report *it = &call->instance->compiler.report;
  const double numbers[] = {
      (double)it->plans,       (double)it->queued,       (double)it->dead,
      (double)it->copies,      (double)it->in_place,     (double)it->steps,
      (double)it->arena_bytes, (double)it->hits,         (double)it->channels_last,
      (double)it->recomputed,  (double)it->device_plans, (double)it->graphs};
  size_t length;
  double *out = cn_read_typed_array(call, call->args[0], &length);
  if (length >= (size_t)CN_COUNT_OF(numbers)) memcpy(out, numbers, sizeof numbers);
  return cn_js_string(call, it->fused);
}

typedef struct background_run {
  cn_instance *instance;
  uint64_t number;
  cn_error error;
  napi_async_work work;
  napi_deferred deferred;
} background_run;

static void run_in_background(napi_env env, void *data) {
  background_run *run = data;
  cn_run_through(&run->instance->compiler.queue, run->number, &run->error);
}

static void after_background(napi_env env, napi_status status, void *data) {
  background_run *run = data;
  cn_ctx *cx = &run->instance->cx;
  if (run->error.code != CN_OK) cn_recover_plans(cx, &run->instance->compiler, cx->cpu);
  cn_retire_plans(cx, &run->instance->compiler);
  napi_value outcome = NULL;
  const char *message = run->error.code == CN_OK ? "" : run->error.message;
  if (napi_create_string_utf8(env, message, NAPI_AUTO_LENGTH, &outcome) == napi_ok)
    napi_resolve_deferred(env, run->deferred, outcome);
  napi_delete_async_work(env, run->work);
  free(run);
}

/* (number): a promise of "", or of why memory ran out. Node waits for the work before it ends the
 * environment, so the instance outlives it. */
static napi_value run_queued(cn_call *call) {
  uint64_t number = (uint64_t)CN_INTEGER_ARG(0, "the plan");
  background_run *run = cn_malloc(call->cx, sizeof *run);
  if (!run) return NULL;
  *run = (background_run){call->instance, number};
  napi_value promise = NULL, name = cn_js_string(call, "catniff-native:compile");
  if (napi_create_async_work(call->env, NULL, name, run_in_background, after_background, run,
                             &run->work) == napi_ok &&
      napi_create_promise(call->env, &run->deferred, &promise) == napi_ok &&
      napi_queue_async_work(call->env, run->work) == napi_ok)
    return promise;
  if (run->work) napi_delete_async_work(call->env, run->work);
  free(run);
  return cn_fail(call->cx, CN_ERR_MEMORY, "cannot start work on another thread.");
}

const cn_export cn_compile_exports[] = {
    {"openTape", .function = open_tape},
    {"closeTape", .function = close_tape, .profiled_as = "(compiled)"},
    {"planReport", .function = plan_report},
    {"runQueued", .function = run_queued},
    {NULL},
};
