/* A merge sort in which every item finds its own place, by a binary search of the run that its
 * run is merged with. Short runs are merged in shared memory, and longer ones a launch at a time.
 */
#include "kernels/index/sort.cuh"

#include "kernels.cuh"

constexpr int SORT_TILE = 1024; /* Two buffers of it take 32 KB, of the 48 that a block may have. */

/* Moves item `i` of a row from a sorted run of length `run` into one twice as long. */
template <class Index>
DEVICE_INLINE void merge_item(const SortItem *from, SortItem *to, Index size, Index run, Index i) {
  Index pair_start = i & ~(2 * run - 1), place_in_run = i & (run - 1);
  bool in_first_run = (i & run) == 0;
  Index other_start = in_first_run ? pair_start + run : pair_start;
  Index low = other_start, high = other_start + run < size ? other_start + run : size;
  SortItem item = from[i];
  while (low < high) {
    Index middle = (low + high) / 2;
    /* The first run wins ties, which makes the sort stable. */
    bool goes_before = in_first_run ? from[middle].key < item.key : from[middle].key <= item.key;
    if (goes_before) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  to[pair_start + place_in_run + (low - other_start)] = item;
}

/* A tile is several whole rows, or one part of a long row. */
struct SortTiles {
  int64_t rows, size, rows_per_tile, tiles_per_row, count;
};

KERNEL sort_tiles(SortTiles tiles, SortItem *items) {
  __shared__ SortItem buffers[2][SORT_TILE];
  FOR_EACH_BLOCK(tile, tiles.count) {
    int64_t first_row = tile / tiles.tiles_per_row * tiles.rows_per_tile;
    int64_t first_column = tile % tiles.tiles_per_row * SORT_TILE;
    int width = (int)cn_min(SORT_TILE, tiles.size - first_column);
    int length = width * (int)cn_min(tiles.rows_per_tile, tiles.rows - first_row);
    SortItem *tile_items = items + first_row * tiles.size + first_column;

    int current = 0;
    for (int i = threadIdx.x; i < length; i += BLOCK) buffers[current][i] = tile_items[i];
    __syncthreads();
    for (int run = 1; run < width; run *= 2, current = 1 - current) {
      for (int i = threadIdx.x; i < length; i += BLOCK) {
        int start = i / width * width;
        merge_item(buffers[current] + start, buffers[1 - current] + start, width, run, i - start);
      }
      __syncthreads();
    }
    /* No barrier follows: a thread fills the very places that it has just emptied. */
    for (int i = threadIdx.x; i < length; i += BLOCK) tile_items[i] = buffers[current][i];
  }
}

KERNEL merge_runs(const SortItem *from, SortItem *to, int64_t count, int64_t size, int64_t run) {
  FOR_EACH_ITEM(i, count) {
    int64_t start = i / size * size;
    merge_item(from + start, to + start, size, run, i - start);
  }
}

const SortItem *sort_items(const Call &call, SortItem *items, int64_t rows, int64_t size) {
  if (size < 2) return items;
  SortTiles tiles = {rows, size, cn_max(SORT_TILE / size, 1), cn_ceil_div(size, SORT_TILE)};
  tiles.count = cn_ceil_div(rows, tiles.rows_per_tile) * tiles.tiles_per_row;
  call.launch_blocks(sort_tiles, tiles.count, tiles, items);
  if (size <= SORT_TILE) return items;

  SortItem *spare = call.borrow<SortItem>(rows * size);
  for (int64_t run = SORT_TILE; run < size; run *= 2) {
    call.launch(merge_runs, rows * size, items, spare, rows * size, size, run);
    SortItem *merged = spare;
    spare = items;
    items = merged;
  }
  return items;
}

/* An integer that orders as the number does, with NaN last and the two zeros equal. */
template <class real>
DEVICE_INLINE uint64_t key_of(real value) {
  using Bits = std::conditional_t<sizeof(real) == 4, uint32_t, uint64_t>;
  constexpr Bits SIGN = (Bits)1 << (8 * sizeof(real) - 1);
  if (value != value) return UINT64_MAX;
  Bits bits;
  memcpy(&bits, &value, sizeof bits);
  return value < 0 ? ~bits : bits | SIGN;
}

template <class real>
KERNEL make_sort_items(const real *x, SortItem *items, int64_t count, int64_t size,
                       bool descending) {
  FOR_EACH_ITEM(i, count) items[i] = {descending ? ~key_of(x[i]) : key_of(x[i]), i % size};
}

template <class real>
KERNEL write_sorted(const real *x, const SortItem *items, real *sorted, int64_t *positions,
                    int64_t rows, int64_t size, int64_t kept) {
  FOR_EACH_ITEM(i, rows * kept) {
    int64_t start = i / kept * size, position = items[start + i % kept].position;
    sorted[i] = x[start + position];
    if (positions) positions[i] = position;
  }
}

template <class real>
void run_sort(const Call &call) {
  const auto &attrs = call.command.attrs.sort;
  int64_t size = attrs.extent.size, count = attrs.extent.outer * size;
  const real *x = call.in<real>(0);
  SortItem *items = call.borrow<SortItem>(count);
  call.launch(make_sort_items<real>, count, x, items, count, size, attrs.descending);
  const SortItem *sorted = sort_items(call, items, attrs.extent.outer, size);
  call.launch(write_sorted<real>, attrs.extent.outer * attrs.count, x, sorted, call.out<real>(0),
              call.out<int64_t>(1), attrs.extent.outer, size, attrs.count);
}
INSTANTIATE_FOR_REALS(run_sort);
