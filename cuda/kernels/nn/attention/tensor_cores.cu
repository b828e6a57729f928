/* Attention's products on tensor cores: 16-bit factors, and sums in float32. */
#include "kernels/nn/attention/passes.cuh"
#include "kernels/warp_matrices.cuh"

namespace attention {

constexpr int WIDEST_TILE = 128;

/* A Core, as walk.cuh describes it. A thread's part of a tile is what multiply_matrices leaves it.
 */
template <class T, int TILE_WIDTH, int TILE_ROWS, int TILE_COLUMNS>
struct TensorCores {
  using Element = T;
  using real = float;
  static constexpr bool IS_COMPILED = HAS_WARP_MATRICES;
  static constexpr bool TAKES_WIDE_HEADS = TILE_WIDTH == WIDEST_TILE;
  static constexpr int OWN = TILE_ROWS, STREAMED = TILE_COLUMNS, WIDTH = TILE_WIDTH;
  /* A square of 16 by 16 is loaded as four matrices of 8 by 8. */
  static constexpr int SQUARE = 16, HALF = 8;
  /* One more pack in a row puts the rows of a matrix in different banks. */
  static constexpr int PITCH = WIDTH + HALF;
  static constexpr int BUFFERS = 2;
  static constexpr int TEAM = 4, TEAM_STEP = 1;
  static constexpr int SQUARES = OWN / WARPS / SQUARE; /* Of a warp's rows. */
  static constexpr int ROWS = 2 * SQUARES, COLUMNS = STREAMED / TEAM, FEATURES = WIDTH / TEAM;

  struct Scratch {};

  DEVICE_INLINE static int first_row() {
    return threadIdx.x / WARP * (OWN / WARPS);
  }
  DEVICE_INLINE static int member() {
    return threadIdx.x % TEAM;
  }
  DEVICE_INLINE static int row(int r) {
    return first_row() + threadIdx.x % WARP / TEAM + r * HALF;
  }
  DEVICE_INLINE static int column(int c) {
    return c / 2 * HALF + 2 * member() + c % 2;
  }
  DEVICE_INLINE static int feature(int f) {
    return column(f);
  }

  /* The row that this lane names, to load a square's matrices downwards first or across first. */
  DEVICE_INLINE static int downwards() {
    return threadIdx.x % SQUARE * PITCH + threadIdx.x / SQUARE % 2 * HALF;
  }
  DEVICE_INLINE static int across() {
    int line = threadIdx.x % HALF + threadIdx.x / SQUARE % 2 * HALF;
    return line * PITCH + threadIdx.x / HALF % 2 * HALF;
  }

  /* Adds to square n of each of the warp's rows of squares. */
  template <int COUNT>
  DEVICE_INLINE static void multiply_squares(float (&sums)[ROWS][COUNT], int n,
                                             const uint32_t (&left)[SQUARES][4],
                                             const uint32_t (&right)[4]) {
    UNROLLED(m, SQUARES) UNROLLED(side, 2) {
      int c = 4 * n + 2 * side;
      multiply_matrices<T>(&sums[2 * m][c], &sums[2 * m + 1][c], left[m], right + 2 * side);
    }
  }

  /* It takes the zeros beyond a head's features too, since a branch here would cost more. */
  DEVICE_INLINE static void pair_up(float (&tile)[ROWS][COLUMNS], const T *own, const T *streamed,
                                    int /* features */) {
    own += first_row() * PITCH + downwards();
    streamed += across();
    UNROLLED(k, WIDTH / SQUARE) {
      uint32_t left[SQUARES][4], right[4];
      UNROLLED(m, SQUARES) load_matrices<false>(left[m], own + (m * PITCH + k) * SQUARE);
      UNROLLED(n, STREAMED / SQUARE) {
        load_matrices<false>(right, streamed + (n * PITCH + k) * SQUARE);
        multiply_squares(tile, n, left, right);
      }
    }
  }

  /* A product's result lies in the lanes as a left factor must, so the tile is only rounded. */
  DEVICE_INLINE static void gather(float (&sums)[ROWS][FEATURES],
                                   const float (&tile)[ROWS][COLUMNS], const T *streamed,
                                   Scratch &) {
    streamed += downwards();
    UNROLLED(k, STREAMED / SQUARE) {
      uint32_t left[SQUARES][4], right[4];
      UNROLLED(m, SQUARES) UNROLLED(i, 4) {
        const float *pair = &tile[2 * m + i % 2][4 * k + i / 2 * 2];
        left[m][i] = pack_pair<T>(pair[0], pair[1]);
      }
      UNROLLED(n, WIDTH / SQUARE) {
        load_matrices<true>(right, streamed + (k * PITCH + n) * SQUARE);
        multiply_squares(sums, n, left, right);
      }
    }
  }
};

/* The tiles are the largest that fit a thread's 255 registers, and a block's 99 kB on any GPU that
 * has these instructions. */
template <class T>
void run_on_tensor_cores(const Call &call) {
  using Wide = TensorCores<T, WIDEST_TILE, 64, 64>;
  using WideBackward = TensorCores<T, WIDEST_TILE, 64, 32>;
  static_assert(SHARED_BYTES<Wide, FORWARD> <= 99 << 10);
  Problem problem = stage<T>(call);
  if (problem.widest > 64) {
    launch_passes<Wide, WideBackward>(call, problem);
  } else {
    launch_passes<TensorCores<T, 64, 128, 64>, TensorCores<T, 64, 64, 64>>(call, problem);
  }
}
template void run_on_tensor_cores<__half>(const Call &);
template void run_on_tensor_cores<__nv_bfloat16>(const Call &);

}  // namespace attention
