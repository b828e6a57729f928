/* Tiled attention, after Dao's FlashAttention-2. No score or weight leaves a block.
 *
 * The forward pass keeps a running maximum and sum for each query. The backward pass computes the
 * weights again from those, once for the queries' gradients and once for the keys' and the values'.
 * So one thread sums each element of a result, in a fixed order and with no atomics.
 */
#ifndef CN_CUDA_ATTENTION_PASSES_CUH
#define CN_CUDA_ATTENTION_PASSES_CUH

#include "kernels/nn/attention/scores.cuh"
#include "kernels/team.cuh"

namespace attention {

/* exp2 is one instruction. */
template <class real>
DEVICE_INLINE real exponential(real x) {
  if constexpr (std::is_same_v<real, float>) {
    return exp2f(x * (float)M_LOG2E);
  } else {
    return exp(x);
  }
}

/* Over the lanes that share a row. */
template <class Core, class real, class Combine>
DEVICE_INLINE real across_row(real value, Combine combine) {
#pragma unroll
  for (int distance = 1; distance < Core::TEAM; distance *= 2)
    value = combine(value, shuffle_xor(value, distance * Core::TEAM_STEP));
  return value;
}

/* What a row's scores are measured from. One with nothing visible must give zeros, not NaN. */
template <class real>
DEVICE_INLINE real base_for(real peak) {
  return peak == -INFINITY ? 0 : peak;
}

template <class Core>
DEVICE_INLINE void run_pass(Walk<Core, FORWARD> &walk) {
  using real = typename Core::real;
  Sums<Core> sums = {};
  real peaks[Core::ROWS], totals[Core::ROWS] = {}; /* A total is only this thread's part. */
  UNROLLED(r, Core::ROWS) peaks[r] = -INFINITY;

  walk.for_each_tile([&] {
    Place place(walk);
    Tile<Core> tile;
    place.compute_scores(tile);
    UNROLLED(r, Core::ROWS) {
      real peak = peaks[r];
      UNROLLED(c, Core::COLUMNS) peak = fmax(peak, tile[r][c]);
      peak = across_row<Core>(peak, [](real a, real b) { return fmax(a, b); });
      real base = base_for(peak), decay = exponential(peaks[r] - base);
      peaks[r] = peak;
      totals[r] *= decay;
      UNROLLED(f, Core::FEATURES) sums[r][f] *= decay;
      UNROLLED(c, Core::COLUMNS) totals[r] += tile[r][c] = exponential(tile[r][c] - base);
    }
    place.for_each_dropout_factor([&](int r, int c, real factor) { tile[r][c] *= factor; });
    walk.gather(sums, tile, WEIGHT_PAIR);
  });

  UNROLLED(r, Core::ROWS) {
    real total = across_row<Core>(totals[r], Add()), share = total == 0 ? 0 : 1 / total;
    UNROLLED(f, Core::FEATURES) sums[r][f] *= share;
    int64_t query = walk.first_own + Core::row(r);
    if (query >= walk.queries() || Core::member() > 0 || walk.first_feature > 0) continue;
    real *stats = walk.template row_of<real>(CN_SCORE_STATS, query);
    stats[0] = base_for(peaks[r]);
    stats[1] = share;
  }
  walk.store(CN_ATTENDED, sums, 1);
}

/* The weights as the values met them, and the scores' gradients. terms_at(r, c) is a RowTerms. */
template <class Core, Pass PASS, class Terms>
DEVICE_INLINE void compute_score_grads(const Place<Core, PASS> &place, Tile<Core> &weights,
                                       Tile<Core> &grads, Terms terms_at) {
  using real = typename Core::real;
  place.compute_scores(weights);
  place.for_each([&](int r, int c, int, int) {
    RowTerms<real> terms = terms_at(r, c);
    /* A huge score may round otherwise than in the forward pass, and must not pass its peak. */
    weights[r][c] = exponential(fmin(weights[r][c] - terms.peak, (real)0)) * terms.share;
  });
  place.walk.pair_up(grads, WEIGHT_PAIR);
  auto finish = [&](int r, int c, real factor) {
    grads[r][c] = weights[r][c] * (grads[r][c] * factor - terms_at(r, c).expected);
    weights[r][c] *= factor;
  };
  place.for_each_dropout_factor(finish);
  if (!place.walk.problem.attending.dropout.is_on)
    place.for_each([&](int r, int c, int, int) { finish(r, c, 1); });
}

/* The mean of a query's weights' gradients equals its result times that result's gradient. */
template <class Core>
DEVICE_INLINE RowTerms<typename Core::real> terms_of(const Walk<Core, QUERY_GRADS> &walk,
                                                     int64_t query) {
  using real = typename Core::real;
  RowTerms<real> terms = {};
  if (query < walk.queries()) {
    const real *stats = walk.template row_of<real>(CN_SCORE_STATS, query);
    terms = {stats[0], stats[1]};
    const Operand &result = walk.problem.of[CN_ATTENDED];
    const auto *grads = walk.template row_of<typename Core::Element>(CN_ATTENDED_GRAD, query);
    with_type_of<real>(result.dtype, [&](auto zero) {
      const auto *results = walk.template row_of<decltype(zero)>(CN_ATTENDED, query);
#pragma unroll 4
      for (int64_t f = Core::member(); f < result.columns; f += Core::TEAM)
        terms.expected += widen(results[f]) * widen(grads[f]);
    });
  }
  terms.expected = across_row<Core>(terms.expected, Add());
  return terms;
}

/* It also writes the bias's gradient, and the terms that the next pass reads. */
template <class Core>
DEVICE_INLINE void run_pass(Walk<Core, QUERY_GRADS> &walk) {
  using real = typename Core::real;
  RowTerms<real> terms[Core::ROWS];
  UNROLLED(r, Core::ROWS) {
    int64_t query = walk.first_own + Core::row(r);
    terms[r] = terms_of(walk, query);
    if (query < walk.queries() && Core::member() == 0 && walk.first_feature == 0)
      *walk.template row_of<RowTerms<real>>(ROW_TERMS, query) = terms[r];
  }

  Sums<Core> sums = {};
  walk.for_each_tile([&] {
    Place place(walk);
    Tile<Core> weights, grads;
    compute_score_grads(place, weights, grads, [&](int r, int) { return terms[r]; });
    if (walk.problem.of[BIAS_GRAD].data && walk.first_feature == 0) place.store(BIAS_GRAD, grads);
    walk.gather(sums, grads, SCORE_PAIR);
  });
  walk.store(QUERY_GRAD, sums, (real)walk.problem.attending.scale);
}

template <class Core>
DEVICE_INLINE void run_pass(Walk<Core, KEY_GRADS> &walk) {
  Sums<Core> key_sums = {}, value_sums = {};
  walk.for_each_tile([&] {
    Tile<Core> weights, grads;
    const auto *terms = walk.shared.terms[walk.buffer];
    compute_score_grads(Place(walk), weights, grads,
                        [&](int, int c) { return terms[Core::column(c)]; });
    walk.gather(value_sums, weights, WEIGHT_PAIR);
    walk.gather(key_sums, grads, SCORE_PAIR);
  });
  walk.store(KEY_GRAD, key_sums, (typename Core::real)walk.problem.attending.scale);
  walk.store(VALUE_GRAD, value_sums, 1);
}

template <class Core, Pass PASS>
static __global__ __launch_bounds__(THREADS) void walk_strips(
    const __grid_constant__ Problem problem, Grid grid) {
  if constexpr (Core::IS_COMPILED) {
    FOR_EACH_BLOCK(block, grid.blocks) {
      Walk<Core, PASS> walk(problem, grid, block);
      run_pass(walk);
    }
  }
}

template <class Core, Pass PASS>
constexpr size_t SHARED_BYTES = sizeof(typename Walk<Core, PASS>::Shared);

template <class Core, Pass PASS>
void launch_pass(const Call &call, const Problem &problem) {
  Grid grid = Walk<Core, PASS>::plan(problem);
  call.launch_shaped(walk_strips<Core, PASS>, grid.blocks, {THREADS, SHARED_BYTES<Core, PASS>},
                     problem, grid);
}

template <class Forward, class Backward = Forward>
void launch_passes(const Call &call, Problem problem) {
  if (call.command.kind == CN_ATTENTION) return launch_pass<Forward, FORWARD>(call, problem);
  int64_t queries = problem.of[CN_QUERY].rows;
  auto *terms = call.borrow<RowTerms<typename Backward::real>>(problem.heads.count * queries);
  problem.of[ROW_TERMS] = {dense_matrices(terms, problem.heads, queries, 1)};
  /* No walk reaches the tiles above the diagonal. */
  const cn_view &bias_grad = call.command.out[CN_SCORE_BIAS];
  if (bias_grad.present && problem.attending.causal && !call.failed()) {
    check(cudaMemsetAsync(bias_grad.data, 0, cn_view_bytes(&bias_grad), call.device.stream),
          "clearing a gradient", call.workspace->error);
  }
  launch_pass<Backward, QUERY_GRADS>(call, problem);
  launch_pass<Backward, KEY_GRADS>(call, problem);
}

}  // namespace attention

#endif
