/* Gradient clipping. As in an optimizer step, one launch takes many tensors, listed in the kernel's
 * arguments. */
#include "kernels.cuh"
#include "kernels/fold.cuh"

constexpr int64_t CLIP_CHUNK = 32 * BLOCK; /* Elements that a block takes at a time. */

template <class T>
struct GradientList {
  static constexpr int CAPACITY = 120; /* With the other arguments, just under 4 kB. */
  struct Entry {
    const T *in;
    T *out;
    int64_t numel, first_chunk;
  };
  Lines walk; /* Of one chunk. */
  int64_t chunks;
  int count;
  Entry entries[CAPACITY];

  /* Calls visit(entry, turns) for each of this block's chunks. */
  template <class Visit>
  DEVICE_INLINE void each_chunk(Visit visit) const {
    int current = 0;
    FOR_EACH_BLOCK(chunk, chunks) {
      while (current + 1 < count && entries[current + 1].first_chunk <= chunk) current++;
      const Entry &entry = entries[current];
      Share<T> share = walk.share_in<T>(0);
      share.start = (chunk - entry.first_chunk) * CLIP_CHUNK;
      share.end = cn_min(CLIP_CHUNK, entry.numel - share.start);
      visit(entry, Turns<T, 1>{share, {entry.in}});
    }
  }
};

/* The command's groups from `first` on, as far as they fit. */
template <class T>
static GradientList<T> list_from(const cn_command &command, int64_t first) {
  GradientList<T> list = {plan_lines<T>({1, CLIP_CHUNK, 1})};
  int inputs = cn_info_of(command.kind)->inputs;
  for (int64_t i = first; i < command.groups && list.count < list.CAPACITY; i++) {
    const cn_view &in = command.in[i * inputs];
    list.entries[list.count++] = {static_cast<const T *>(in.data),
                                  static_cast<T *>(command.out[i].data), in.numel, list.chunks};
    list.chunks += cn_ceil_div(in.numel, CLIP_CHUNK);
  }
  return list;
}

template <class real>
DEVICE_INLINE real larger_or_nan(real a, real b) {
  return b > a || b != b ? b : a;
}

/* Both are kept, so that every order has the same State. */
struct Magnitudes {
  double sum_of_powers, largest;

  static DEVICE_INLINE Magnitudes none() {
    return {};
  }
  DEVICE_INLINE Magnitudes operator+(Magnitudes other) const {
    return {sum_of_powers + other.sum_of_powers, larger_or_nan(largest, other.largest)};
  }
};

/* `partials` gets one for each block. */
template <class T>
KERNEL measure_chunks(const __grid_constant__ GradientList<T> list, Real<T> order,
                      Magnitudes *partials) {
  double total = 0;
  Real<T> largest = 0;
  list.each_chunk([&](const auto &, const Turns<T, 1> &turns) {
    Real<T> sum = 0;
    turns.each([&](const Slot<T> &slot, const Packs<T, 1> &in) {
      FOR_EACH_IN_PACK(j, slot) {
        Real<T> size = fabs(widen(in.of[0].at[j]));
        largest = larger_or_nan(largest, size);
        sum += order == 2 ? size * size : order == 1 || order == INFINITY ? size : pow(size, order);
      }
    });
    total += sum;
  });
  Magnitudes all = combine_team(Magnitudes{total, largest}, Add(), BLOCK);
  if (threadIdx.x == 0) partials[blockIdx.x] = all;
}

template <class real>
struct StoreNorm {
  real *norm;
  double order;

  DEVICE_INLINE void operator()(int64_t, Magnitudes all) const {
    double sum = all.sum_of_powers;
    *norm = (real)(order == INFINITY ? all.largest : order == 2 ? sqrt(sum) : pow(sum, 1 / order));
  }
};

template <class T>
void run_joint_norm(const Call &call) {
  constexpr int CAPACITY = GradientList<T>::CAPACITY;
  double order = call.command.attrs.norm_order;
  int64_t most_blocks = blocks_to_fill(call.device), count = 0;
  auto *partials =
      call.borrow<Magnitudes>(cn_ceil_div(call.command.groups, CAPACITY) * most_blocks);
  for (int64_t first = 0; first < call.command.groups && !call.failed(); first += CAPACITY) {
    GradientList<T> list = list_from<T>(call.command, first);
    int64_t blocks = cn_min(list.chunks, most_blocks);
    call.launch_blocks(measure_chunks<T>, blocks, list, (Real<T>)order, partials + count);
    count += blocks;
  }
  fold(call, {1, count, 1}, States<Magnitudes>{{partials}},
       StoreNorm<Real<T>>{call.out<Real<T>>(0), order});
}
INSTANTIATE_FOR_FLOATS(run_joint_norm);

template <class T>
KERNEL clip_chunks(const __grid_constant__ GradientList<T> list, const Real<T> *given_scale,
                   Real<T> limit) {
  Real<T> scale = given_scale ? *given_scale : 1;
  list.each_chunk([&](const auto &entry, const Turns<T, 1> &turns) {
    if (scale == 1 && limit == INFINITY && entry.out == entry.in) return;
    turns.each([&](const Slot<T> &slot, const Packs<T, 1> &in) {
      PackOf<T> out;
      UNROLLED for (int j = 0; j < WIDTH<T>; j++) {
        Real<T> x = widen(in.of[0].at[j]) * scale;
        out.at[j] = narrow<T>(x > limit ? limit : x < -limit ? -limit : x);
      }
      slot.store(entry.out, out);
    });
  });
}

template <class T>
void run_clip(const Call &call) {
  for (int64_t first = 0; first < call.command.groups; first += GradientList<T>::CAPACITY) {
    GradientList<T> list = list_from<T>(call.command, first);
    call.launch_blocks(clip_chunks<T>, list.chunks, list, call.in<Real<T>>(1),
                       (Real<T>)call.command.attrs.clip_limit);
  }
}
INSTANTIATE_FOR_FLOATS(run_clip);
