/* Finds the zeros in a product's left operand. A NaN is not one. */
#ifndef CN_CPU_NONZEROS_H
#define CN_CPU_NONZEROS_H

#include "cpu/kernels/simd/vec.h"

/* Element (i, j) is data[rows[i] + columns[j]]. */
typedef struct indirect_matrix {
  const real *data;
  const int64_t *rows, *columns;
} indirect_matrix;

enum { MASK_BITS = 64 };

#define find_nonzeros VARIANT(find_nonzeros)
/* Sets bit j of masks[i] if element (i, j) is not zero, for at most MASK_BITS columns. It is fast
 * if either the rows or the columns lie side by side in runs. */
void find_nonzeros(uint64_t *masks, indirect_matrix a, int64_t rows, int64_t columns);

#endif
