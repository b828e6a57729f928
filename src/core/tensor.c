#include "core/tensor.h"

#include <stdlib.h>

#include "core/dual.h"
#include "core/graph.h"

/* The element count, or -1 after a failure. */
static int64_t checked_numel(cn_ctx *cx, int rank, const int64_t *shape) {
  int64_t nonzero_product = 1; /* Bounds the strides of an empty tensor too. */
  bool empty = false;
  for (int dim = 0; dim < rank; dim++) {
    if (shape[dim] < 0) {
      cn_report(cx, CN_ERR_SIZE, "shape %s has a negative size.", cn_list_text(shape, rank).text);
      return -1;
    }
    empty = empty || shape[dim] == 0;
    if (__builtin_mul_overflow(nonzero_product, cn_max(shape[dim], 1), &nonzero_product) ||
        nonzero_product > CN_MAX_ELEMENTS) {
      cn_report(cx, CN_ERR_SIZE, "shape %s is too large: the limit is 2^48 elements.",
                cn_list_text(shape, rank).text);
      return -1;
    }
  }
  return empty ? 0 : nonzero_product;
}

static size_t tensor_bytes(int rank) {
  return sizeof(cn_tensor) + 2 * (size_t)rank * sizeof(int64_t);
}

/* A row-major tensor in the innermost scope, as yet without storage. */
static cn_tensor *new_tensor(cn_ctx *cx, cn_pool *pool, cn_dtype dtype, int rank,
                             const int64_t *shape) {
  if (cn_failed(cx)) return NULL;
  int64_t numel = checked_numel(cx, rank, shape);
  if (numel < 0) return NULL;
  cn_tensor *tensor = cn_new_block(cx, tensor_bytes(rank));
  if (!tensor) return NULL;
  *tensor = (cn_tensor){.pool = pool, .numel = numel, .dtype = dtype, .rank = rank};
  tensor->strides = tensor->shape + rank;
  int64_t stride = 1;
  for (int dim = rank - 1; dim >= 0; dim--) {
    tensor->shape[dim] = shape[dim];
    tensor->strides[dim] = stride;
    stride *= shape[dim];
  }
  if (!cn_hold(cx, tensor)) {
    free(tensor);
    return NULL;
  }
  cx->tensor_count++;
  return tensor;
}

cn_tensor *cn_empty(cn_ctx *cx, cn_pool *pool, cn_dtype dtype, int rank, const int64_t *shape) {
  cn_tensor *tensor = new_tensor(cx, pool, dtype, rank, shape);
  if (!tensor) return NULL;
  tensor->storage = cn_storage_new(cx, pool, (size_t)tensor->numel * cn_dtype_size(dtype));
  if (tensor->storage) return tensor;
  if (cx->error.code != CN_ERR_MEMORY) return NULL;
  size_t length = strlen(cx->error.message);
  snprintf(cx->error.message + length, sizeof cx->error.message - length, " The shape is %s.",
           CN_SHAPE(tensor));
  return NULL;
}

cn_tensor *cn_empty_like(cn_ctx *cx, const cn_tensor *model) {
  if (cn_failed(cx)) return NULL;
  return cn_empty(cx, model->pool, model->dtype, model->rank, model->shape);
}

cn_tensor *cn_constant(cn_ctx *cx, cn_pool *pool, cn_dtype dtype, int rank, const int64_t *shape,
                       double value) {
  cn_tensor *tensor = new_tensor(cx, pool, dtype, rank, shape);
  if (tensor) tensor->constant = value;
  return tensor;
}

cn_tensor *cn_number(cn_ctx *cx, const cn_tensor *model, double value) {
  if (cn_failed(cx)) return NULL;
  return cn_constant(cx, model->pool, model->dtype, 0, NULL, value);
}

cn_tensor *cn_alias(cn_ctx *cx, const cn_tensor *base, int rank, const int64_t *shape,
                    const int64_t *strides, int64_t offset) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *view = new_tensor(cx, base->pool, base->dtype, rank, shape);
  if (!view) return NULL;
  view->storage = base->storage;
  if (view->storage) view->storage->refs++;
  view->constant = base->constant;
  view->offset = offset;
  view->is_view = true;
  for (int dim = 0; strides && dim < rank; dim++) view->strides[dim] = strides[dim];
  return view;
}

cn_tensor *cn_tensor_over(cn_ctx *cx, cn_storage *storage, cn_dtype dtype) {
  if (!storage) return NULL;
  int64_t length = (int64_t)(storage->bytes / cn_dtype_size(dtype));
  cn_tensor *tensor = new_tensor(cx, storage->pool, dtype, 1, &length);
  if (tensor) {
    tensor->storage = storage;
  } else {
    cn_storage_release(cx, storage);
  }
  return tensor;
}

