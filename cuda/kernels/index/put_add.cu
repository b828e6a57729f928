/* Scatter and scatter-add without atomics. A stable sort brings together the values for each
 * destination, and one thread takes them in their original order, so the result is the CPU's to the
 * last bit. */
#include "kernels.cuh"
#include "kernels/index/sort.cuh"
#include "kernels/lines.cuh"

KERNEL list_line_destinations(const int64_t *indices, SortItem *items, int64_t count) {
  FOR_EACH_ITEM(i, count) items[i] = {(uint64_t)indices[i], i};
}

KERNEL list_element_destinations(const int64_t *indices, SortItem *items, cn_extent extent,
                                 int64_t count) {
  FOR_EACH_ITEM(i, extent.outer * count * extent.inner) {
    int64_t line = i / (count * extent.inner) * extent.size + indices[i];
    items[i] = {(uint64_t)(line * extent.inner + i % extent.inner), i};
  }
}

/* Each dtype's stored type, and its addition. */
template <cn_dtype>
struct Elements;
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic)                            \
  template <>                                                                                  \
  struct Elements<CN_##ID> {                                                                   \
    using Type = type;                                                                         \
    static __device__ Type add(Type a, Type b) {                                               \
      return CN_##ID == CN_FLOAT32 ? (Type)(a + b) : store((double)load(a) + (double)load(b)); \
    }                                                                                          \
  };
#include "device/dtypes.def"

/* A team takes each of the `count` sorted items in each outer slice. The first item of a
 * destination does the work of all. */
template <cn_dtype ID, class T>
KERNEL put_sorted(Lines rows, const T *values, const SortItem *items, T *out, int64_t size,
                  int64_t count, bool overwrite) {
  constexpr int AHEAD = 4; /* A common index has many rows, whose loads should overlap. */
  int64_t inner = rows.extent.size;
  FOR_EACH_BLOCK(block, rows.blocks) {
    Share<T> share = rows.share_in<T>(block);
    int64_t outer = share.line / count, first = share.line - outer * count;
    uint64_t destination = items[first].key;
    if (first > 0 && items[first - 1].key == destination) continue;

    for (int64_t position = share.first; position < share.end; position += share.advance) {
      Slot<T> slot = share.slot_at(position);
      Slot<T> target = slot.in_row_at((outer * size + (int64_t)destination) * inner);
      PackOf<T> sums = target.load(out);
      for (int64_t next = first, found = AHEAD; found == AHEAD; next += AHEAD) {
        SortItem ahead[AHEAD];
        PackOf<T> terms[AHEAD] = {};
        found = 0;
        UNROLLED for (int k = 0; k < AHEAD; k++) ahead[k] = items[cn_min(next + k, count - 1)];
        UNROLLED for (int k = 0; k < AHEAD; k++) {
          if (next + k >= count || ahead[k].key != destination) continue;
          terms[k] = slot.in_row_at((outer * count + ahead[k].position) * inner).load(values);
          found++;
        }
        UNROLLED for (int k = 0; k < AHEAD; k++) {
          if (k >= found) continue;
          FOR_EACH_IN_PACK(j, slot) {
            sums.at[j] = overwrite ? terms[k].at[j] : Elements<ID>::add(sums.at[j], terms[k].at[j]);
          }
        }
      }
      target.store(out, sums);
    }
  }
}

template <cn_dtype ID>
static void put_as(const Call &call, const SortItem *sorted, cn_extent extent, int64_t count) {
  using T = typename Elements<ID>::Type;
  Lines rows =
      plan_lines<T>({extent.outer * count, extent.inner, 1}, false, blocks_to_fill(call.device));
  call.launch_blocks(put_sorted<ID, T>, rows.blocks, rows, call.in<T>(0), sorted, call.out<T>(0),
                     extent.size, count, call.command.attrs.take.overwrite);
}

void run_put_add(const Call &call) {
  const auto &attrs = call.command.attrs.take;
  const int64_t *indices = call.in<int64_t>(1);
  int64_t index_count = call.command.in[1].numel;
  cn_extent extent = attrs.extent;
  SortItem *items = call.borrow<SortItem>(index_count);
  if (attrs.per_element) {
    /* Seen as one flat scatter, whose lines are single elements. */
    call.launch(list_element_destinations, index_count, indices, items, extent, attrs.count);
    extent = {1, call.command.out[0].numel, 1};
  } else {
    call.launch(list_line_destinations, index_count, indices, items, index_count);
  }
  const SortItem *sorted = sort_items(call, items, 1, index_count);
  switch (call.command.out[0].dtype) {
#define DTYPE(ID, ...) \
  case CN_##ID:        \
    return put_as<CN_##ID>(call, sorted, extent, index_count);
#include "device/dtypes.def"
    default: return;
  }
}
