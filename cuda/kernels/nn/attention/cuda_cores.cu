/* Attention's products in float32 or float64, with each thread summing a block in its registers. */
#include "kernels/nn/attention/passes.cuh"

namespace attention {

/* A Core, as walk.cuh describes it. A warp's lanes form 4 rows of 8, and load a pack at a time. */
template <class T, int TILE_WIDTH, int TILE_ROWS>
struct CudaCores {
  using Element = T;
  using real = T;
  static constexpr bool IS_COMPILED = true, TAKES_WIDE_HEADS = true;
  static constexpr int OWN = TILE_ROWS, STREAMED = 32, WIDTH = TILE_WIDTH;
  /* One more pack in a row puts neighbouring rows in different banks. */
  static constexpr int PACK = PACK_BYTES / sizeof(T), PITCH = WIDTH + PACK;
  /* A tile takes far longer to multiply than to fetch, and other blocks fill the wait. */
  static constexpr int BUFFERS = 1;
  static constexpr int TEAM = 8, TEAM_STEP = 2, TEAMS = WARP / TEAM;
  static constexpr int ROWS = OWN / WARPS / TEAMS, COLUMNS = STREAMED / TEAM,
                       FEATURES = WIDTH / TEAM;

  struct Scratch {
    alignas(PACK_BYTES) T tile[OWN][STREAMED + PACK];
  };

  /* Each four lanes form a square, so that either factor's loads come in equal pairs. */
  DEVICE_INLINE static int member() {
    return threadIdx.x / TEAM_STEP % TEAM;
  }
  DEVICE_INLINE static int row(int r) {
    int team = threadIdx.x % WARP / (TEAM_STEP * TEAM) * TEAM_STEP + threadIdx.x % TEAM_STEP;
    return threadIdx.x / WARP * (OWN / WARPS) + team + r * TEAMS;
  }
  DEVICE_INLINE static int column(int c) {
    return member() + c * TEAM;
  }
  DEVICE_INLINE static int feature(int f) {
    return (member() + f / PACK * TEAM) * PACK + f % PACK;
  }

  DEVICE_INLINE static Pack<T> pack_at(const T *address) {
    return *reinterpret_cast<const Pack<T> *>(address);
  }

  DEVICE_INLINE static void pair_up(T (&tile)[ROWS][COLUMNS], const T *own, const T *streamed,
                                    int features) {
#pragma unroll 4
    for (int k = 0; k < features; k += PACK) {
      Pack<T> left[ROWS], right[COLUMNS];
      UNROLLED(r, ROWS) left[r] = pack_at(own + row(r) * PITCH + k);
      UNROLLED(c, COLUMNS) right[c] = pack_at(streamed + column(c) * PITCH + k);
      UNROLLED(i, PACK) UNROLLED(r, ROWS) UNROLLED(c, COLUMNS) {
        tile[r][c] += left[r].at[i] * right[c].at[i];
      }
    }
  }

  /* A thread needs whole rows of the tile, which its warp exchanges through the scratch memory. */
  DEVICE_INLINE static void gather(T (&sums)[ROWS][FEATURES], const T (&tile)[ROWS][COLUMNS],
                                   const T *streamed, Scratch &scratch) {
    __syncwarp();
    UNROLLED(r, ROWS) UNROLLED(c, COLUMNS) scratch.tile[row(r)][column(c)] = tile[r][c];
    __syncwarp();
#pragma unroll 2
    for (int k = 0; k < STREAMED; k += PACK) {
      Pack<T> left[ROWS];
      UNROLLED(r, ROWS) left[r] = pack_at(&scratch.tile[row(r)][k]);
      UNROLLED(i, PACK) UNROLLED(part, FEATURES / PACK) {
        Pack<T> right = pack_at(streamed + (k + i) * PITCH + feature(part * PACK));
        UNROLLED(r, ROWS) UNROLLED(j, PACK) sums[r][part * PACK + j] += left[r].at[i] * right.at[j];
      }
    }
  }
};

/* What every GPU since compute capability 7.0 can give a block. */
constexpr size_t LEAST_SHARED_BYTES = 64 << 10;

template <>
void run_on_cuda_cores<float>(const Call &call) {
  using Narrow = CudaCores<float, 64, 64>;
  using Wide = CudaCores<float, 128, 64>;
  static_assert(SHARED_BYTES<Narrow, KEY_GRADS> <= LEAST_SHARED_BYTES);
  Problem problem = stage<float>(call);
  size_t needed = call.command.kind == CN_ATTENTION ? SHARED_BYTES<Wide, FORWARD>
                                                    : SHARED_BYTES<Wide, KEY_GRADS>;
  if (problem.widest > Narrow::WIDTH && needed <= call.device.shared_bytes) {
    launch_passes<Wide>(call, problem);
  } else {
    launch_passes<Narrow>(call, problem);
  }
}

template <>
void run_on_cuda_cores<double>(const Call &call) {
  using Core = CudaCores<double, 32, 32>;
  static_assert(SHARED_BYTES<Core, KEY_GRADS> <= LEAST_SHARED_BYTES);
  launch_passes<Core>(call, stage<double>(call));
}

}  // namespace attention
