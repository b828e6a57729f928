/* Sums, products, extremes and their positions. */
#include "kernels.cuh"
#include "kernels/fold.cuh"

/* The runs' sums are added in float64, so that the error does not grow with the length. */
template <class T>
struct Addends : Inputs<T, 1> {
  bool squares;

  struct Run {
    Real<T> sum;
    bool squares;

    DEVICE_INLINE void add(Pack<T, 1> x, int64_t) {
      sum += widen(x.at[0]) * (squares ? widen(x.at[0]) : 1);
    }
    DEVICE_INLINE Sum<double> total() const {
      return {sum};
    }
  };
  DEVICE_INLINE Run start(int64_t) const {
    return {0, squares};
  }
};

/* In float64 throughout, since even a short run could leave float32's range. */
struct Multiple {
  double value;

  static DEVICE_INLINE Multiple none() {
    return {1};
  }
  DEVICE_INLINE Multiple operator+(Multiple other) const {
    return {value * other.value};
  }
};

template <class T>
struct Factors : Inputs<T, 1> {
  struct Run {
    Multiple product;

    DEVICE_INLINE void add(Pack<T, 1> x, int64_t) {
      product.value *= widen(x.at[0]);
    }
    DEVICE_INLINE Multiple total() const {
      return product;
    }
  };
  DEVICE_INLINE Run start(int64_t) const {
    return {Multiple::none()};
  }
};

/* The first of the largest values. NaN is larger than all. */
template <class real>
struct Winner {
  real value;
  int32_t position;

  static DEVICE_INLINE Winner none() {
    return {-INFINITY, INT32_MAX};
  }
  DEVICE_INLINE bool beats(Winner other) const {
    return value > other.value || (value != value && other.value == other.value);
  }
  DEVICE_INLINE Winner operator+(Winner other) const {
    return beats(other) || (!other.beats(*this) && position < other.position) ? *this : other;
  }
};

/* A minimum is the maximum of the negated values. */
template <class T>
struct Contenders : Inputs<T, 1> {
  Real<T> sign;

  struct Run {
    Winner<Real<T>> best;
    Real<T> sign;

    DEVICE_INLINE void add(Pack<T, 1> x, int64_t position) {
      best = best + Winner<Real<T>>{sign * widen(x.at[0]), (int32_t)position};
    }
    DEVICE_INLINE Winner<Real<T>> total() const {
      return best;
    }
  };
  DEVICE_INLINE Run start(int64_t) const {
    return {Winner<Real<T>>::none(), sign};
  }
};

template <class real>
struct StoreQuotient {
  real *out;
  double divisor;

  template <class State>
  DEVICE_INLINE void operator()(int64_t line, State state) const {
    out[line] = (real)(divisor == 1 ? state.value : state.value / divisor);
  }
};

template <class real>
struct StoreWinner {
  real *values;
  int32_t *positions;
  real sign;

  DEVICE_INLINE void operator()(int64_t line, Winner<real> winner) const {
    if (values) values[line] = sign * winner.value;
    if (positions) positions[line] = winner.position;
  }
};

template <class T>
static void find_extremes(const Call &call, Real<T> *values, int32_t *positions) {
  const auto &attrs = call.command.attrs.reduce;
  Real<T> sign = attrs.kind == CN_MAX ? 1 : -1;
  fold<ALSO_ACROSS>(call, attrs.extent, Contenders<T>{{call.in<T>(0)}, sign},
                    StoreWinner<Real<T>>{values, positions, sign});
}

template <class T>
void run_reduce(const Call &call) {
  const auto &attrs = call.command.attrs.reduce;
  Real<T> *out = call.out<Real<T>>(0);
  if (attrs.kind == CN_SUM) {
    fold<ALSO_ACROSS>(call, attrs.extent, Addends<T>{{call.in<T>(0)}, attrs.squares},
                      StoreQuotient<Real<T>>{out, attrs.divisor});
  } else if (attrs.kind == CN_PROD) {
    fold(call, attrs.extent, Factors<T>{{call.in<T>(0)}}, StoreQuotient<Real<T>>{out, 1});
  } else {
    find_extremes<T>(call, out, nullptr);
  }
}
INSTANTIATE_FOR_FLOATS(run_reduce);

template <class T>
void run_arg_reduce(const Call &call) {
  find_extremes<T>(call, nullptr, call.out<int32_t>(0));
}
INSTANTIATE_FOR_FLOATS(run_arg_reduce);
