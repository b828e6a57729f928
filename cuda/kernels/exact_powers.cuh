/* CUDA's pow, exp2, log2 and log10 may be an ulp or two out even where the answer is a whole
 * number, and a cast or a floor would then lose 1. These give such answers exactly, as the CPU's
 * do. */
#ifndef CN_CUDA_EXACT_POWERS_CUH
#define CN_CUDA_EXACT_POWERS_CUH

#include "instance.cuh"

namespace exact {

/* No product is rounded unless the result would have to be. */
template <class Number>
CN_SHARED Number by_squaring(Number base, int exponent) {
  Number result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) result *= exponent % 2 ? base : 1;
  return result;
}

template <class Number>
CN_SHARED bool is_small_whole(Number x) {
  return x == ::rint(x) && ::fabs(x) < 2048;
}

template <class Number>
CN_SHARED bool is_power_of_two(Number x) {
  int exponent;
  return ::frexp(x, &exponent) == (Number)0.5;
}

/* Up to this, the type holds every whole number. */
template <class Number>
CN_SHARED Number whole_limit() {
  return (Number)(1LL << (sizeof(Number) == sizeof(float) ? 24 : 53));
}

template <class Number>
CN_SHARED Number pow(Number x, Number y) {
  if (x == ::rint(x) && is_small_whole(y)) {
    Number power = by_squaring(x, (int)::fabs(y)), size = ::fabs(power);
    if (size < whole_limit<Number>() || (is_power_of_two(::fabs(x)) && is_power_of_two(size)))
      return y < 0 ? 1 / power : power;
  }
  return ::pow(x, y);
}

template <class Number>
CN_SHARED Number exp2(Number x) {
  return is_small_whole(x) ? ::ldexp((Number)1, (int)x) : ::exp2(x);
}

template <class Number>
CN_SHARED Number log2(Number x) {
  Number result = ::log2(x);
  return is_power_of_two(x) ? ::rint(result) : result;
}

template <class Number>
CN_SHARED Number log10(Number x) {
  Number result = ::log10(x), whole = ::rint(result);
  bool may_be_whole = whole >= 0 && x == ::rint(x) && x < whole_limit<Number>();
  return may_be_whole && x == by_squaring((Number)10, (int)whole) ? whole : result;
}

/* clang-format off */
CN_SHARED float powf(float x, float y) { return pow(x, y); }
CN_SHARED float exp2f(float x) { return exp2(x); }
CN_SHARED float log2f(float x) { return log2(x); }
CN_SHARED float log10f(float x) { return log10(x); }
/* clang-format on */

}  // namespace exact

#endif
