#include "binding/call.h"

#include <stdlib.h>

#include "ops/ops.h"

#define LARGEST_EXACT_INTEGER 9007199254740991.0

napi_value cn_js_number(cn_call *call, double value) {
  napi_value number = NULL;
  napi_create_double(call->env, value, &number);
  return number;
}

napi_value cn_js_string(cn_call *call, const char *text) {
  napi_value string = NULL;
  napi_create_string_utf8(call->env, text, NAPI_AUTO_LENGTH, &string);
  return string;
}

napi_value cn_adopt(cn_call *call, napi_value handle, cn_tensor *result) {
  int32_t code = CN_RESULT_SAME;
  if (result && !result->storage) result = cn_clone(call->cx, result);
  if (result && !result->slot && !cn_failed(call->cx)) {
    code = cn_handle_open(call->instance, handle, result) << CN_RESULT_FLAG_BITS;
    if (result->requires_grad) code |= CN_RESULT_REQUIRES_GRAD;
    if (result->storage->exposure) code |= CN_RESULT_HAS_ARRAY;
    if (cn_note_handle(call->instance, result)) code |= CN_RESULT_COLLECT;
  }
  napi_value answer = NULL;
  napi_create_int32(call->env, code, &answer);
  return answer;
}

static napi_valuetype type_of(cn_call *call, napi_value value) {
  napi_valuetype type = napi_undefined;
  if (value) napi_typeof(call->env, value, &type);
  return type;
}

static void report_type(cn_call *call, napi_value value, const char *name, const char *expected) {
  static const char *const kinds[] = {"undefined", "null",     "a boolean", "a number",
                                      "a string",  "a symbol", "an object", "a function",
                                      "an object", "a bigint"};
  const char *kind = cn_is_array(call, value)
                         ? "an array"
                         : kinds[cn_min(type_of(call, value), CN_COUNT_OF(kinds) - 1)];
  cn_report(call->cx, CN_ERR_TYPE, "%s must be %s, not %s.", name, expected, kind);
}

bool cn_is_missing(cn_call *call, napi_value value) {
  napi_valuetype type = type_of(call, value);
  return type == napi_undefined || type == napi_null;
}

bool cn_is_array(cn_call *call, napi_value value) {
  bool is_array = false;
  if (value) napi_is_array(call->env, value, &is_array);
  return is_array;
}

double cn_read_number(cn_call *call, napi_value value, const char *name) {
  double number = 0;
  if (!value || napi_get_value_double(call->env, value, &number) != napi_ok)
    report_type(call, value, name, "a number");
  return number;
}

int64_t cn_read_integer(cn_call *call, napi_value value, const char *name) {
  double number = cn_read_number(call, value, name);
  if (fabs(number) <= LARGEST_EXACT_INTEGER && number == (double)(int64_t)number)
    return (int64_t)number;
  bool whole = isfinite(number) && number == floor(number);
  cn_report(call->cx, whole ? CN_ERR_SIZE : CN_ERR_VALUE, "%s must be a whole number%s, not %s.",
            name, whole ? " below 2^53" : "", cn_number_text(number).text);
  return 0;
}

/* catniff's scripts also write 0, 1 and null. Anything else is an argument in the wrong place. */
bool cn_read_flag(cn_call *call, napi_value value, const char *name) {
  bool flag = false;
  if (napi_get_value_bool(call->env, value, &flag) == napi_ok || cn_is_missing(call, value))
    return flag;
  double number = 0;
  if (napi_get_value_double(call->env, value, &number) != napi_ok) {
    report_type(call, value, name, "true or false, given by position");
  } else if (number != 0 && number != 1) {
    cn_report(call->cx, CN_ERR_TYPE, "%s must be true or false, not %s.", name,
              cn_number_text(number).text);
  }
  return number == 1;
}

uint32_t cn_read_length(cn_call *call, napi_value list, const char *name, uint32_t most) {
  uint32_t length = 0;
  if (!list || napi_get_array_length(call->env, list, &length) != napi_ok)
    report_type(call, list, name, "an array");
  if (length > most)
    cn_report(call->cx, CN_ERR_SIZE, "%s has %" PRIu32 " entries; the limit is %" PRIu32 ".", name,
              length, most);
  return cn_failed(call->cx) ? 0 : length;
}

