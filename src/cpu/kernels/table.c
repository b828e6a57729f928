#include "cpu/kernels/variant.h"

#define TABLE_ENTRY(command, name) [command] = VARIANT(name),

const cn_kernel_table VARIANT(kernels) = {{[CN_CHECK_INDICES] = cn_cpu_check_indices,
                                           [CN_TAKE] = cn_cpu_take,
                                           [CN_MULTINOMIAL] = cn_cpu_multinomial,
                                           FOR_EACH_KERNEL(TABLE_ENTRY)}};
