/* Sums, products, extremes and their positions. */
#include "kernels.cuh"
#include "kernels/fold.cuh"

template <class In, class Out>
struct Operands {
  const In *in;
  Out *out;
  cn_extent extent;

  DEVICE_INLINE In element(int64_t outer, int64_t position, int64_t inner) const {
    return in[(outer * extent.size + position) * extent.inner + inner];
  }
  DEVICE_INLINE Out &result(int64_t outer, int64_t inner) const {
    return out[outer * extent.inner + inner];
  }
};

template <class real>
DEVICE_INLINE bool beats(cn_reduction kind, real challenger, real best) {
  return (kind == CN_MAX ? challenger > best : challenger < best) ||
         (challenger != challenger && best == best);
}

template <class real, cn_reduction KIND>
struct Reduction {
  /* Sums and products run in float64, so that their error does not grow with the length. */
  using State = std::conditional_t<KIND == CN_SUM || KIND == CN_PROD, double, real>;
  Operands<real, real> operands;
  double divisor;
  bool squares;

  DEVICE_INLINE State identity() const {
    return KIND == CN_SUM ? 0 : KIND == CN_PROD ? 1 : KIND == CN_MAX ? -INFINITY : INFINITY;
  }
  DEVICE_INLINE State load(int64_t outer, int64_t position, int64_t inner) const {
    State element = operands.element(outer, position, inner);
    return squares ? element * element : element;
  }
  DEVICE_INLINE State operator()(State a, State b) const {
    return KIND == CN_SUM ? a + b : KIND == CN_PROD ? a * b : beats(KIND, b, a) ? b : a;
  }
  DEVICE_INLINE void store(int64_t outer, int64_t inner, State state) const {
    operands.result(outer, inner) = (real)(KIND == CN_SUM ? state / divisor : state);
  }
};

template <class real>
void run_reduce(const Call &call) {
  const auto &attrs = call.command.attrs.reduce;
  Operands<real, real> operands = {call.in<real>(0), call.out<real>(0), attrs.extent};
  switch (attrs.kind) {
    case CN_SUM:
      return fold(call, attrs.extent,
                  Reduction<real, CN_SUM>{operands, attrs.divisor, attrs.squares});
    case CN_PROD: return fold(call, attrs.extent, Reduction<real, CN_PROD>{operands, 1});
    case CN_MAX: return fold(call, attrs.extent, Reduction<real, CN_MAX>{operands, 1});
    case CN_MIN: return fold(call, attrs.extent, Reduction<real, CN_MIN>{operands, 1});
  }
}
INSTANTIATE_FOR_REALS(run_reduce);

template <class real>
struct ArgReduction {
  struct State {
    real value;
    int32_t position;
  };
  Operands<real, int32_t> operands;
  cn_reduction kind;

  DEVICE_INLINE State identity() const {
    return {kind == CN_MAX ? -INFINITY : INFINITY, INT32_MAX};
  }
  DEVICE_INLINE State load(int64_t outer, int64_t position, int64_t inner) const {
    return {operands.element(outer, position, inner), (int32_t)position};
  }
  DEVICE_INLINE State operator()(State a, State b) const {
    if (beats(kind, a.value, b.value)) return a;
    if (beats(kind, b.value, a.value)) return b;
    return a.position < b.position ? a : b;
  }
  DEVICE_INLINE void store(int64_t outer, int64_t inner, State state) const {
    operands.result(outer, inner) = state.position;
  }
};

template <class real>
void run_arg_reduce(const Call &call) {
  const auto &attrs = call.command.attrs.reduce;
  fold(call, attrs.extent,
       ArgReduction<real>{{call.in<real>(0), call.out<int32_t>(0), attrs.extent}, attrs.kind});
}
INSTANTIATE_FOR_REALS(run_arg_reduce);
