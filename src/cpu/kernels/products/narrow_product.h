/* A few rows times a b of narrow floats, as when decoding with float16 weights. */
#ifndef CN_CPU_NARROW_PRODUCT_H
#define CN_CPU_NARROW_PRODUCT_H

#include "cpu/kernels/variant.h"

#define narrow_product VARIANT(narrow_product)
/* Runs a CN_MATMUL. Only the float32 variants have it. */
cn_kernel narrow_product;

#endif
