/* A tensor is a strided view of a storage, with its place in the graph. */
#ifndef CN_CORE_TENSOR_H
#define CN_CORE_TENSOR_H

#include "core/context.h"
#include "core/shape.h"

typedef struct cn_node cn_node;

/* How far a script has taken over a tensor's part in the backward pass. */
typedef enum cn_scripting { CN_UNSCRIPTED, CN_GRAPH_READ, CN_GRAPH_ASSIGNED } cn_scripting;

struct cn_tensor {
  int64_t refs;
  /* Those of `refs` that need only its place in the graph. Once all do, it gives up its storage. */
  int64_t edge_refs;
  cn_pool *pool;       /* Says which device it is on. */
  cn_storage *storage; /* NULL when every element is `constant`. */
  double constant;
  cn_node *node;         /* The op that made it, if that was recorded. */
  struct cn_dual *duals; /* Its tangents, in forward mode. */
  cn_tensor *next_dying;
  int64_t offset, numel;
  int32_t slot;       /* Of the script's handle on it; 0 if there is none. */
  int32_t first_slot; /* The one that it got as an op's result, if it was one. */
  cn_dtype dtype;
  cn_scripting scripting;
  bool requires_grad;
  bool is_view;       /* It shows another tensor's elements, so writing to it must change those. */
  bool ignores_marks; /* It shows a sparse storage as it lies; see sparse.h. */
  int rank;
  int64_t *strides;
  int64_t shape[]; /* Fixed for life; `replace` changes only the storage, strides and dtype. */
};

/* A dense, uninitialized tensor. Fails on sizes that are negative or too large. */
cn_tensor *cn_empty(cn_ctx *cx, cn_pool *pool, cn_dtype dtype, int rank, const int64_t *shape);
cn_tensor *cn_empty_like(cn_ctx *cx, const cn_tensor *model);
/* A tensor with no memory whose elements all equal `value`. It is not rounded to the dtype, so a
 * float16 can be divided by a count that no float16 holds. */
cn_tensor *cn_constant(cn_ctx *cx, cn_pool *pool, cn_dtype dtype, int rank, const int64_t *shape,
                       double value);
/* A 0-d constant with the dtype and device of `model`. */
cn_tensor *cn_number(cn_ctx *cx, const cn_tensor *model, double value);
/* An unrecorded view of `base`'s storage. NULL strides mean row-major. The caller keeps it inside
 * the storage, or calls cn_check_bounds. */
cn_tensor *cn_alias(cn_ctx *cx, const cn_tensor *base, int rank, const int64_t *shape,
                    const int64_t *strides, int64_t offset);
/* A vector over all of a storage, which it takes over. */
cn_tensor *cn_tensor_over(cn_ctx *cx, cn_storage *storage, cn_dtype dtype);
/* Fails if an element of the view would lie outside its storage. */
cn_tensor *cn_check_bounds(cn_ctx *cx, cn_tensor *view);
/* Points `target` at the elements of `source`, which has the same shape, and tells the host. A
 * tensor that was overwritten in place is its own source. */
void cn_rebind(cn_ctx *cx, cn_tensor *target, const cn_tensor *source);

static inline cn_tensor *cn_retain(cn_tensor *tensor) {
  if (tensor) tensor->refs++;
  return tensor;
}
/* Frees a graph of any depth without recursion. */
void cn_release(cn_ctx *cx, cn_tensor *tensor);
/* The same pair, for a holder that will never read the elements. */
static inline cn_tensor *cn_retain_for_edge(cn_tensor *tensor) {
  tensor->edge_refs++;
  return cn_retain(tensor);
}
static inline void cn_release_for_edge(cn_ctx *cx, cn_tensor *tensor) {
  tensor->edge_refs--;
  cn_release(cx, tensor);
}

static inline bool cn_has_elements(const cn_ctx *cx, const cn_tensor *tensor) {
  return tensor->storage != &cx->freed;
}
static inline bool cn_require_elements(cn_ctx *cx, const cn_tensor *tensor) {
  if (cn_has_elements(cx, tensor)) return true;
  cn_report(cx, CN_ERR_GRAPH,
            "the elements of an intermediate of shape %s were freed, because the script had "
            "dropped it and no derivative reads it. To read it later, keep it in a variable.",
            cn_list_text(tensor->shape, tensor->rank).text);
  return false;
}

typedef size_t cn_scope;
static inline cn_scope cn_scope_open(const cn_ctx *cx) {
  return cx->scoped_count;
}
/* Releases what was made since the scope opened, and hands `result` to the enclosing scope. */
cn_tensor *cn_scope_close(cn_ctx *cx, cn_scope scope, cn_tensor *result);
/* Keeps a tensor alive until the innermost scope closes. */
static inline cn_tensor *cn_hold(cn_ctx *cx, cn_tensor *tensor) {
  if (!tensor) return NULL;
  if (cx->scoped_count == cx->scoped_capacity &&
      !cn_reserve(cx, &cx->scoped, &cx->scoped_capacity, cx->scoped_count, sizeof(cn_tensor *))) {
    return NULL;
  }
  cx->scoped[cx->scoped_count++] = tensor;
  return cn_retain(tensor);
}

static inline bool cn_has_row_major_strides(const cn_tensor *tensor, bool skip_unit_dims) {
  int64_t expected = 1;
  for (int dim = tensor->rank - 1; dim >= 0; dim--) {
    if (skip_unit_dims && tensor->shape[dim] == 1) continue;
    if (tensor->strides[dim] != expected) return false;
    expected *= tensor->shape[dim];
  }
  return true;
}

/* Row-major with no gaps, whatever the strides of its size-1 dimensions. */
static inline bool cn_is_dense(const cn_tensor *tensor) {
  return tensor->storage && cn_has_row_major_strides(tensor, true);
}

/* Has exactly the row-major strides: what `isContiguous()` means. */
static inline bool cn_is_contiguous(const cn_tensor *tensor) {
  return cn_has_row_major_strides(tensor, false);
}

/* Dense, and the only view of memory that no script has seen. */
static inline bool cn_owns_storage(const cn_tensor *tensor) {
  const cn_storage *storage = tensor->storage;
  return cn_is_dense(tensor) && storage->refs == 1 && !storage->exposure &&
         storage->bytes == (size_t)tensor->numel * cn_dtype_size(tensor->dtype);
}

/* The elements in the whole storage that a tensor views. */
static inline int64_t cn_storage_length(const cn_tensor *tensor) {
  return (int64_t)(tensor->storage->bytes / cn_dtype_size(tensor->dtype));
}

static inline bool cn_same_shape(const cn_tensor *a, const cn_tensor *b) {
  return a->rank == b->rank && cn_lists_equal(a->shape, b->shape, a->rank);
}

static inline cn_dims cn_dims_from(const int64_t *values, int count) {
  cn_dims dims;
  dims.count = count;
  for (int i = 0; i < count; i++) dims.at[i] = values[i];
  return dims;
}

static inline cn_dims cn_shape_of(const cn_tensor *tensor) {
  return cn_dims_from(tensor->shape, tensor->rank);
}

/* For messages, as in ("not %s", CN_SHAPE(x)). */
#define CN_SHAPE(tensor) cn_list_text((tensor)->shape, (tensor)->rank).text
#define CN_LIST(dims) cn_list_text((dims).at, (dims).count).text

#endif
