/* Scatter and scatter-add without atomics. A stable sort brings together the values for each
 * destination, and one thread takes them in their original order, so the result is the CPU's to the
 * last bit. */
#include "kernels.cuh"
#include "kernels/index/sort.cuh"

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

template <cn_dtype ID, class T>
KERNEL put_sorted(const T *values, const SortItem *items, T *out, cn_extent extent, int64_t count,
                  bool overwrite) {
  FOR_EACH_ITEM(i, extent.outer * count * extent.inner) {
    int64_t inner = i % extent.inner, line = i / extent.inner;
    int64_t first = line % count, outer = line / count;
    uint64_t destination = items[first].key;
    if (first > 0 && items[first - 1].key == destination) continue;

    T *target = out + (outer * extent.size + (int64_t)destination) * extent.inner + inner;
    T result = *target;
    for (int64_t next = first; next < count && items[next].key == destination; next++) {
      T value = values[(outer * count + items[next].position) * extent.inner + inner];
      result = overwrite ? value : Elements<ID>::add(result, value);
    }
    *target = result;
  }
}

void run_put_add(const Call &call) {
  const auto &attrs = call.command.attrs.take;
  const int64_t *indices = call.in<int64_t>(1);
  int64_t value_count = call.command.in[0].numel, index_count = call.command.in[1].numel;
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
#define DTYPE(ID, name, type, ...)                                                       \
  case CN_##ID:                                                                          \
    return call.launch(put_sorted<CN_##ID, type>, value_count, call.in<type>(0), sorted, \
                       call.out<type>(0), extent, index_count, attrs.overwrite);
#include "device/dtypes.def"
    default: return;
  }
}
