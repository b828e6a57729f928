/* What happens to a tile between its products: the scale, the bias, the masks and dropout. */
#ifndef CN_CUDA_ATTENTION_SCORES_CUH
#define CN_CUDA_ATTENTION_SCORES_CUH

#include "kernels/create/uniform.cuh"
#include "kernels/nn/attention/walk.cuh"

namespace attention {

/* Where a walk's present tile lies among the scores. */
template <class Core, Pass PASS>
struct Place {
  using real = typename Core::real;
  static constexpr bool OWNS_KEYS = PASS == KEY_GRADS;
  static constexpr int QUERIES = OWNS_KEYS ? Core::STREAMED : Core::OWN;
  static constexpr int KEYS = OWNS_KEYS ? Core::OWN : Core::STREAMED;

  const Walk<Core, PASS> &walk;
  int64_t first_query, first_key;
  int queries, keys; /* That exist. */

  DEVICE_INLINE explicit Place(const Walk<Core, PASS> &walk)
      : walk(walk),
        first_query(OWNS_KEYS ? walk.first : walk.first_own),
        first_key(OWNS_KEYS ? walk.first_own : walk.first),
        queries((int)cn_min(walk.queries() - first_query, QUERIES)),
        keys((int)cn_min(walk.keys() - first_key, KEYS)) {}

  /* Calls act(r, c, query, key) for this thread's elements, with positions within the tile. */
  template <class Action>
  DEVICE_INLINE static void for_each(Action act) {
    UNROLLED(r, Core::ROWS) UNROLLED(c, Core::COLUMNS) {
      int row = Core::row(r), column = Core::column(c);
      act(r, c, OWNS_KEYS ? column : row, OWNS_KEYS ? row : column);
    }
  }

  /* An element of an operand in the shape of the scores. Past the edge it is the nearest one, so
   * that loads need no branch. */
  DEVICE_INLINE real &element_of(int operand, int query, int key) const {
    real *row =
        walk.template row_of<real>(operand, first_query + (query < queries ? query : queries - 1));
    return row[(first_key + (key < keys ? key : keys - 1)) *
               walk.problem.of[operand].column_stride];
  }

  DEVICE_INLINE void store(int operand, const Tile<Core> &tile) const {
    for_each([&](int r, int c, int query, int key) {
      if (query < queries && key < keys) element_of(operand, query, key) = tile[r][c];
    });
  }

  DEVICE_INLINE void compute_scores(Tile<Core> &scores) const {
    const cn_attending &attending = walk.problem.attending;
    walk.pair_up(scores, SCORE_PAIR);
    real scale = (real)attending.scale;
    for_each([&](int r, int c, int, int) { scores[r][c] *= scale; });
#pragma unroll 1
    for (int operand = CN_SCORE_BIAS; operand <= CN_SCORE_MASK; operand++) {
      if (!walk.problem.of[operand].data) continue;
      for_each([&](int r, int c, int query, int key) {
        real given = element_of(operand, query, key);
        real masked = (given != 0) == attending.mask_keeps ? scores[r][c] : -INFINITY;
        scores[r][c] = operand == CN_SCORE_BIAS ? scores[r][c] + given : masked;
      });
    }

    /* Most tiles lie wholly inside the matrix and below its diagonal. */
    int diagonal = attending.causal
                       ? (int)cn_clamp(attending.diagonal + first_query - first_key, -QUERIES, KEYS)
                       : KEYS;
    if (queries == QUERIES && keys == KEYS && diagonal >= KEYS - 1) return;
    for_each([&](int r, int c, int query, int key) {
      if (query >= queries || key >= keys || key > query + diagonal) scores[r][c] = -INFINITY;
    });
  }

  /* Calls act(r, c, factor) with what dropout multiplies each weight by, if it is on. A Philox
   * block serves several keys, so the whole block draws for the tile together. */
  template <class Action>
  DEVICE_INLINE void for_each_dropout_factor(Action act) const {
    const cn_dropping &dropout = walk.problem.attending.dropout;
    if (!dropout.is_on) return;
    constexpr int ROW_WORDS = KEYS / WORD_BITS;
    uint32_t *kept = walk.shared.kept;
    __syncthreads();
#pragma unroll 1
    for (int word = threadIdx.x; word < QUERIES * ROW_WORDS; word += THREADS) {
      int64_t row = walk.head * walk.queries() + first_query + word / ROW_WORDS;
      kept[word] = draw_word(dropout, row * walk.keys() + first_key + word % ROW_WORDS * WORD_BITS);
    }
    __syncthreads();
    real gain = (real)dropout.gain;
    for_each([&](int r, int c, int query, int key) {
      uint32_t word = kept[query * ROW_WORDS + key / WORD_BITS];
      act(r, c, word >> key % WORD_BITS & 1 ? gain : 0);
    });
  }

 private:
  /* Which of the weights from this number on are kept, a bit each. */
  DEVICE_INLINE static uint32_t draw_word(const cn_dropping &dropout, int64_t number) {
    constexpr int DRAWS = PER_BLOCK<real>;
    int skipped = (int)(number % DRAWS);
    real keep = (real)dropout.keep;
    uint64_t bits = 0;
#pragma unroll 1
    for (int drawn = 0; drawn < skipped + WORD_BITS; drawn += DRAWS) {
      Pack<real> draws = draw_uniform<real>(dropout.key, (number + drawn) / DRAWS);
      UNROLLED(i, DRAWS) bits |= (uint64_t)(draws.at[i] < keep) << (drawn + i);
    }
    return (uint32_t)(bits >> skipped);
  }
};

}  // namespace attention

#endif
