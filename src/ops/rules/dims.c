/* Checks on dimensions, shapes and dtypes that many ops share. */
#include "ops/ops.h"

int cn_dim(cn_ctx *cx, const cn_tensor *x, int64_t dim) {
  if (cn_failed(cx)) return 0;
  int rank = x->rank ? x->rank : 1;
  if (dim >= -rank && dim < rank) return (int)(dim < 0 ? dim + rank : dim);
  cn_report(cx, CN_ERR_DIM, "dimension %" PRId64 " does not exist in shape %s; use %d to %d.", dim,
            CN_SHAPE(x), -rank, rank - 1);
  return 0;
}

cn_dim_set cn_dim_set_of(cn_ctx *cx, const cn_tensor *x, const cn_dims *dims) {
  if (cn_failed(cx)) return 0;
  cn_dim_set all = cn_dim_range(0, x->rank);
  if (!dims) return all;
  cn_dim_set set = 0;
  for (int i = 0; i < dims->count; i++) set |= 1U << cn_dim(cx, x, dims->at[i]);
  return set & all;
}

bool cn_broadcasts_to(const cn_tensor *x, const cn_dims *shape) {
  int added = shape->count - x->rank;
  bool fits = added >= 0;
  for (int dim = 0; fits && dim < x->rank; dim++)
    fits = x->shape[dim] == 1 || x->shape[dim] == shape->at[added + dim];
  return fits;
}

bool cn_require_rank(cn_ctx *cx, const cn_tensor *x, const char *role, int least, int most) {
  if (cn_failed(cx)) return false;
  if (x->rank >= least && x->rank <= most) return true;
  const char *bound = x->rank < least ? "at least " : "at most ";
  int limit = x->rank < least ? least : most;
  cn_report(cx, CN_ERR_SHAPE, "%s must have %s%d dimension%s, but its shape is %s.", role,
            least == most ? "" : bound, limit, limit == 1 ? "" : "s", CN_SHAPE(x));
  return false;
}

bool cn_require_room(cn_ctx *cx, int rank) {
  if (rank > CN_MAX_RANK)
    cn_report(cx, CN_ERR_SIZE, "the result would have %d dimensions; the limit is %d.", rank,
              CN_MAX_RANK);
  return !cn_failed(cx);
}

bool cn_require_int32_size(cn_ctx *cx, int64_t size) {
  if (size > INT32_MAX)
    cn_report(cx, CN_ERR_SIZE, "positions among %" PRId64 " elements do not fit in int32.", size);
  return !cn_failed(cx);
}

bool cn_require_float(cn_ctx *cx, cn_dtype dtype, const char *role) {
  if (!cn_is_float(dtype))
    cn_report(cx, CN_ERR_TYPE, "%s must have a float dtype. Use toDtype(\"float32\").", role);
  return !cn_failed(cx);
}

cn_extent cn_extent_around(const cn_tensor *x, int dim) {
  return (cn_extent){cn_product(x->shape, dim), x->shape[dim],
                     cn_product(x->shape + dim + 1, x->rank - dim - 1)};
}
