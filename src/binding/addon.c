/* The addon's entry point: one instance for each Node environment, and one way in for each call. */
#include <stdlib.h>

#include "autograd/anomaly.h"
#include "binding/exposure.h"
#include "binding/imports.h"
#include "cpu/cpu.h"
#include "platform/platform.h"

typedef struct cn_bound_export {
  cn_instance *instance;
  const cn_export *export;
} cn_bound_export;

static const cn_export *const export_lists[] = {
    cn_shape_exports,    cn_math_exports,   cn_product_exports,    cn_index_exports,
    cn_linalg_exports,   cn_layer_exports,  cn_loss_exports,       cn_spatial_exports,
    cn_creation_exports, cn_data_exports,   cn_graph_exports,      cn_tracking_exports,
    cn_step_exports,     cn_device_exports, cn_collective_exports, cn_system_exports,
    cn_table_exports,    cn_compile_exports};

static napi_value call_op(cn_call *call, const cn_export *export, napi_value handle) {
  cn_scope scope = cn_scope_open(call->cx);
  cn_tensor *result = export->op(call);
  if (result && call->cx->detects_nan) cn_check_result(call->cx, result, scope);
  bool is_new = result && !result->slot;
  napi_value answer = cn_adopt(call, handle, result);
  if (is_new) result->first_slot = result->slot;
  return answer;
}

static napi_value dispatch(napi_env env, napi_callback_info info) {
  napi_value args[CN_MAX_ARGUMENTS + 1];
  size_t count = CN_MAX_ARGUMENTS + 1;
  void *data;
  if (napi_get_cb_info(env, info, &count, args, NULL, &data) != napi_ok) return NULL;
  const cn_export *export = ((cn_bound_export *)data)->export;
  cn_instance *instance = ((cn_bound_export *)data)->instance;
  cn_ctx *cx = &instance->cx;
  cn_call call = {instance, cx, env, export->variant, export->op ? args + 1 : args};

  const char *profiled_as = export->profiled_as || !export->op ? export->profiled_as : export->name;
  double start = cx->profile.active ? cn_now() : 0;
  cx->op = profiled_as;
  cx->epoch++;
  cn_scope scope = cn_scope_open(cx);
  napi_value answer = export->op ? call_op(&call, export, args[0]) : export->function(&call);
  cn_scope_close(cx, scope, NULL);
  if (instance->rebinding.handles.count > 0) cn_report_rebound(cx);
  if (cx->profile.active && profiled_as) cn_profile_event(cx, profiled_as, false, start);
  if (!cn_failed(cx)) return answer;
  instance->last_error = cx->error;
  cx->error.code = CN_OK;
  return cn_js_number(&call, CN_RESULT_FAILED);
}

/* Also runs when a worker is terminated, so nothing may be left for a finalizer of its own. */
static void destroy_instance(napi_env env, void *data, void *hint) {
  cn_instance *instance = data;
  while (instance->pass_count > 0)
    cn_pass_close(&instance->cx, instance->passes[--instance->pass_count].pass);
  for (int level = 0; level < CN_MAX_LEVELS; level++) cn_close_level(&instance->cx, level);
  cn_drop_early_buckets(&instance->cx, &instance->job);
  cn_handles_destroy(instance);
  cn_destroy_compiler(&instance->cx, &instance->compiler);
  cn_collector_destroy(instance);
  if (instance->rebinding.listener) napi_delete_reference(env, instance->rebinding.listener);
  cn_ctx_destroy(&instance->cx);
  for (int i = 0; i < CN_COUNT_OF(instance->plugin_devices); i++) {
    if (instance->plugin_devices[i]) instance->plugin->close(instance->plugin_devices[i]);
  }
  free(instance->passes);
  free(instance->roots);
  free(instance->exports);
  free(instance);
  cn_trim_heap();
}

static bool define_exports(cn_instance *instance, napi_value exports) {
  size_t count = 0;
  for (int list = 0; list < CN_COUNT_OF(export_lists); list++) {
    for (const cn_export *export = export_lists[list]; export->name; export ++) count++;
  }
  cn_bound_export *bound = instance->exports = cn_malloc(&instance->cx, count * sizeof *bound);
  for (int list = 0; bound && list < CN_COUNT_OF(export_lists); list++) {
    for (const cn_export *export = export_lists[list]; export->name; export ++, bound++) {
      *bound = (cn_bound_export){instance, export};
      napi_value function;
      if (napi_create_function(instance->env, export->name, NAPI_AUTO_LENGTH, dispatch, bound,
                               &function) != napi_ok ||
          napi_set_named_property(instance->env, exports, export->name, function) != napi_ok) {
        return false;
      }
    }
  }
  return bound != NULL;
}

static void settle_tape(cn_ctx *cx, cn_storage *storage, bool writes) {
  cn_settle_tape(cx, &cn_instance_of(cx)->compiler, storage, writes);
}

NAPI_MODULE_INIT() {
  if (!cn_find_imports()) return NULL;
  cn_instance *instance = calloc(1, sizeof *instance);
  if (instance && napi_set_instance_data(env, instance, destroy_instance, NULL) == napi_ok) {
    instance->env = env;
    cn_init_compiler(&instance->compiler);
    cn_host host = {cn_refresh_exposure, cn_forget_exposure, cn_collect_for_allocation,
                    cn_note_rebound};
    bool is_ready =
        cn_ctx_init(&instance->cx, host, cn_cpu_device()) && cn_collector_init(instance);
    instance->cx.tape.settle = settle_tape;
    if (is_ready && define_exports(instance, exports)) return exports;
  } else {
    free(instance);
  }
  napi_throw_error(env, cn_error_name(CN_ERR_MEMORY),
                   "catniff-native: not enough memory to start.");
  return NULL;
}
