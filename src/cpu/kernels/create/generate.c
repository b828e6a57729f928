/* Tensors made from nothing: sequences and random numbers. */
#include "cpu/kernels/create/uniform.h"
#include "cpu/kernels/simd/real_math.h"

enum { BATCH = 512, RANDOM_CHUNK = 8 * BATCH };

static void fill_sequence(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  real *out = command->out[0].data;
  for (int64_t i = begin; i < end; i++) {
    /* Rounded on its own, as in JavaScript: a fused multiply-add can miss an exact 0. */
    volatile double distance = command->attrs.sequence.step * (double)i;
    out[i] = (real)(command->attrs.sequence.start + distance);
  }
  if (end == command->out[0].numel) out[end - 1] = (real)command->attrs.sequence.last;
}

void VARIANT(sequence)(const cn_command *command, cn_workspace *workspace) {
  cn_parallel(command->out[0].numel, CN_CHUNK_ELEMENTS, fill_sequence, command);
}

static void uniform_to_normal(real *numbers, int64_t pairs) {
  for (int64_t i = 0; i < pairs; i++) {
    real radius = LIBM(sqrt)(-2 * cn_log(1 - numbers[2 * i]));
    real turns = numbers[2 * i + 1];
    numbers[2 * i] = radius * cn_cos_turns(turns);
    numbers[2 * i + 1] = radius * cn_sin_turns(turns);
  }
}

static void fill_random(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  real a = (real)command->attrs.random.a, b = (real)command->attrs.random.b;
  real ceiling = a < b ? LIBM(nextafter)(b, a) : INFINITY;
  /* A slice of a draw may start inside a block. */
  int64_t start = command->attrs.random.first, skipped = start % PER_BLOCK;
  real drawn[BATCH + PER_BLOCK] = {0}, *numbers = drawn + skipped;
  for (int64_t first = begin; first < end; first += BATCH) {
    int64_t count = cn_min(BATCH, end - first);
    real *restrict out = (real *)command->out[0].data + first;
    draw_uniform(drawn, command->attrs.random.key, (start + first) / PER_BLOCK,
                 cn_ceil_div(skipped + count, PER_BLOCK));
    switch (command->attrs.random.distribution) {
      case CN_UNIFORM:
        for (int64_t i = 0; i < count; i++) {
          real value = a + (b - a) * numbers[i];
          out[i] = value > ceiling ? ceiling : value;
        }
        break;
      case CN_NORMAL:
        uniform_to_normal(numbers, cn_ceil_div(count, 2));
        for (int64_t i = 0; i < count; i++) out[i] = a + b * numbers[i];
        break;
      case CN_BERNOULLI:
        for (int64_t i = 0; i < count; i++) out[i] = numbers[i] < a ? b : 0;
        break;
    }
  }
}

void VARIANT(random)(const cn_command *command, cn_workspace *workspace) {
  cn_parallel(command->out[0].numel, RANDOM_CHUNK, fill_random, command);
}
