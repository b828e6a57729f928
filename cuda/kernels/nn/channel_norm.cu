/* Batch norm over x [outer, channels, inner]: sums for each channel, then one element-wise pass. */
#include "kernels.cuh"
#include "kernels/fold.cuh"

template <class real>
struct Channels {
  cn_extent extent;
  const real *x, *weight, *stats;
  real eps;

  __host__ DEVICE_INLINE int64_t samples() const {
    return extent.outer * extent.inner;
  }
  /* Whichever way makes a team's loads contiguous. In both, a folder's outer and inner positions
   * add up to the channel. */
  cn_extent fold_extent() const {
    return extent.inner == 1 ? cn_extent{1, samples(), extent.size}
                             : cn_extent{extent.size, samples(), 1};
  }
  DEVICE_INLINE int64_t offset(int64_t channel, int64_t sample) const {
    return (sample / extent.inner * extent.size + channel) * extent.inner + sample % extent.inner;
  }
  DEVICE_INLINE int64_t channel_at(int64_t offset) const {
    return offset / extent.inner % extent.size;
  }
  DEVICE_INLINE real mean(int64_t channel) const {
    return stats[2 * channel];
  }
  DEVICE_INLINE real scale(int64_t channel) const {
    return 1 / sqrt(stats[2 * channel + 1] + eps);
  }
  DEVICE_INLINE real gain(int64_t channel) const {
    return weight ? weight[channel] * scale(channel) : scale(channel);
  }
};

/* The mean, or the variance once the mean is in place. */
template <class real>
struct ChannelMoment : Summing<double> {
  Channels<real> channels;
  real *stats;
  bool is_variance;

  DEVICE_INLINE double load(int64_t outer, int64_t sample, int64_t inner) const {
    real x = channels.x[channels.offset(outer + inner, sample)];
    if (!is_variance) return x;
    real deviation = x - channels.mean(outer + inner);
    return deviation * deviation;
  }
  DEVICE_INLINE void store(int64_t outer, int64_t inner, double sum) const {
    stats[2 * (outer + inner) + is_variance] = (real)(sum / (double)channels.samples());
  }
};

template <class real>
KERNEL normalize_channels(Channels<real> channels, const real *bias, real *y, int64_t count) {
  FOR_EACH_ITEM(i, count) {
    int64_t channel = channels.channel_at(i);
    real value = (channels.x[i] - channels.mean(channel)) * channels.gain(channel);
    y[i] = bias ? value + bias[channel] : value;
  }
}

template <class real>
void run_channel_norm(const Call &call) {
  const auto &attrs = call.command.attrs.norm;
  real *stats = call.out<real>(1);
  Channels<real> channels = {attrs.extent, call.in<real>(0), call.in<real>(1),
                             stats ? stats : call.in<real>(3), (real)attrs.eps};
  if (stats) {
    fold(call, channels.fold_extent(), ChannelMoment<real>{{}, channels, stats, false});
    fold(call, channels.fold_extent(), ChannelMoment<real>{{}, channels, stats, true});
  }
  int64_t count = call.command.out[0].numel;
  call.launch(normalize_channels<real>, count, channels, call.in<real>(2), call.out<real>(0),
              count);
}
INSTANTIATE_FOR_REALS(run_channel_norm);

/* x's gradient is (grad - offset - (x - mean) * slope) * gain. */
template <class real>
struct Correction {
  real offset, slope;
};

template <class real>
struct ChannelGradSums : Summing<SumPair<double>> {
  Channels<real> channels;
  const real *grad;
  real *weight_grad, *bias_grad;
  Correction<real> *corrections;

  DEVICE_INLINE State load(int64_t outer, int64_t sample, int64_t inner) const {
    int64_t i = channels.offset(outer + inner, sample);
    return {grad[i], grad[i] * (channels.x[i] - channels.mean(outer + inner))};
  }
  DEVICE_INLINE void store(int64_t outer, int64_t inner, State sums) const {
    int64_t channel = outer + inner;
    double scale = channels.scale(channel), samples = (double)channels.samples();
    if (weight_grad) weight_grad[channel] = (real)(sums.second * scale);
    if (bias_grad) bias_grad[channel] = (real)sums.first;
    corrections[channel] = {(real)(sums.first / samples),
                            (real)(sums.second * scale * scale / samples)};
  }
};

template <class real>
KERNEL channel_input_grads(Channels<real> channels, const real *grad,
                           const Correction<real> *corrections, real *x_grads, int64_t count) {
  FOR_EACH_ITEM(i, count) {
    int64_t channel = channels.channel_at(i);
    Correction<real> correction = corrections[channel];
    real deviation = channels.x[i] - channels.mean(channel);
    x_grads[i] =
        (grad[i] - correction.offset - deviation * correction.slope) * channels.gain(channel);
  }
}

template <class real>
void run_channel_norm_backward(const Call &call) {
  const auto &attrs = call.command.attrs.norm;
  const real *grad = call.in<real>(0);
  Channels<real> channels = {attrs.extent, call.in<real>(1), call.in<real>(2), call.in<real>(3),
                             (real)attrs.eps};
  auto *corrections = call.borrow<Correction<real>>(attrs.extent.size);
  fold(
      call, channels.fold_extent(),
      ChannelGradSums<real>{{}, channels, grad, call.out<real>(1), call.out<real>(2), corrections});
  if (!call.command.out[0].present) return;
  int64_t count = call.command.out[0].numel;
  call.launch(channel_input_grads<real>, count, channels, grad, corrections, call.out<real>(0),
              count);
}
INSTANTIATE_FOR_REALS(run_channel_norm_backward);
