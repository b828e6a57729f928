/* Layer and RMS norm, a team to a row. A short row stays in registers, so it is read once. */
#include "kernels.cuh"
#include "kernels/fold.cuh"
#include "kernels/nn/stats.cuh"

template <class T, int COUNT, bool IS_SHORT>
using Row = std::conditional_t<IS_SHORT, Turn<T, COUNT>, Turns<T, COUNT>>;

/* A parameter's elements for one slot, or `absent` in their place. */
template <class T>
DEVICE_INLINE PackOf<T> parameter_at(const Slot<T> &slot, const T *parameter, Real<T> absent) {
  if (parameter) return slot.in_row_at(0).load(parameter);
  PackOf<T> pack;
  UNROLLED for (T &element : pack.at) element = narrow<T>(absent);
  return pack;
}

template <class T, bool IS_SHORT>
KERNEL normalize_rows(Lines rows, const T *x, const T *weight, const T *bias, T *y, Real<T> *stats,
                      Real<T> eps, bool centered) {
  using real = Real<T>;
  FOR_EACH_BLOCK(block, rows.blocks) {
    Row<T, 1, IS_SHORT> row = {rows.share_in<T>(block), {x}};
    real mean = 0, variance = 0;
    if (centered) {
      row.each([&](const Slot<T> &slot, const Packs<T, 1> &in) {
        FOR_EACH_IN_PACK(j, slot) mean += widen(in.of[0].at[j]);
      });
      mean = rows.sum(mean) / (real)rows.extent.size;
    }
    /* A pass of its own, since the mean of the squares would cancel against a large mean. */
    row.each([&](const Slot<T> &slot, const Packs<T, 1> &in) {
      FOR_EACH_IN_PACK(j, slot) {
        real deviation = widen(in.of[0].at[j]) - mean;
        variance += deviation * deviation;
      }
    });
    variance = rows.sum(variance) / (real)rows.extent.size;
    if (row.share.leads) {
      stats[2 * row.share.line] = mean;
      stats[2 * row.share.line + 1] = variance;
    }

    real scale = 1 / sqrt(variance + eps);
    row.each([&](const Slot<T> &slot, const Packs<T, 1> &in) {
      PackOf<T> gains = parameter_at(slot, weight, 1), shifts = parameter_at(slot, bias, -0.0), out;
      UNROLLED for (int j = 0; j < WIDTH<T>; j++) {
        real normalized = (widen(in.of[0].at[j]) - mean) * scale;
        out.at[j] = narrow<T>(normalized * widen(gains.at[j]) + widen(shifts.at[j]));
      }
      slot.store(y, out);
    });
  }
}

template <class T>
void run_row_norm(const Call &call) {
  const auto &attrs = call.command.attrs.norm;
  Lines rows = plan_lines<T>(attrs.extent);
  call.launch_blocks(rows.is_short ? normalize_rows<T, true> : normalize_rows<T, false>,
                     rows.blocks, rows, call.in<T>(0), call.in<T>(1), call.in<T>(2), call.out<T>(0),
                     call.out<Real<T>>(1), (Real<T>)attrs.eps, attrs.centered);
}
INSTANTIATE_FOR_FLOATS(run_row_norm);

/* The inputs are y's gradient and x. As Terms, these sum each column for the weight and the bias.
 */
template <class T>
struct SavedRows : Inputs<T, 2> {
  using real = Real<T>;
  Stats<real> stats;

  struct Run {
    Stats<real> stats;
    SumPair<real> sums;

    DEVICE_INLINE void add(Pack<T, 2> in, int64_t row) {
      real grad = widen(in.at[0]), deviation = widen(in.at[1]) - stats.mean(row);
      sums = sums + SumPair<real>{grad * (deviation * stats.scale(row)), grad};
    }
    DEVICE_INLINE SumPair<real> total() const {
      return sums;
    }
  };
  DEVICE_INLINE Run start(int64_t) const {
    return {stats, {}};
  }
};

/* A thread has the same columns of every short row that it takes, so it can also sum them for the
 * parameters. Those sums go to `column_sums`? [teams in the grid, size]. */
