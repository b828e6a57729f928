/* Batch norm and group norm: one pass for the sums, and one for the result, in each direction. */
#include "kernels.cuh"
#include "kernels/nn/stats.cuh"
#include "kernels/sweep.cuh"

/* Both work on lines that have one weight and one mean: the planes of x [samples, channels, inner],
 * or its columns if the channels are last. */
template <class T>
struct Channels {
  using real = Real<T>;
  cn_extent lines;
  int64_t count, lines_per_stat, stat_count;
  real samples; /* The elements that share a mean. */
  Stats<real> stats;
  const T *weights;

  DEVICE_INLINE int64_t stat_of(int64_t line) const {
    return line / lines_per_stat % stat_count;
  }
  DEVICE_INLINE real weight(int64_t line) const {
    return weights ? widen(weights[line % count]) : 1;
  }
};

static bool has_groups(const Call &call) {
  return call.command.kind == CN_GROUP_NORM || call.command.kind == CN_GROUP_NORM_BACKWARD;
}

template <class T>
static Channels<T> channels_of(const Call &call, const Real<T> *stats, const T *weights) {
  using real = Real<T>;
  const auto &attrs = call.command.attrs.norm;
  auto [outer, size, inner] = attrs.extent;
  cn_extent planes = {outer * size, inner, 1};
  Stats<real> saved = {stats, (real)attrs.eps};
  if (has_groups(call))
    return {planes, attrs.groups * size, size, outer, (real)(size * inner), saved, weights};
  cn_extent lines = inner == 1 ? cn_extent{1, outer, size} : planes;
  return {lines, size, 1, size, (real)(outer * inner), saved, weights};
}

/* Folds all the lines of each channel together. */
template <class Terms, class Store>
static void fold_channels(const Call &call, Terms terms, Store store) {
  using State = StateOf<Terms>;
  auto [outer, size, inner] = call.command.attrs.norm.extent;
  if (inner == 1) return fold<ALSO_ACROSS>(call, {1, outer, size}, terms, store);
  Lines planes = plan_parts<typename Terms::Element>(call, {outer * size, inner, 1}, ONLY_ALONG);
  State *partials = call.borrow<State>(planes.parts * outer * size);
  launch_fold<ONLY_ALONG>(call, planes, terms, store, partials);
  fold(call, {1, planes.parts * outer, size}, States<State>{{partials}}, store);
}

/* A mean, and the sum of the squared deviations from it. Two join by Chan's formula. */
template <class real>
struct Moments {
  real count, mean, spread;

  static DEVICE_INLINE Moments none() {
    return {};
  }
  DEVICE_INLINE Moments operator+(Moments other) const {
    if (count == 0 || other.count == 0) return count == 0 ? other : *this;
    real total = count + other.count, share = other.count / total, gap = other.mean - mean;
    return {total, mean + gap * share, spread + other.spread + gap * gap * (count * share)};
  }
};

template <class T>
struct Samples : Inputs<T, 1> {
  using real = Real<T>;

  /* It measures from its first element, since squares would cancel against a large mean. */
  struct Run {
    real count, origin, sum, squares;

    DEVICE_INLINE void add(Pack<T, 1> x, int64_t) {
      if (count == 0) origin = widen(x.at[0]);
      real deviation = widen(x.at[0]) - origin;
      count += 1;
      sum += deviation;
      squares += deviation * deviation;
    }
    DEVICE_INLINE Moments<real> total() const {
      real offset = sum / count;
      return {count, origin + offset, squares - sum * offset};
    }
  };
  DEVICE_INLINE Run start(int64_t) const {
    return {};
  }
};

template <class real>
struct StoreStats {
  real *stats;

  DEVICE_INLINE void operator()(int64_t i, Moments<real> moments) const {
    stats[2 * i] = moments.mean;
    stats[2 * i + 1] = moments.spread / moments.count;
  }
};

template <class T>
struct Normalized : Inputs<T, 1> {
  using real = Real<T>;
  Channels<T> channels;
  const T *biases;

  struct Line {
    real mean, gain, bias;

    DEVICE_INLINE real operator()(Pack<T, 1> x, int64_t) const {
      return (widen(x.at[0]) - mean) * gain + bias;
    }
  };
  DEVICE_INLINE Line on(int64_t line) const {
    int64_t stat = channels.stat_of(line);
    return {channels.stats.mean(stat), channels.weight(line) * channels.stats.scale(stat),
            biases ? widen(biases[line % channels.count]) : 0};
  }
};

