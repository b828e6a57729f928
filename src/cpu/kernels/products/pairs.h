/* Rounds operands to bfloat16, as the pairs that the micro-kernels take (cpu/isa/bfloat16.h). Any
 * two terms of a sum may share a pair, if a and b agree on which. So a pair is always made of the
 * same lane of two vectors, and needs no shuffle. Only the float32 variants have this. */
#ifndef CN_CPU_PAIRS_H
#define CN_CPU_PAIRS_H

#include "cpu/kernels/products/gemm.h"

/* The pairs that hold this many terms, with the zeros that fill up the last unit. */
CN_SHARED int64_t pair_depth(int64_t terms) {
  return cn_round_up(terms, CN_PAIR_PANEL) / 2;
}

#define pair_up_run VARIANT(pair_up_run)
#define pack_a_pairs VARIANT(pack_a_pairs)
#define pack_b_pairs VARIANT(pack_b_pairs)

/* Pairs low[i] with high[i], or with zero if `high` is NULL. */
void pair_up_run(real *to, const real *low, const real *high, int64_t count);
/* Up to CN_PAIR_PANEL rows, into that many lines. */
void pack_a_pairs(real *lines, int64_t line_stride, matrix a, int64_t rows, int64_t depth);
/* Into panels of [pair_depth(depth), CN_PAIR_PANEL]. */
void pack_b_pairs(real *panels, stored_matrix b, int64_t depth, int64_t columns);

#endif
