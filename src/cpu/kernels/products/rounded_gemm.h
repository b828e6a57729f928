/* Matrix products on the bfloat16 micro-kernels, on one thread. Only the float32 variants have
 * them. */
#ifndef CN_CPU_ROUNDED_GEMM_H
#define CN_CPU_ROUNDED_GEMM_H

#include "cpu/kernels/products/pairs.h"

/* The pairs of a that one call of a micro-kernel takes from each row. The rows then fit in L1. */
enum { STRIP_DEPTH = 256 };

#define multiply_pairs VARIANT(multiply_pairs)
#define rounded_gemm VARIANT(rounded_gemm)
#define rounded_gemm_packed VARIANT(rounded_gemm_packed)

/* A strip of any depth, rows and columns, between cn_begin_pairs and cn_end_pairs. It needs no
 * `panels`. Only a and b are read up to whole units and panels, and what lies there does not
 * matter. */
void multiply_pairs(const cn_pair_kernel *kernel, cn_pair_strip strip, int64_t columns);

/* What `gemm` and `gemm_packed` do for a problem that rounds. */
void rounded_gemm(const gemm_problem *problem, real *scratch);
void rounded_gemm_packed(const gemm_problem *problem, const real *b_panels);

static inline int64_t rounded_scratch_reals(int64_t n, int64_t k) {
  return cn_min(cn_min(pair_depth(k), STRIP_DEPTH) * cn_round_up(n, CN_PAIR_PANEL), B_BLOCK_REALS);
}

#endif
