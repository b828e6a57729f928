/* Element-wise passes whose formula has constants for each line, which a thread looks up once.
 *
 * A Formula is Inputs with
 *   Line on(int64_t line);
 *   Real<Element> Line::operator()(Pack<Element, INPUTS> elements, int64_t position);
 * A thread writes only what it has just read, so the output may be an input.
 */
#ifndef CN_CUDA_SWEEP_CUH
#define CN_CUDA_SWEEP_CUH

#include "kernels/fold.cuh"

template <class Formula, bool ACROSS>
KERNEL sweep_parts(Lines lines, Formula formula, typename Formula::Element *out) {
  using T = typename Formula::Element;
  constexpr int LINES = ACROSS ? WIDTH<T> : 1;
  FOR_EACH_BLOCK(block, lines.blocks) {
    Share<T> share = lines.share_in<T>(block);
    decltype(formula.on(0)) on_line[LINES];
    UNROLLED for (int j = 0; j < LINES; j++) on_line[j] = formula.on(share.line + j);
    Turns<T, Formula::INPUTS>{share, formula}.each([&](const Slot<T> &slot, const auto &packs) {
      PackOf<T> results;
      UNROLLED for (int j = 0; j < WIDTH<T>; j++) {
        results.at[j] =
            narrow<T>(on_line[ACROSS ? j : 0](packs.elements(j), slot.position + j * slot.step));
      }
      slot.store(out, results);
    });
  }
}

template <Packing PACKING = ONLY_ALONG, class Formula>
void sweep(const Call &call, cn_extent extent, Formula formula, typename Formula::Element *out) {
  using T = typename Formula::Element;
  Lines lines = plan_parts<T>(call, extent, PACKING);
  call.launch_blocks(lines.goes_across ? sweep_parts<Formula, can_go_across<T>(PACKING)>
                                       : sweep_parts<Formula, false>,
                     lines.blocks, lines, formula, out);
}

template <class Terms>
KERNEL fold_and_sweep_short(Lines lines, Terms terms, typename Terms::Element *out) {
  using T = typename Terms::Element;
  FOR_EACH_BLOCK(block, lines.blocks) {
    Turn<T, Terms::INPUTS> held(lines.share_in<T>(block), terms);
    RunOf<Terms> run = terms.start(held.share.line);
    held.each([&](const Slot<T> &slot, const auto &packs) {
      FOR_EACH_IN_PACK(j, slot) run.add(packs.elements(j), slot.position + j * slot.step);
    });
    auto on_line = terms.given(lines.sum(run.total()));
    held.each([&](const Slot<T> &slot, const auto &packs) {
      PackOf<T> results;
      UNROLLED for (int j = 0; j < WIDTH<T>; j++) {
        results.at[j] = narrow<T>(on_line(packs.elements(j), slot.position + j * slot.step));
      }
      slot.store(out, results);
    });
  }
}

template <class Terms>
struct GivenTotals : Terms {
  const StateOf<Terms> *totals;

  DEVICE_INLINE auto on(int64_t line) const {
    return this->given(totals[line]);
  }
};

/* For Terms that also have `Line given(State)`, which makes a formula of their line's total.
 * Short lines are read once, and long ones twice. */
template <class Terms>
void fold_and_sweep(const Call &call, cn_extent extent, Terms terms, typename Terms::Element *out) {
  Lines lines = plan_lines<typename Terms::Element>(extent);
  if (lines.is_short)
    return call.launch_blocks(fold_and_sweep_short<Terms>, lines.blocks, lines, terms, out);
  auto *totals = call.borrow<StateOf<Terms>>(extent.outer * extent.inner);
  fold(call, extent, terms, Keep<StateOf<Terms>>{totals});
  sweep(call, extent, GivenTotals<Terms>{terms, totals}, out);
}

#endif
