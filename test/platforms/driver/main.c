#include <math.h>
#include <stdlib.h>

#include "cpu/cpu.h"
#include "driver.h"

enum { MAX_BUFFERS = 1024 };

static double *buffers[MAX_BUFFERS];
static int buffer_count, failures;

static void stop(const char *reason) {
  printf("FAILED %s\n", reason);
  exit(1);
}

double *zeros(int64_t count) {
  double *buffer = calloc((size_t)count, sizeof *buffer);
  if (!buffer || buffer_count == MAX_BUFFERS) stop("to allocate");
  return buffers[buffer_count++] = buffer;
}

double *values_of(trial on, cn_tensor *x) {
  if (!x) stop(on.cx->error.message);
  double *values = zeros(x->numel);
  cn_read(on.cx, x, CN_FLOAT64, values);
  return values;
}

cn_tensor *sample(trial on, cn_dims shape) {
  static uint32_t state = 1;
  cn_tensor *x = cn_allocate(on.cx, (cn_blueprint){on.cx->cpu, CN_FLOAT64, shape});
  if (!x) stop(on.cx->error.message);
  double *values = cn_data(on.cx, x);
  for (int64_t i = 0; i < x->numel; i++) {
    state = state * 1664525 + 1013904223;
    values[i] = (double)(state >> 16) / 32768 - 1;
  }
  return cn_cast(on.cx, x, on.dtype);
}

void expect(trial on, const char *name, bool holds) {
  if (cn_failed(on.cx)) stop(on.cx->error.message);
  printf("%s %s, float%d\n", holds ? "ok" : "FAILED", name, on.dtype == CN_FLOAT32 ? 32 : 64);
  failures += !holds;
}

void expect_close(trial on, const char *name, cn_tensor *actual, const double *expected) {
  const double *values = values_of(on, actual);
  double tolerance = on.dtype == CN_FLOAT32 ? 2e-5 : 1e-12;
  int64_t i = 0;
  while (i < actual->numel && fabs(values[i] - expected[i]) <= tolerance * (1 + fabs(expected[i])))
    i++;
  expect(on, name, i == actual->numel);
  if (i < actual->numel)
    printf("  element %" PRId64 " is %.17g, not %.17g\n", i, values[i], expected[i]);
}

static void collect_nothing(cn_ctx *cx, cn_effort effort) {}

int main(void) {
  void (*const checks[])(trial) = {check_products,    check_elementwise, check_softmax,
                                   check_convolution, check_gradients,   check_training};
  const cn_dtype dtypes[] = {CN_FLOAT32, CN_FLOAT64};

  static cn_ctx cx;
  if (!cn_ctx_init(&cx, (cn_host){.collect = collect_nothing}, cn_cpu_device())) stop("to start");
  printf("SIMD %s\n", cn_cpu_simd_name());
  for (int d = 0; d < CN_COUNT_OF(dtypes); d++) {
    trial on = {&cx, dtypes[d]};
    for (int c = 0; c < CN_COUNT_OF(checks); c++) {
      cn_scope scope = cn_scope_open(&cx);
      checks[c](on);
      cn_scope_close(&cx, scope, NULL);
      while (buffer_count > 0) free(buffers[--buffer_count]);
    }
    expect(on, "no tensor is left", cx.tensor_count == 0);
  }
  cn_ctx_destroy(&cx);
  return failures > 0;
}