cn_tensor *cn_check_bounds(cn_ctx *cx, cn_tensor *view) {
  if (cn_failed(cx)) return NULL;
  int64_t length = cn_storage_length(view);
  /* Doubles cannot overflow here, and are exact wherever the answer is close. */
  double first = (double)view->offset;
  double last = first;
  bool sane = view->offset >= 0 && view->offset <= CN_MAX_ELEMENTS;
  for (int dim = 0; dim < view->rank; dim++) {
    double reach = (double)view->strides[dim] * (double)(view->shape[dim] - 1);
    *(reach < 0 ? &first : &last) += reach;
    sane = sane && llabs(view->strides[dim]) <= CN_MAX_ELEMENTS && fabs(reach) <= CN_MAX_ELEMENTS;
  }
  if (sane && (view->numel == 0 || (first >= 0 && last < (double)length))) return view;
  return cn_fail(cx, CN_ERR_BOUNDS,
                 "shape %s with strides %s and offset %" PRId64
                 " reaches outside a buffer of %" PRId64 " elements.",
                 CN_SHAPE(view), cn_list_text(view->strides, view->rank).text, view->offset,
                 length);
}

void cn_rebind(cn_ctx *cx, cn_tensor *target, const cn_tensor *source) {
  if (target->slot) cx->host.rebind(cx, target);
  cn_storage *previous = target->storage;
  target->storage = source->storage;
  if (target->storage) target->storage->refs++;
  cn_storage_release(cx, previous);
  target->pool = source->pool;
  target->constant = source->constant;
  target->dtype = source->dtype;
  target->offset = source->offset;
  target->is_view = false;
  for (int dim = 0; dim < target->rank; dim++) target->strides[dim] = source->strides[dim];
}

static void free_elements(cn_ctx *cx, cn_tensor *tensor) {
  if (!tensor->storage || (tensor->node && tensor->node->saved_out)) return;
  cx->freed.refs++;
  cn_storage_release(cx, tensor->storage);
  tensor->storage = &cx->freed;
}

/* Drops one reference, and puts the tensor on the list if that was its last. */
static cn_tensor *drop(cn_ctx *cx, cn_tensor *tensor, cn_tensor *dying) {
  if (!tensor || --tensor->refs > tensor->edge_refs) return dying;
  if (tensor->refs > 0) {
    free_elements(cx, tensor);
    return dying;
  }
  tensor->next_dying = dying;
  return tensor;
}

static cn_tensor *empty_node(cn_ctx *cx, const cn_node *node, cn_tensor *dying) {
  for (int i = 0; i < node->input_count; i++) {
    const cn_edge *edge = &node->inputs[i];
    if (edge->tensor && !cn_edge_keeps_elements(edge)) edge->tensor->edge_refs--;
    dying = drop(cx, edge->tensor, dying);
    cn_release_saved(cx, edge->saved);
  }
  cn_release_saved(cx, node->saved_out);
  return dying;
}

static void free_dying(cn_ctx *cx, cn_tensor *dying) {
  while (dying) {
    cn_tensor *tensor = dying;
    dying = tensor->next_dying;
    if (tensor->node) {
      dying = empty_node(cx, tensor->node, dying);
      cn_return_block(&cx->blocks, tensor->node, tensor->node->bytes);
    }
    while (tensor->duals) dying = drop(cx, cn_remove_dual(cx, tensor->duals), dying);
    cn_storage_release(cx, tensor->storage);
    cn_return_block(&cx->blocks, tensor, tensor_bytes(tensor->rank));
    cx->tensor_count--;
  }
}

void cn_release(cn_ctx *cx, cn_tensor *tensor) {
  free_dying(cx, drop(cx, tensor, NULL));
}

void cn_release_graph(cn_ctx *cx, cn_tensor *root) {
  static const cn_rule released = {0};
  cn_node *node = root->node;
  cn_tensor *dying = empty_node(cx, node, NULL);
  node->rule = &released;
  node->input_count = 0;
  node->saved_out = NULL;
  free_dying(cx, dying);
}

cn_tensor *cn_scope_close(cn_ctx *cx, cn_scope scope, cn_tensor *result) {
  if (cn_failed(cx)) result = NULL;
  cn_retain(result);
  while (cx->scoped_count > scope) cn_release(cx, cx->scoped[--cx->scoped_count]);
  if (!cn_hold(cx, result)) {
    cn_release(cx, result);
    return NULL;
  }
  result->refs--; /* The scope has its own reference now. */
  return result;
}
