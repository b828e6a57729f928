/* Brings the factors of attention's products into the form in which tiles are copied from them. */
#include "kernels/nn/attention/problem.cuh"

namespace attention {

constexpr int FACTORS[] = {CN_QUERY, CN_KEY, CN_VALUE, CN_ATTENDED_GRAD};

struct Copy {
  Operand from;
  Batch heads; /* Without the repeats of a head that is broadcast. */
  void *to;
  int64_t row_packs, packs;
};

struct Copies {
  Copy at[CN_COUNT_OF(FACTORS)];
  int64_t packs;
};

/* Rows are padded with zeros. */
template <class Element, class Given>
DEVICE_INLINE Pack<Element> convert_pack(const Given *from, int64_t available) {
  constexpr int COUNT = PACK_BYTES / sizeof(Element);
  Pack<Given, COUNT> given;
  if (COUNT * sizeof(Given) >= PACK_BYTES && available >= COUNT && is_pack_aligned(from)) {
    given = *reinterpret_cast<const Pack<Given, COUNT> *>(from);
  } else {
#pragma unroll
    for (int i = 0; i < COUNT; i++) given.at[i] = i < available ? from[i] : Given{};
  }
  Pack<Element> pack;
#pragma unroll
  for (int i = 0; i < COUNT; i++) pack.at[i] = narrow<Element>(widen(given.at[i]));
  return pack;
}

template <class Element>
KERNEL copy_factors(const __grid_constant__ Copies copies) {
  FOR_EACH_ITEM(item, copies.packs) {
    const Copy *copy = copies.at;
    int64_t number = item;
    for (; number >= copy->packs; copy++) number -= copy->packs;
    const Operand &from = copy->from;
    int64_t row = number / copy->row_packs;
    int64_t column = number % copy->row_packs * (PACK_BYTES / sizeof(Element));
    int64_t start =
        from.offset_of(copy->heads, row / from.rows) + row % from.rows * from.row_stride;
    with_type_of<Real<Element>>(from.dtype, [&](auto zero) {
      static_cast<Pack<Element> *>(copy->to)[number] = convert_pack<Element>(
          static_cast<const decltype(zero) *>(from.data) + start + column, from.columns - column);
    });
  }
}

static Operand operand_of(const cn_view &view) {
  if (!view.present) return {};
  int last = view.rank - 1;
  Operand operand = {matrices_of(view), view.dtype, view.shape[last - 1], view.shape[last]};
  for (int dim = 0; dim < last - 1; dim++) {
    if (view.shape[dim] == 1) operand.batch_strides[dim] = 0;
  }
  return operand;
}

static bool lies_in_packs(const Operand &operand, int64_t pack) {
  for (int64_t stride : operand.batch_strides) {
    if (stride % pack != 0) return false;
  }
  return is_pack_aligned(operand.data) && operand.columns % pack == 0 &&
         (operand.rows == 1 || operand.row_stride % pack == 0);
}

/* Points the operand at the memory that the copy will fill. */
template <class Element>
static Copy plan_copy(const Call &call, Batch heads, Operand &operand) {
  constexpr int PACK = PACK_BYTES / sizeof(Element);
  Copy copy = {operand, heads, nullptr, cn_ceil_div(operand.columns, PACK)};
  operand.row_stride = copy.row_packs * PACK;
  int64_t elements = operand.rows * operand.row_stride;
  for (int dim = heads.rank - 1; dim >= 0; dim--) {
    if (operand.batch_strides[dim] == 0) {
      copy.heads.shape[dim] = 1;
    } else {
      operand.batch_strides[dim] = elements;
      elements *= heads.shape[dim];
    }
  }
  copy.packs = elements / PACK;
  operand.data = copy.to = call.borrow<Element>(elements);
  operand.dtype = DTYPE_OF<Element>;
  return copy;
}

static Problem describe(const cn_command &command) {
  Problem problem = {batch_of(command.in[CN_QUERY]), {}, command.attrs.attention};
  for (int i = 0; i < cn_info_of(command.kind)->inputs; i++)
    problem.of[i] = operand_of(command.in[i]);
  if (command.kind == CN_ATTENTION) {
    problem.of[CN_ATTENDED] = operand_of(command.out[0]);
    problem.of[CN_SCORE_STATS] = operand_of(command.out[1]);
  } else {
    for (int i = CN_QUERY; i <= CN_SCORE_BIAS; i++)
      problem.of[QUERY_GRAD + i] = operand_of(command.out[i]);
  }
  problem.widest = cn_max(problem.of[CN_QUERY].columns, problem.of[CN_VALUE].columns);
  return problem;
}

template <class Element>
Problem stage(const Call &call) {
  Problem problem = describe(call.command);
  Copies copies = {};
  Copy *copy = copies.at;
  for (int factor : FACTORS) {
    Operand &operand = problem.of[factor];
    if (!operand.data || (operand.dtype == DTYPE_OF<Element> &&
                          lies_in_packs(operand, PACK_BYTES / sizeof(Element))))
      continue;
    *copy = plan_copy<Element>(call, problem.heads, operand);
    copies.packs += copy++->packs;
    call.took("STAGED");
  }
  call.launch(copy_factors<Element>, copies.packs, copies);
  return problem;
}
template Problem stage<__half>(const Call &);
template Problem stage<__nv_bfloat16>(const Call &);
template Problem stage<float>(const Call &);
template Problem stage<double>(const Call &);

}  // namespace attention
