/* Which derivatives ops look after, and the tangents of forward mode. */
#include "binding/call.h"
#include "ops/ops.h"

/* (recording, levels) */
static napi_value set_tracking(cn_call *call) {
  int64_t levels = CN_INTEGER_ARG(1, "the levels") & ((1 << CN_MAX_LEVELS) - 1);
  call->cx->tracking = (cn_tracking){CN_FLAG_ARG(0, "recording"), (uint32_t)levels};
  return NULL;
}

static napi_value set_autocast(cn_call *call) {
  cn_set_autocast(call->cx, CN_FLAG_ARG(0, "the setting"));
  return NULL;
}

static napi_value detect_nan(cn_call *call) {
  call->cx->detects_nan = CN_FLAG_ARG(0, "the setting");
  return NULL;
}

static int level_arg(cn_call *call, int index) {
  return (int)cn_clamp(CN_INTEGER_ARG(index, "the level"), 0, CN_MAX_LEVELS - 1);
}

static napi_value has_tangent(cn_call *call) {
  return cn_js_number(call, cn_tangent_at(CN_TENSOR_ARG(0), level_arg(call, 1)) != NULL);
}

/* (tensor, level): a copy, with zeros if there is none. */
static cn_tensor *tangent_of(cn_call *call) {
  cn_tensor *x = CN_TENSOR_ARG(0);
  if (!x) return NULL;
  cn_tensor *tangent = cn_tangent_at(x, level_arg(call, 1));
  return tangent ? cn_clone(call->cx, tangent)
                 : cn_full(call->cx, cn_blueprint_of(x, cn_shape_of(x)), 0);
}

/* (tensor, tangent, level) */
static napi_value set_tangent(cn_call *call) {
  cn_tensor *x = CN_TENSOR_ARG(0), *tangent = CN_TENSOR_ARG(1);
  if (cn_failed(call->cx)) return NULL;
  if (!cn_same_shape(x, tangent)) {
    return cn_fail(call->cx, CN_ERR_SHAPE,
                   "a tangent of shape %s does not fit a tensor of shape %s.", CN_SHAPE(tangent),
                   CN_SHAPE(x));
  }
  /* A copy, since the script may write to its own. */
  cn_set_tangent(call->cx, x, level_arg(call, 2), cn_clone(call->cx, tangent));
  return NULL;
}

static napi_value close_level(cn_call *call) {
  cn_close_level(call->cx, level_arg(call, 0));
  return NULL;
}

static cn_tensor *identity(cn_call *call) {
  return cn_identity(call->cx, CN_TENSOR_ARG(0));
}

const cn_export cn_tracking_exports[] = {
    {"setTracking", .function = set_tracking},
    {"setAutocast", .function = set_autocast},
    {"detectNan", .function = detect_nan},
    {"hasTangent", .function = has_tangent},
    {"tangentOf", tangent_of, .profiled_as = "jvp"},
    {"setTangent", .function = set_tangent, .profiled_as = "jvp"},
    {"closeLevel", .function = close_level},
    {"identity", identity},
    {NULL},
};
