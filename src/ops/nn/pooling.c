/* 2-d pooling. An average is linear, and so is a maximum once its winners are known. Each has an
 * adjoint kernel, so one rule serves all four to any order. */
#include "ops/ops.h"

CN_SAVING_RULE(pooling);

enum { VALUES, TAPS };

typedef struct pooling_attrs {
  cn_pooling pooling;
  bool spreads; /* From the windows back to the image. */
} pooling_attrs;

/* The shape of x with other sizes in its last two dimensions. */
static cn_dims with_plane(const cn_tensor *x, int64_t height, int64_t width) {
  cn_dims shape = cn_shape_of(x);
  shape.at[x->rank - 2] = height;
  shape.at[x->rank - 1] = width;
  return shape;
}

/* Follows the taps if there are any, and otherwise averages. */
static cn_tensor *apply(cn_ctx *cx, cn_tensor *x, cn_tensor *taps, pooling_attrs attrs) {
  if (cn_failed(cx)) return NULL;
  const cn_pooling_axis *rows = &attrs.pooling.rows, *columns = &attrs.pooling.columns;
  cn_command_kind pools = taps ? CN_MAX_POOL_PICK : CN_AVG_POOL;
  cn_command_kind spreads = taps ? CN_MAX_POOL_BACKWARD : CN_AVG_POOL_BACKWARD;
  cn_command_kind command = attrs.spreads ? spreads : pools;
  cn_blueprint plan = {x->pool, cn_kernel_dtype(x->pool, command, x->dtype),
                       attrs.spreads ? with_plane(x, rows->size, columns->size)
                                     : with_plane(x, rows->out, columns->out)};
  cn_launch launch = {command, .in = {cn_dense_as(cx, x, plan.dtype), taps},
                      .out = {cn_allocate(cx, plan)}, .attrs.pooling = attrs.pooling};
  cn_tensor *out =
      x->numel > 0 ? cn_run(cx, &launch) : cn_copy_into(cx, launch.out[0], cn_number(cx, x, 0));
  return cn_cast(cx, cn_record(cx, out, &pooling_rule, launch.in, 2, CN_ATTRS(attrs)),
                 taps ? x->dtype : cn_real_dtype(x->dtype));
}

static cn_operands pooling_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(TAPS);
}

static void pooling_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  pooling_attrs adjoint = *(const pooling_attrs *)vjp->node->attrs;
  adjoint.spreads = !adjoint.spreads;
  cn_give(cx, vjp, VALUES, apply(cx, vjp->grad, cn_saved_input(cx, vjp, TAPS), adjoint));
}

static cn_tensor *pooling_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return apply(cx, cn_tangent(jvp, VALUES), jvp->inputs[TAPS], *(const pooling_attrs *)jvp->attrs);
}

/* Fills in what depends on the input alone. */
static bool measure_planes(cn_ctx *cx, const cn_tensor *x, cn_pooling *pooling) {
  if (!cn_require_rank(cx, x, "the input [batch?, channels, height, width]", 3, 4)) return false;
  int64_t height = x->shape[x->rank - 2], width = x->shape[x->rank - 1];
  if (height == 0 || width == 0)
    cn_report(cx, CN_ERR_SHAPE, "the height and width of input %s must not be 0.", CN_SHAPE(x));
  *pooling = (cn_pooling){.planes = cn_product(x->shape, x->rank - 2),
                          .rows = {.size = height, .dilation = 1},
                          .columns = {.size = width, .dilation = 1}};
  return cn_require_int32_size(cx, cn_max(height, width));
}

static void require_pair(cn_ctx *cx, const char *name, const int64_t pair[2], int64_t least) {
  if (cn_min(pair[0], pair[1]) < least || cn_max(pair[0], pair[1]) > INT32_MAX) {
    cn_report(cx, CN_ERR_VALUE, "%s %s must be at least %" PRId64 " and below 2^31.", name,
              cn_list_text(pair, 2).text, least);
  }
}

static int64_t window_count(const cn_pooling_axis *axis, bool rounds_up) {
  int64_t slack = axis->size + 2 * axis->padding - (axis->kernel - 1) * axis->dilation - 1;
  if (rounds_up) slack += axis->stride - 1;
  if (slack < 0) return 0;
  int64_t last = slack / axis->stride;
  bool starts_past_input = rounds_up && last * axis->stride >= axis->size + axis->padding;
  return starts_past_input ? last : last + 1;
}

