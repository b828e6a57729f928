/* A program that checks the numeric core against plain loops, with no Node around it. */
#ifndef DRIVER_H
#define DRIVER_H

#include "ops/ops.h"

/* Each check runs once in float32 and once in float64, inside a scope of its own. */
typedef struct trial {
  cn_ctx *cx;
  cn_dtype dtype;
} trial;

/* Repeatable numbers from -1 to 1, which float32 holds exactly. */
cn_tensor *sample(trial on, cn_dims shape);
/* These last until the check ends. */
double *zeros(int64_t count);
double *values_of(trial on, cn_tensor *x);

/* Each prints one line, which starts with "ok" or "FAILED". */
void expect(trial on, const char *name, bool holds);
void expect_close(trial on, const char *name, cn_tensor *actual, const double *expected);

void check_products(trial on);
void check_elementwise(trial on);
void check_softmax(trial on);
void check_convolution(trial on);
void check_gradients(trial on);
void check_training(trial on);

#endif
