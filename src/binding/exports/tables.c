/* The engine's tables, for JavaScript to read, and the log of commands, for tests. */
#include "binding/call.h"
#include "core/log.h"

/* (number, Float64Array): that dtype's name, with the facts below in the array, followed by its
 * promotion with each dtype; nothing past the last. */
static napi_value dtype_row(cn_call *call) {
  enum { FACTS = 6 };
  int64_t number = CN_INTEGER_ARG(0, "the dtype");
  size_t length;
  double *out = cn_read_typed_array(call, call->args[1], &length);
  if (number < 0 || number >= CN_DTYPE_COUNT || length < FACTS + CN_DTYPE_COUNT) return NULL;
  cn_dtype dtype = (cn_dtype)number;
  *out++ = cn_class_of(dtype);
  *out++ = cn_dtype_rank(dtype);
  *out++ = cn_compute_dtype(dtype);
  *out++ = cn_digits_of(dtype);
  *out++ = cn_largest_of(dtype);
  *out++ = cn_holds(dtype, -1);
  for (int other = 0; other < CN_DTYPE_COUNT; other++) *out++ = cn_promote(dtype, (cn_dtype)other);
  return cn_js_string(call, cn_dtype_name(dtype));
}

static napi_value start_log(cn_call *call) {
  cn_clear_log(call->cx);
  call->cx->log.is_on = true;
  return NULL;
}

static napi_value stop_log(cn_call *call) {
  napi_value text = cn_js_string(call, call->cx->log.text ? call->cx->log.text : "");
  cn_clear_log(call->cx);
  return text;
}

const cn_export cn_table_exports[] = {
    {"dtypeRow", .function = dtype_row},
    {"startLog", .function = start_log},
    {"stopLog", .function = stop_log},
    {NULL},
};
