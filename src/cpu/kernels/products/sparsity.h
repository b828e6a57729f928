/* Whether skipping zeros would be faster, going by the sizes and a sample of the left operand. */
#ifndef CN_CPU_SPARSITY_H
#define CN_CPU_SPARSITY_H

#include "cpu/kernels/products/indirect_gemm.h"

#define suits_sparse_gemm VARIANT(suits_sparse_gemm)
#define suits_sparse_indirect_gemm VARIANT(suits_sparse_indirect_gemm)

bool suits_sparse_gemm(const gemm_problem *problem);
bool suits_sparse_indirect_gemm(const indirect_problem *problem);

#endif
