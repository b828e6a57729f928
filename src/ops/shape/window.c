/* Ops that show part of a tensor, and their adjoints, which lay a part into a larger one. */
#include "ops/ops.h"
#include "ops/rules/parts.h"

CN_VIEW_RULE(cut);
CN_RULE(embed);
CN_RULE(fold);
CN_RULE(unfold);

/* Where a part lies in the whole, along each dimension. */
typedef struct placement {
  int64_t start, step;
} placement;

static size_t placement_bytes(const cn_tensor *x) {
  return (size_t)x->rank * sizeof(placement);
}

static void place_at_origin(placement *at) {
  for (int dim = 0; dim < CN_MAX_RANK; dim++) at[dim] = (placement){0, 1};
}

/* `whole` is the layout that the part is placed in. */
static cn_region placed(cn_region whole, int rank, const int64_t *shape, const placement *at) {
  for (int dim = 0; dim < rank; dim++) {
    if (shape[dim] > 0) whole.offset += at[dim].start * whole.strides[dim];
    /* A step that is never taken may be large enough to overflow. */
    if (shape[dim] > 1) whole.strides[dim] *= at[dim].step;
  }
  return whole;
}

static cn_tensor *window_on(cn_ctx *cx, cn_tensor *whole, const int64_t *shape,
                            const placement *at) {
  if (cn_failed(cx)) return NULL;
  cn_region region = {whole->offset};
  for (int dim = 0; dim < whole->rank; dim++) region.strides[dim] = whole->strides[dim];
  region = placed(region, whole->rank, shape, at);
  return cn_alias(cx, whole, whole->rank, shape, region.strides, region.offset);
}

static cn_tensor *cut(cn_ctx *cx, cn_tensor *whole, const int64_t *shape, const placement *at) {
  return cn_record(cx, window_on(cx, whole, shape, at), &cut_rule, CN_INPUTS(whole), at,
                   placement_bytes(whole));
}

static cn_tensor *embed(cn_ctx *cx, cn_tensor *part, cn_dims shape, const placement *at,
                        double background) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *whole = cn_full(cx, cn_blueprint_of(part, shape), background);
  cn_copy_into(cx, window_on(cx, whole, part->shape, at), part);
  return cn_record(cx, whole, &embed_rule, CN_INPUTS(part), at, placement_bytes(part));
}

static cn_region cut_locate(const cn_tensor *out) {
  return placed(cn_whole_region(out->node->inputs[0].tensor), out->rank, out->shape,
                out->node->attrs);
}

static void cut_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_region region = cut_locate(vjp->out);
  cn_give_part(cx, vjp, vjp->grad, &region);
}

static cn_tensor *cut_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return cut(cx, cn_tangent(jvp, 0), jvp->out->shape, jvp->attrs);
}

static void embed_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_give(cx, vjp, 0, cut(cx, vjp->grad, cn_input(vjp, 0)->shape, vjp->node->attrs));
}

static cn_tensor *embed_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return embed(cx, cn_tangent(jvp, 0), cn_shape_of(jvp->out), jvp->attrs, 0);
}

static double clamped_position(double position, int64_t size, int64_t highest) {
  return fmax(0, fmin(position < 0 ? position + (double)size : position, (double)highest));
}

cn_tensor *cn_slice(cn_ctx *cx, cn_tensor *x, const cn_range *ranges, int count) {
  if (!cn_require_rank(cx, x, "the tensor", 1, CN_MAX_RANK)) return NULL;
  cn_dims shape = cn_shape_of(x);
  placement at[CN_MAX_RANK];
  place_at_origin(at);
  for (int dim = 0; dim < count && dim < x->rank; dim++) {
    cn_range range = ranges[dim];
    if (range.step == 0 || range.start != floor(range.start) || isnan(range.end)) {
      return cn_fail(cx, CN_ERR_VALUE,
                     "range %d is [%s, %s, %" PRId64
                     "]; it needs a whole start, an end and a step that is not 0.",
                     dim, cn_number_text(range.start).text, cn_number_text(range.end).text,
                     range.step);
    }
    int64_t size = x->shape[dim];
    double start = clamped_position(range.start, size, range.step > 0 ? size : size - 1);
    double end = clamped_position(range.end, size, size);
    shape.at[dim] = (int64_t)fmax(0, ceil((end - start) / (double)range.step));
    at[dim] = (placement){(int64_t)start, range.step};
  }
  return cut(cx, x, shape.at, at);
}

cn_tensor *cn_narrow(cn_ctx *cx, cn_tensor *x, int dim, int64_t start, int64_t count,
                     int64_t step) {
  if (cn_failed(cx)) return NULL;
  cn_dims shape = cn_shape_of(x);
  placement at[CN_MAX_RANK];
  place_at_origin(at);
  shape.at[dim] = count;
  at[dim] = (placement){start, step};
  return cut(cx, x, shape.at, at);
}

cn_tensor *cn_checked_narrow(cn_ctx *cx, cn_tensor *x, int64_t dim, int64_t start, int64_t count) {
  int along = cn_dim(cx, x, dim);
  if (!cn_require_rank(cx, x, "the tensor", 1, CN_MAX_RANK)) return NULL;
  int64_t first = start < 0 ? start + x->shape[along] : start;
  if (first < 0 || count < 0 || first + count > x->shape[along]) {
    return cn_fail(cx, CN_ERR_INDEX,
                   "start %" PRId64 " and length %" PRId64
                   " do not lie within dimension %d of shape %s.",
                   start, count, along, CN_SHAPE(x));
  }
  return cn_narrow(cx, x, along, first, count, 1);
}

