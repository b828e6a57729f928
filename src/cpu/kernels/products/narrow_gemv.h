/* A few rows times a b of 16-bit floats, as when decoding. Only the float32 variants have it. */
#ifndef CN_CPU_NARROW_GEMV_H
#define CN_CPU_NARROW_GEMV_H

#include "cpu/kernels/products/gemm.h"

/* With more rows, widening b while it is packed for the GEMM costs less. */
enum { MOST_NARROW_GEMV_ROWS = 16, MOST_ROWS_BY_ROW_MAJOR = 8 };

static inline bool suits_narrow_gemv(const gemm_problem *p) {
  return p->n >= LANES &&
         p->m <= (p->narrow_b.column_stride == 1 ? MOST_ROWS_BY_ROW_MAJOR : MOST_NARROW_GEMV_ROWS);
}

#define narrow_gemv VARIANT(narrow_gemv)
/* It reads `narrow_b`. If that is row-major, each row has at least LANES elements up to the
 * problem's last column. The scratch memory holds m * k reals. */
void narrow_gemv(const gemm_problem *problem, real *scratch);

#endif