template <class T, bool IS_SHORT>
KERNEL row_gradients(Lines rows, SavedRows<T> saved, const T *weight, T *x_grad,
                     SumPair<Real<T>> *column_sums, bool centered) {
  using real = Real<T>;
  SumPair<real> columns[TURN<T>][WIDTH<T>] = {};
  FOR_EACH_BLOCK(block, rows.blocks) {
    Row<T, 2, IS_SHORT> row = {rows.share_in<T>(block), saved};
    real mean = saved.stats.mean(row.share.line), scale = saved.stats.scale(row.share.line);
    SumPair<real> sums = {};
    row.each([&](const Slot<T> &slot, const Packs<T, 2> &in) {
      PackOf<T> gains = parameter_at(slot, weight, 1);
      FOR_EACH_IN_PACK(j, slot) {
        real weighted = widen(in.of[0].at[j]) * widen(gains.at[j]);
        sums = sums + SumPair<real>{weighted, weighted * (widen(in.of[1].at[j]) - mean)};
      }
    });
    sums = rows.sum(sums);

    real offset = centered ? sums.first / (real)rows.extent.size : 0;
    real slope = sums.second * scale * scale / (real)rows.extent.size;
    row.each([&](const Slot<T> &slot, const Packs<T, 2> &in) {
      PackOf<T> gains = parameter_at(slot, weight, 1), out;
      UNROLLED for (int j = 0; j < WIDTH<T>; j++) {
        real weighted = widen(in.of[0].at[j]) * widen(gains.at[j]);
        out.at[j] = narrow<T>((weighted - offset - (widen(in.of[1].at[j]) - mean) * slope) * scale);
      }
      slot.store(x_grad, out);
    });

    if constexpr (IS_SHORT) {
      UNROLLED for (int k = 0; k < TURN<T>; k++) {
        FOR_EACH_IN_PACK(j, row.slot(k)) {
          real grad = widen(row.packs[k].of[0].at[j]), x = widen(row.packs[k].of[1].at[j]);
          columns[k][j] = columns[k][j] + SumPair<real>{grad * ((x - mean) * scale), grad};
        }
      }
    }
  }
  if (!IS_SHORT || !column_sums) return;

  /* A spare team writes its zeros too. */
  Share<T> share = rows.share_in<T>(0);
  share.end = rows.extent.size;
  share.start = (blockIdx.x * BLOCK + threadIdx.x) / rows.team_size() * rows.extent.size;
  UNROLLED for (int k = 0; k < TURN<T>; k++) {
    Slot<T> slot = share.slot_at(share.first + k * share.advance);
    FOR_EACH_IN_PACK(j, slot) column_sums[slot.offset + j * slot.gap] = columns[k][j];
  }
}

template <class real>
struct StoreParameterGrads {
  real *weight_grad, *bias_grad;

  DEVICE_INLINE void operator()(int64_t column, SumPair<real> sums) const {
    if (weight_grad) weight_grad[column] = sums.first;
    if (bias_grad) bias_grad[column] = sums.second;
  }
};

template <class T>
void run_row_norm_backward(const Call &call) {
  using real = Real<T>;
  /* The registers allow no more at once, and each further block would add sums to write. */
  constexpr int SUMMING_BLOCKS_PER_MULTIPROCESSOR = 2;
  const auto &attrs = call.command.attrs.norm;
  int64_t size = attrs.extent.size;
  Lines rows = plan_lines<T>(attrs.extent);
  SavedRows<T> saved = {{call.in<T>(0), call.in<T>(1)}, {call.in<real>(3), (real)attrs.eps}};
  StoreParameterGrads<real> store = {call.out<real>(1), call.out<real>(2)};
  bool wants_sums = store.weight_grad || store.bias_grad;
  bool sums_on_the_way = wants_sums && rows.is_short && call.out<T>(0);

  int64_t most_blocks = SUMMING_BLOCKS_PER_MULTIPROCESSOR * call.device.multiprocessors;
  int64_t blocks = sums_on_the_way ? cn_min(rows.blocks, most_blocks) : rows.blocks;
  int64_t teams = blocks * (BLOCK / rows.team_size());
  auto *column_sums = sums_on_the_way ? call.borrow<SumPair<real>>(teams * size) : nullptr;
  if (call.out<T>(0)) {
    call.launch_blocks(rows.is_short ? row_gradients<T, true> : row_gradients<T, false>, blocks,
                       rows, saved, call.in<T>(2), call.out<T>(0), column_sums, attrs.centered);
  }
  if (sums_on_the_way) {
    fold(call, {1, teams, size}, States<SumPair<real>>{{column_sums}}, store);
  } else if (wants_sums) {
    fold<ALSO_ACROSS>(call, {1, attrs.extent.outer, size}, saved, store);
  }
}
INSTANTIATE_FOR_FLOATS(run_row_norm_backward);
