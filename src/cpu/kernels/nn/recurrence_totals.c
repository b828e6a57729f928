/* Adds one step of a recurrent cell to the gradients of its parameters. */
#include "cpu/kernels/nn/recurrence.h"
#include "cpu/kernels/products/gemm.h"
#include "cpu/kernels/simd/partial.h"

/* The operands of so few samples stay in L1, and do not repay packing. */
enum { MOST_UNPACKED_ROWS = 48 };

/* Both of a gate's biases get the same gradient, unless it is a GRU's. */
static void add_to_biases(const cn_param_sum sums[2], piece at) {
  for (int64_t unit = at.unit; unit < at.unit + at.units; unit += LANES) {
    int64_t count = cn_min(LANES, at.unit + at.units - unit);
    vec columns = {0};
    for (int i = 0; i < 2; i++) {
      if (i == 0 || sums[1].grad.data != sums[0].grad.data) {
        columns = (vec){0};
        for (int64_t row = 0; row < at.rows; row++)
          columns += vec_load_first(address_in(sums[i].grad, row, unit), count);
      }
      real *total = sums[i].total;
      if (total)
        vec_store_first(total + unit, vec_load_first(total + unit, count) + columns, count);
    }
  }
}

static void add_to_weight(const cn_param_sum *sum, piece at, packed_b *kept, real *scratch) {
  gemm(&(gemm_problem){.m = at.units,
                       .n = sum->columns,
                       .k = at.rows,
                       .a = transposed(
                           row_major(address_in(sum->grad, 0, at.unit), sum->grad.stride)),
                       .b = row_major(sum->x, sum->columns),
                       .c = (real *)sum->total + at.unit * sum->columns,
                       .c_stride = sum->columns,
                       .accumulate = true,
                       .in_cache = at.rows <= MOST_UNPACKED_ROWS,
                       .kept = kept},
       scratch);
}

void add_to_totals(const cn_command *command, piece at, real *scratch) {
  if (at.units <= 0) return;
  int gates = cn_gate_count(command->attrs.recurrence.cell);
  for (int param = CN_WEIGHT_IH; param <= CN_WEIGHT_HH; param++) {
    packed_b kept = {0};
    for (int gate = 0; gate < gates; gate++) {
      cn_param_sum sum = cn_plan_param_sum(command, param, gate);
      if (sum.total) add_to_weight(&sum, at, &kept, scratch);
    }
  }
  for (int gate = 0; gate < gates; gate++) {
    cn_param_sum sums[] = {cn_plan_param_sum(command, CN_BIAS_IH, gate),
                           cn_plan_param_sum(command, CN_BIAS_HH, gate)};
    if (sums[0].total || sums[1].total) add_to_biases(sums, at);
  }
}
