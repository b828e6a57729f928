/* A team is a power of two of neighbouring threads that work on one line and combine their results.
 * Short lines get small teams, many to a block; long lines get a whole block. */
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

#endif
