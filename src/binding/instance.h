/* Everything that one Node environment (the main thread, or a worker) owns. */
#ifndef CN_BINDING_INSTANCE_H
#define CN_BINDING_INSTANCE_H

#include <node_api.h>

#include "autograd/pass.h"
#include "binding/collector.h"
#include "binding/handles.h"
#include "binding/rebinding.h"
#include "compile/compiler.h"
#include "device/plugin.h"
#include "distributed/job.h"
#include "platform/library.h"

typedef struct cn_open_pass {
  cn_pass *pass;
  bool paused; /* The script is looking at the current tensor. */
} cn_open_pass;

typedef struct cn_instance {
  cn_ctx cx; /* First, so that the engine's callbacks can find the instance. */
  napi_env env;
  cn_error last_error;
  cn_handles handles;
  cn_rebinding rebinding;
  cn_collector collector;
  cn_open_pass *passes; /* A stack: a gradFn may call backward() itself. */
  size_t pass_count, pass_capacity;
  cn_compiler compiler;
  int32_t
      *roots; /* The slots that backward passes began at, in this call of a compiled function. */
  size_t root_count, root_capacity;
  const cn_plugin *plugin;
  const cn_device
      *plugin_devices[CN_MAX_DEVICES - 1]; /* By the plugin's index; NULL until opened. */
  cn_job job;
  struct cn_bound_export *exports;
} cn_instance;

/* Opens a library for good, and finds one function in it. On failure, NULL. */
typedef void cn_any_function(void);
cn_any_function *cn_open_library(cn_instance *instance, napi_value path, const char *entry,
                                 cn_symbol_scope scope);

static inline cn_instance *cn_instance_of(cn_ctx *cx) {
  return (cn_instance *)cx;
}

#endif
