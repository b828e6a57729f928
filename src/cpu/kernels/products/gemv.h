/* Matrix times vector, which is bound by reading the matrix once and so packs nothing. */
#ifndef CN_CPU_GEMV_H
#define CN_CPU_GEMV_H

#include "cpu/kernels/products/gemm.h"

#define gemv VARIANT(gemv)
/* For a problem whose m (`row_vector`) or n is 1. The scratch memory holds k reals. */
void gemv(const gemm_problem *problem, bool row_vector, real *scratch);

#endif
