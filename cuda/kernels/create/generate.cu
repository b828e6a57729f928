/* Tensors made from nothing: sequences and random numbers. */
#include "kernels.cuh"
#include "kernels/create/uniform.cuh"

template <class real>
KERNEL fill_sequence(real *out, int64_t count, double start, double step, double last) {
  FOR_EACH_ITEM(i, count) {
    /* __dmul_rn is never fused with the addition, which could miss an exact 0. */
    out[i] = (real)(i == count - 1 ? last : start + __dmul_rn(step, (double)i));
  }
}

template <class real>
void run_sequence(const Call &call) {
  const auto &attrs = call.command.attrs.sequence;
  int64_t count = call.command.out[0].numel;
  call.launch(fill_sequence<real>, count, call.out<real>(0), count, attrs.start, attrs.step,
              attrs.last);
}
INSTANTIATE_FOR_REALS(run_sequence);

template <class real>
struct Draw {
  cn_random_key key;
  cn_distribution distribution;
  real a, b, ceiling;
};

template <class real>
DEVICE_INLINE void uniform_to_normal(real &first, real &second) {
  real radius = sqrt(-2 * log(1 - first)), sine, cosine;
  if constexpr (std::is_same_v<real, float>) {
    sincospif(2 * second, &sine, &cosine);
  } else {
    sincospi(2 * second, &sine, &cosine);
  }
  first = radius * cosine;
  second = radius * sine;
}

template <class real>
DEVICE_INLINE real apply_parameters(const Draw<real> &draw, real number) {
  if (draw.distribution == CN_NORMAL) return draw.a + draw.b * number;
  if (draw.distribution == CN_BERNOULLI) return number < draw.a ? draw.b : 0;
  real value = draw.a + (draw.b - draw.a) * number;
  return value > draw.ceiling ? draw.ceiling : value;
}

template <class real>
KERNEL fill_random(Draw<real> draw, real *out, int64_t count) {
  constexpr int SIZE = PER_BLOCK<real>;
  FOR_EACH_ITEM(block, cn_ceil_div(count, SIZE)) {
    Pack<real> numbers = draw_uniform<real>(draw.key, block);
    if (draw.distribution == CN_NORMAL) {
#pragma unroll
      for (int i = 0; i < SIZE; i += 2) uniform_to_normal(numbers.at[i], numbers.at[i + 1]);
    }
#pragma unroll
    for (real &number : numbers.at) number = apply_parameters(draw, number);

    int64_t first = block * SIZE;
    if (first + SIZE <= count && is_pack_aligned(out)) {
      reinterpret_cast<Pack<real> *>(out)[block] = numbers;
    } else {
#pragma unroll
      for (int i = 0; i < SIZE; i++) {
        if (first + i < count) out[first + i] = numbers.at[i];
      }
    }
  }
}

template <class real>
void run_random(const Call &call) {
  const auto &attrs = call.command.attrs.random;
  real a = (real)attrs.a, b = (real)attrs.b;
  Draw<real> draw = {attrs.key, attrs.distribution, a, b, a < b ? nextafter(b, a) : INFINITY};
  int64_t count = call.command.out[0].numel;
  call.launch(fill_random<real>, cn_ceil_div(count, PER_BLOCK<real>), draw, call.out<real>(0),
              count);
}
INSTANTIATE_FOR_REALS(run_random);
