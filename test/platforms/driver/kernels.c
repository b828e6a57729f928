/* Forward kernels. Sizes are odd, to leave ragged edges, and large enough to use the threads. */
#include <math.h>

#include "driver.h"

static void check_product(trial on, const char *name, cn_tensor *a, cn_tensor *b) {
  const double *left = values_of(on, a), *right = values_of(on, b);
  int64_t rows = a->shape[0], inner = a->shape[1], columns = b->shape[1];
  double *expected = zeros(rows * columns);
  for (int64_t i = 0; i < rows * columns; i++) {
    for (int64_t k = 0; k < inner; k++)
      expected[i] += left[i / columns * inner + k] * right[k * columns + i % columns];
  }
  expect_close(on, name, cn_matmul(on.cx, a, b), expected);
}

void check_products(trial on) {
  cn_tensor *a = sample(on, CN_DIMS(67, 301)), *b = sample(on, CN_DIMS(301, 83));
  check_product(on, "GEMM", a, b);
  check_product(on, "GEMM of transposes", cn_flipped(on.cx, b), cn_flipped(on.cx, a));
  cn_tensor *sparse = CN_F(on.cx, relu, cn_with_number(on.cx, CN_MAP_sub, a, 0.5));
  check_product(on, "GEMM that skips zeros", sparse, b);
  check_product(on, "GEMM that skips a transpose's zeros", cn_flipped(on.cx, sparse), a);
  check_product(on, "matrix times column", a, sample(on, CN_DIMS(301, 1)));
  check_product(on, "row times matrix", sample(on, CN_DIMS(1, 301)), b);
}

static double sigmoid(double x) {
  return 1 / (1 + exp(-x));
}

static double gelu(double x) {
  return x * erfc(-x / sqrt(2)) / 2;
}

static double relu(double x) {
  return fmax(x, 0);
}

static void check_unary(trial on, const char *name, cn_map_op op, double (*reference)(double),
                        cn_tensor *x) {
  double *expected = values_of(on, x);
  for (int64_t i = 0; i < x->numel; i++) expected[i] = reference(expected[i]);
  expect_close(on, name, cn_unary(on.cx, op, x, 0, 0), expected);
}

void check_elementwise(trial on) {
  enum { ROWS = 263, COLUMNS = 257, COUNT = ROWS * COLUMNS };
  cn_ctx *cx = on.cx;
  cn_tensor *x = cn_with_number(cx, CN_MAP_mul, sample(on, CN_DIMS(ROWS, COLUMNS)), 8);
  cn_tensor *positive = cn_with_number(cx, CN_MAP_add, x, 8.25);
  check_unary(on, "exp", CN_MAP_exp, exp, x);
  check_unary(on, "tanh", CN_MAP_tanh, tanh, x);
  check_unary(on, "erf", CN_MAP_erf, erf, x);
  check_unary(on, "floor", CN_MAP_floor, floor, x);
  check_unary(on, "sigmoid", CN_MAP_sigmoid, sigmoid, x);
  check_unary(on, "gelu", CN_MAP_gelu, gelu, x);
  check_unary(on, "relu of a transpose", CN_MAP_relu, relu, cn_flipped(cx, x));
  check_unary(on, "log", CN_MAP_log, log, positive);
  check_unary(on, "sqrt", CN_MAP_sqrt, sqrt, positive);

  cn_tensor *row = sample(on, CN_DIMS(COLUMNS));
  const double *values = values_of(on, x), *factors = values_of(on, row);
  double *products = zeros(COUNT), *means = zeros(COLUMNS), *wrapped = zeros(COUNT);
  for (int i = 0; i < COUNT; i++) {
    products[i] = values[i] * factors[i % COLUMNS];
    means[i % COLUMNS] += values[i] / ROWS;
    wrapped[i] = (uint8_t)(int)values[i];
  }
  expect_close(on, "broadcast product", cn_mul(cx, x, row), products);
  expect_close(on, "column means", cn_mean(cx, x, cn_dim_range(0, 1), false), means);
  /* Processors disagree on how a negative number converts to an unsigned one. */
  expect_close(on, "cast to uint8", cn_cast(cx, x, CN_UINT8), wrapped);
}

void check_softmax(trial on) {
  enum { ROWS = 131, COLUMNS = 259 };
  /* exp overflows float32 here unless the largest is taken off first. */
  cn_tensor *x = cn_with_number(on.cx, CN_MAP_mul, sample(on, CN_DIMS(ROWS, COLUMNS)), 128);
  double *shares = values_of(on, x), *logs = values_of(on, x), *totals = zeros(ROWS);
  for (int i = 0; i < ROWS * COLUMNS; i++) totals[i / COLUMNS] += exp(logs[i]);
  for (int i = 0; i < ROWS * COLUMNS; i++) {
    logs[i] -= log(totals[i / COLUMNS]);
    shares[i] = exp(logs[i]);
  }
  cn_dim_set last = cn_dim_range(1, 2);
  expect_close(on, "softmax", cn_softmax(on.cx, x, last, CN_SOFTMAX_PLAIN), shares);
  expect_close(on, "log softmax", cn_softmax(on.cx, x, last, CN_SOFTMAX_LOG), logs);
}

void check_convolution(trial on) {
  enum { IMAGES = 3, CHANNELS = 5, SIDE = 19, FILTERS = 7, KERNEL = 3, STRIDE = 2, PADDING = 1 };
  enum { OUT = (SIDE + 2 * PADDING - KERNEL) / STRIDE + 1, TAPS = CHANNELS * KERNEL * KERNEL };
  cn_tensor *x = sample(on, CN_DIMS(IMAGES, CHANNELS, SIDE, SIDE));
  cn_tensor *weight = sample(on, CN_DIMS(FILTERS, CHANNELS, KERNEL, KERNEL));
  cn_tensor *bias = sample(on, CN_DIMS(FILTERS));
  const double *pixels = values_of(on, x), *weights = values_of(on, weight);
  const double *biases = values_of(on, bias);

  enum { COUNT = IMAGES * FILTERS * OUT * OUT };
  double *expected = zeros(COUNT);
  for (int i = 0; i < COUNT; i++) {
    int image = i / (FILTERS * OUT * OUT), filter = i / (OUT * OUT) % FILTERS;
    expected[i] = biases[filter];
    for (int tap = 0; tap < TAPS; tap++) {
      int plane = image * CHANNELS + tap / (KERNEL * KERNEL);
      int row = i / OUT % OUT * STRIDE - PADDING + tap / KERNEL % KERNEL;
      int column = i % OUT * STRIDE - PADDING + tap % KERNEL;
      if (row >= 0 && row < SIDE && column >= 0 && column < SIDE)
        expected[i] += weights[filter * TAPS + tap] * pixels[(plane * SIDE + row) * SIDE + column];
    }
  }
  cn_conv_geometry geometry = {
      .stride = {STRIDE, STRIDE}, .padding = {PADDING, PADDING}, .dilation = {1, 1}, .groups = 1};
  expect_close(on, "conv2d", cn_conv2d(on.cx, x, weight, bias, geometry), expected);
}
