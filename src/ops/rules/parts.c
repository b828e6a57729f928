#include "ops/rules/parts.h"

#include <stdlib.h>

#include "ops/ops.h"

CN_RULE(assemble);
CN_RULE(extract);

/* Beyond this many, a view's parts are not worth comparing with each other. */
enum { MOST_FORWARDED = 8 };

struct cn_parts {
  cn_tensor *whole; /* Whose gradient they belong to. The pass keeps it alive. */
  cn_tensor **grads;
  cn_region *regions;
  size_t count, grad_capacity, region_capacity;
};

cn_region cn_whole_region(const cn_tensor *model) {
  cn_region region = {0};
  int64_t span = 1;
  for (int dim = model->rank - 1; dim >= 0; dim--) {
    region.strides[dim] = span;
    span *= cn_max(model->shape[dim], 1);
  }
  return region;
}

/* `whole` is dense. */
static cn_tensor *view_of(cn_ctx *cx, cn_tensor *whole, const cn_tensor *part,
                          const cn_region *region) {
  if (cn_failed(cx)) return NULL;
  return cn_alias(cx, whole, part->rank, part->shape, region->strides,
                  whole->offset + region->offset);
}

/* ---- The two ops that are each other's derivative. */

static cn_tensor *extract(cn_ctx *cx, cn_tensor *whole, const cn_tensor *part,
                          const cn_region *region) {
  return cn_record(cx, view_of(cx, whole, part, region), &extract_rule, CN_INPUTS(whole),
                   CN_ATTRS(*region));
}

static void extract_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_give_part(cx, vjp, vjp->grad, vjp->node->attrs);
}

static cn_tensor *extract_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor *tangent = cn_tangent(jvp, 0);
  return extract(cx, cn_dense_as(cx, tangent, tangent->dtype), jvp->out, jvp->attrs);
}

/* Zeros, to which the parts are added in order. A NULL part adds nothing. */
static cn_tensor *assemble(cn_ctx *cx, cn_blueprint plan, cn_tensor *const *parts,
                           const cn_region *regions, int count) {
  cn_tensor *whole = cn_full(cx, plan, 0);
  for (int i = 0; i < count; i++) {
    if (parts[i]) cn_add_into(cx, view_of(cx, whole, parts[i], &regions[i]), parts[i]);
  }
  return cn_record(cx, whole, &assemble_rule, parts, count, regions,
                   (size_t)count * sizeof *regions);
}

static void assemble_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const cn_region *regions = vjp->node->attrs;
  cn_tensor *grad = cn_dense_grad(cx, vjp);
  for (int i = 0; i < vjp->node->input_count; i++)
    CN_GIVE(cx, vjp, i, extract(cx, grad, cn_input(vjp, i), &regions[i]));
}

static cn_tensor *assemble_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor **tangents = cn_malloc(cx, (size_t)jvp->input_count * sizeof(cn_tensor *));
  if (!tangents) return NULL;
  for (int i = 0; i < jvp->input_count; i++)
    tangents[i] = jvp->inputs[i] ? cn_tangent(jvp, i) : NULL;
  cn_tensor *whole = assemble(cx, cn_blueprint_of(jvp->out, cn_shape_of(jvp->out)), tangents,
                              jvp->attrs, jvp->input_count);
  free(tangents);
  return whole;
}

/* ---- Waiting */

static void append(cn_ctx *cx, cn_parts *parts, cn_tensor *grad, const cn_region *region) {
  if (cn_failed(cx) ||
      !cn_reserve(cx, &parts->grads, &parts->grad_capacity, parts->count, sizeof(cn_tensor *)) ||
      !cn_reserve(cx, &parts->regions, &parts->region_capacity, parts->count, sizeof *region))
    return;
  parts->grads[parts->count] = cn_retain(grad);
  parts->regions[parts->count++] = *region;
}

/* What has arrived so far becomes the first part, so that the order of the additions stays. */
static bool start_waiting(cn_ctx *cx, cn_gradient_sum *sum, cn_tensor *whole) {
  sum->parts = cn_malloc(cx, sizeof *sum->parts);
  if (!sum->parts) return false;
  *sum->parts = (cn_parts){.whole = whole};
  if (!sum->total) return true;
  cn_region all = cn_whole_region(whole);
  append(cx, sum->parts, sum->total, &all);
  cn_replace_total(cx, sum, NULL);
  return !cn_failed(cx);
}

