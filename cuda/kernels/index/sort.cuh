#ifndef CN_CUDA_SORT_CUH
#define CN_CUDA_SORT_CUH

#include "kernels/numbers.cuh"

struct alignas(PACK_BYTES) SortItem {
  uint64_t key;
  int64_t position;
};

/* Sorts each row of `items` [rows, size] by key, stably. Returns where the result is: in `items`,
 * or in borrowed memory. */
const SortItem *sort_items(const Call &call, SortItem *items, int64_t rows, int64_t size);

#endif
