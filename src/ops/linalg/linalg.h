/* Linear algebra, on the last two dimensions. Batches broadcast. Operands are float32 or float64,
 * and of one dtype and device. A matrix that is not finite is an error. Results may be views. */
#ifndef CN_OPS_LINALG_H
#define CN_OPS_LINALG_H

#include "ops/rules/rules.h"

/* An op's several results, in order. They have no meaning after a failure. */
enum { CN_MOST_RESULTS = 4 };
typedef struct cn_results {
  cn_tensor *at[CN_MOST_RESULTS];
} cn_results;

/* ---- solve.c. Unless `left`, the system is x a = b. */

/* b may be a vector, or have one for each of a's matrices. */
cn_tensor *cn_solve(cn_ctx *cx, cn_tensor *a, cn_tensor *b, bool left);
cn_tensor *cn_solve_triangular(cn_ctx *cx, cn_tensor *a, cn_tensor *b, bool upper, bool left,
                               bool has_unit_diagonal);
cn_tensor *cn_inverse(cn_ctx *cx, cn_tensor *a);
/* The determinant's sign, and the logarithm of its magnitude. */
cn_results cn_slogdet(cn_ctx *cx, cn_tensor *a);

/* ---- cholesky.c and eigh.c. They read one triangle, and their gradients are symmetric. */

cn_tensor *cn_cholesky(cn_ctx *cx, cn_tensor *a, bool upper);
/* The eigenvalues and the eigenvectors. */
cn_results cn_eigh(cn_ctx *cx, cn_tensor *a, bool upper);

/* ---- qr.c and svd.c. Under `is_full`, the orthogonal factors are square. */

cn_results cn_qr(cn_ctx *cx, cn_tensor *a, bool is_full);
/* U, S and the transpose of V. */
cn_results cn_svd(cn_ctx *cx, cn_tensor *a, bool is_full);

/* ---- lstsq.c */

/* The shortest solution, the squared residuals, the int32 rank and the singular values. Those below
 * `cutoff` times the largest count as 0; a negative cutoff asks for the default. */
cn_results cn_lstsq(cn_ctx *cx, cn_tensor *a, cn_tensor *b, double cutoff);

#endif
