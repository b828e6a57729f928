/* A matrix product that skips the zeros of its left operand. After a ReLU, half or more of the
 * activations and of their gradients are zeros.
 *
 * Each element's sum runs in the order of the dense kernels, and nothing is skipped against an
 * infinity or a NaN. So the results are the same, whichever kernel runs. */
#ifndef CN_CPU_SPARSE_GEMM_H
#define CN_CPU_SPARSE_GEMM_H

#include "cpu/kernels/products/indirect_gemm.h"

#define sparse_scratch_reals VARIANT(sparse_scratch_reals)
#define sparse_gemm VARIANT(sparse_gemm)
#define sparse_indirect_gemm VARIANT(sparse_indirect_gemm)

int64_t sparse_scratch_reals(void);

/* These stand in for gemm and indirect_gemm. */
void sparse_gemm(const gemm_problem *problem, real *scratch);
void sparse_indirect_gemm(const indirect_problem *problem, real *scratch);

#endif
