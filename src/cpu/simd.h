/* Which instruction set's kernels run a command. */
#ifndef CN_CPU_SIMD_H
#define CN_CPU_SIMD_H

#include "cpu/kernel.h"

/* Call once, before the rest. `wanted` is a level's name, or NULL for the processor's best.
 * Returns whether the kernels then are tuned for the widest vectors that the processor has. */
bool cn_choose_simd(const char *wanted, cn_error *error);

/* The choice depends on the command's shapes alone, as results do. */
const cn_kernel_table *cn_simd_kernels(const cn_command *command, bool in_float32);

#endif
