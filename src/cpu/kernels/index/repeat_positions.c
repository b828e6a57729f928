/* Lists each position as often as its count says. */
#include "cpu/kernels/variant.h"

void VARIANT(repeat_positions)(const cn_command *command, cn_workspace *workspace) {
  const real *counts = command->in[0].data;
  int64_t *out = command->out[0].data, size = command->in[0].numel, total = command->out[0].numel;
  for (int64_t position = 0, at = 0; position < size && at < total; position++) {
    int64_t end = cn_min(at + (int64_t)counts[position], total);
    /* The first is written even for a count of 0, so a mask has no branch to mispredict. */
    out[at] = position;
    for (int64_t i = at + 1; i < end; i++) out[i] = position;
    at = end;
  }
}
