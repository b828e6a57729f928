/* Checking indices, and gathering by them. */
#include "kernels.cuh"
#include "kernels/numbers.cuh"

KERNEL check_indices(const double *given, int64_t *checked, int64_t count, int64_t size,
                     double lowest, IndexFault *fault) {
  FOR_EACH_ITEM(i, count) {
    double index = given[i];
    if (index >= lowest && index < (double)size && index == floor(index)) {
      checked[i] = (int64_t)index + (index < 0 ? size : 0);
      continue;
    }
    /* A trap would leave the whole process without CUDA. */
    checked[i] = 0;
    if (atomicExch(&fault->raised, 1) == 0) {
      fault->index = index;
      fault->size = size;
    }
  }
}

void run_check_indices(const Call &call) {
  int64_t count = call.command.out[0].numel;
  const auto &attrs = call.command.attrs.check;
  call.device.may_have_bad_index = true;
  call.launch(check_indices, count, call.in<double>(0), call.out<int64_t>(0), count, attrs.size,
              attrs.from_end ? (double)-attrs.size : 0.0, call.device.index_fault);
}

/* `extent.inner` is counted in units. */
template <class Unit>
KERNEL take_units(const Unit *x, const int64_t *indices, Unit *out, cn_extent extent, int64_t count,
                  bool per_element) {
  FOR_EACH_ITEM(i, extent.outer * count * extent.inner) {
    int64_t line = i / extent.inner, inner = i % extent.inner;
    int64_t index = indices[per_element ? i : line % count];
    out[i] = x[(line / count * extent.size + index) * extent.inner + inner];
  }
}

template <class Unit>
static void take_as(const Call &call, int64_t line_bytes) {
  const auto &attrs = call.command.attrs.take;
  cn_extent extent = {attrs.extent.outer, attrs.extent.size, line_bytes / (int64_t)sizeof(Unit)};
  call.launch(take_units<Unit>, extent.outer * attrs.count * extent.inner, call.in<Unit>(0),
              call.in<int64_t>(1), call.out<Unit>(0), extent, attrs.count, attrs.per_element);
}

void run_take(const Call &call) {
  const auto &attrs = call.command.attrs.take;
  int64_t element_bytes = (int64_t)cn_dtype_size(call.command.out[0].dtype);
  int64_t line_bytes = attrs.extent.inner * element_bytes;
  if (!attrs.per_element && line_bytes % PACK_BYTES == 0 && is_pack_aligned(call.in<void>(0)) &&
      is_pack_aligned(call.out<void>(0)))
    return take_as<Pack<uint32_t>>(call, line_bytes);
  switch (element_bytes) {
    case 1: return take_as<uint8_t>(call, line_bytes);
    case 2: return take_as<uint16_t>(call, line_bytes);
    case 4: return take_as<uint32_t>(call, line_bytes);
    default: return take_as<uint64_t>(call, line_bytes);
  }
}
