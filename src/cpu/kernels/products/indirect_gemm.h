/* A matrix product that finds its left operand's elements, and its result's rows, through tables of
 * offsets. A convolution is one, with no patch ever copied. */
#ifndef CN_CPU_INDIRECT_GEMM_H
#define CN_CPU_INDIRECT_GEMM_H

#include "cpu/kernels/products/gemm.h"

/* Row i of c, at c + c_rows[i], is the sum over j of a[a_rows[i] + a_columns[j]] times row j of b,
 * plus the bias if any, plus what was there if accumulating. No two rows of c are the same. */
typedef struct indirect_problem {
  int64_t m, n, k; /* n is a multiple of LANES. */
  const real *a;
  const int64_t *a_rows, *a_columns;
  const real *b; /* As pack_panels leaves it. */
  real *c;
  const int64_t *c_rows;
  const real *bias;
  bool accumulate;
  bool crowds_cache; /* Each column of a is in a cache line of its own, and they share few sets. */
} indirect_problem;

/* As GEMM_DEPTH. */
enum { INDIRECT_DEPTH = 320, CROWDED_DEPTH = 128 };
static inline int64_t indirect_block_depth(const indirect_problem *p) {
  return cn_even_share(p->k, p->crowds_cache ? CROWDED_DEPTH : INDIRECT_DEPTH);
}

#define indirect_gemm VARIANT(indirect_gemm)
void indirect_gemm(const indirect_problem *problem);

#endif
