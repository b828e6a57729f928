#include "binding/instance.h"

void cn_note_rebound(cn_ctx *cx, cn_tensor *tensor) {
  cn_instance *instance = cn_instance_of(cx);
  cn_rebinding *rebinding = &instance->rebinding;
  cn_handle *handle = &instance->handles.slots[tensor->slot];
  /* Otherwise JS has cached neither a layout nor an array, as for most of an optimizer's state. */
  if (!handle->is_described && !tensor->storage->exposure) return;
  handle->is_described = false;
  napi_value object = cn_handle_object(instance, tensor);
  if (object) rebinding->handles[rebinding->count++] = object;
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
