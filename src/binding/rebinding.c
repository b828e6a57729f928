#include "binding/instance.h"

void cn_note_rebound(cn_ctx *cx, cn_tensor *tensor) {
  cn_instance *instance = cn_instance_of(cx);
  cn_rebinding *rebinding = &instance->rebinding;
  cn_handle *handle = &instance->handles.slots[tensor->slot];
  /* Otherwise JS has cached neither a layout nor an array, as for most of an optimizer's state. */
  if (!handle->is_described && !tensor->storage->exposure) return;
  handle->is_described = false;
  if (cn_add_to_batch(&rebinding->handles, cn_handle_object(instance, tensor)))
    cn_report_rebound(cx);
}

void cn_report_rebound(cn_ctx *cx) {
  cn_instance *instance = cn_instance_of(cx);
  cn_rebinding *rebinding = &instance->rebinding;
  napi_value listener;
  if (napi_get_reference_value(instance->env, rebinding->listener, &listener) == napi_ok)
    cn_send_batch(instance->env, &rebinding->handles, listener);
  rebinding->handles.count = 0;
}
