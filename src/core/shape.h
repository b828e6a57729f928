/* Short lists of sizes, strides or dimensions, passed by value. */
#ifndef CN_CORE_SHAPE_H
#define CN_CORE_SHAPE_H

#include "device/base.h"

typedef struct cn_dims {
  int count;
  int64_t at[CN_MAX_RANK];
} cn_dims;

#define CN_DIMS(...) ((cn_dims){CN_COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

static inline int64_t cn_product(const int64_t *sizes, int count) {
  int64_t product = 1;
  for (int i = 0; i < count; i++) product *= sizes[i];
  return product;
}

static inline bool cn_lists_equal(const int64_t *a, const int64_t *b, int count) {
  for (int i = 0; i < count; i++) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

/* Broadcasts `shape` against the given sizes, aligned at the end. False if they do not agree. */
static inline bool cn_broadcast_into(cn_dims *shape, const int64_t *sizes, int count) {
  int added = count - shape->count;
  if (added > 0) {
    for (int i = count - 1; i >= 0; i--) shape->at[i] = i >= added ? shape->at[i - added] : 1;
    shape->count = count;
  }
  int64_t *aligned = shape->at + shape->count - count;
  for (int i = 0; i < count; i++) {
    if (aligned[i] == 1) aligned[i] = sizes[i];
    if (aligned[i] != sizes[i] && sizes[i] != 1) return false;
  }
  return true;
}

/* The run of elements from the first that a view reaches to the last, counted from its offset. */
typedef struct cn_reach {
  int64_t first, length;
} cn_reach;

static inline cn_reach cn_reach_of(int rank, const int64_t *shape, const int64_t *strides) {
  cn_reach reached = {0, 1};
  for (int dim = 0; dim < rank; dim++) {
    int64_t reach = strides[dim] * (shape[dim] - 1);
    reached.first += cn_min(reach, 0);
    reached.length += cn_max(reach, -reach);
  }
  return reached;
}

#endif
