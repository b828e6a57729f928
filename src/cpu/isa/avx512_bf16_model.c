/* The AVX512-BF16 kernel on a scalar model of VDPBF16PS, for tests on any processor. */
#include "cpu/isa/bfloat16.h"
#include "cpu/isa/model.h"

#define TARGET

typedef struct line {
  float lanes[CN_PAIR_UNIT];
} line;

static line line_zero(void) {
  return (line){{0}};
}

static line line_load(const float *from) {
  line loaded;
  memcpy(&loaded, from, sizeof loaded);
  return loaded;
}

static void line_store(float *to, line value) {
  memcpy(to, &value, sizeof value);
}

static line line_add(line sums, const float *terms) {
  for (int i = 0; i < CN_PAIR_UNIT; i++) sums.lanes[i] += terms[i];
  return sums;
}

static line line_dot(line sums, const float *pair, line pairs) {
  for (int i = 0; i < CN_PAIR_UNIT; i++) {
    float sum = add_product(flushed(sums.lanes[i]), *pair, pairs.lanes[i], HIGH);
    sums.lanes[i] = add_product(sum, *pair, pairs.lanes[i], LOW);
  }
  return sums;
}

#include "cpu/isa/avx512_bf16_kernel.h"

const cn_pair_kernel cn_avx512_bf16_model = {"avx512-bf16-model", SPEEDUP, multiply};
