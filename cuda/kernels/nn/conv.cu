/* Convolution as matrix products. A piece of x is unfolded into patches [samples, channels, kernel
 * rows, kernel columns, positions], with as many samples and positions as the workspace holds. */
#include "kernels.cuh"
#include "kernels/fold.cuh"
#include "kernels/products/gemm.cuh"

struct Size2 {
  int64_t rows, columns;

  __host__ DEVICE_INLINE int64_t area() const {
    return rows * columns;
  }
};

struct Conv {
  cn_conv_geometry geometry;
  int64_t samples, channels, filters;
  Size2 image, kernel, result;
  int64_t group_filters, group_taps; /* One group's weight as a matrix. */
  int64_t piece_samples, piece_positions;

  __host__ DEVICE_INLINE int64_t taps() const {
    return channels * kernel.area();
  }
  int64_t piece_elements() const {
    return piece_samples * taps() * piece_positions;
  }
};

/* Positions count row-major through one plane of y. */
struct ConvPiece {
  int64_t first_sample, samples, first_position, positions;
};

/* Each sample of a piece also takes `extra_per_sample` elements of the workspace. */
static Conv plan_conv(const Call &call, const cn_view &x, const cn_view &weight, const cn_view &y,
                      int64_t extra_per_sample = 0) {
  Conv conv = {call.command.attrs.conv,
               x.shape[0],
               x.shape[1],
               y.shape[1],
               {x.shape[2], x.shape[3]},
               {weight.shape[2], weight.shape[3]},
               {y.shape[2], y.shape[3]}};
  conv.group_filters = conv.filters / conv.geometry.groups;
  conv.group_taps = conv.taps() / conv.geometry.groups;
  int64_t room = call.device.workspace_bytes / (int64_t)cn_dtype_size(x.dtype);
  conv.piece_positions = cn_clamp(room / conv.taps(), 1, conv.result.area());
  conv.piece_samples =
      cn_clamp(room / (conv.taps() * conv.piece_positions + extra_per_sample), 1, conv.samples);
  return conv;
}

/* A piece's operands as matrices over the batch [samples, groups]. */
struct PieceMatrices {
  Batch batch;
  Matrices weight;  /* [group_filters, group_taps] */
  Matrices patches; /* [group_taps, positions] */
  Matrices y;       /* [group_filters, positions] */
};

static PieceMatrices matrices_for(const Conv &conv, const ConvPiece &piece, const void *weight,
                                  const void *patches, const void *y) {
  int64_t groups = conv.geometry.groups, area = conv.result.area();
  PieceMatrices matrices;
  matrices.batch = {2, {piece.samples, groups}, 0, piece.samples * groups};
  matrices.weight = dense_matrices(weight, matrices.batch, conv.group_filters, conv.group_taps);
  matrices.weight.batch_strides[0] = 0;
  matrices.patches = dense_matrices(patches, matrices.batch, conv.group_taps, piece.positions);
  matrices.y = dense_matrices(y, matrices.batch, conv.group_filters, area)
                   .starting_at(piece.first_sample * conv.filters, piece.first_position);
  return matrices;
}

template <class Action>
static void for_each_piece(const Call &call, const Conv &conv, Action act) {
  int64_t area = conv.result.area();
  for (int64_t sample = 0; sample < conv.samples; sample += conv.piece_samples) {
    for (int64_t position = 0; position < area && !call.failed(); position += conv.piece_positions)
      act(ConvPiece{sample, cn_min(conv.piece_samples, conv.samples - sample), position,
                    cn_min(conv.piece_positions, area - position)});
  }
}

/* A thread copies one channel's window at one position. */
template <class real>
KERNEL unfold_windows(Conv conv, ConvPiece piece, const real *x, real *patches) {
  const cn_conv_geometry &g = conv.geometry;
  FOR_EACH_ITEM(item, piece.samples * conv.channels * piece.positions) {
    int64_t plane = item / piece.positions, place = item % piece.positions;
    int64_t position = piece.first_position + place;
    int64_t top = position / conv.result.columns * g.stride[0] - g.padding[0];
    int64_t left = position % conv.result.columns * g.stride[1] - g.padding[1];
    const real *image = x + (piece.first_sample * conv.channels + plane) * conv.image.area();
    int64_t to = plane * conv.kernel.area() * piece.positions + place;
    for (int64_t i = 0; i < conv.kernel.rows; i++) {
      for (int64_t j = 0; j < conv.kernel.columns; j++, to += piece.positions) {
        int64_t row = top + i * g.dilation[0], column = left + j * g.dilation[1];
        bool inside =
            row >= 0 && row < conv.image.rows && column >= 0 && column < conv.image.columns;
        patches[to] = inside ? image[row * conv.image.columns + column] : 0;
      }
    }
  }
}

template <class real>
static void unfold(const Call &call, const Conv &conv, const ConvPiece &piece, const real *x,
                   real *patches) {
  call.launch(unfold_windows<real>, piece.samples * conv.channels * piece.positions, conv, piece, x,
              patches);
}

template <class real>
KERNEL fill_with_bias(const real *bias, real *y, int64_t filters, int64_t area, int64_t count) {
  FOR_EACH_ITEM(i, count) y[i] = bias[i / area % filters];
}