/* An element can be a getter, so this is where a script might run in the middle of a call. */
napi_value cn_read_element(cn_call *call, napi_value list, uint32_t index) {
  const char *op = call->cx->op;
  napi_value element = NULL;
  if (cn_failed(call->cx)) return NULL;
  if (napi_get_element(call->env, list, index, &element) != napi_ok) element = NULL;
  call->cx->epoch++;
  call->cx->op = op;
  return element;
}

cn_dims cn_read_dims(cn_call *call, napi_value value, const char *name) {
  if (type_of(call, value) == napi_number) return CN_DIMS(cn_read_integer(call, value, name));
  cn_dims dims = {.count = (int)cn_read_length(call, value, name, CN_MAX_RANK)};
  for (int i = 0; i < dims.count; i++) {
    napi_value element = cn_read_element(call, value, (uint32_t)i);
    dims.at[i] = cn_read_integer(call, element, name);
  }
  return dims;
}

void cn_read_pair(cn_call *call, napi_value value, const char *name, int64_t pair[2]) {
  cn_dims given = cn_read_dims(call, value, name);
  if (given.count != 1 && given.count != 2)
    cn_report(call->cx, CN_ERR_VALUE, "%s must be one number or two, not %s.", name,
              CN_LIST(given));
  pair[0] = given.at[0];
  pair[1] = given.at[given.count == 2 ? 1 : 0];
}

cn_dtype cn_read_dtype(cn_call *call, napi_value value) {
  int64_t number = cn_read_integer(call, value, "the dtype");
  if (number >= 0 && number < CN_DTYPE_COUNT && cn_class_of((cn_dtype)number) != CN_CLASS_INDEX)
    return (cn_dtype)number;
  cn_report(call->cx, CN_ERR_TYPE, "no dtype has the number %" PRId64 ".", number);
  return CN_FLOAT32;
}

char *cn_read_text(cn_call *call, napi_value value, const char *name) {
  size_t length = 0;
  if (napi_get_value_string_utf8(call->env, value, NULL, 0, &length) != napi_ok)
    report_type(call, value, name, "a string");
  char *text = cn_failed(call->cx) ? NULL : cn_malloc(call->cx, length + 1);
  if (!text) return NULL;
  napi_get_value_string_utf8(call->env, value, text, length + 1, &length);
  if (strlen(text) < length) cn_report(call->cx, CN_ERR_VALUE, "%s holds a NUL character.", name);
  return text;
}

void *cn_read_typed_array(cn_call *call, napi_value value, size_t *length) {
  void *data = NULL;
  *length = 0;
  if (napi_get_typedarray_info(call->env, value, NULL, length, &data, NULL, NULL) != napi_ok)
    report_type(call, value, "the data", "a typed array");
  return data;
}

cn_tensor *cn_optional_tensor_in_slot(cn_call *call, int64_t slot) {
  cn_tensor *tensor = cn_handle_tensor(call->instance, slot);
  if (!tensor && slot != 0)
    return cn_fail(call->cx, CN_ERR_DISPOSED,
                   "the tensor was disposed, by dispose() or at the end of a tidy().");
  return cn_hold(call->cx, tensor);
}

static cn_tensor *read_tensor(cn_call *call, napi_value value, bool optional) {
  int32_t slot = -1;
  if (value) napi_get_value_int32(call->env, value, &slot);
  if (slot == 0 && !optional) return cn_fail(call->cx, CN_ERR_TYPE, "an operand is missing.");
  return cn_optional_tensor_in_slot(call, slot);
}

cn_tensor *cn_optional_tensor_arg(cn_call *call, int index) {
  return read_tensor(call, call->args[index], true);
}

cn_tensor *cn_tensor_arg(cn_call *call, int index) {
  return read_tensor(call, call->args[index], false);
}

cn_pool *cn_pool_arg(cn_call *call, int index) {
  return call->cx
      ->pools[cn_clamp(CN_INTEGER_ARG(index, "the device"), 0, call->cx->pool_count - 1)];
}

cn_tensor **cn_tensor_list_arg(cn_call *call, int index, int *count) {
  *count = (int)cn_read_length(call, call->args[index], "the list of tensors", INT32_MAX);
  cn_tensor **tensors = cn_malloc(call->cx, (size_t)*count * sizeof(cn_tensor *));
  for (int i = 0; tensors && i < *count; i++)
    tensors[i] = read_tensor(call, cn_read_element(call, call->args[index], (uint32_t)i), false);
  return tensors;
}
