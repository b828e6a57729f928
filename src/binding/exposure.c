#include "binding/exposure.h"

#include <stdlib.h>

#include "core/sparse.h"

typedef struct exposure {
  napi_ref array;
  size_t length;
  cn_dtype dtype;
  bool widened, held;
} exposure;

/* clang-format off */
static void widen(cn_dtype dtype, const void *stored, float *shown, size_t count) {
  switch (dtype) {
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic)                      \
    case CN_##ID:                                                                        \
      for (size_t i = 0; i < count; i++) shown[i] = (float)load(((const type *)stored)[i]); \
      break;
#include "device/dtypes.def"
    default: break;
  }
}

static void narrow(cn_dtype dtype, const float *shown, void *stored, size_t count) {
  switch (dtype) {
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic)                      \
    case CN_##ID:                                                                        \
      for (size_t i = 0; i < count; i++) ((type *)stored)[i] = store((double)shown[i]);  \
      break;
#include "device/dtypes.def"
    default: break;
  }
}
/* clang-format on */

static exposure *new_exposure(cn_call *call, napi_value array, size_t length, cn_dtype dtype,
                              bool widened) {
  exposure *it = cn_failed(call->cx) ? NULL : cn_malloc(call->cx, sizeof *it);
  if (!it) return NULL;
  *it = (exposure){.length = length, .dtype = dtype, .widened = widened};
  if (napi_create_reference(call->env, array, 0, &it->array) == napi_ok) return it;
  free(it);
  return cn_fail(call->cx, CN_ERR_MEMORY, "cannot keep a reference to the array.");
}

static void free_exposure(napi_env env, exposure *it) {
  napi_delete_reference(env, it->array);
  free(it);
}

void cn_forget_exposure(cn_ctx *cx, cn_storage *storage) {
  free_exposure(cn_instance_of(cx)->env, storage->exposure);
}

cn_tensor *cn_share_array(cn_call *call, napi_value array, cn_dtype dtype, bool widened) {
  size_t length;
  cn_read_typed_array(call, array, &length);
  exposure *it = new_exposure(call, array, length, dtype, widened);
  if (!it) return NULL;
  size_t bytes = length * cn_dtype_size(dtype);
  cn_storage *storage =
      widened ? cn_storage_new(call->cx, call->cx->cpu, bytes) : cn_storage_over(call->cx, bytes);
  if (!storage || !cn_storage_allocate(call->cx, storage)) {
    cn_storage_release(call->cx, storage);
    free_exposure(call->env, it);
    return NULL;
  }
  storage->exposure = it;
  storage->refreshed_at = 0;
  return cn_tensor_over(call->cx, storage, dtype);
}

void cn_hold_array(cn_call *call, const cn_tensor *tensor) {
  exposure *it = tensor ? tensor->storage->exposure : NULL;
  if (it && !it->held) it->held = napi_reference_ref(call->env, it->array, NULL) == napi_ok;
}

void cn_update_array(cn_call *call, const cn_storage *storage) {
  const exposure *it = storage->exposure;
  if (cn_failed(call->cx) || !it || !it->widened) return;
  size_t length;
  float *shown = cn_read_typed_array(call, cn_exposed_array(call, storage), &length);
  widen(it->dtype, storage->data, shown, length < it->length ? length : it->length);
}

void cn_expose(cn_call *call, cn_tensor *tensor, napi_value array, bool widened) {
  size_t length;
  void *data = cn_read_typed_array(call, array, &length);
  if (cn_failed(call->cx)) return;
  cn_storage *storage = tensor->storage;
  if (storage->exposure || storage->pool != call->cx->cpu ||
      length * cn_dtype_size(tensor->dtype) != storage->bytes) {
    cn_report(call->cx, CN_ERR_DEVICE, "this storage cannot move into an array of %zu elements.",
              length);
    return;
  }
  if (!cn_make_dense(call->cx, tensor) || !cn_prepare_to_write(call->cx, storage) ||
      !cn_settle(call->cx, storage, true))
    return;
  storage->exposure = new_exposure(call, array, length, tensor->dtype, widened);
  if (!storage->exposure) return;
  /* Beyond its handle and this call, whatever reads it knows nothing of the new array. */
  if (storage->refs > 1 || tensor->refs - tensor->edge_refs > 2) cn_hold_array(call, tensor);
  if (widened) {
    cn_update_array(call, storage);
  } else {
    if (length) memcpy(data, storage->data, storage->bytes);
    cn_storage_drop_block(storage);
  }
}

napi_value cn_exposed_array(cn_call *call, const cn_storage *storage) {
  const exposure *it = storage->exposure;
  napi_value array = NULL;
  if (it) napi_get_reference_value(call->env, it->array, &array);
  return array;
}

void cn_refresh_exposure(cn_ctx *cx, cn_storage *storage) {
  napi_env env = cn_instance_of(cx)->env;
  const exposure *it = storage->exposure;
  napi_value array = NULL;
  size_t length = 0;
  void *data = NULL;
  if (napi_get_reference_value(env, it->array, &array) == napi_ok && array)
    napi_get_typedarray_info(env, array, NULL, &length, &data, NULL, NULL);
  if (!array) {
    cn_report(
        cx, CN_ERR_GRAPH,
        "the typed array behind an intermediate was freed, because the script had dropped it. "
        "To read it later, keep it in a variable.");
  } else if (length < it->length) {
    cn_report(cx, CN_ERR_DETACHED,
              "the typed array behind a tensor had %zu elements and now has %zu: its buffer was "
              "transferred, detached or shrunk.",
              it->length, length);
  } else if (it->widened) {
    if (data) narrow(it->dtype, data, storage->data, it->length);
  } else {
    storage->data = data;
  }
}
