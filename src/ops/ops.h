/* Every tensor op, by family. All follow the conventions in core/context.h, and record themselves
 * for autograd unless they say otherwise. An op may return one of its arguments. Dimensions may be
 * negative, counting from the end. A derivative rule may use any op, so families call each other.
 */
#ifndef CN_OPS_H
#define CN_OPS_H

#include "ops/create/create.h"
#include "ops/index/index.h"
#include "ops/linalg/linalg.h"
#include "ops/math/math.h"
#include "ops/nn/nn.h"
#include "ops/products/products.h"
#include "ops/shape/shape.h"

#endif
