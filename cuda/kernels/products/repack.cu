#include "kernels/products/repack.cuh"

#include "kernels/lines.cuh"
#include "kernels/products/blas_calls.cuh"

template <class In, class Out>
KERNEL repack_lines(Lines lines, const __grid_constant__ Batch batch,
                    const __grid_constant__ Matrices from, BlasLayout layout, Out *to,
                    int64_t leading) {
  struct alignas(WIDTH<In> * sizeof(Out)) Converted {
    Out at[WIDTH<In>];
  };
  FOR_EACH_BLOCK(block, lines.blocks) {
    Share<In> share = lines.share_in<In>(block);
    int64_t matrix = share.line / layout.lines;
    share.start =
        from.offset_of(batch, matrix) + (share.line - matrix * layout.lines) * layout.leading;
    Turns<In, 1> turns = {share, {static_cast<const In *>(from.data)}};
    turns.each([&](const Slot<In> &slot, const Packs<In, 1> &in) {
      Converted converted;
      UNROLLED for (int j = 0; j < WIDTH<In>; j++) converted.at[j] =
          narrow<Out>(widen(in.of[0].at[j]));
      Out *place = to + share.line * leading + slot.position;
      /* The padding has room for the rest of a pack. */
      if (slot.step == 1) {
        *reinterpret_cast<Converted *>(place) = converted;
      } else {
        FOR_EACH_IN_PACK(j, slot) place[j * slot.step] = converted.at[j];
      }
    });
  }
}

template <class In, class Out = In>
static Matrices repack_as(const Call &call, const Batch &batch, const Matrices &matrices,
                          BlasLayout layout) {
  int64_t leading = cn_round_up(layout.length, WIDTH<Out>), count = batch.count * layout.lines;
  Out *copy = call.borrow<Out>(count * leading);
  Lines lines = plan_lines<In>({count, layout.length, 1}, false, blocks_to_fill(call.device));
  call.launch_blocks(repack_lines<In, Out>, lines.blocks, lines, batch, matrices, layout, copy,
                     leading);
  Matrices packed = dense_matrices(copy, batch, layout.lines, leading);
  return layout.operation == CUBLAS_OP_N ? packed : packed.transposed();
}

Matrices repack(const Call &call, const Batch &batch, const Matrices &matrices, int64_t rows,
                int64_t columns, cn_dtype from, cn_dtype to) {
  BlasLayout layout = layout_of(matrices, rows, columns);
  if (from != to) return repack_as<float, __nv_bfloat16>(call, batch, matrices, layout);
  switch (from) {
    case CN_FLOAT16: return repack_as<__half>(call, batch, matrices, layout);
    case CN_BFLOAT16: return repack_as<__nv_bfloat16>(call, batch, matrices, layout);
    case CN_FLOAT32: return repack_as<float>(call, batch, matrices, layout);
    default: return repack_as<double>(call, batch, matrices, layout);
  }
}
