/* Collectives between GPUs, through NCCL. */
#ifndef CN_CUDA_NCCL_CUH
#define CN_CUDA_NCCL_CUH

#include "device/plugin.h"
#include "instance.cuh"

extern const cn_links nccl_links;

/* Waits for the instance's stream, or until NCCL reports that a collective will never end. */
bool wait_with_links(Instance &device, cn_error *error);

#endif
