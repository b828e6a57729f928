/* One block's walk along a strip of the scores, a tile at a time.
 *
 * A block owns some queries and streams the keys past them, or owns keys and streams queries. The
 * rows of its tiles are always those that it owns. It multiplies two pairs of factors:
 *
 *                  own          streamed
 *   SCORE_PAIR     query, key   key, query
 *   WEIGHT_PAIR    grad, value  value, grad     (the forward pass only streams the value)
 *
 * A Core holds a tile in its threads' registers, and multiplies. It has:
 *
 *   Element, real            what the factors and the sums are made of
 *   OWN, STREAMED, WIDTH     the rows of a tile, its columns, and the features that it takes at
 * once PITCH, BUFFERS, Scratch  a row's length in shared memory; how many streamed tiles lie there
 *   ROWS, COLUMNS, FEATURES  how many of each one thread has, and which: row(), column(), feature()
 *   TEAM, TEAM_STEP          the lanes that share rows, and how far apart; member() is one's number
 *   pair_up                  tile += own * transpose(streamed)
 *   gather                   sums += tile * streamed
 *
 * Heads that are wider than WIDTH pass through shared memory in chunks, and each block computes one
 * chunk of their results.
 */
#ifndef CN_CUDA_ATTENTION_WALK_CUH
#define CN_CUDA_ATTENTION_WALK_CUH

#include <cuda_pipeline_primitives.h>

#include "kernels/nn/attention/problem.cuh"

namespace attention {

constexpr int WARPS = 4, THREADS = WARPS * WARP;
constexpr int WORD_BITS = 32;

enum Pass { FORWARD, QUERY_GRADS, KEY_GRADS };
enum Pair { SCORE_PAIR, WEIGHT_PAIR };

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

template <class Core>
using Tile = typename Core::real[Core::ROWS][Core::COLUMNS];
template <class Core>
using Sums = typename Core::real[Core::ROWS][Core::FEATURES];

DEVICE_INLINE void *dynamic_shared_memory() {
#ifdef __CUDACC__
  extern __shared__ Pack<char> packs[];
  return packs;
#else
  return emulation::dynamic_shared_memory();
#endif
}

/* The counts of a pass's blocks, along each of the three ways in which they divide the work. */
struct Grid {
  int64_t strips, chunks, blocks;
};

template <class Core, Pass PASS>
struct Walk {
  using Element = typename Core::Element;
  using real = typename Core::real;
  static constexpr bool OWNS_KEYS = PASS == KEY_GRADS;
  static constexpr int OWN = Core::OWN, STREAMED = Core::STREAMED, WIDTH = Core::WIDTH;
  static constexpr int OWN_PAIRS = PASS == FORWARD ? 1 : 2;

  struct alignas(PACK_BYTES) Factors {
    Element own[OWN_PAIRS][OWN * Core::PITCH];
    Element streamed[Core::BUFFERS][2][STREAMED * Core::PITCH];
  };
  struct Shared {
    union {
      Factors factors;
      real results[OWN][Core::PITCH];
    };
    RowTerms<real> terms[Core::BUFFERS][STREAMED]; /* Of streamed queries. */
    typename Core::Scratch scratch;
    uint32_t kept[OWN * STREAMED / WORD_BITS]; /* By dropout: a bit for each key of each query. */
    int64_t offsets[OPERANDS];                 /* Of this head. */
  };

  const Problem &problem;
  Shared &shared;
  int64_t head, first_own, first_feature;
  int64_t first, end; /* Of the streamed rows: this tile's first, and the walk's end. */
  int buffer = 0;

  static Grid plan(const Problem &problem) {
    int64_t features = PASS == KEY_GRADS
                           ? problem.widest
                           : problem.of[PASS == FORWARD ? CN_VALUE : CN_QUERY].columns;
    Grid grid = {cn_ceil_div(problem.of[own_factor(SCORE_PAIR)].rows, OWN),
                 cn_ceil_div(features, WIDTH)};
    grid.blocks = problem.heads.count * grid.strips * grid.chunks;
    return grid;
  }

  DEVICE_INLINE Walk(const Problem &problem, Grid grid, int64_t block)
      : problem(problem), shared(*static_cast<Shared *>(dynamic_shared_memory())) {
    first_feature = block % grid.chunks * WIDTH;
    head = block / grid.chunks / grid.strips;
    /* Under a causal mask the longest walks start first, so that short ones fill the end. */
    int64_t strip = block / grid.chunks % grid.strips;
    first_own = (OWNS_KEYS ? strip : grid.strips - 1 - strip) * OWN;
    const cn_attending &attending = problem.attending;
    first = OWNS_KEYS && attending.causal ? cn_max(first_own - attending.diagonal, 0) : 0;
    end = OWNS_KEYS ? queries()
                    : cn_keys_seen(&attending, cn_min(first_own + OWN, queries()), keys());

    __syncthreads(); /* The last walk is over. */
    if (threadIdx.x < OPERANDS)
      shared.offsets[threadIdx.x] = problem.of[threadIdx.x].offset_of(problem.heads, head);
    __syncthreads();
    if (first >= end) return;
    if (!is_wide()) UNROLLED(pair, OWN_PAIRS) fetch_own(Pair(pair), 0);
    if (Core::BUFFERS == 2) fetch_tile(first, 1);
  }

  DEVICE_INLINE int64_t queries() const {
    return problem.of[CN_QUERY].rows;
  }
  DEVICE_INLINE int64_t keys() const {
    return problem.of[CN_KEY].rows;
  }

  /* In this head's matrix. */
  template <class T>
  DEVICE_INLINE T *row_of(int operand, int64_t row) const {
    const Operand &matrices = problem.of[operand];
    return static_cast<T *>(const_cast<void *>(matrices.data)) + shared.offsets[operand] +
           row * matrices.row_stride;
  }

