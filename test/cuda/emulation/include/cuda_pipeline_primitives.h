/* Stands in for the CUDA toolkit's header. A copy lands only when its thread waits for it. */
#ifndef CN_EMULATED_CUDA_PIPELINE_PRIMITIVES_H
#define CN_EMULATED_CUDA_PIPELINE_PRIMITIVES_H

#include <stddef.h>

void __pipeline_memcpy_async(void *to_shared, const void *from_global, size_t size_and_alignment);
void __pipeline_commit();
void __pipeline_wait_prior(size_t prior);

#endif