cn_tensor *cn_widen(cn_ctx *cx, cn_tensor *x, int dim, int64_t start, int64_t size, int64_t step) {
  if (cn_failed(cx)) return NULL;
  cn_dims shape = cn_shape_of(x);
  placement at[CN_MAX_RANK];
  place_at_origin(at);
  shape.at[dim] = size;
  at[dim] = (placement){start, step};
  return embed(cx, x, shape, at, 0);
}

cn_tensor *cn_pad(cn_ctx *cx, cn_tensor *x, const int64_t *amounts, int count, double value) {
  if (cn_failed(cx)) return NULL;
  cn_dims shape = cn_shape_of(x);
  placement at[CN_MAX_RANK];
  place_at_origin(at);
  cn_tensor *kept = x;
  for (int dim = x->rank - 1, pair = 0; dim >= 0 && pair < count; dim--, pair += 2) {
    int64_t size = x->shape[dim];
    int64_t before = amounts[pair], after = pair + 1 < count ? amounts[pair + 1] : 0;
    shape.at[dim] = size + before + after;
    if (shape.at[dim] < 0) {
      return cn_fail(cx, CN_ERR_SIZE,
                     "padding of %" PRId64 " and %" PRId64
                     " removes more than all of dimension %d in shape %s.",
                     before, after, dim, CN_SHAPE(x));
    }
    int64_t first = cn_clamp(-before, 0, size), end = cn_clamp(size + after, first, size);
    if (end - first < size) kept = cn_narrow(cx, kept, dim, first, end - first, 1);
    at[dim].start = cn_max(before, 0);
  }
  return embed(cx, kept, shape, at, value);
}

typedef struct unfolding {
  int dim;
  int64_t size, step;
} unfolding;

static cn_tensor *unfolded_view(cn_ctx *cx, cn_tensor *x, unfolding how) {
  if (cn_failed(cx)) return NULL;
  cn_dims shape = cn_shape_of(x), strides = cn_dims_from(x->strides, x->rank);
  shape.at[how.dim] = (x->shape[how.dim] - how.size) / how.step + 1;
  if (shape.at[how.dim] > 1) strides.at[how.dim] *= how.step;
  shape.at[x->rank] = how.size;
  strides.at[x->rank] = x->strides[how.dim];
  return cn_alias(cx, x, x->rank + 1, shape.at, strides.at, x->offset);
}

static void fold_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const unfolding *how = vjp->node->attrs;
  cn_give(cx, vjp, 0, cn_unfold(cx, vjp->grad, how->dim, how->size, how->step));
}

/* Adds windows back up into a tensor of the given shape. */
static cn_tensor *fold(cn_ctx *cx, cn_tensor *parts, cn_dims shape, const unfolding *how) {
  cn_tensor *folded = cn_full(cx, (cn_blueprint){parts->pool, cn_gradient_dtype(parts), shape}, 0);
  cn_tensor *windows = unfolded_view(cx, folded, *how);

  /* Windows overlap, so they are added in batches that do not: a window at a time if there are
   * few, and otherwise `step` positions of every window at a time. */
  bool by_window = parts->shape[how->dim] < cn_ceil_div(how->size, how->step);
  int dim = by_window ? how->dim : parts->rank - 1;
  int64_t batch = by_window ? 1 : how->step;
  cn_tracking tracking = cn_pause_tracking(cx);
  for (int64_t start = 0; start < parts->shape[dim] && !cn_failed(cx); start += batch) {
    cn_scope scope = cn_scope_open(cx);
    int64_t count = cn_min(batch, parts->shape[dim] - start);
    cn_add_into(cx, cn_narrow(cx, windows, dim, start, count, 1),
                cn_narrow(cx, parts, dim, start, count, 1));
    cn_scope_close(cx, scope, NULL);
  }
  cx->tracking = tracking;
  return cn_record(cx, folded, &fold_rule, CN_INPUTS(parts), CN_ATTRS(*how));
}

static cn_tensor *fold_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return fold(cx, cn_tangent(jvp, 0), cn_shape_of(jvp->out), jvp->attrs);
}

static void unfold_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_give(cx, vjp, 0, fold(cx, vjp->grad, cn_shape_of(cn_input(vjp, 0)), vjp->node->attrs));
}

static cn_tensor *unfold_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  const unfolding *how = jvp->attrs;
  return cn_unfold(cx, cn_tangent(jvp, 0), how->dim, how->size, how->step);
}

cn_tensor *cn_unfold(cn_ctx *cx, cn_tensor *x, int64_t dim, int64_t size, int64_t step) {
  unfolding how = {cn_dim(cx, x, dim), size, step};
  if (!cn_require_rank(cx, x, "the tensor", 1, CN_MAX_RANK - 1)) return NULL;
  if (size < 1 || step < 1 || size > x->shape[how.dim]) {
    return cn_fail(cx, CN_ERR_VALUE,
                   "size %" PRId64 " and step %" PRId64
                   " must be positive, and the size must fit in dimension %d of shape %s.",
                   size, step, how.dim, CN_SHAPE(x));
  }
  return cn_record(cx, unfolded_view(cx, x, how), &unfold_rule, CN_INPUTS(x), CN_ATTRS(how));
}