void cn_give_part(cn_ctx *cx, const cn_vjp_call *vjp, cn_tensor *part, const cn_region *region) {
  if (cn_failed(cx) || !cn_wants(vjp, 0)) return;
  cn_gradient_sum *sum = vjp->sums[0];
  cn_tensor *whole = vjp->node->inputs[0].tensor;
  part = cn_transfer(cx, part, whole->pool);
  cn_tensor *total = sum->total ? cn_accumulator(cx, vjp, 0, cn_gradient_dtype(whole)) : NULL;
  if (total) {
    cn_add_into(cx, view_of(cx, total, part, region), part);
  } else if (!cn_failed(cx) && (sum->parts || start_waiting(cx, sum, whole))) {
    append(cx, sum->parts, part, region);
    bool may_go_on =
        whole->node && whole->node->rule->locate && sum->parts->count <= MOST_FORWARDED;
    if (!may_go_on && !cn_is_tracking(cx)) cn_settle_parts(cx, sum);
  }
}

void cn_settle_parts(cn_ctx *cx, cn_gradient_sum *sum) {
  const cn_parts *parts = sum->parts;
  if (!parts) return;
  cn_blueprint plan = {parts->whole->pool, cn_gradient_dtype(parts->whole),
                       cn_shape_of(parts->whole)};
  /* Only a total that nothing else holds can be added to in place. */
  cn_scope scope = cn_scope_open(cx);
  cn_replace_total(cx, sum, assemble(cx, plan, parts->grads, parts->regions, (int)parts->count));
  cn_scope_close(cx, scope, NULL);
  cn_drop_parts(cx, sum);
}

void cn_drop_parts(cn_ctx *cx, cn_gradient_sum *sum) {
  if (!sum->parts) return;
  for (size_t i = 0; i < sum->parts->count; i++) cn_release(cx, sum->parts->grads[i]);
  free(sum->parts->grads);
  free(sum->parts->regions);
  free(sum->parts);
  sum->parts = NULL;
}

/* ---- Passing through a view */

/* The range of positions that a part covers along each dimension. */
typedef struct bounds {
  int64_t low[CN_MAX_RANK], high[CN_MAX_RANK];
} bounds;

static cn_dims position_of(const cn_tensor *view, int64_t offset) {
  cn_dims position = {.count = view->rank};
  for (int dim = view->rank - 1; dim >= 0; offset /= view->shape[dim--])
    position.at[dim] = offset % view->shape[dim];
  return position;
}

/* Turns a region on a view into one on what it views. False if a dimension of the part wraps
 * around one of the view, as it may after a reshape, since no strides can describe that. */
static bool relocate(const cn_tensor *view, const cn_tensor *part, cn_region *region,
                     bounds *covered) {
  if (part->numel == 0) return false;
  cn_region outer = view->node->rule->locate(view), moved = {outer.offset};
  cn_dims first = position_of(view, region->offset);
  for (int dim = 0; dim < view->rank; dim++) {
    covered->low[dim] = covered->high[dim] = first.at[dim];
    moved.offset += first.at[dim] * outer.strides[dim];
  }
  for (int own = 0; own < part->rank; own++) {
    if (part->shape[own] == 1) continue;
    cn_dims next = position_of(view, region->offset + region->strides[own]);
    for (int dim = 0; dim < view->rank; dim++) {
      int64_t step = next.at[dim] - first.at[dim];
      (step < 0 ? covered->low : covered->high)[dim] += step * (part->shape[own] - 1);
      if (covered->low[dim] < 0 || covered->high[dim] >= view->shape[dim]) return false;
      moved.strides[own] += step * outer.strides[dim];
    }
  }
  *region = moved;
  return true;
}

static bool overlap(const bounds *a, const bounds *b, int rank) {
  for (int dim = 0; dim < rank; dim++) {
    if (a->high[dim] < b->low[dim] || b->high[dim] < a->low[dim]) return false;
  }
  return true;
}

void cn_forward_parts(cn_ctx *cx, cn_gradient_sum *sum, cn_gradient_sum *viewed) {
  const cn_parts *parts = sum->parts;
  cn_tensor *view = parts->whole;
  if (!view->node->rule->locate || parts->count > MOST_FORWARDED) return;
  cn_region regions[MOST_FORWARDED];
  bounds covered[MOST_FORWARDED] = {0};
  for (size_t i = 0; i < parts->count; i++) {
    regions[i] = parts->regions[i];
    if (!relocate(view, parts->grads[i], &regions[i], &covered[i])) return;
    /* Overlapping parts would round differently if the view's `.grad` were summed first. */
    for (size_t earlier = 0; earlier < i; earlier++) {
      if (overlap(&covered[earlier], &covered[i], view->rank)) return;
    }
  }
  cn_vjp_call vjp = {view->node, view, NULL, &viewed};
  for (size_t i = 0; i < parts->count; i++) {
    /* A view of the sum that outlived its use would keep the next part from being added in place.
     */
    cn_scope scope = cn_scope_open(cx);
    cn_give_part(cx, &vjp, parts->grads[i], &regions[i]);
    cn_scope_close(cx, scope, NULL);
  }
  cn_drop_parts(cx, sum);
}
