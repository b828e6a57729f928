#include "binding/imports.h"

#include "platform/library.h"
#include "platform/threads.h"

#ifdef CN_FINDS_OWN_IMPORTS

/* The Windows build does not link if one is missing here. */
/* clang-format off */
#define FOR_EACH_IMPORT(X) \
  X(napi_adjust_external_memory) X(napi_call_function) X(napi_close_handle_scope) \
  X(napi_create_async_work) X(napi_create_double) X(napi_create_function) X(napi_create_int32) \
  X(napi_create_promise) X(napi_create_reference) X(napi_create_string_utf8) \
  X(napi_create_symbol) X(napi_delete_async_work) X(napi_delete_reference) \
  X(napi_get_array_length) X(napi_get_cb_info) X(napi_get_element) X(napi_get_reference_value) \
  X(napi_get_typedarray_info) X(napi_get_value_bool) X(napi_get_value_double) \
  X(napi_get_value_int32) X(napi_get_value_string_utf8) X(napi_is_array) \
  X(napi_open_handle_scope) X(napi_queue_async_work) X(napi_reference_ref) \
  X(napi_resolve_deferred) X(napi_set_element) X(napi_set_instance_data) \
  X(napi_set_named_property) X(napi_throw_error) X(napi_typeof)
/* clang-format on */

/* The compiler calls an imported function through a pointer of this name. */
#define DEFINE_POINTER(name) void (*__imp_##name)(void);
FOR_EACH_IMPORT(DEFINE_POINTER)

static bool has_all;

static void find_all(void) {
  void *host = cn_host_program();
#define FIND(name) cn_find_function(host, #name, &__imp_##name) &&
  has_all = FOR_EACH_IMPORT(FIND) true;
}

bool cn_find_imports(void) {
  static cn_once once = CN_ONCE_INIT;
  cn_call_once(&once, find_all);
  return has_all;
}

#else

bool cn_find_imports(void) {
  return true;
}

#endif
