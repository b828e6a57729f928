/* Ops that show all of a tensor's elements under another shape. */
#include "ops/ops.h"
#include "ops/rules/parts.h"

CN_VIEW_RULE(reshape);
CN_VIEW_RULE(permute);

static void reshape_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_give(cx, vjp, 0, cn_reshape(cx, vjp->grad, cn_shape_of(cn_input(vjp, 0))));
}

static cn_tensor *reshape_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return cn_reshape(cx, cn_tangent(jvp, 0), cn_shape_of(jvp->out));
}

static cn_region reshape_locate(const cn_tensor *out) {
  return cn_whole_region(out);
}

static cn_tensor *regrouped(cn_ctx *cx, cn_tensor *x, const cn_dims *shape,
                            const int64_t *strides) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *out = cn_alias(cx, x, shape->count, shape->at, strides, x->offset);
  return cn_record(cx, out, &reshape_rule, CN_INPUTS(x), CN_NO_ATTRS);
}

/* Fills in a size of -1, and checks that the shape holds exactly x's elements. */
static bool resolve_shape(cn_ctx *cx, const cn_tensor *x, cn_dims *shape) {
  int inferred = -1;
  double known = 1;
  for (int dim = 0; dim < shape->count; dim++) {
    if (shape->at[dim] == -1 && inferred < 0) {
      inferred = dim;
    } else if (shape->at[dim] < 0) {
      cn_report(cx, CN_ERR_SIZE, "shape %s has a negative size; only a single -1 is allowed.",
                CN_LIST(*shape));
      return false;
    } else {
      known *= (double)shape->at[dim];
    }
  }
  if (inferred < 0 && known == (double)x->numel) return true;
  if (inferred >= 0 && known > 0 && fmod((double)x->numel, known) == 0) {
    shape->at[inferred] = (int64_t)((double)x->numel / known);
    return true;
  }
  cn_report(cx, CN_ERR_SHAPE, "cannot arrange the %" PRId64 " elements of shape %s as %s.",
            x->numel, CN_SHAPE(x), CN_LIST(*shape));
  return false;
}

cn_tensor *cn_reshape(cn_ctx *cx, cn_tensor *x, cn_dims shape) {
  if (cn_failed(cx) || !resolve_shape(cx, x, &shape)) return NULL;
  if (!x->storage || cn_is_dense(x)) return regrouped(cx, x, &shape, NULL);
  return cn_reshape(cx, cn_clone(cx, x), shape);
}

cn_tensor *cn_view_as(cn_ctx *cx, cn_tensor *x, cn_dims shape) {
  if (cn_failed(cx)) return NULL;
  if (cn_is_contiguous(x)) return cn_reshape(cx, x, shape);
  return cn_fail(
      cx, CN_ERR_SHAPE,
      "shape %s with strides %s is not contiguous, so it has no view as %s. Use reshape().",
      CN_SHAPE(x), cn_list_text(x->strides, x->rank).text, CN_LIST(shape));
}

cn_tensor *cn_flatten(cn_ctx *cx, cn_tensor *x, int64_t first, int64_t last) {
  int from = cn_dim(cx, x, first), to = cn_dim(cx, x, last);
  if (cn_failed(cx)) return NULL;
  if (from > to)
    return cn_fail(cx, CN_ERR_DIM,
                   "startDim %" PRId64 " comes after endDim %" PRId64 " in shape %s.", first, last,
                   CN_SHAPE(x));
  cn_dims shape = cn_dims_from(x->shape, from);
  shape.at[shape.count++] = x->rank ? cn_product(x->shape + from, to - from + 1) : 1;
  for (int dim = to + 1; dim < x->rank; dim++) shape.at[shape.count++] = x->shape[dim];
  return cn_reshape(cx, cn_contiguous(cx, x), shape);
}

cn_tensor *cn_unflatten(cn_ctx *cx, cn_tensor *x, int dim, int64_t size) {
  if (cn_failed(cx)) return NULL;
  cn_dims shape = {.count = x->rank + 1};
  int64_t strides[CN_MAX_RANK];
  for (int to = 0; to < shape.count; to++) {
    int from = to > dim ? to - 1 : to;
    shape.at[to] = to == dim ? x->shape[dim] / size : to == dim + 1 ? size : x->shape[from];
    strides[to] = x->strides[from] * (to == dim ? size : 1);
  }
  return regrouped(cx, x, &shape, strides);
}