template <class T>
void run_channel_norm(const Call &call) {
  using real = Real<T>;
  auto [outer, size, inner] = call.command.attrs.norm.extent;
  real *stats = call.out<real>(1);
  Samples<T> x = {{call.in<T>(0)}};
  if (has_groups(call)) {
    fold(call, {outer, size * inner, 1}, x, StoreStats<real>{stats});
  } else if (stats) {
    fold_channels(call, x, StoreStats<real>{stats});
  }
  Channels<T> channels = channels_of(call, stats ? stats : call.in<real>(3), call.in<T>(1));
  sweep<ALSO_ACROSS>(call, channels.lines, Normalized<T>{x, channels, call.in<T>(2)},
                     call.out<T>(0));
}
INSTANTIATE_FOR_FLOATS(run_channel_norm);

template <class T>
void run_group_norm(const Call &call) {
  run_channel_norm<T>(call);
}
INSTANTIATE_FOR_FLOATS(run_group_norm);

/* The inputs are y's gradient and x. The sums are of grad, and of grad * (x - mean). */
template <class T>
struct GradientTerms : Inputs<T, 2> {
  using real = Real<T>;
  Channels<T> channels;

  struct Run {
    real mean;
    SumPair<real> sums;

    DEVICE_INLINE void add(Pack<T, 2> in, int64_t) {
      real grad = widen(in.at[0]);
      sums = sums + SumPair<real>{grad, grad * (widen(in.at[1]) - mean)};
    }
    DEVICE_INLINE SumPair<real> total() const {
      return sums;
    }
  };
  DEVICE_INLINE Run start(int64_t line) const {
    return {channels.stats.mean(channels.stat_of(line)), {}};
  }
};

template <class T>
struct StoreGradientSums {
  using real = Real<T>;
  Channels<T> channels;
  real *weight_grads, *bias_grads;
  SumPair<real> *weighted;

  DEVICE_INLINE void operator()(int64_t line, SumPair<real> sums) const {
    if (weight_grads)
      weight_grads[line] = sums.second * channels.stats.scale(channels.stat_of(line));
    if (bias_grads) bias_grads[line] = sums.first;
    weighted[line] = {sums.first * channels.weight(line), sums.second * channels.weight(line)};
  }
};

template <class T>
struct InputGradient : Inputs<T, 2> {
  using real = Real<T>;
  Channels<T> channels;
  const SumPair<real> *weighted; /* For each mean. */

  struct Line {
    real mean, gain, offset, slope;

    DEVICE_INLINE real operator()(Pack<T, 2> in, int64_t) const {
      return widen(in.at[0]) * gain - offset - (widen(in.at[1]) - mean) * slope;
    }
  };
  DEVICE_INLINE Line on(int64_t line) const {
    int64_t stat = channels.stat_of(line);
    real scale = channels.stats.scale(stat), share = scale / channels.samples;
    return {channels.stats.mean(stat), channels.weight(line) * scale, weighted[stat].first * share,
            weighted[stat].second * scale * scale * share};
  }
};

template <class T>
void run_channel_norm_backward(const Call &call) {
  using real = Real<T>;
  using Sums = SumPair<real>;
  auto [outer, size, inner] = call.command.attrs.norm.extent;
  Channels<T> channels = channels_of(call, call.in<real>(3), call.in<T>(2));
  GradientTerms<T> terms = {{call.in<T>(0), call.in<T>(1)}, channels};
  Sums *weighted = call.borrow<Sums>(has_groups(call) ? outer * size : size);
  StoreGradientSums<T> store = {channels, call.out<real>(1), call.out<real>(2), weighted};
  if (has_groups(call)) {
    fold(call, channels.lines, terms, store);
  } else {
    fold_channels(call, terms, store);
  }
  if (!call.out<T>(0)) return;

  if (has_groups(call) && size > 1) {
    States<Sums> of_planes = {{weighted}};
    weighted = call.borrow<Sums>(outer);
    fold(call, {outer, size, 1}, of_planes, Keep<Sums>{weighted});
  }
  sweep<ALSO_ACROSS>(call, channels.lines, InputGradient<T>{terms, channels, weighted},
                     call.out<T>(0));
}
INSTANTIATE_FOR_FLOATS(run_channel_norm_backward);

template <class T>
void run_group_norm_backward(const Call &call) {
  run_channel_norm_backward<T>(call);
}
INSTANTIATE_FOR_FLOATS(run_group_norm_backward);
