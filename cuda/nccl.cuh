/* Collectives between GPUs, through NCCL. */
#ifndef CN_CUDA_NCCL_CUH
#define CN_CUDA_NCCL_CUH

#include "device/plugin.h"

extern const cn_links nccl_links;

#endif
