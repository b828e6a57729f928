/* The fused parts of layers, and the losses. */
#ifndef CN_OPS_NN_H
#define CN_OPS_NN_H

#include "ops/nn/layers.h"
#include "ops/nn/losses.h"
#include "ops/nn/spatial.h"

#endif
