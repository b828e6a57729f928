/* Layer, RMS, group, instance and batch norm, on fused kernels: by rows, groups and channels. */
#include "ops/ops.h"

CN_SAVING_RULE(norm);

enum { INPUT, WEIGHT, BIAS, STATS };

typedef enum norm_kind { BY_ROW, BY_GROUP, BY_CHANNEL } norm_kind;

static const struct {
  cn_command_kind forward, backward;
} commands[] = {
    [BY_ROW] = {CN_ROW_NORM, CN_ROW_NORM_BACKWARD},
    [BY_GROUP] = {CN_GROUP_NORM, CN_GROUP_NORM_BACKWARD},
    [BY_CHANNEL] = {CN_CHANNEL_NORM, CN_CHANNEL_NORM_BACKWARD},
};

typedef struct norm_attrs {
  cn_extent extent;
  cn_dim_set dims; /* The statistics run over these. */
  double eps;
  bool centered;
  norm_kind kind;
  int64_t groups;
  bool frozen; /* The statistics are given, and do not depend on the input. */
} norm_attrs;

/* [channels, 1, ...], which broadcasts along dimension 1 of x. */
static cn_tensor *along_channels(cn_ctx *cx, cn_tensor *param, const cn_tensor *x) {
  if (cn_failed(cx) || !param) return NULL;
  if (param->numel != x->shape[1]) {
    return cn_fail(cx, CN_ERR_SHAPE,
                   "a parameter of shape %s does not fit the %" PRId64 " channels of input %s.",
                   CN_SHAPE(param), x->shape[1], CN_SHAPE(x));
  }
  cn_dims shape = {.count = x->rank - 1};
  for (int dim = 0; dim < shape.count; dim++) shape.at[dim] = dim == 0 ? x->shape[1] : 1;
  return cn_reshape(cx, param, shape);
}

/* The norm without its parameters, as plain ops. */
typedef struct composed_norm {
  cn_tensor *normalized, *scale;
} composed_norm;

/* x may be NULL, if only the scale is needed. `model` has its shape. */
static composed_norm compose_frozen(cn_ctx *cx, cn_tensor *x, const cn_tensor *model,
                                    cn_tensor *stats, double eps) {
  cn_tensor *variance = along_channels(cx, cn_narrow(cx, stats, 1, 1, 1, 1), model);
  cn_tensor *scale = CN_F(cx, rsqrt, cn_with_number(cx, CN_MAP_add, variance, eps));
  if (!x) return (composed_norm){NULL, scale};
  cn_tensor *mean = along_channels(cx, cn_narrow(cx, stats, 1, 0, 1, 1), model);
  return (composed_norm){cn_mul(cx, cn_sub(cx, x, mean), scale), scale};
}

/* A kernel may take narrow floats as they lie, but plain ops would round at every step. */
static cn_tensor *widened(cn_ctx *cx, cn_tensor *x) {
  return x ? cn_cast(cx, x, cn_compute_dtype(x->dtype)) : NULL;
}

static composed_norm compose(cn_ctx *cx, cn_tensor *x, const norm_attrs *attrs) {
  x = widened(cx, x);
  cn_tensor *deviation = attrs->centered ? cn_sub(cx, x, cn_mean(cx, x, attrs->dims, true)) : x;
  cn_tensor *variance = cn_mean(cx, CN_F(cx, square, deviation), attrs->dims, true);
  cn_tensor *scale = CN_F(cx, rsqrt, cn_with_number(cx, CN_MAP_add, variance, attrs->eps));
  return (composed_norm){cn_mul(cx, deviation, scale), scale};
}

/* The Jacobian is symmetric, so this serves both modes. */
static cn_tensor *times_jacobian(cn_ctx *cx, composed_norm norm, cn_tensor *vector,
                                 const norm_attrs *attrs) {
  if (attrs->frozen) return cn_mul(cx, vector, norm.scale);
  cn_tensor *overlap = cn_mean(cx, cn_mul(cx, vector, norm.normalized), attrs->dims, true);
  cn_tensor *rest = cn_sub(cx, vector, cn_mul(cx, norm.normalized, overlap));
  if (attrs->centered) rest = cn_sub(cx, rest, cn_mean(cx, vector, attrs->dims, true));
  return cn_mul(cx, rest, norm.scale);
}

