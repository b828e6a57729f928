/* Reduces each line of [outer, size, inner], with no atomics, so that results repeat exactly.
 *
 * A State is what some elements come to. It has `static State none()` and `operator+`.
 * Terms are Inputs that say how elements become one:
 *   Run start(int64_t line);
 *   void Run::add(Pack<Element, INPUTS> elements, int64_t position);
 *   State Run::total();
 * A run is a few dozen elements, so it may add in float32 where the State needs float64.
 * A Store is `void operator()(int64_t line, State)`.
 */
#ifndef CN_CUDA_FOLD_CUH
#define CN_CUDA_FOLD_CUH

#include "kernels/lines.cuh"

/* Whether packs may lie across lines. Each choice is a kernel to compile. */
enum Packing { ONLY_ALONG, ALSO_ACROSS };

/* A warp's scalar loads of wider elements are wide enough. */
template <class T>
constexpr bool can_go_across(Packing packing) {
  return packing == ALSO_ACROSS && sizeof(T) <= sizeof(float);
}

template <class Terms>
using RunOf = decltype(std::declval<Terms>().start(0));
template <class Terms>
using StateOf = decltype(std::declval<RunOf<Terms>>().total());

template <class real>
struct Sum {
  real value;

  static DEVICE_INLINE Sum none() {
    return {};
  }
  DEVICE_INLINE Sum operator+(Sum other) const {
    return {value + other.value};
  }
};

/* With `partials` [parts, lines], the states go there instead of to the store. */
template <class Terms, class Store, bool ACROSS>
KERNEL fold_parts(Lines lines, Terms terms, Store store, StateOf<Terms> *partials) {
  using T = typename Terms::Element;
  constexpr int LINES = ACROSS ? WIDTH<T> : 1, PACKS_IN_A_RUN = ACROSS ? 32 : 8;
  FOR_EACH_BLOCK(block, lines.blocks) {
    Share<T> share = lines.share_in<T>(block), piece = share;
    StateOf<Terms> states[LINES];
    UNROLLED for (int j = 0; j < LINES; j++) states[j] = StateOf<Terms>::none();

    for (; piece.first < share.end; piece.first = piece.end) {
      piece.end = cn_min(piece.first + PACKS_IN_A_RUN * share.advance, share.end);
      RunOf<Terms> runs[LINES];
      UNROLLED for (int j = 0; j < LINES; j++) runs[j] = terms.start(share.line + j);
      Turns<T, Terms::INPUTS>{piece, terms}.each([&](const Slot<T> &slot, const auto &packs) {
        FOR_EACH_IN_PACK(j, slot) {
          runs[ACROSS ? j : 0].add(packs.elements(j), slot.position + (ACROSS ? 0 : j * slot.step));
        }
      });
      UNROLLED for (int j = 0; j < LINES; j++) states[j] = states[j] + runs[j].total();
    }

    UNROLLED for (int j = 0; j < LINES; j++) {
      StateOf<Terms> state = lines.sum(states[j]);
      if (share.leads && partials) {
        partials[share.part * lines.extent.outer * lines.extent.inner + share.line + j] = state;
      } else if (share.leads) {
        store(share.line + j, state);
      }
    }
  }
}

template <Packing PACKING, class Terms, class Store>
void launch_fold(const Call &call, const Lines &lines, Terms terms, Store store,
                 StateOf<Terms> *partials) {
  constexpr bool ACROSS = can_go_across<typename Terms::Element>(PACKING);
  call.launch_blocks(
      lines.goes_across ? fold_parts<Terms, Store, ACROSS> : fold_parts<Terms, Store, false>,
      lines.blocks, lines, terms, store, partials);
}

template <class T>
Lines plan_parts(const Call &call, cn_extent extent, Packing packing) {
  return plan_lines<T>(extent, can_go_across<T>(packing), blocks_to_fill(call.device));
}

/* Terms that an earlier launch has made into states. */
template <class State>
struct States : Inputs<State, 1> {
  struct Run {
    State sum;

    DEVICE_INLINE void add(Pack<State, 1> elements, int64_t) {
      sum = sum + elements.at[0];
    }
    DEVICE_INLINE State total() const {
      return sum;
    }
  };
  DEVICE_INLINE Run start(int64_t) const {
    return {State::none()};
  }
};

/* One launch, or two if there are too few lines to fill the device. */
template <Packing PACKING = ONLY_ALONG, class Terms, class Store>
void fold(const Call &call, cn_extent extent, Terms terms, Store store) {
  using State = StateOf<Terms>;
  Lines lines = plan_parts<typename Terms::Element>(call, extent, PACKING);
  int64_t count = extent.outer * extent.inner;
  State *partials = lines.parts > 1 ? call.borrow<State>(lines.parts * count) : nullptr;
  launch_fold<PACKING>(call, lines, terms, store, partials);
  if (!partials) return;
  launch_fold<ONLY_ALONG>(call, plan_lines<State>({1, lines.parts, count}),
                          States<State>{{partials}}, store, nullptr);
}

/* A store that leaves the states as they are. */
template <class State>
struct Keep {
  State *states;

  DEVICE_INLINE void operator()(int64_t line, State state) const {
    states[line] = state;
  }
};

#endif
