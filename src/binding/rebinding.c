#include "binding/instance.h"

void cn_note_rebound(cn_ctx *cx, cn_tensor *tensor) {
  cn_instance *instance = cn_instance_of(cx);
  cn_rebinding *rebinding = &instance->rebinding;
  napi_value handle = cn_handle_object(instance, tensor);
  if (handle) rebinding->handles[rebinding->count++] = handle;
  if (rebinding->count == CN_REBOUND_BATCH) cn_report_rebound(cx);
}

void cn_report_rebound(cn_ctx *cx) {
  cn_instance *instance = cn_instance_of(cx);
  cn_rebinding *rebinding = &instance->rebinding;
  napi_value listener;
  if (napi_get_reference_value(instance->env, rebinding->listener, &listener) == napi_ok)
    napi_call_function(instance->env, listener, listener, rebinding->count, rebinding->handles,
                       NULL);
  rebinding->count = 0;
}
