/* The CPU's kernels. Those in kernels/ are compiled once per precision and instruction set. */
#ifndef CN_CPU_KERNEL_H
#define CN_CPU_KERNEL_H

#include "core/device.h"

typedef void cn_kernel(const cn_command *command, cn_workspace *workspace);

typedef struct cn_kernel_table {
  cn_kernel *of[CN_COMMAND_COUNT];
} cn_kernel_table;

extern const cn_kernel_table cn_kernels_f32_baseline, cn_kernels_f64_baseline;
extern const cn_kernel_table cn_kernels_f32_avx2, cn_kernels_f64_avx2;

/* These gain nothing from SIMD, so they exist once. */
cn_kernel cn_cpu_check_indices, cn_cpu_take, cn_cpu_multinomial;

#endif