static bool place_windows(cn_ctx *cx, const cn_tensor *x, const cn_pooling_params *params,
                          cn_pooling *pooling) {
  require_pair(cx, "kernelSize", params->kernel, 1);
  require_pair(cx, "stride", params->stride, 1);
  require_pair(cx, "padding", params->padding, 0);
  require_pair(cx, "dilation", params->dilation, 1);
  if (!measure_planes(cx, x, pooling)) return false;
  for (int i = 0; i < 2; i++) {
    cn_pooling_axis *axis = i == 0 ? &pooling->rows : &pooling->columns;
    axis->kernel = params->kernel[i];
    axis->stride = params->stride[i];
    axis->padding = params->padding[i];
    axis->dilation = params->dilation[i];
    axis->out = window_count(axis, params->rounds_up);
    if (axis->padding > axis->kernel / 2) {
      cn_report(cx, CN_ERR_VALUE, "padding %s must be at most half of kernelSize %s.",
                cn_list_text(params->padding, 2).text, cn_list_text(params->kernel, 2).text);
    } else if (axis->out == 0) {
      cn_report(cx, CN_ERR_SHAPE,
                "kernelSize %s, with dilation %s, does not fit input %s with padding %s.",
                cn_list_text(params->kernel, 2).text, cn_list_text(params->dilation, 2).text,
                CN_SHAPE(x), cn_list_text(params->padding, 2).text);
    }
  }
  return !cn_failed(cx);
}

cn_tensor *cn_max_pool2d(cn_ctx *cx, cn_tensor *x, cn_pooling_params params) {
  pooling_attrs attrs = {0};
  cn_pooling *pooling = &attrs.pooling;
  if (!place_windows(cx, x, &params, pooling)) return NULL;
  while ((pooling->columns.kernel - 1) >> pooling->column_bits) pooling->column_bits++;
  if (!cn_require_int32_size(cx, pooling->rows.kernel << pooling->column_bits)) return NULL;

  cn_blueprint plan = {x->pool, cn_kernel_dtype(x->pool, CN_MAX_POOL, x->dtype),
                       with_plane(x, pooling->rows.out, pooling->columns.out)};
  cn_tensor *dense = cn_dense_as(cx, x, plan.dtype);
  cn_tensor *taps =
      cn_is_tracked(cx, x)
          ? cn_allocate(cx, (cn_blueprint){x->pool, cn_tap_dtype(pooling), plan.shape})
          : NULL;
  cn_tensor *out =
      cn_run(cx, &(cn_launch){CN_MAX_POOL, .in = {dense}, .out = {cn_allocate(cx, plan), taps},
                              .attrs.pooling = *pooling});
  return cn_cast(cx, cn_record(cx, out, &pooling_rule, CN_INPUTS(dense, taps), CN_ATTRS(attrs)),
                 x->dtype);
}

cn_tensor *cn_avg_pool2d(cn_ctx *cx, cn_tensor *x, cn_pooling_params params, bool counts_padding,
                         int64_t divisor) {
  pooling_attrs attrs = {0};
  if (!place_windows(cx, x, &params, &attrs.pooling)) return NULL;
  attrs.pooling.counts_padding = counts_padding;
  attrs.pooling.divisor = (double)divisor;
  return apply(cx, x, NULL, attrs);
}

/* Windows that divide the axis exactly are ordinary ones, which kernels take faster. */
static void share_axis(cn_pooling_axis *axis, int64_t windows) {
  axis->out = windows;
  if (windows > 0 && axis->size % windows == 0) axis->kernel = axis->stride = axis->size / windows;
}

cn_tensor *cn_adaptive_avg_pool2d(cn_ctx *cx, cn_tensor *x, const int64_t size[2]) {
  pooling_attrs attrs = {0};
  require_pair(cx, "outputSize", size, 0);
  if (!measure_planes(cx, x, &attrs.pooling)) return NULL;
  if (size[0] == 1 && size[1] == 1) return cn_mean(cx, x, cn_dim_range(x->rank - 2, x->rank), true);
  share_axis(&attrs.pooling.rows, size[0]);
  share_axis(&attrs.pooling.columns, size[1]);
  return apply(cx, x, NULL, attrs);
}