  /* All of the block's threads call each of the next four together. */

  template <class Action>
  DEVICE_INLINE void for_each_tile(Action act) {
    for (; first < end; first += STREAMED) {
      if (Core::BUFFERS == 1) {
        __syncthreads();
        fetch_tile(first, 0);
      }
      await_fetches();
      if (Core::BUFFERS == 2) {
        buffer ^= 1;
        if (first + STREAMED < end) fetch_tile(first + STREAMED, buffer ^ 1);
      }
      act();
    }
  }

  DEVICE_INLINE void pair_up(Tile<Core> &tile, Pair pair) const {
    UNROLLED(r, Core::ROWS) UNROLLED(c, Core::COLUMNS) tile[r][c] = 0;
    int64_t features = problem.of[own_factor(pair)].columns, feature = 0;
#pragma unroll 1
    do {
      if (is_wide()) {
        __syncthreads();
        fetch_own(pair, feature);
        fetch_streamed(pair, first, feature, buffer);
        await_fetches();
      }
      Core::pair_up(tile, shared.factors.own[pair], shared.factors.streamed[buffer][pair],
                    (int)cn_min(features - feature, WIDTH));
      feature += WIDTH;
    } while (Core::TAKES_WIDE_HEADS && feature < features);
  }

  DEVICE_INLINE void gather(Sums<Core> &sums, const Tile<Core> &tile, Pair pair) const {
    if (is_wide()) {
      __syncthreads();
      fetch_streamed(pair, first, first_feature, buffer);
      await_fetches();
    }
    Core::gather(sums, tile, shared.factors.streamed[buffer][pair], shared.scratch);
  }

  /* The sums pass through shared memory, so that a warp writes whole rows. */
  DEVICE_INLINE void store(int operand, const Sums<Core> &sums, real scale) const {
    __syncthreads();
    UNROLLED(r, Core::ROWS) UNROLLED(f, Core::FEATURES) {
      shared.results[Core::row(r)][Core::feature(f)] = sums[r][f] * scale;
    }
    __syncthreads();
    const Operand &result = problem.of[operand];
    int lines = (int)cn_min(result.rows - first_own, OWN), feature = threadIdx.x % WIDTH;
    if (first_feature + feature >= result.columns) return;
    with_type_of<real>(result.dtype, [&](auto zero) {
      using T = decltype(zero);
      T *column = row_of<T>(operand, first_own) + first_feature + feature;
#pragma unroll 4
      for (int line = threadIdx.x / WIDTH; line < lines; line += THREADS / WIDTH)
        column[line * result.row_stride] = narrow<T>(shared.results[line][feature]);
    });
  }

 private:
  __host__ DEVICE_INLINE static int factor_of(Pair pair, bool is_per_key) {
    if (pair == SCORE_PAIR) return is_per_key ? CN_KEY : CN_QUERY;
    return is_per_key ? CN_VALUE : CN_ATTENDED_GRAD;
  }
  __host__ DEVICE_INLINE static int own_factor(Pair pair) {
    return factor_of(pair, OWNS_KEYS);
  }

  DEVICE_INLINE bool is_wide() const {
    return Core::TAKES_WIDE_HEADS && problem.widest > WIDTH;
  }

  DEVICE_INLINE static void fetch_pack(void *to, const void *from, bool exists) {
    if (exists) {
      __pipeline_memcpy_async(to, from, PACK_BYTES);
    } else {
      *static_cast<Pack<uint32_t> *>(to) = {};
    }
  }

  DEVICE_INLINE static void await_fetches() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  /* Starts to copy ROWS by WIDTH elements. What lies outside the matrix reads as zeros. */
  template <int ROWS>
  DEVICE_INLINE void fetch(Element *to, int operand, int64_t row, int64_t feature) const {
    constexpr int PACK = PACK_BYTES / sizeof(Element), ROW_PACKS = WIDTH / PACK;
    constexpr int STEP = THREADS / ROW_PACKS;
    const Operand &matrices = problem.of[operand];
    int line = threadIdx.x / ROW_PACKS, column = threadIdx.x % ROW_PACKS * PACK;
    int lines = feature + column < matrices.columns ? (int)cn_min(matrices.rows - row, ROWS) : 0;
    const Element *from = row_of<Element>(operand, row + line) + feature + column;
    UNROLLED(i, ROWS / STEP) {
      fetch_pack(to + line * Core::PITCH + column, from, line < lines);
      line += STEP;
      from += STEP * matrices.row_stride;
    }
  }

  DEVICE_INLINE void fetch_own(Pair pair, int64_t feature) const {
    fetch<OWN>(shared.factors.own[pair], own_factor(pair), first_own, feature);
  }

  DEVICE_INLINE void fetch_streamed(Pair pair, int64_t row, int64_t feature, int into) const {
    fetch<STREAMED>(shared.factors.streamed[into][pair], factor_of(pair, !OWNS_KEYS), row, feature);
  }

  DEVICE_INLINE void fetch_tile(int64_t row, int into) const {
    if (!is_wide()) UNROLLED(pair, 2) fetch_streamed(Pair(pair), row, 0, into);
    if constexpr (OWNS_KEYS) {
      constexpr int PACKS = sizeof(RowTerms<real>) / PACK_BYTES;
      static_assert(STREAMED * PACKS <= THREADS);
      int pack = threadIdx.x;
      if (pack >= STREAMED * PACKS) return;
      fetch_pack(reinterpret_cast<Pack<real> *>(shared.terms[into]) + pack,
                 reinterpret_cast<Pack<real> *>(row_of<RowTerms<real>>(ROW_TERMS, row)) + pack,
                 row + pack / PACKS < queries());
    }
  }
};

}  // namespace attention

#endif
