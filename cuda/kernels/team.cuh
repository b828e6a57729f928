/* A team is a power of two of neighbouring threads that work on one row and combine their results.
 * Short rows get small teams, many to a block; long rows get a whole block. */
#ifndef CN_CUDA_TEAM_CUH
#define CN_CUDA_TEAM_CUH

#include "kernels/numbers.cuh"

constexpr unsigned WHOLE_WARP = 0xffffffffU;

template <class State>
DEVICE_INLINE State shuffle_xor(State state, int distance) {
  static_assert(sizeof(State) % sizeof(unsigned) == 0);
  unsigned words[sizeof(State) / sizeof(unsigned)];
  memcpy(words, &state, sizeof state);
#pragma unroll
  for (unsigned &word : words) word = __shfl_xor_sync(WHOLE_WARP, word, distance);
  memcpy(&state, words, sizeof state);
  return state;
}

/* Gives each thread the combination of its team's states, in a fixed order. A team may interleave
 * up to a warp of `columns`, which stay apart. Every thread of the block must call this, with the
 * same sizes, even if it has no work. */
template <class State, class Combine>
DEVICE_INLINE State combine_team(State state, Combine combine, int team_size, int columns = 1) {
  for (int distance = columns; distance < team_size && distance < WARP; distance *= 2)
    state = combine(state, shuffle_xor(state, distance));
  if (team_size <= WARP) return state;

  __shared__ State states[BLOCK];
  int thread = threadIdx.x;
  states[thread] = state;
  __syncthreads();
  int first = (thread & ~(team_size - 1)) + (thread & (columns - 1));
  state = states[first];
  for (int warp_start = WARP; warp_start < team_size; warp_start += WARP)
    state = combine(state, states[first + warp_start]);
  __syncthreads(); /* The next call writes to `states` again. */
  return state;
}

struct Add {
  template <class T>
  DEVICE_INLINE T operator()(T a, T b) const {
    return a + b;
  }
};

/* Two sums that are taken in one pass. */
template <class real>
struct SumPair {
  real first, second;

  static DEVICE_INLINE SumPair none() {
    return {};
  }
  DEVICE_INLINE SumPair operator+(SumPair other) const {
    return {first + other.first, second + other.second};
  }
};

/* The smallest power of two that reaches `count`, or `limit` if that is less. */
inline int power_of_two_for(int64_t count, int limit) {
  int power = 1;
  while (power < count && power < limit) power *= 2;
  return power;
}

/* Enough loads in flight for each thread, and few enough that a row stays in the cache. */
constexpr int ELEMENTS_PER_THREAD = 8;

/* One thread's part of a row: the elements lane, lane + team_size, ... below `size`. */
struct RowShare {
  bool exists; /* The last block may have more teams than rows. */
  int64_t row, start, size;
  int lane, team_size;

  template <class State, class Combine>
  DEVICE_INLINE State combine(State state, Combine how) const {
    return combine_team(state, how, team_size);
  }
};

#define FOR_EACH_IN_SHARE(i, share) \
  for (int64_t i = (share).lane; i < (share).size; i += (share).team_size)

/* Dense rows, each given to one team. */
struct Rows {
  int64_t count, size;
  int team_size;
  int64_t blocks;

  DEVICE_INLINE RowShare share_in(int64_t block) const {
    int thread = threadIdx.x;
    int64_t row = block * (BLOCK / team_size) + thread / team_size;
    /* A spare team gets an empty share of row 0, so that whatever it looks up is in bounds. */
    if (row >= count) return {false, 0, 0, 0, thread % team_size, team_size};
    return {true, row, row * size, size, thread % team_size, team_size};
  }
};

inline Rows plan_rows(int64_t count, int64_t size) {
  int team_size = power_of_two_for(cn_ceil_div(size, ELEMENTS_PER_THREAD), BLOCK);
  return {count, size, team_size, cn_ceil_div(count, BLOCK / team_size)};
}

#endif
