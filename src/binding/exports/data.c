/* Reading and changing a tensor's elements and properties. */
#include "binding/exposure.h"
#include "ops/ops.h"

enum { DESCRIPTION_HEADER = 5 };

/* Fills a Float64Array with dtype, device, offset, numel, rank, shape and strides. */
static napi_value describe(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  size_t length;
  double *out = cn_read_typed_array(call, call->args[1], &length);
  if (!x || length < DESCRIPTION_HEADER + 2 * CN_MAX_RANK) return NULL;
  call->instance->handles.slots[x->slot].is_described = true;
  *out++ = x->dtype;
  *out++ = cn_pool_number(call->cx, x->pool);
  *out++ = (double)x->offset;
  *out++ = (double)x->numel;
  *out++ = x->rank;
  for (int dim = 0; dim < x->rank; dim++) *out++ = (double)x->shape[dim];
  for (int dim = 0; dim < x->rank; dim++) *out++ = (double)x->strides[dim];
  return NULL;
}

/* (tensor, array, the array's dtype): copies the elements, row-major, to the array's start. */
static napi_value read_numbers(cn_call *call) {
  cn_tensor *x = CN_TENSOR_ARG(0);
  size_t length;
  void *out = cn_read_typed_array(call, call->args[1], &length);
  if (x && length < (size_t)x->numel)
    cn_report(call->cx, CN_ERR_SIZE, "the elements of shape %s do not fit.", CN_SHAPE(x));
  cn_read(call->cx, x, cn_read_dtype(call, call->args[2]), out);
  return NULL;
}

enum { READ, WRITE };

/* (tensor, start, Uint8Array): moves a run of a dense tensor's raw bytes, on any device. Only a
 * tensor that nothing else views can be written. */
static napi_value move_bytes(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  int64_t start = CN_INTEGER_ARG(1, "the start");
  size_t length;
  void *bytes = cn_read_typed_array(call, call->args[2], &length);
  if (cn_failed(call->cx) || length == 0) return NULL;
  if (!(call->variant == WRITE ? cn_owns_storage(x) : cn_is_dense(x)) || start < 0 ||
      start + (int64_t)length > x->numel * (int64_t)cn_dtype_size(x->dtype)) {
    return cn_fail(call->cx, CN_ERR_BOUNDS,
                   "%zu bytes from %" PRId64 " are not a dense run of a tensor of shape %s.",
                   length, start, CN_SHAPE(x));
  }
  cn_tensor all_bytes = {.pool = x->pool, .storage = x->storage, .dtype = CN_UINT8};
  cn_tensor *run = cn_alias(call->cx, &all_bytes, 1, &(int64_t){(int64_t)length}, NULL,
                            x->offset * (int64_t)cn_dtype_size(x->dtype) + start);
  cn_run(call->cx, call->variant == WRITE ? &(cn_launch){CN_UPLOAD, .out = {run}, .host = bytes}
                                          : &(cn_launch){CN_DOWNLOAD, .in = {run}, .host = bytes});
  return NULL;
}

/* The storage's array if it has one, and otherwise the length that one would need. */
static napi_value storage_array(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  if (!x || !cn_require_elements(call->cx, x)) return NULL;
  return x->storage->exposure ? cn_exposed_array(call, x->storage)
                              : cn_js_number(call, (double)cn_storage_length(x));
}

static napi_value expose(cn_call *call) {
  cn_expose(call, CN_TENSOR_ARG(0), call->args[1], CN_FLAG_ARG(2, "the width"));
  return NULL;
}

/* Puts an array, or on a GPU a copy of it, under a tensor's present strides and offset. */
static napi_value assign_array(cn_call *call) {
  cn_tensor *x = CN_TENSOR_ARG(0);
  if (!x) return NULL;
  cn_tensor *flat = cn_share_array(call, call->args[1], x->dtype, CN_FLAG_ARG(2, "the width"));
  cn_tensor *view =
      cn_check_bounds(call->cx, cn_alias(call->cx, flat, x->rank, x->shape, x->strides, x->offset));
  view = cn_transfer(call->cx, view, x->pool);
  if (view) cn_rebind(call->cx, x, view);
  cn_hold_array(call, view);
  return NULL;
}

static napi_value replace(cn_call *call) {
  cn_tensor *x = CN_TENSOR_ARG(0), *source = CN_TENSOR_ARG(1);
  if (cn_failed(call->cx)) return NULL;
  if (!cn_same_shape(x, source)) {
    return cn_fail(call->cx, CN_ERR_SHAPE, "cannot put values of shape %s in a tensor of shape %s.",
                   CN_SHAPE(source), CN_SHAPE(x));
  }
  if (!cn_require_device(call->cx, source, x->pool) || !cn_require_elements(call->cx, source))
    return NULL;
  cn_hold_array(call, source);
  cn_rebind(call->cx, x, source);
  return NULL;
}

static napi_value on_rebound(cn_call *call) {
  napi_ref *listener = &call->instance->rebinding.listener;
  if (*listener) napi_delete_reference(call->env, *listener);
  if (napi_create_reference(call->env, call->args[0], 1, listener) != napi_ok) *listener = NULL;
  return NULL;
}

static napi_value is_view(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  return cn_js_number(call, x && x->is_view);
}

static napi_value shares_storage(cn_call *call) {
  const cn_tensor *a = CN_TENSOR_ARG(0), *b = CN_TENSOR_ARG(1);
  return cn_js_number(call, a && b && a->storage == b->storage);
}

static napi_value dispose(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  if (x) cn_handle_release(call->instance, x->slot);
  return NULL;
}

static napi_value dispose_elements(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  if (x) cn_handle_demote(call->instance, x->slot);
  return NULL;
}

const cn_export cn_data_exports[] = {
    {"describe", .function = describe},
    {"read", .function = read_numbers, .profiled_as = "val"},
    {"readBytes", .function = move_bytes, .variant = READ},
    {"writeBytes", .function = move_bytes, .variant = WRITE},
    {"storageArray", .function = storage_array},
    {"expose", .function = expose, .profiled_as = "value"},
    {"assignArray", .function = assign_array},
    {"replace", .function = replace},
    {"onRebound", .function = on_rebound},
    {"sharesStorage", .function = shares_storage},
    {"isView", .function = is_view},
    {"disposeElements", .function = dispose_elements},
    {"dispose", .function = dispose},
    {NULL},
};
