/* Everything that one Node environment (the main thread, or a worker) owns. */
#ifndef CN_BINDING_INSTANCE_H
#define CN_BINDING_INSTANCE_H

#include <node_api.h>

#include "autograd/pass.h"
#include "binding/collector.h"
#include "binding/handles.h"

typedef struct cn_open_pass {
  cn_pass *pass;
  bool paused; /* The script is looking at the current tensor. */
} cn_open_pass;

typedef struct cn_instance {
  cn_ctx cx; /* First, so that the engine's callbacks can find the instance. */
  napi_env env;
  cn_error last_error;
  cn_handles handles;
  cn_collector collector;
  cn_open_pass *passes; /* A stack: a gradFn may call backward() itself. */
  size_t pass_count, pass_capacity;
  struct cn_bound_export *exports;
} cn_instance;

static inline cn_instance *cn_instance_of(cn_ctx *cx) {
  return (cn_instance *)cx;
}

#endif
