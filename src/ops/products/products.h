/* Matrix products and contractions. */
#ifndef CN_OPS_PRODUCTS_H
#define CN_OPS_PRODUCTS_H

#include "ops/rules/rules.h"

/* ---- matmul.c */

cn_tensor *cn_matmul(cn_ctx *cx, cn_tensor *a, cn_tensor *b);
/* dot, mv, mm and bmm: matmul for exactly these ranks, with no broadcasting. */
cn_tensor *cn_matmul_of_ranks(cn_ctx *cx, cn_tensor *a, cn_tensor *b, int rank_a, int rank_b);
cn_tensor *cn_linear(cn_ctx *cx, cn_tensor *x, cn_tensor *weight, cn_tensor *bias);
cn_tensor *cn_tensordot(cn_ctx *cx, cn_tensor *a, cn_tensor *b, cn_dims dims_a, cn_dims dims_b);
/* The shape [...batch, rows, columns], and x broadcast to that batch. */
cn_dims cn_batched_shape(cn_dims batch, int64_t rows, int64_t columns);
cn_tensor *cn_expand_batch(cn_ctx *cx, cn_tensor *x, cn_dims batch);
/* Whether the last two dimensions pass cn_is_row_major. */
bool cn_has_row_major_matrices(const cn_tensor *x);

/* ---- einsum.c */

enum { CN_MAX_EINSUM_OPERANDS = 64 };
cn_tensor *cn_einsum(cn_ctx *cx, const char *text, cn_tensor *const *operands, int count);

/* For matrix products and convolutions, with factors a and b. The bias may be NULL. */
static inline cn_dtype cn_product_dtype(const cn_tensor *a, const cn_tensor *b,
                                        const cn_tensor *bias) {
  cn_dtype dtype = cn_promote(a->dtype, b->dtype);
  return bias ? cn_promote(dtype, bias->dtype) : dtype;
}
/* Whether the kernel can add it without working in a wider dtype. */
bool cn_can_fuse_bias(cn_command_kind kind, const cn_tensor *a, const cn_tensor *b,
                      const cn_tensor *bias);
/* As cn_run. Factors that were bfloat16 before they were widened lose nothing under autocast. */
void cn_run_product(cn_ctx *cx, const cn_launch *launch, const cn_tensor *a, const cn_tensor *b);

#endif