template <class real>
void run_conv(const Call &call) {
  const cn_view &x = call.command.in[0], &weight = call.command.in[1], &y = call.command.out[0];
  Conv conv = plan_conv(call, x, weight, y);
  const real *bias = call.in<real>(2);
  real *patches = call.borrow<real>(conv.piece_elements());
  if (bias) {
    call.launch(fill_with_bias<real>, y.numel, bias, call.out<real>(0), conv.filters,
                conv.result.area(), y.numel);
  }
  for_each_piece(call, conv, [&](const ConvPiece &piece) {
    PieceMatrices m = matrices_for(conv, piece, weight.data, patches, y.data);
    unfold(call, conv, piece, call.in<real>(0), patches);
    gemm(call, m.batch,
         {m.y, m.weight, m.patches, conv.group_filters, piece.positions, conv.group_taps,
          bias != nullptr});
  });
}
INSTANTIATE_FOR_REALS(run_conv);

/* Along one axis, the position in y whose window has `tap` over `pixel`, or -1. */
DEVICE_INLINE int64_t window_over(const cn_conv_geometry &g, int axis, int64_t pixel, int64_t tap,
                                  int64_t windows) {
  int64_t start = pixel + g.padding[axis] - tap * g.dilation[axis];
  int64_t window = start / g.stride[axis];
  return start >= 0 && window * g.stride[axis] == start && window < windows ? window : -1;
}

/* A thread gathers everything that belongs to one pixel, so no atomics are needed. */
template <class real>
KERNEL gather_patches(Conv conv, ConvPiece piece, const real *patches, const real *bias,
                      real *x_grad) {
  real *grads = x_grad + piece.first_sample * conv.channels * conv.image.area();
  FOR_EACH_ITEM(item, piece.samples * conv.channels * conv.image.area()) {
    int64_t plane = item / conv.image.area(), pixel = item % conv.image.area();
    int64_t pixel_row = pixel / conv.image.columns, pixel_column = pixel % conv.image.columns;
    real start = bias ? bias[plane % conv.channels] : 0;
    real sum = piece.first_position == 0 ? start : grads[item];
    for (int64_t i = 0; i < conv.kernel.rows; i++) {
      int64_t row = window_over(conv.geometry, 0, pixel_row, i, conv.result.rows);
      for (int64_t j = 0; row >= 0 && j < conv.kernel.columns; j++) {
        int64_t column = window_over(conv.geometry, 1, pixel_column, j, conv.result.columns);
        int64_t place = row * conv.result.columns + column - piece.first_position;
        int64_t tap = (plane * conv.kernel.rows + i) * conv.kernel.columns + j;
        if (column >= 0 && place >= 0 && place < piece.positions)
          sum += patches[tap * piece.positions + place];
      }
    }
    grads[item] = sum;
  }
}

template <class real>
void run_conv_input_grad(const Call &call) {
  const cn_view &y = call.command.in[0], &weight = call.command.in[1], &x = call.command.out[0];
  Conv conv = plan_conv(call, x, weight, y);
  real *patches = call.borrow<real>(conv.piece_elements());
  for_each_piece(call, conv, [&](const ConvPiece &piece) {
    PieceMatrices m = matrices_for(conv, piece, weight.data, patches, y.data);
    gemm(call, m.batch,
         {m.patches, m.weight.transposed(), m.y, conv.group_taps, piece.positions,
          conv.group_filters, false});
    call.launch(gather_patches<real>, piece.samples * conv.channels * conv.image.area(), conv,
                piece, patches, call.in<real>(2), call.out<real>(0));
  });
}
INSTANTIATE_FOR_REALS(run_conv_input_grad);

template <class real>
struct AddToTotal {
  real *total;
  bool accumulate;

  DEVICE_INLINE void operator()(int64_t i, Sum<real> sum) const {
    total[i] = accumulate ? total[i] + sum.value : sum.value;
  }
};

template <class real>
void run_conv_weight_grad(const Call &call) {
  const cn_view &y = call.command.in[0], &x = call.command.in[1], &weight = call.command.out[0];
  Conv conv = plan_conv(call, x, weight, y, weight.numel);
  real *patches = call.borrow<real>(conv.piece_elements());
  real *per_sample = call.borrow<real>(conv.piece_samples * weight.numel);
  for_each_piece(call, conv, [&](const ConvPiece &piece) {
    PieceMatrices m = matrices_for(conv, piece, nullptr, patches, y.data);
    unfold(call, conv, piece, call.in<real>(1), patches);
    gemm(call, m.batch,
         {dense_matrices(per_sample, m.batch, conv.group_filters, conv.group_taps), m.y,
          m.patches.transposed(), conv.group_filters, conv.group_taps, piece.positions, false});
    bool accumulate = piece.first_sample > 0 || piece.first_position > 0;
    fold(call, {1, piece.samples, weight.numel}, States<Sum<real>>{{(const Sum<real> *)per_sample}},
         AddToTotal<real>{call.out<real>(0), accumulate});
  });
}
INSTANTIATE_FOR_REALS(run_conv_weight_grad);