static void composed_gradients(cn_ctx *cx, const cn_vjp_call *vjp, const norm_attrs *attrs) {
  cn_tensor *weight = cn_saved_input(cx, vjp, WEIGHT), *grad = widened(cx, vjp->grad);
  cn_tensor *x = cn_saved_input(cx, vjp, INPUT);
  composed_norm norm =
      attrs->frozen ? compose_frozen(cx, x, vjp->out, cn_saved_input(cx, vjp, STATS), attrs->eps)
                    : compose(cx, x, attrs);
  CN_GIVE(cx, vjp, WEIGHT, cn_mul(cx, grad, norm.normalized));
  CN_GIVE(cx, vjp, BIAS, grad);
  CN_GIVE(cx, vjp, INPUT,
          times_jacobian(cx, norm, weight ? cn_mul(cx, grad, weight) : grad, attrs));
}

static cn_operands norm_reads(const void *attrs, cn_operands tracked) {
  bool reads_input = !((const norm_attrs *)attrs)->frozen || (tracked & CN_IN(WEIGHT));
  return (reads_input ? CN_IN(INPUT) : 0) | CN_IN(WEIGHT) | CN_IN(STATS);
}

static void norm_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const norm_attrs *attrs = vjp->node->attrs;
  if (cn_is_tracking(cx) || attrs->frozen || vjp->out->numel == 0) {
    composed_gradients(cx, vjp, attrs);
    return;
  }
  cn_tensor *stats = cn_saved_input(cx, vjp, STATS);
  if (!stats) return;
  cn_dtype dtype = vjp->node->dtype;
  cn_launch launch = {
      commands[attrs->kind].backward,
      .in = {cn_dense_as(cx, vjp->grad, dtype),
             cn_dense_as(cx, cn_saved_input(cx, vjp, INPUT), dtype),
             cn_dense_as(cx, cn_saved_input(cx, vjp, WEIGHT), dtype), stats},
      .attrs.norm = {attrs->extent, attrs->eps, attrs->centered, attrs->groups},
  };
  if (attrs->kind != BY_ROW && cn_wants(vjp, INPUT) && cn_can_overwrite(launch.in[0]))
    launch.out[INPUT] = launch.in[0];
  for (int i = INPUT; i <= BIAS; i++) {
    if (!cn_wants(vjp, i) || launch.out[i]) continue;
    cn_dims shape = cn_shape_of(cn_input(vjp, i));
    if (attrs->kind == BY_GROUP && i != INPUT)
      shape = CN_DIMS(vjp->out->shape[0], attrs->groups, attrs->extent.size, 1);
    launch.out[i] =
        cn_allocate(cx, (cn_blueprint){stats->pool, i == INPUT ? dtype : stats->dtype, shape});
  }
  cn_run(cx, &launch);
  for (int i = INPUT; i <= BIAS; i++) cn_give(cx, vjp, i, launch.out[i]);
}

static cn_tensor *norm_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor *weight = jvp->inputs[WEIGHT], *of_input = cn_tangent(jvp, INPUT),
            *of_weight = cn_tangent(jvp, WEIGHT);
  const norm_attrs *attrs = jvp->attrs;
  cn_tensor *x = jvp->inputs[INPUT];
  composed_norm norm = attrs->frozen ? compose_frozen(cx, x, x, jvp->inputs[STATS], attrs->eps)
                                     : compose(cx, x, attrs);
  if (of_input) of_input = times_jacobian(cx, norm, widened(cx, of_input), attrs);
  if (of_input && weight) of_input = cn_mul(cx, of_input, weight);
  if (of_weight) of_weight = cn_mul(cx, of_weight, norm.normalized);
  return cn_add_tangents(cx, cn_add_tangents(cx, of_input, of_weight), cn_tangent(jvp, BIAS));
}

/* The parameters are as the command takes them, in a shape that broadcasts to x. `stats` is read if
 * the norm is frozen, and otherwise set unless it is NULL. */
