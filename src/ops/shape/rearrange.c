/* Ops that reverse, rotate or tile a tensor. Each gives a copy. */
#include "ops/ops.h"

cn_tensor *cn_flip(cn_ctx *cx, cn_tensor *x, cn_dims dims) {
  cn_dim_set named = cn_dim_set_of(cx, x, &dims);
  if (cn_failed(cx)) return NULL;
  if (x->rank > 0 && __builtin_popcount(named) != dims.count) {
    return cn_fail(cx, CN_ERR_DIM, "%s names a dimension of shape %s twice.", CN_LIST(dims),
                   CN_SHAPE(x));
  }
  cn_tensor *reversed = x;
  for (int dim = 0; dim < x->rank; dim++) {
    if (cn_has_dim(named, dim))
      reversed = cn_narrow(cx, reversed, dim, x->shape[dim] - 1, x->shape[dim], -1);
  }
  return cn_clone(cx, reversed);
}

static cn_tensor *roll_along(cn_ctx *cx, cn_tensor *x, int64_t shift, int64_t dim) {
  int along = cn_dim(cx, x, dim);
  if (cn_failed(cx) || x->numel <= 1) return cn_clone(cx, x);
  int64_t size = x->shape[along];
  int64_t wrapped = (shift % size + size) % size;
  cn_tensor *parts[] = {cn_narrow(cx, x, along, size - wrapped, wrapped, 1),
                        cn_narrow(cx, x, along, 0, size - wrapped, 1)};
  return cn_cat(cx, parts, 2, along);
}

cn_tensor *cn_roll(cn_ctx *cx, cn_tensor *x, cn_dims shifts, cn_dims dims) {
  if (cn_failed(cx)) return NULL;
  if (shifts.count != cn_max(dims.count, 1)) {
    return cn_fail(cx, CN_ERR_VALUE,
                   "shifts %s do not match dims %s: give one for each, or one with no dims.",
                   CN_LIST(shifts), CN_LIST(dims));
  }
  if (dims.count == 0) {
    cn_tensor *flat = cn_reshape(cx, x, CN_DIMS(x->numel));
    return cn_reshape(cx, roll_along(cx, flat, shifts.at[0], 0), cn_shape_of(x));
  }
  for (int i = 0; i < dims.count; i++) x = roll_along(cx, x, shifts.at[i], dims.at[i]);
  return x;
}

/* Makes a dimension `times` as long, by repeating each of `blocks` equal runs of the elements. */
static cn_tensor *repeat_blocks(cn_ctx *cx, cn_tensor *x, int dim, int64_t blocks, int64_t times) {
  cn_tensor *runs = cn_reshape(cx, x, CN_DIMS(blocks, 1, x->numel / cn_max(blocks, 1)));
  cn_dims shape = cn_shape_of(x);
  shape.at[dim] *= times;
  return cn_reshape(cx, cn_clone(cx, cn_expand(cx, runs, CN_DIMS(-1, times, -1))), shape);
}

/* One dimension at a time, so that no step needs more than three. */
static cn_tensor *repeat_along(cn_ctx *cx, cn_tensor *x, int dim, int64_t times) {
  if (cn_failed(cx) || times == 1) return x;
  return repeat_blocks(cx, x, dim, cn_product(x->shape, dim), times);
}

cn_tensor *cn_repeat_each(cn_ctx *cx, cn_tensor *x, int dim, int64_t times) {
  if (cn_failed(cx)) return NULL;
  if (times < 0 || (double)cn_max(x->numel, x->shape[dim]) * (double)times > CN_MAX_ELEMENTS) {
    return cn_fail(cx, CN_ERR_SIZE,
                   "repeats is %" PRId64
                   ", but must be at least 0 and keep shape %s within 2^48 "
                   "elements.",
                   times, CN_SHAPE(x));
  }
  return repeat_blocks(cx, x, dim, cn_product(x->shape, dim + 1), times);
}

cn_tensor *cn_repeat(cn_ctx *cx, cn_tensor *x, cn_dims times) {
  if (cn_failed(cx)) return NULL;
  if (times.count < x->rank) {
    return cn_fail(cx, CN_ERR_SHAPE, "sizes %s must have an entry for each dimension of shape %s.",
                   CN_LIST(times), CN_SHAPE(x));
  }
  cn_dims padded = {.count = times.count};
  double elements = 1; /* Empty dimensions count as 1, as they do in the limit on any shape. */
  for (int dim = 0, own = x->rank - times.count; dim < times.count; dim++, own++) {
    if (times.at[dim] < 0)
      return cn_fail(cx, CN_ERR_SIZE, "sizes %s must not be negative.", CN_LIST(times));
    padded.at[dim] = own < 0 ? 1 : x->shape[own];
    elements *= fmax(1, (double)padded.at[dim] * (double)times.at[dim]);
  }
  if (elements > CN_MAX_ELEMENTS) {
    return cn_fail(cx, CN_ERR_SIZE, "shape %s repeated %s times passes the limit of 2^48 elements.",
                   CN_SHAPE(x), CN_LIST(times));
  }
  cn_tensor *out = cn_reshape(cx, x, padded);
  /* Emptying comes first, so that nothing is copied only to be dropped. */
  for (int dim = 0; dim < times.count; dim++) {
    if (times.at[dim] == 0) out = cn_narrow(cx, out, dim, 0, 0, 1);
  }
  for (int dim = times.count - 1; dim >= 0; dim--)
    out = repeat_along(cx, out, dim, cn_max(times.at[dim], 1));
  return out && out->storage == x->storage ? cn_clone(cx, out) : out;
}
