/* Copies, conversions and fills. */
#include "kernels.cuh"
#include "kernels/math/elementwise.cuh"

constexpr int TILE = 32;

/* The source is contiguous along dimension `across`, and the output along dimension 0. */
struct Transposition {
  cn_loop loop;
  int across;
  int64_t tiles;
};

CN_SHARED int64_t tile_side(const Transposition &job, int dim) {
  return dim == 0 || dim == job.across ? TILE : 1;
}

/* Goes through shared memory, so that both the reads and the writes are contiguous. */
template <class Bits>
KERNEL transpose_tiles(const __grid_constant__ Transposition job, const Bits *source, Bits *out) {
  __shared__ Bits tile[TILE][TILE + 1]; /* The padding spreads a column over all memory banks. */
  const cn_loop &loop = job.loop;
  int lane = threadIdx.x % TILE;
  FOR_EACH_BLOCK(number, job.tiles) {
    const Bits *from = source;
    Bits *to = out;
    int64_t rows = 0, columns = 0, rest = number;
    for (int dim = 0; dim < loop.rank; dim++) {
      int64_t count = cn_ceil_div(loop.shape[dim], tile_side(job, dim));
      int64_t start = rest % count * tile_side(job, dim);
      rest /= count;
      from += start * loop.strides[0][dim];
      to += start * loop.strides[CN_LOOP_OUT][dim];
      if (dim == 0) rows = cn_min(TILE, loop.shape[dim] - start);
      if (dim == job.across) columns = cn_min(TILE, loop.shape[dim] - start);
    }
    for (int row = threadIdx.x / TILE; row < rows && lane < columns; row += BLOCK / TILE)
      tile[row][lane] = from[row * loop.strides[0][0] + lane];
    __syncthreads();
    for (int column = threadIdx.x / TILE; column < columns && lane < rows; column += BLOCK / TILE)
      to[column * loop.strides[CN_LOOP_OUT][job.across] + lane] = tile[lane][column];
    __syncthreads();
  }
}

template <class Bits>
static bool copy_if_transposed(const Call &call, const cn_loop &loop) {
  constexpr int SHORTEST_SIDE = TILE / 2;
  Transposition job = {loop, 0, 1};
  for (int dim = 1; dim < loop.rank; dim++) {
    if (loop.strides[0][dim] == 1 && loop.shape[dim] >= SHORTEST_SIDE) job.across = dim;
  }
  if (job.across == 0 || loop.shape[0] < SHORTEST_SIDE || loop.strides[CN_LOOP_OUT][0] != 1)
    return false;
  for (int dim = 0; dim < loop.rank; dim++)
    job.tiles *= cn_ceil_div(loop.shape[dim], tile_side(job, dim));
  call.launch_blocks(transpose_tiles<Bits>, job.tiles, job, call.in<Bits>(0), call.out<Bits>(0));
  return true;
}

/* Within one dtype, only bits move. Returns whether there is a fast way for this layout. */
static bool move_bits(const Call &call, const cn_loop &loop) {
  const cn_view &out = call.command.out[0];
  size_t element_bytes = cn_dtype_size(out.dtype);
  if (loop.rank == 1 && loop.strides[0][0] == 1 && loop.strides[CN_LOOP_OUT][0] == 1) {
    check(cudaMemcpyAsync(out.data, call.in<void>(0), out.numel * element_bytes,
                          cudaMemcpyDeviceToDevice, call.device.stream),
          "copying within the device", call.workspace->error);
    return true;
  }
  switch (element_bytes) {
    case 2: return copy_if_transposed<uint16_t>(call, loop);
    case 4: return copy_if_transposed<uint32_t>(call, loop);
    case 8: return copy_if_transposed<uint64_t>(call, loop);
    default: return false;
  }
}

template <class In, class Out>
static bool copy_packs(const Call &call, Elementwise &job) {
  if (!has_dtypes(job, DTYPE_OF<In>, DTYPE_OF<Out>)) return false;
  run_packs(call, job, packed_loop<Identity, In, Out>, PACK_SIZE<In, Out>);
  return true;
}

template <class Narrow>
static bool copy_narrow_packs(const Call &call, Elementwise &job) {
  return copy_packs<Narrow, Narrow>(call, job) || copy_packs<float, Narrow>(call, job) ||
         copy_packs<Narrow, float>(call, job);
}

void run_copy(const Call &call) {
  const cn_view &source = call.command.in[0];
  Elementwise job = plan_elementwise(call.command, 0, 0);
  if (!source.is_constant && source.dtype == call.command.out[0].dtype && move_bits(call, job.loop))
    return;
  if (!cn_fits_float32(source.dtype)) return run_general<double>(call, job, Identity());

  if (!copy_packs<float, float>(call, job) && !copy_narrow_packs<__half>(call, job))
    copy_narrow_packs<__nv_bfloat16>(call, job);
  run_general<float>(call, job, Identity());
}
