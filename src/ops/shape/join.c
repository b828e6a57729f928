/* Joining any number of tensors in one pass. */
#include "ops/ops.h"

CN_RULE(cat);

static void cat_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  int dim = *(const int *)vjp->node->attrs;
  int64_t start = 0;
  for (int i = 0; i < vjp->node->input_count; i++) {
    int64_t size = cn_input(vjp, i)->shape[dim];
    CN_GIVE(cx, vjp, i, cn_narrow(cx, vjp->grad, dim, start, size, 1));
    start += size;
  }
}

static cn_tensor *cat_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor **tangents = cn_malloc(cx, (size_t)jvp->input_count * sizeof(cn_tensor *));
  if (!tangents) return NULL;
  for (int i = 0; i < jvp->input_count; i++) tangents[i] = cn_tangent_or_zero(cx, jvp, i);
  cn_tensor *joined = cn_cat(cx, tangents, jvp->input_count, *(const int *)jvp->attrs);
  free(tangents);
  return joined;
}

static bool differ_only_along(const cn_tensor *a, const cn_tensor *b, int free_dim) {
  bool agree = a->rank == b->rank;
  for (int dim = 0; agree && dim < a->rank; dim++)
    agree = dim == free_dim || a->shape[dim] == b->shape[dim];
  return agree;
}

cn_tensor *cn_cat(cn_ctx *cx, cn_tensor *const *parts, int count, int64_t dim) {
  if (cn_failed(cx) || !cn_require_rank(cx, parts[0], "the tensor", 1, CN_MAX_RANK)) return NULL;
  int along = cn_dim(cx, parts[0], dim);
  cn_blueprint plan = cn_blueprint_of(parts[0], cn_shape_of(parts[0]));
  for (int i = 1; i < count; i++) {
    if (!differ_only_along(parts[0], parts[i], along)) {
      return cn_fail(cx, CN_ERR_SHAPE,
                     "cannot join shapes %s and %s: they must agree in every dimension but %d.",
                     CN_SHAPE(parts[0]), CN_SHAPE(parts[i]), along);
    }
    plan.shape.at[along] = cn_min(plan.shape.at[along] + parts[i]->shape[along], INT64_MAX / 2);
    plan.dtype = cn_promote(plan.dtype, parts[i]->dtype);
  }
  cn_tensor *out = cn_allocate(cx, plan);
  int64_t start = 0;
  for (int i = 0; i < count && !cn_failed(cx); i++) {
    cn_copy_into(cx, cn_narrow(cx, out, along, start, parts[i]->shape[along], 1), parts[i]);
    start += parts[i]->shape[along];
  }
  return cn_record(cx, out, &cat_rule, parts, count, CN_ATTRS(along));
}

cn_tensor *cn_stack(cn_ctx *cx, cn_tensor **parts, int count, int64_t dim) {
  if (cn_failed(cx)) return NULL;
  for (int i = 1; i < count; i++) {
    if (!cn_same_shape(parts[0], parts[i])) {
      return cn_fail(cx, CN_ERR_SHAPE,
                     "all shapes must be equal, but tensor 0 has %s and tensor %d has %s.",
                     CN_SHAPE(parts[0]), i, CN_SHAPE(parts[i]));
    }
  }
  for (int i = 0; i < count; i++) parts[i] = cn_unsqueeze(cx, parts[i], CN_DIMS(dim));
  return cn_cat(cx, parts, count, dim);
}
