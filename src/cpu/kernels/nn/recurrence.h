/* What one thread does to its piece of a recurrent layer, beside the products. */
#ifndef CN_CPU_RECURRENCE_H
#define CN_CPU_RECURRENCE_H

#include "cpu/kernels/variant.h"
#include "device/recurrence.h"

/* A band of samples and a range of units. The range starts at a whole vector. */
typedef struct piece {
  int64_t row, rows, unit, units;
} piece;

CN_SHARED real *address_in(cn_rows rows, int64_t row, int64_t unit) {
  return (real *)rows.data + row * rows.stride + unit;
}

#define apply_gates VARIANT(apply_gates)
#define add_to_totals VARIANT(add_to_totals)

void apply_gates(const cn_turn *turn, piece at, cn_cell cell, bool backward);
/* The piece has all the samples. The scratch memory is that of a gemm as deep as the batch. */
void add_to_totals(const cn_command *command, piece at, real *scratch);

#endif