cn_dims cn_order_with_last(int rank, cn_dim_set last) {
  cn_dims order = {0};
  for (int pass = 0; pass < 2; pass++) {
    for (int dim = 0; dim < rank; dim++) {
      if (cn_has_dim(last, dim) == (pass == 1)) order.at[order.count++] = dim;
    }
  }
  return order;
}

cn_dims cn_inverse_order(cn_dims order) {
  cn_dims inverse = {.count = order.count};
  for (int dim = 0; dim < order.count; dim++) inverse.at[order.at[dim]] = dim;
  return inverse;
}

static void permute_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_dims order = cn_dims_from(vjp->node->attrs, vjp->out->rank);
  cn_give(cx, vjp, 0, cn_permute(cx, vjp->grad, cn_inverse_order(order)));
}

static cn_tensor *permute_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return cn_permute(cx, cn_tangent(jvp, 0), cn_dims_from(jvp->attrs, jvp->out->rank));
}

static cn_region permute_locate(const cn_tensor *out) {
  const int64_t *order = out->node->attrs;
  cn_region whole = cn_whole_region(out->node->inputs[0].tensor), region = {0};
  for (int dim = 0; dim < out->rank; dim++) region.strides[dim] = whole.strides[order[dim]];
  return region;
}

/* `order` names each dimension once, from 0. */
static cn_tensor *permuted(cn_ctx *cx, cn_tensor *x, const int64_t *order) {
  int64_t shape[CN_MAX_RANK], strides[CN_MAX_RANK];
  for (int dim = 0; dim < x->rank; dim++) {
    shape[dim] = x->shape[order[dim]];
    strides[dim] = x->strides[order[dim]];
  }
  cn_tensor *out = cn_alias(cx, x, x->rank, shape, strides, x->offset);
  return cn_record(cx, out, &permute_rule, CN_INPUTS(x), order, (size_t)x->rank * sizeof *order);
}

cn_tensor *cn_permute(cn_ctx *cx, cn_tensor *x, cn_dims order) {
  cn_dim_set named = cn_dim_set_of(cx, x, &order);
  if (cn_failed(cx)) return NULL;
  if (order.count != x->rank || named != cn_dim_range(0, x->rank)) {
    return cn_fail(cx, CN_ERR_DIM, "%s must name each dimension of shape %s once.", CN_LIST(order),
                   CN_SHAPE(x));
  }
  for (int dim = 0; dim < x->rank; dim++) order.at[dim] = cn_dim(cx, x, order.at[dim]);
  return permuted(cx, x, order.at);
}

cn_tensor *cn_transpose(cn_ctx *cx, cn_tensor *x, int64_t first, int64_t second) {
  int one = cn_dim(cx, x, first), other = cn_dim(cx, x, second);
  if (cn_failed(cx)) return NULL;
  if (one == other) return x;
  int64_t order[CN_MAX_RANK];
  for (int dim = 0; dim < x->rank; dim++) order[dim] = dim;
  order[one] = other;
  order[other] = one;
  return permuted(cx, x, order);
}

cn_tensor *cn_expand(cn_ctx *cx, cn_tensor *x, cn_dims shape) {
  if (cn_failed(cx)) return NULL;
  /* A target with too few dimensions is padded with ones, as the tensor would be. */
  int rank = (int)cn_max(x->rank, shape.count);
  int64_t sizes[CN_MAX_RANK], strides[CN_MAX_RANK];
  for (int dim = 0; dim < rank; dim++) {
    int own = dim - (rank - x->rank), given = dim - (rank - shape.count);
    int64_t size = own < 0 ? 1 : x->shape[own];
    sizes[dim] = given < 0 ? 1 : shape.at[given];
    if (sizes[dim] == -1 && own >= 0) sizes[dim] = size;
    if (sizes[dim] != size && size != 1) {
      return cn_fail(cx, CN_ERR_SHAPE,
                     "cannot expand shape %s to %s: only a size of 1 can change, not %" PRId64 ".",
                     CN_SHAPE(x), CN_LIST(shape), size);
    }
    strides[dim] = own >= 0 && sizes[dim] == size ? x->strides[own] : 0;
  }
  cn_tensor *out = cn_alias(cx, x, rank, sizes, strides, x->offset);
  return cn_record(cx, out, &cn_identity_rule, CN_INPUTS(x), CN_NO_ATTRS);
}