static cn_tensor *fused_norm(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias,
                             norm_attrs attrs, cn_tensor **stats) {
  if (cn_failed(cx)) return NULL;
  cn_dtype dtype = cn_kernel_dtype(x->pool, commands[attrs.kind].forward, x->dtype);
  cn_dtype wide = cn_compute_dtype(dtype);
  int64_t stats_shape[] = {attrs.kind == BY_CHANNEL ? attrs.extent.size : attrs.extent.outer, 2};
  cn_launch launch = {
      commands[attrs.kind].forward,
      .in = {cn_dense_as(cx, x, dtype), cn_dense_as(cx, weight, dtype),
             cn_dense_as(cx, bias, dtype)},
      .out = {cn_empty(cx, x->pool, dtype, x->rank, x->shape)},
      .attrs.norm = {attrs.extent, attrs.eps, attrs.centered, attrs.groups},
  };
  cn_tensor *used = attrs.frozen ? (launch.in[STATS] = cn_dense_as(cx, *stats, wide))
                                 : (launch.out[1] = cn_empty(cx, x->pool, wide, 2, stats_shape));
  if (stats) *stats = used;
  cn_tensor *y =
      cn_record(cx, cn_run(cx, &launch), &norm_rule,
                CN_INPUTS(launch.in[0], launch.in[1], launch.in[2], used), CN_ATTRS(attrs));
  return cn_cast(cx, y, cn_real_dtype(x->dtype));
}

static cn_tensor *scale_and_shift(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias) {
  if (weight) x = cn_mul(cx, x, weight);
  return bias ? cn_add(cx, x, bias) : x;
}

static bool keeps_dtype(const cn_tensor *x, const cn_tensor *param) {
  return !param || cn_promote(x->dtype, param->dtype) == x->dtype;
}

static bool fits_row_kernel(const cn_tensor *x, const cn_tensor *param, const cn_dims *shape) {
  return !param || (cn_is_float(x->dtype) && cn_has_shape(param, shape));
}

/* In the dtype that x and the parameters promote to. */
static cn_tensor *promoting_norm(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias,
                                 norm_attrs attrs, cn_tensor **stats) {
  if (cn_failed(cx)) return NULL;
  cn_dtype dtype = cn_real_dtype(x->dtype);
  if (weight) dtype = cn_promote(dtype, weight->dtype);
  if (bias) dtype = cn_promote(dtype, bias->dtype);
  cn_tensor *wide = cn_cast(cx, x, cn_kernel_dtype(x->pool, commands[attrs.kind].forward, dtype));
  return cn_cast(cx, fused_norm(cx, wide, weight, bias, attrs, stats), dtype);
}

cn_tensor *cn_layer_norm(cn_ctx *cx, cn_tensor *x, cn_dims shape, cn_norm_params params,
                         bool centered) {
  if (cn_failed(cx)) return NULL;
  int first = x->rank - shape.count;
  if (first < 0 || !cn_lists_equal(x->shape + first, shape.at, shape.count)) {
    return cn_fail(cx, CN_ERR_SHAPE, "the input's shape %s does not end in normalizedShape %s.",
                   CN_SHAPE(x), CN_LIST(shape));
  }
  norm_attrs attrs = {{cn_product(x->shape, first), cn_product(shape.at, shape.count), 1},
                      cn_dim_range(first, x->rank),
                      params.eps,
                      centered,
                      BY_ROW};
  if (fits_row_kernel(x, params.weight, &shape) && fits_row_kernel(x, params.bias, &shape)) {
    bool promotes = !keeps_dtype(x, params.weight) || !keeps_dtype(x, params.bias);
    return (promotes ? promoting_norm : fused_norm)(cx, x, params.weight, params.bias, attrs, NULL);
  }
  return scale_and_shift(cx, fused_norm(cx, x, NULL, NULL, attrs, NULL), params.weight,
                         params.bias);
}

cn_tensor *cn_group_norm(cn_ctx *cx, cn_tensor *x, int64_t groups, cn_norm_params params) {
  if (!cn_require_rank(cx, x, "the input [batch, channels, ...space]", 3, CN_MAX_RANK)) return NULL;
  if (groups < 1 || x->shape[1] % groups != 0) {
    return cn_fail(cx, CN_ERR_SHAPE,
                   "the %" PRId64 " channels of shape %s cannot be split into %" PRId64
                   " equal groups.",
                   x->shape[1], CN_SHAPE(x), groups);
  }
  int64_t size = x->shape[1] / groups, inner = cn_product(x->shape + 2, x->rank - 2);
  cn_tensor *affine[] = {params.weight, params.bias};
  for (int i = 0; i < 2; i++) {
    if (affine[i])
      affine[i] = cn_reshape(cx, along_channels(cx, affine[i], x), CN_DIMS(groups, size, 1));
  }
  norm_attrs attrs = {{x->numel == 0 ? 0 : x->shape[0] * groups, size, inner},
                      cn_dim_range(2, 4),
                      params.eps,
                      true,
                      BY_GROUP,
                      groups};
  cn_tensor *grouped = cn_reshape(cx, x, CN_DIMS(x->shape[0], groups, size, inner));
  return cn_reshape(cx, promoting_norm(cx, grouped, affine[0], affine[1], attrs, NULL),
                    cn_shape_of(x));
}

