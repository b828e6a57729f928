/* One call from JavaScript: its arguments, and the forms that its answer can take.
 *
 * Nothing here throws. A failed call returns -1, and the JS layer fetches the error and throws it,
 * so that errors belong to the caller's realm. After a failure, readers return harmless values.
 */
#ifndef CN_BINDING_CALL_H
#define CN_BINDING_CALL_H

#include "binding/instance.h"

enum { CN_MAX_ARGUMENTS = 9 };

typedef struct cn_call {
  cn_instance *instance;
  cn_ctx *cx;
  napi_env env;
  int variant;            /* Lets one C function serve several exports. */
  const napi_value *args; /* CN_MAX_ARGUMENTS of them; those left out are undefined. */
} cn_call;

/* An op gets a blank handle before its own arguments, which `args` leaves out; see cn_adopt. */
typedef struct cn_export {
  const char *name;
  cn_tensor *(*op)(cn_call *call);
  napi_value (*function)(cn_call *call);
  int variant;
  const char *profiled_as; /* By default, ops appear under their names and functions not at all. */
} cn_export;

/* Each list ends with an entry that has no name. */
extern const cn_export cn_shape_exports[], cn_math_exports[], cn_product_exports[],
    cn_index_exports[], cn_linalg_exports[], cn_layer_exports[], cn_loss_exports[],
    cn_spatial_exports[], cn_creation_exports[], cn_data_exports[], cn_graph_exports[],
    cn_tracking_exports[], cn_step_exports[], cn_device_exports[], cn_collective_exports[],
    cn_system_exports[], cn_table_exports[], cn_compile_exports[];

/* What an op returns to JS: CN_RESULT_SAME, or (slot << CN_RESULT_FLAG_BITS) | flags. */
enum {
  CN_RESULT_FAILED = -1,
  CN_RESULT_SAME = 0,
  CN_RESULT_REQUIRES_GRAD = 1,
  CN_RESULT_COLLECT = 2,
  CN_RESULT_HAS_ARRAY = 4,
  CN_RESULT_FLAG_BITS = 3
};
/* Ties a result to a blank handle. NULL, or a tensor that has a handle, gives CN_RESULT_SAME. */
napi_value cn_adopt(cn_call *call, napi_value handle, cn_tensor *result);

napi_value cn_js_number(cn_call *call, double value);
napi_value cn_js_string(cn_call *call, const char *text);

/* Readers. A `name` says what the value is to the script. Tensors stay alive until the call ends.
 */
bool cn_is_missing(cn_call *call, napi_value value);
bool cn_is_array(cn_call *call, napi_value value);
double cn_read_number(cn_call *call, napi_value value, const char *name);
int64_t cn_read_integer(cn_call *call, napi_value value, const char *name);
bool cn_read_flag(cn_call *call, napi_value value, const char *name);
/* For a list that holds at most `most` entries. */
uint32_t cn_read_length(cn_call *call, napi_value list, const char *name, uint32_t most);
napi_value cn_read_element(cn_call *call, napi_value list, uint32_t index);
/* A list of whole numbers, or a single one. */
cn_dims cn_read_dims(cn_call *call, napi_value value, const char *name);
/* One whole number for both axes, or one for each. */
void cn_read_pair(cn_call *call, napi_value value, const char *name, int64_t pair[2]);
cn_dtype cn_read_dtype(cn_call *call, napi_value value);
/* A string as UTF-8, which the caller frees. */
char *cn_read_text(cn_call *call, napi_value value, const char *name);
/* The first element of a typed array, and its length. */
void *cn_read_typed_array(cn_call *call, napi_value value, size_t *length);

/* Slot 0 means none. */
cn_tensor *cn_optional_tensor_in_slot(cn_call *call, int64_t slot);
cn_tensor *cn_optional_tensor_arg(cn_call *call, int index);
cn_tensor *cn_tensor_arg(cn_call *call, int index);
/* A device, by the number of its pool. */
cn_pool *cn_pool_arg(cn_call *call, int index);
/* A list of slots, as an array that the caller frees. */
cn_tensor **cn_tensor_list_arg(cn_call *call, int index, int *count);

#define CN_NUMBER_ARG(index, name) cn_read_number(call, call->args[index], name)
#define CN_INTEGER_ARG(index, name) cn_read_integer(call, call->args[index], name)
#define CN_DIMS_ARG(index, name) cn_read_dims(call, call->args[index], name)
#define CN_FLAG_ARG(index, name) cn_read_flag(call, call->args[index], name)
#define CN_TENSOR_ARG(index) cn_tensor_arg(call, index)

#endif
