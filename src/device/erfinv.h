#ifndef CN_DEVICE_ERFINV_H
#define CN_DEVICE_ERFINV_H

#include <math.h>

#include "device/base.h"
#include "device/elementwise.h"

/* The inverse error function on (-1, 1), to double precision. */
CN_SHARED double cn_wide_erfinv(double x) {
  double target = fabs(x);
  /* erf(y)^2 is close to 1 - exp(-4y^2 / pi), which gives a start within 11%. */
  double y = sqrt(-log1p(-target * target)) * (CN_SQRT_PI / 2);
  /* Newton's method on log(erfc), which is nearly a parabola even far out in the tail. */
  for (int round = 0; round < 4; round++) {
    double tail = erfc(y);
    double excess = target < 0.5 ? log1p(-erf(y)) - log1p(-target) : log(tail / (1 - target));
    y += excess * tail * exp(y * y) * (CN_SQRT_PI / 2);
  }
  return copysign(y, x);
}

#endif