cn_tensor *cn_broadcast_to(cn_ctx *cx, cn_tensor *x, cn_dims shape) {
  if (cn_failed(cx)) return NULL;
  return cn_has_shape(x, &shape) ? x : cn_expand(cx, x, shape);
}

cn_tensor *cn_squeeze(cn_ctx *cx, cn_tensor *x, const cn_dims *dims) {
  cn_dim_set named = cn_dim_set_of(cx, x, dims);
  if (cn_failed(cx)) return NULL;
  if (x->rank == 0) return x;
  cn_dims shape = {0};
  int64_t strides[CN_MAX_RANK];
  for (int dim = 0; dim < x->rank; dim++) {
    if (cn_has_dim(named, dim) && x->shape[dim] == 1) continue;
    if (dims && cn_has_dim(named, dim)) {
      return cn_fail(cx, CN_ERR_SHAPE, "dimension %d of shape %s has size %" PRId64 ", not 1.", dim,
                     CN_SHAPE(x), x->shape[dim]);
    }
    strides[shape.count] = x->strides[dim];
    shape.at[shape.count++] = x->shape[dim];
  }
  /* Scripts read a scalar as value[0], so it gets storage of its own. */
  return regrouped(cx, shape.count == 0 ? cn_clone(cx, x) : x, &shape, strides);
}

cn_tensor *cn_slice_at(cn_ctx *cx, cn_tensor *x, int64_t dim, int64_t index) {
  int along = cn_dim(cx, x, dim);
  if (!cn_require_rank(cx, x, "the tensor", 1, CN_MAX_RANK)) return NULL;
  int64_t size = x->shape[along];
  if (index < -size || index >= size) {
    return cn_fail(cx, CN_ERR_INDEX,
                   "index %" PRId64 " is out of range for dimension %d of shape %s.", index, along,
                   CN_SHAPE(x));
  }
  cn_dims shape = {0};
  int64_t strides[CN_MAX_RANK];
  for (int other = 0; other < x->rank; other++) {
    if (other == along) continue;
    strides[shape.count] = x->strides[other];
    shape.at[shape.count++] = x->shape[other];
  }
  return regrouped(cx, cn_narrow(cx, x, along, index < 0 ? index + size : index, 1, 1), &shape,
                   strides);
}

cn_tensor *cn_unsqueeze(cn_ctx *cx, cn_tensor *x, cn_dims dims) {
  if (cn_failed(cx) || !cn_require_room(cx, x->rank + dims.count)) return NULL;
  cn_dims shape = {.count = x->rank + dims.count};
  cn_dim_set added = 0;
  for (int i = 0; i < dims.count; i++) {
    int64_t dim = dims.at[i] < 0 ? dims.at[i] + shape.count : dims.at[i];
    if (dim < 0 || dim >= shape.count || cn_has_dim(added, (int)dim)) {
      return cn_fail(
          cx, CN_ERR_DIM,
          "cannot add dimensions %s to shape %s: each must be a different position from %d to %d.",
          CN_LIST(dims), CN_SHAPE(x), -shape.count, shape.count - 1);
    }
    added |= 1U << dim;
  }
  int64_t strides[CN_MAX_RANK];
  int64_t span = 1;
  for (int dim = shape.count - 1, own = x->rank - 1; dim >= 0; dim--) {
    shape.at[dim] = cn_has_dim(added, dim) ? 1 : x->shape[own];
    strides[dim] = cn_has_dim(added, dim) ? span : x->strides[own--];
    span = strides[dim] * shape.at[dim];
  }
  return regrouped(cx, x, &shape, strides);
}
