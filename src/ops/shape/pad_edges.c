/* Reflect and replicate padding, as views of a tensor joined to it one dimension at a time. */
#include "ops/ops.h"

/* The `count` elements that go before x along a dimension, if the margin leads, or after it. */
static cn_tensor *margin(cn_ctx *cx, cn_tensor *x, int dim, bool leads, int64_t count,
                         bool reflects) {
  int64_t last = x->shape[dim] - 1;
  if (reflects) return cn_narrow(cx, x, dim, leads ? count : last - 1, count, -1);
  cn_dims shape = cn_shape_of(x);
  shape.at[dim] = count;
  return cn_expand(cx, cn_narrow(cx, x, dim, leads ? 0 : last, 1, 1), shape);
}

/* It crops last, since a margin may show elements that are cropped from the other side. */
static cn_tensor *pad_dim(cn_ctx *cx, cn_tensor *x, int dim, int64_t before, int64_t after,
                          bool reflects) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *parts[3];
  int count = 0;
  if (before > 0) parts[count++] = margin(cx, x, dim, true, before, reflects);
  parts[count++] = x;
  if (after > 0) parts[count++] = margin(cx, x, dim, false, after, reflects);
  cn_tensor *padded = count > 1 ? cn_cat(cx, parts, count, dim) : x;
  if (before >= 0 && after >= 0) return padded;
  return cn_narrow(cx, padded, dim, cn_max(-before, 0), x->shape[dim] + before + after, 1);
}

static void check_amounts(cn_ctx *cx, const cn_tensor *x, int dim, int64_t before, int64_t after,
                          bool reflects) {
  int64_t size = x->shape[dim], widest = cn_max(before, after);
  const char *fault = NULL;
  if (widest > 0 && size == 0) {
    fault = "needs an edge, but there are no elements in";
  } else if (widest > 0 && reflects && widest >= size) {
    fault = "cannot be reflected: each must be less than the size of";
  } else if (size + before + after < cn_min(size, 1)) {
    fault = "leaves nothing of";
  }
  if (fault) {
    cn_report(cx, CN_ERR_SIZE,
              "padding of %" PRId64 " and %" PRId64 " %s dimension %d in shape %s.", before, after,
              fault, dim, CN_SHAPE(x));
  }
}

cn_tensor *cn_pad_edges(cn_ctx *cx, cn_tensor *x, const int64_t *amounts, int count,
                        bool reflects) {
  if (cn_failed(cx)) return NULL;
  if (count % 2 != 0 || count > 2 * x->rank) {
    return cn_fail(cx, CN_ERR_VALUE,
                   "the amounts come in pairs, at most one for each dimension of shape %s, but "
                   "there are %d.",
                   CN_SHAPE(x), count);
  }
  cn_tensor *padded = x;
  for (int dim = x->rank - 1, pair = 0; pair < count; dim--, pair += 2) {
    check_amounts(cx, x, dim, amounts[pair], amounts[pair + 1], reflects);
    padded = pad_dim(cx, padded, dim, amounts[pair], amounts[pair + 1], reflects);
  }
  if (cn_failed(cx)) return NULL;
  return padded->storage == x->storage ? cn_clone(cx, padded) : cn_contiguous(cx, padded);
}
