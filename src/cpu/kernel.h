/* The CPU's kernels. Those in kernels/ are compiled once per precision and instruction set. */
#ifndef CN_CPU_KERNEL_H
#define CN_CPU_KERNEL_H

#include "cpu/paths.h"
#include "device/device.h"

typedef void cn_kernel(const cn_command *command, cn_workspace *workspace);

typedef struct cn_kernel_table {
  cn_kernel *of[CN_COMMAND_COUNT];
  bool (*prefers_channels_last)(const cn_command *command);
} cn_kernel_table;

extern const cn_kernel_table cn_kernels_f32_baseline, cn_kernels_f64_baseline;
extern const cn_kernel_table cn_kernels_f32_avx2, cn_kernels_f64_avx2;
extern const cn_kernel_table cn_kernels_f32_avx512;
/* Of float64 on AVX-512, only the products are built. */
cn_kernel cn_matmul_f64_avx512, cn_product_sum_f64_avx512;

/* A map command's expression, for one element of each input. */
double cn_map_element_f64_baseline(const cn_command *command, const double *in);

/* Whether a convolution's vectors are worth running across this many channels. */
static inline bool cn_channels_fill_vectors(int64_t channels, int64_t lanes) {
  return channels > lanes && 4 * channels >= 3 * cn_round_up(channels, lanes);
}

static inline bool cn_groups_fill_vectors(int64_t groups, int64_t lanes) {
  return groups >= lanes;
}

static inline bool cn_positions_fill_vectors(int64_t positions, int64_t lanes) {
  return positions >= 3 * lanes;
}

#endif
