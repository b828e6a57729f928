/* Convolution where each filter sees one channel. As products these would have a single row, so
 * each thread sums its own taps. */
#include "kernels/fold.cuh"
#include "kernels/nn/conv/conv.cuh"

struct Depthwise {
  cn_conv_geometry geometry;
  int samples, channels, filters, multiplier; /* Filters for each channel. */
  int rows, columns, kernel_rows, kernel_columns, result_rows, result_columns;

  __host__ DEVICE_INLINE int taps() const {
    return kernel_rows * kernel_columns;
  }
  /* Along one axis, the pixel under a window's tap. */
  DEVICE_INLINE int pixel(int axis, int window, int tap) const {
    return window * (int)geometry.stride[axis] - (int)geometry.padding[axis] +
           tap * (int)geometry.dilation[axis];
  }
  DEVICE_INLINE bool contains(int row, int column) const {
    return (unsigned)row < (unsigned)rows && (unsigned)column < (unsigned)columns;
  }
  template <class T>
  DEVICE_INLINE const T *image_for(const T *x, int sample, int filter) const {
    return x + (sample * channels + filter / multiplier) * rows * columns;
  }
};

template <class T>
KERNEL filter_channels(Depthwise conv, const T *x, const T *weight, const T *bias, T *y,
                       int count) {
  FOR_EACH_ITEM(item, count) {
    int line = (int)item / conv.result_columns, column = (int)item % conv.result_columns;
    int plane = line / conv.result_rows, row = line % conv.result_rows;
    int filter = plane % conv.filters;
    const T *image = conv.image_for(x, plane / conv.filters, filter);
    const T *taps = weight + filter * conv.taps();
    Real<T> sum = bias ? widen(bias[filter]) : 0;
    for (int i = 0; i < conv.kernel_rows; i++) {
      for (int j = 0; j < conv.kernel_columns; j++) {
        int r = conv.pixel(0, row, i), c = conv.pixel(1, column, j);
        Real<T> pixel = conv.contains(r, c) ? widen(image[r * conv.columns + c]) : 0;
        sum += pixel * widen(taps[i * conv.kernel_columns + j]);
      }
    }
    y[item] = narrow<T>(sum);
  }
}

template <class T>
KERNEL gather_channels(Depthwise conv, const T *y, const T *weight, const T *bias, T *x,
                       int count) {
  FOR_EACH_ITEM(item, count) {
    int line = (int)item / conv.columns, column = (int)item % conv.columns;
    int plane = line / conv.rows, row = line % conv.rows, channel = plane % conv.channels;
    Real<T> sum = bias ? widen(bias[channel]) : 0;
    for (int m = 0; m < conv.multiplier; m++) {
      const T *grads = y + (plane * conv.multiplier + m) * conv.result_rows * conv.result_columns;
      const T *taps = weight + (channel * conv.multiplier + m) * conv.taps();
      for (int i = 0; i < conv.kernel_rows; i++) {
        int r = window_over(conv.geometry, 0, row, i, conv.result_rows);
        for (int j = 0; r >= 0 && j < conv.kernel_columns; j++) {
          int c = window_over(conv.geometry, 1, column, j, conv.result_columns);
          if (c < 0) continue;
          sum +=
              widen(grads[r * conv.result_columns + c]) * widen(taps[i * conv.kernel_columns + j]);
        }
      }
    }
    x[item] = narrow<T>(sum);
  }
}

constexpr int TAPS_AT_ONCE = 9; /* All of a 3x3 kernel, in one pass over x and y. */

/* A block takes some taps of one filter, over one of `parts` shares of all the samples' windows.
 * `partials` is [parts, filters, taps]. */
template <class T>
KERNEL sum_taps(Depthwise conv, const T *y, const T *x, Sum<Real<T>> *partials, int parts) {
  int area = conv.result_rows * conv.result_columns;
  int tap_groups = (int)cn_ceil_div(conv.taps(), TAPS_AT_ONCE);
  FOR_EACH_BLOCK(block, (int64_t)parts * conv.filters * tap_groups) {
    int first_tap = (int)(block % tap_groups) * TAPS_AT_ONCE;
    int filter = (int)(block / tap_groups % conv.filters),
        part = (int)(block / tap_groups / conv.filters);
    Real<T> sums[TAPS_AT_ONCE] = {};
    for (int64_t window = part * BLOCK + threadIdx.x; window < conv.samples * area;
         window += parts * BLOCK) {
      int sample = (int)window / area, place = (int)window % area;
      int row = place / conv.result_columns, column = place % conv.result_columns;
      Real<T> grad = widen(y[(sample * conv.filters + filter) * area + place]);
      const T *image = conv.image_for(x, sample, filter);
      UNROLLED for (int t = 0; t < TAPS_AT_ONCE; t++) {
        int tap = (int)cn_min((int64_t)first_tap + t, conv.taps() - 1);
        int r = conv.pixel(0, row, tap / conv.kernel_columns);
        int c = conv.pixel(1, column, tap % conv.kernel_columns);
        sums[t] += grad * (conv.contains(r, c) ? widen(image[r * conv.columns + c]) : 0);
      }
    }
    UNROLLED for (int t = 0; t < TAPS_AT_ONCE; t++) {
      Real<T> sum = combine_team(sums[t], Add(), BLOCK);
      if (threadIdx.x == 0 && t < conv.taps() - first_tap)
        partials[((int64_t)part * conv.filters + filter) * conv.taps() + first_tap + t] = {sum};
    }
  }
}

template <class T>
struct StoreTap {
  T *weight;

  DEVICE_INLINE void operator()(int64_t tap, Sum<Real<T>> sum) const {
    weight[tap] = narrow<T>(sum.value);
  }
};

template <class T>
static void convolve_as(const Call &call, const Depthwise &conv) {
  const T *first = call.in<T>(0), *second = call.in<T>(1);
  int count = (int)call.command.out[0].numel;
  if (call.command.kind != CN_CONV_WEIGHT_GRAD) {
    return call.launch(call.command.kind == CN_CONV ? filter_channels<T> : gather_channels<T>,
                       count, conv, first, second, call.in<T>(2), call.out<T>(0), count);
  }
  constexpr int LEAST_WINDOWS_IN_A_PART = 8 * BLOCK;
  int64_t blocks = conv.filters * cn_ceil_div(conv.taps(), TAPS_AT_ONCE);
  int64_t windows = call.command.in[0].numel / conv.filters;
  int parts = (int)cn_clamp(windows / LEAST_WINDOWS_IN_A_PART, 1,
                            cn_ceil_div(blocks_to_fill(call.device), blocks));
  auto *partials = call.borrow<Sum<Real<T>>>((int64_t)parts * count);
  call.launch_blocks(sum_taps<T>, parts * blocks, conv, first, second, partials, parts);
  fold(call, {1, parts, count}, States<Sum<Real<T>>>{{partials}}, StoreTap<T>{call.out<T>(0)});
}

void convolve_depthwise(const Call &call) {
  auto [x, weight, y] = conv_operands(call.command);
  Depthwise conv = {
      call.command.attrs.conv,        (int)x.shape[0], (int)x.shape[1], (int)y.shape[1],
      (int)(y.shape[1] / x.shape[1]), (int)x.shape[2], (int)x.shape[3], (int)weight.shape[2],
      (int)weight.shape[3],           (int)y.shape[2], (int)y.shape[3]};
  with_float_type(x.dtype, [&](auto element) { convolve_as<decltype(element)>(call, conv); });
}
