/* Ops that pick or place elements by their positions, or find those positions. */
#ifndef CN_OPS_INDEX_H
#define CN_OPS_INDEX_H

#include "ops/rules/rules.h"

/* ---- take.c. Indices may be on the CPU while x is not. */

/* A private int64 copy, since scripts refill one array with the indices of every batch. */
cn_tensor *cn_checked_indices(cn_ctx *cx, cn_tensor *indices, int64_t size, bool from_end);
/* The same for one dimension of x, and on its device. */
cn_tensor *cn_positions_in(cn_ctx *cx, const cn_tensor *x, int dim, cn_tensor *indices,
                           bool from_end);
/* Takes entries of the first dimension. */
cn_tensor *cn_index(cn_ctx *cx, cn_tensor *x, cn_tensor *indices);
/* In the result, the dimensions of `indices` stand in place of `dim`. */
cn_tensor *cn_take_slices(cn_ctx *cx, cn_tensor *x, int dim, cn_tensor *indices, bool from_end);
/* The same, at checked positions. */
cn_tensor *cn_take_at(cn_ctx *cx, cn_tensor *x, int dim, cn_tensor *positions);
/* For these two, `indices` has the shape of the values, and that of x in all but `dim`. */
cn_tensor *cn_take_elements(cn_ctx *cx, cn_tensor *x, int dim, cn_tensor *indices);
cn_tensor *cn_put_elements(cn_ctx *cx, cn_tensor *x, int dim, cn_tensor *indices, cn_tensor *values,
                           bool overwrite);
/* Records `out`, which a kernel has already made, as cn_take_elements of x at checked positions. */
cn_tensor *cn_record_as_taken(cn_ctx *cx, cn_tensor *out, cn_tensor *x, int dim,
                              cn_tensor *positions);

/* ---- sort.c */

cn_tensor *cn_sort(cn_ctx *cx, cn_tensor *x, int64_t dim, bool descending);
cn_tensor *cn_topk(cn_ctx *cx, cn_tensor *x, int64_t k, int64_t dim, bool largest);
/* These two give int32 positions, and are not recorded. */
cn_tensor *cn_argsort(cn_ctx *cx, cn_tensor *x, int64_t dim, bool descending);
cn_tensor *cn_topk_indices(cn_ctx *cx, cn_tensor *x, int64_t k, int64_t dim, bool largest);

/* ---- median.c. Of two in the middle it is the lower, and a NaN wins. */

/* Of all the elements. Those that equal it share the gradient. */
cn_tensor *cn_median(cn_ctx *cx, cn_tensor *x);
/* int32, and of size 1 along `dim`. Not recorded. */
cn_tensor *cn_median_indices(cn_ctx *cx, cn_tensor *x, int64_t dim);

/* ---- counted.c. A result's size depends on values, so these wait for the device. */

/* int32 [count, rank]. Not recorded. */
cn_tensor *cn_nonzero(cn_ctx *cx, cn_tensor *x);
cn_tensor *cn_masked_select(cn_ctx *cx, cn_tensor *x, cn_tensor *mask);
/* `repeats` has one count for all the entries of a dimension, or one for each. */
cn_tensor *cn_repeat_interleave(cn_ctx *cx, cn_tensor *x, cn_tensor *repeats, int dim);

/* ---- write.c. These overwrite elements that other tensors may show. No earlier gradient changes,
 * and nothing is recorded. The values are broadcast, converted and moved to the target's device. */

void cn_write(cn_ctx *cx, cn_tensor *target, cn_tensor *values);
/* At the places that the indices name together, one for each of the first `count` dimensions. */
void cn_write_at(cn_ctx *cx, cn_tensor *target, cn_tensor *const *indices, int count,
                 cn_tensor *values, bool accumulates);

/* ---- gather.c. An index may be smaller than the other operands. */

cn_tensor *cn_gather(cn_ctx *cx, cn_tensor *x, int64_t dim, cn_tensor *index);
/* Adds unless `overwrite`. A scalar source goes to every position. */
cn_tensor *cn_scatter(cn_ctx *cx, cn_tensor *x, int64_t dim, cn_tensor *index, cn_tensor *source,
                      bool overwrite);
cn_tensor *cn_index_select(cn_ctx *cx, cn_tensor *x, int64_t dim, cn_tensor *index);
/* -1 classes means one more than the largest index. Not recorded. */
cn_tensor *cn_one_hot(cn_ctx *cx, cn_tensor *indices, int64_t classes);

#endif
