/* Shorthand for the files that export ops. */
#ifndef CN_BINDING_OP_MACROS_H
#define CN_BINDING_OP_MACROS_H

#include "binding/call.h"

#define OP(name) static cn_tensor *name(cn_call *call)
#define CX (call->cx)
#define X CN_TENSOR_ARG(0)
#define OPTIONAL_ARG(index) cn_optional_tensor_arg(call, index)

/* NULL if the argument was left out. */
static inline const cn_dims *optional_dims(cn_call *call, int index, cn_dims *dims) {
  if (cn_is_missing(call, call->args[index])) return NULL;
  *dims = CN_DIMS_ARG(index, "dims");
  return dims;
}

static inline cn_random_key key_arg(cn_call *call, int index) {
  return (cn_random_key){(uint64_t)CN_INTEGER_ARG(index, "the seed"),
                         (uint64_t)CN_INTEGER_ARG(index + 1, "the stream")};
}

#endif
