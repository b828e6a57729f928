/* Layer, RMS and group norm, which differ in where a row finds its parameters. */
#include "kernels.cuh"
#include "kernels/fold.cuh"

struct ByColumn {
  DEVICE_INLINE int64_t operator()(int64_t, int64_t column) const {
    return column;
  }
};

struct ByChannel {
  int64_t groups, size, inner;

  DEVICE_INLINE int64_t operator()(int64_t row, int64_t column) const {
    return row % groups * size + column / inner;
  }
};

template <class real, class Place>
KERNEL normalize_rows(Rows rows, Place place, const real *input, const real *weight,
                      const real *bias, real *output, real *stats, real eps, bool centered) {
  FOR_EACH_BLOCK(block, rows.blocks) {
    RowShare share = rows.share_in(block);
    const real *x = input + share.start;
    real mean = 0, variance = 0;
    if (centered) {
      FOR_EACH_IN_SHARE(i, share) mean += x[i];
      mean = share.combine(mean, Add()) / (real)rows.size;
    }
    /* A pass of its own, since the mean of the squares would cancel against a large mean. */
    FOR_EACH_IN_SHARE(i, share) variance += (x[i] - mean) * (x[i] - mean);
    variance = share.combine(variance, Add()) / (real)rows.size;
    if (share.exists && share.lane == 0) {
      stats[2 * share.row] = mean;
      stats[2 * share.row + 1] = variance;
    }

    real scale = 1 / sqrt(variance + eps);
    FOR_EACH_IN_SHARE(i, share) {
      real value = (x[i] - mean) * scale;
      if (weight) value *= weight[place(share.row, i)];
      output[share.start + i] = bias ? value + bias[place(share.row, i)] : value;
    }
  }
}

static Rows rows_of(const Call &call) {
  cn_extent extent = call.command.attrs.norm.extent;
  return plan_rows(extent.outer, extent.size * extent.inner);
}

static ByChannel channels_of(const Call &call) {
  const auto &attrs = call.command.attrs.norm;
  return {attrs.groups, attrs.extent.size, attrs.extent.inner};
}

template <class real, class Place>
static void normalize(const Call &call, Place place) {
  const auto &attrs = call.command.attrs.norm;
  Rows rows = rows_of(call);
  call.launch_blocks(normalize_rows<real, Place>, rows.blocks, rows, place, call.in<real>(0),
                     call.in<real>(1), call.in<real>(2), call.out<real>(0), call.out<real>(1),
                     (real)attrs.eps, attrs.centered);
}

template <class real>
void run_row_norm(const Call &call) {
  normalize<real>(call, ByColumn());
}
INSTANTIATE_FOR_REALS(run_row_norm);

template <class real>
void run_group_norm(const Call &call) {
  normalize<real>(call, channels_of(call));
}
INSTANTIATE_FOR_REALS(run_group_norm);

template <class real>
struct SavedRows {
  const real *grad, *x, *weight, *stats;
  real eps;

  DEVICE_INLINE real mean(int64_t row) const {
    return stats[2 * row];
  }
  DEVICE_INLINE real scale(int64_t row) const {
    return 1 / sqrt(stats[2 * row + 1] + eps);
  }
};

template <class real>
static SavedRows<real> saved_rows(const Call &call) {
  return {call.in<real>(0), call.in<real>(1), call.in<real>(2), call.in<real>(3),
          (real)call.command.attrs.norm.eps};
}

template <class real, class Place>
KERNEL row_input_grads(Rows rows, Place place, SavedRows<real> saved, real *x_grads,
                       bool centered) {
  FOR_EACH_BLOCK(block, rows.blocks) {
    RowShare share = rows.share_in(block);
    const real *grad = saved.grad + share.start, *x = saved.x + share.start;
    real mean = saved.mean(share.row), scale = saved.scale(share.row);
    auto weighted = [&](int64_t i) {
      return saved.weight ? grad[i] * saved.weight[place(share.row, i)] : grad[i];
    };

    SumPair<real> sums = {};
    FOR_EACH_IN_SHARE(i, share) {
      sums = sums + SumPair<real>{weighted(i), weighted(i) * (x[i] - mean)};
    }
    sums = share.combine(sums, Add());
    real offset = centered ? sums.first / (real)rows.size : 0;
    real slope = sums.second * scale * scale / (real)rows.size;
    FOR_EACH_IN_SHARE(i, share) {
      x_grads[share.start + i] = (weighted(i) - offset - (x[i] - mean) * slope) * scale;
    }
  }
}

/* Sums over the rows, for the weight and the bias at once. */
template <class real>
struct RowParameterGrads : Summing<SumPair<real>> {
  SavedRows<real> saved;
  int64_t size;
  real *weight_grad, *bias_grad;

  DEVICE_INLINE SumPair<real> load(int64_t, int64_t row, int64_t column) const {
    real grad = saved.grad[row * size + column], x = saved.x[row * size + column];
    return {grad * ((x - saved.mean(row)) * saved.scale(row)), grad};
  }
  DEVICE_INLINE void store(int64_t, int64_t column, SumPair<real> sums) const {
    if (weight_grad) weight_grad[column] = sums.first;
    if (bias_grad) bias_grad[column] = sums.second;
  }
};

template <class real>
void run_row_norm_backward(const Call &call) {
  const auto &attrs = call.command.attrs.norm;
  Rows rows = rows_of(call);
  SavedRows<real> saved = saved_rows<real>(call);
  real *input_grad = call.out<real>(0);
  real *weight_grad = call.out<real>(1), *bias_grad = call.out<real>(2);
  if (input_grad)
    call.launch_blocks(row_input_grads<real, ByColumn>, rows.blocks, rows, ByColumn(), saved,
                       input_grad, attrs.centered);
  if (weight_grad || bias_grad) {
    fold(call, {1, rows.count, rows.size},
         RowParameterGrads<real>{{}, saved, rows.size, weight_grad, bias_grad});
  }
}
INSTANTIATE_FOR_REALS(run_row_norm_backward);

/* Sums over each channel of each sample. */
template <class real>
struct GroupParameterGrads : Summing<SumPair<real>> {
  SavedRows<real> saved;
  int64_t size, inner;
  real *weight_grads, *bias_grads;

  DEVICE_INLINE SumPair<real> load(int64_t plane, int64_t i, int64_t) const {
    real grad = saved.grad[plane * inner + i], x = saved.x[plane * inner + i];
    return {grad * ((x - saved.mean(plane / size)) * saved.scale(plane / size)), grad};
  }
  DEVICE_INLINE void store(int64_t plane, int64_t, SumPair<real> sums) const {
    if (weight_grads) weight_grads[plane] = sums.first;
    if (bias_grads) bias_grads[plane] = sums.second;
  }
};

template <class real>
void run_group_norm_backward(const Call &call) {
  cn_extent extent = call.command.attrs.norm.extent;
  SavedRows<real> saved = saved_rows<real>(call);
  real *weight_grads = call.out<real>(1), *bias_grads = call.out<real>(2);
  /* These go first, since x's gradient may overwrite the one that they read. */
  if (weight_grads || bias_grads) {
    fold(call, {extent.outer * extent.size, extent.inner, 1},
         GroupParameterGrads<real>{{}, saved, extent.size, extent.inner, weight_grads, bias_grads});
  }
  Rows rows = rows_of(call);
  if (call.out<real>(0)) {
    call.launch_blocks(row_input_grads<real, ByChannel>, rows.blocks, rows, channels_of(call),
                       saved, call.out<real>(0), true);
  }
}
INSTANTIATE_FOR_REALS(run_group_norm_backward);
