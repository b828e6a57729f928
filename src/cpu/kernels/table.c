#include "cpu/kernels/variant.h"

const cn_kernel_table VARIANT(kernels) = {{
#define COMMAND(KIND, kernel, dtypes, ...) KERNEL_##dtypes(kernel),
#include "device/commands.def"
                                          },
                                          VARIANT(prefers_channels_last)};
