/* The ops that make tensors from the script's data, from numbers, or at random. */
#include "binding/exports/macros.h"
#include "binding/exposure.h"
#include "ops/ops.h"

/* A vector holding the first `count` elements of a typed array, converted. */
static cn_tensor *copy_array(cn_call *call, napi_value array, cn_dtype from, int64_t count,
                             cn_dtype to) {
  cn_tensor *copy = cn_empty(CX, CX->cpu, from, 1, &count);
  size_t length;
  const void *data = cn_read_typed_array(call, array, &length);
  if (!copy || !cn_storage_allocate(CX, copy->storage)) return NULL;
  if (length < (size_t)count)
    return cn_fail(CX, CN_ERR_DETACHED, "the array was detached or shrunk.");
  if (count > 0) memcpy(copy->storage->data, data, copy->storage->bytes);
  return cn_cast(CX, copy, to);
}

static bool strides_fit(cn_ctx *cx, const cn_dims *shape, const cn_dims *strides) {
  if (strides->count == shape->count) return true;
  cn_report(cx, CN_ERR_SHAPE, "strides %s do not have one entry for each dimension of shape %s.",
            CN_LIST(*strides), CN_LIST(*shape));
  return false;
}

enum { COPY, SHARE };

/* (array, its dtype, count, dtype, shape, strides?, offset) */
OP(from_array) {
  cn_dims shape = CN_DIMS_ARG(4, "the shape");
  bool row_major = cn_is_missing(call, call->args[5]);
  cn_dims strides = row_major ? shape : CN_DIMS_ARG(5, "strides");
  if (!strides_fit(CX, &shape, &strides)) return NULL;
  cn_dtype from = cn_read_dtype(call, call->args[1]), dtype = cn_read_dtype(call, call->args[3]);
  cn_tensor *flat =
      call->variant == SHARE
          ? cn_share_array(call, call->args[0], dtype, from != dtype)
          : copy_array(call, call->args[0], from, CN_INTEGER_ARG(2, "the length"), dtype);
  cn_tensor *out = cn_alias(CX, flat, shape.count, shape.at, row_major ? NULL : strides.at,
                            CN_INTEGER_ARG(6, "the offset"));
  /* Scripts make several tensors from one array of zeros, and mean each to be its own. */
  if (out) out->is_view = call->variant == SHARE && out->numel < flat->numel;
  return cn_check_bounds(CX, out);
}

/* (tensor, shape, strides, offset): any layout over a tensor's storage, outside the graph. */
OP(as_strided) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  cn_dims shape = CN_DIMS_ARG(1, "the shape"), strides = CN_DIMS_ARG(2, "strides");
  if (!strides_fit(CX, &shape, &strides) || !cn_require_elements(CX, x)) return NULL;
  return cn_check_bounds(
      CX, cn_alias(CX, x, shape.count, shape.at, strides.at, CN_INTEGER_ARG(3, "the offset")));
}

/* The first three arguments of the ops below: (shape, dtype, device). */
static cn_blueprint blueprint(cn_call *call) {
  return (cn_blueprint){cn_pool_arg(call, 2), cn_read_dtype(call, call->args[1]),
                        CN_DIMS_ARG(0, "the shape")};
}

OP(empty) {
  /* Left-over bits may spell a NaN, which no op made. */
  return CX->detects_nan ? cn_full(CX, blueprint(call), 0) : cn_allocate(CX, blueprint(call));
}

OP(full) {
  return cn_full(CX, blueprint(call), CN_NUMBER_ARG(3, "the value"));
}

OP(eye) {
  return cn_eye(CX, blueprint(call));
}

OP(sequence) {
  return cn_sequence(CX, blueprint(call), CN_NUMBER_ARG(3, "start"), CN_NUMBER_ARG(4, "step"),
                     CN_NUMBER_ARG(5, "stop"));
}

OP(uniform) {
  return cn_random(CX, blueprint(call), key_arg(call, 3), CN_UNIFORM, CN_NUMBER_ARG(5, "low"),
                   CN_NUMBER_ARG(6, "high"));
}

OP(normal) {
  return cn_random(CX, blueprint(call), key_arg(call, 3), CN_NORMAL, CN_NUMBER_ARG(5, "mean"),
                   CN_NUMBER_ARG(6, "stdDev"));
}

OP(bernoulli) {
  return cn_random(CX, blueprint(call), key_arg(call, 3), CN_BERNOULLI, CN_NUMBER_ARG(5, "p"), 1);
}

OP(randint) {
  return cn_randint(CX, blueprint(call), key_arg(call, 3), CN_NUMBER_ARG(5, "low"),
                    CN_NUMBER_ARG(6, "high"));
}

OP(randperm) {
  return cn_randperm(CX, blueprint(call), key_arg(call, 3));
}

OP(dropout) {
  return cn_dropout(CX, X, cn_dropping_at(CX, key_arg(call, 1), CN_NUMBER_ARG(3, "the rate")));
}

OP(multinomial) {
  return cn_multinomial(CX, X, key_arg(call, 1), CN_INTEGER_ARG(3, "numSamples"),
                        CN_FLAG_ARG(4, "replacement"));
}

const cn_export cn_creation_exports[] = {
    {"copyArray", from_array, .variant = COPY, .profiled_as = "new Tensor"},
    {"asStrided", as_strided},
    {"shareArray", from_array, .variant = SHARE, .profiled_as = "new Tensor"},
    {"empty", empty},
    {"full", full},
    {"eye", eye},
    {"sequence", sequence},
    {"uniform", uniform},
    {"normal", normal},
    {"bernoulli", bernoulli},
    {"randint", randint},
    {"randperm", randperm},
    {"dropout", dropout},
    {"multinomial", multinomial},
    {NULL},
};