cn_tensor *cn_instance_norm(cn_ctx *cx, cn_tensor *x, cn_norm_params params) {
  if (cn_failed(cx)) return NULL;
  return cn_group_norm(cx, x, x->rank > 1 ? cn_max(x->shape[1], 1) : 1, params);
}

/* (1 - momentum) * running + weight * one column of the statistics */
static cn_tensor *blend(cn_ctx *cx, cn_tensor *running, cn_tensor *stats, int column,
                        double momentum, double weight) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *observed = cn_reshape(cx, cn_narrow(cx, stats, 1, column, 1, 1), cn_shape_of(running));
  cn_tensor *kept = cn_with_number(cx, CN_MAP_mul, cn_detach(cx, running), 1 - momentum);
  cn_tensor *next = cn_add(cx, kept, cn_with_number(cx, CN_MAP_mul, observed, weight));
  /* A variance outgrows float16 once the values pass 256. */
  return cn_cast(cx, next, cn_promote(running->dtype, CN_FLOAT32));
}

/* `stats` is [channels, 2]: given if it is not NULL, and otherwise set to the batch's. */
static cn_tensor *channel_norm(cn_ctx *cx, cn_tensor *x, cn_norm_params params, cn_tensor **stats) {
  if (cn_failed(cx)) return NULL;
  norm_attrs attrs = {
      cn_extent_around(x, 1), cn_dim_range(0, x->rank) & ~2U, params.eps, .centered = true,
      .kind = BY_CHANNEL,     .frozen = *stats != NULL};
  if (x->numel == 0) attrs.extent.outer = 0; /* Or the kernel visits each empty sample. */
  cn_tensor *weight = along_channels(cx, params.weight, x),
            *bias = along_channels(cx, params.bias, x);
  return promoting_norm(cx, x, weight, bias, attrs, stats);
}

static bool require_channels(cn_ctx *cx, const cn_tensor *x) {
  return cn_require_rank(cx, x, "the input [batch, channels, ...]", 2, CN_MAX_RANK);
}

cn_tensor *cn_frozen_batch_norm(cn_ctx *cx, cn_tensor *x, cn_norm_params params, cn_tensor *mean,
                                cn_tensor *variance) {
  if (!require_channels(cx, x)) return NULL;
  cn_tensor *columns[] = {mean, variance};
  for (int i = 0; i < 2; i++) {
    columns[i] = along_channels(cx, cn_detach(cx, columns[i]), x);
    columns[i] = cn_reshape(cx, columns[i], CN_DIMS(x->shape[1], 1));
  }
  cn_tensor *stats = cn_cat(cx, columns, 2, 1);
  return channel_norm(cx, x, params, &stats);
}

cn_tensor *cn_batch_norm(cn_ctx *cx, cn_tensor *x, cn_norm_params params, cn_tensor *running_mean,
                         cn_tensor *running_variance, double momentum) {
  if (!require_channels(cx, x)) return NULL;
  cn_tensor *stats = NULL, *y = channel_norm(cx, x, params, &stats);
  if (!running_mean || !running_variance || x->numel == 0) return y;

  double samples = (double)x->numel / (double)x->shape[1];
  double unbiasing = samples > 1 ? samples / (samples - 1) : 1;
  cn_tensor *mean = blend(cx, running_mean, stats, 0, momentum, momentum);
  cn_tensor *variance = blend(cx, running_variance, stats, 1, momentum, momentum * unbiasing);
  if (cn_failed(cx)) return NULL;
  cn_rebind(cx, running_mean, mean);
  cn_rebind(cx, running_variance, variance);
  return y;
}
