/* Convolution as matrix products. A piece of x is unfolded into patches, with as many samples and
 * positions as the workspace holds. Under a 1x1 kernel that visits every pixel, x is its own
 * patches. */
#include "kernels/nn/conv/conv.cuh"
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

  __host__ DEVICE_INLINE int64_t taps() const {
    return channels * kernel.area();
  }
  bool is_pointwise() const {
    const cn_conv_geometry &g = geometry;
    return kernel.area() == 1 && g.stride[0] * g.stride[1] == 1 && g.padding[0] + g.padding[1] == 0;
  }
};

static Conv conv_of(const cn_command &command) {
  auto [x, weight, y] = conv_operands(command);
  Conv conv = {command.attrs.conv,
               x.shape[0],
               x.shape[1],
               y.shape[1],
               {x.shape[2], x.shape[3]},
               {weight.shape[2], weight.shape[3]},
               {y.shape[2], y.shape[3]}};
  conv.group_filters = conv.filters / conv.geometry.groups;
  conv.group_taps = conv.taps() / conv.geometry.groups;
  return conv;
}

/* Positions count row-major through one plane of y. */
struct ConvPiece {
  int64_t first_sample, samples, first_position, positions;

  int64_t columns() const {
    return samples * positions;
  }
};

/* The first piece, which is the largest, if each column takes this many elements of workspace. */
static ConvPiece largest_piece(const Call &call, const Conv &conv, int64_t per_column) {
  int64_t room = call.device.workspace_bytes / (int64_t)cn_dtype_size(call.command.out[0].dtype);
  int64_t positions = cn_clamp(room / per_column, 1, conv.result.area());
  return {0, cn_clamp(room / (per_column * positions), 1, conv.samples), 0, positions};
}

template <class Action>
static void for_each_piece(const Call &call, const Conv &conv, ConvPiece largest, Action act) {
  int64_t area = conv.result.area();
  for (int64_t sample = 0; sample < conv.samples; sample += largest.samples) {
    for (int64_t position = 0; position < area && !call.failed(); position += largest.positions)
      act(ConvPiece{sample, cn_min(largest.samples, conv.samples - sample), position,
                    cn_min(largest.positions, area - position)});
  }
}

/* y = weight * patches over the batch [samples, groups], for patches [samples, taps, positions]. */
static void multiply_piece(const Call &call, const Conv &conv, const ConvPiece &piece,
                           const void *patch_data) {
  ConvOperands operands = conv_operands(call.command);
  int64_t groups = conv.geometry.groups;
  Batch batch = {2, {piece.samples, groups}, piece.samples * groups};
  Matrices weight =
      dense_matrices(operands.weight.data, batch, conv.group_filters, conv.group_taps);
  weight.batch_strides[0] = 0;
  Matrices patches = dense_matrices(patch_data, batch, conv.group_taps, piece.positions);
  Matrices y = dense_matrices(operands.y.data, batch, conv.group_filters, conv.result.area())
                   .starting_at(piece.first_sample * conv.filters, piece.first_position);
  if (call.command.kind == CN_CONV) {
    gemm(call, batch, {y, weight, patches, conv.group_filters, piece.positions, conv.group_taps});
  } else {
    gemm(call, batch,
         {patches, weight.transposed(), y, conv.group_taps, piece.positions, conv.group_filters});
  }
}

/* A thread copies one channel's window at one position. Patches are [samples, taps, positions], or
 * [taps, samples, positions] if `joins_samples`. */
template <class real>
KERNEL unfold_windows(Conv conv, ConvPiece piece, const real *x, real *patches,
                      bool joins_samples) {
  const cn_conv_geometry &g = conv.geometry;
  int64_t tap_stride = joins_samples ? piece.samples * piece.positions : piece.positions;
  int64_t sample_stride = joins_samples ? piece.positions : conv.taps() * piece.positions;
  FOR_EACH_ITEM(item, piece.samples * conv.channels * piece.positions) {
    int64_t plane = item / piece.positions, place = item % piece.positions;
    int64_t position = piece.first_position + place;
    int64_t top = position / conv.result.columns * g.stride[0] - g.padding[0];
    int64_t left = position % conv.result.columns * g.stride[1] - g.padding[1];
    const real *image = x + (piece.first_sample * conv.channels + plane) * conv.image.area();
    int64_t to = plane / conv.channels * sample_stride +
                 plane % conv.channels * conv.kernel.area() * tap_stride + place;
    for (int64_t i = 0; i < conv.kernel.rows; i++) {
      for (int64_t j = 0; j < conv.kernel.columns; j++, to += tap_stride) {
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
                   real *patches, bool joins_samples) {
  call.launch(unfold_windows<real>, conv.channels * piece.columns(), conv, piece, x, patches,
              joins_samples);
}

/* A thread gathers everything that belongs to one pixel, so no atomics are needed. */
template <class real>
KERNEL gather_patches(Conv conv, ConvPiece piece, const real *patches, real *x_grad) {
  real *grads = x_grad + piece.first_sample * conv.channels * conv.image.area();
  FOR_EACH_ITEM(item, piece.samples * conv.channels * conv.image.area()) {
    int64_t plane = item / conv.image.area(), pixel = item % conv.image.area();
    int64_t pixel_row = pixel / conv.image.columns, pixel_column = pixel % conv.image.columns;
    real sum = piece.first_position == 0 ? 0 : grads[item];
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
static void convolve_images(const Call &call, const Conv &conv) {
  if (conv.is_pointwise()) {
    call.took("POINTWISE");
    return multiply_piece(call, conv, {0, conv.samples, 0, conv.result.area()},
                          conv_operands(call.command).x.data);
  }
  call.took("UNFOLDED");
  ConvPiece largest = largest_piece(call, conv, conv.taps());
  real *patches = call.borrow<real>(conv.taps() * largest.columns());
  for_each_piece(call, conv, largest, [&](const ConvPiece &piece) {
    if (call.command.kind == CN_CONV) unfold(call, conv, piece, call.in<real>(0), patches, false);
    multiply_piece(call, conv, piece, patches);
    if (call.command.kind == CN_CONV) return;
    call.launch(gather_patches<real>, piece.samples * conv.channels * conv.image.area(), conv,
                piece, patches, call.out<real>(0));
  });
}

/* With a piece's samples side by side in both factors, the product itself sums over them. */
template <class real>
static void sum_weight_grad(const Call &call, const Conv &conv) {
  call.took("UNFOLDED");
  Conv of_y = {{{1, 1}, {}, {1, 1}, 1},
               conv.samples,
               conv.filters,
               conv.filters,
               conv.result,
               {1, 1},
               conv.result};
  ConvPiece largest = largest_piece(call, conv, conv.taps() + conv.filters);
  real *patches = call.borrow<real>(conv.taps() * largest.columns());
  real *grads = call.borrow<real>(conv.filters * largest.columns());
  Batch groups = {1, {conv.geometry.groups}, conv.geometry.groups};
  for_each_piece(call, conv, largest, [&](const ConvPiece &piece) {
    unfold(call, of_y, piece, call.in<real>(0), grads, true);
    unfold(call, conv, piece, call.in<real>(1), patches, true);
    gemm(call, groups,
         {dense_matrices(call.out<real>(0), groups, conv.group_filters, conv.group_taps),
          dense_matrices(grads, groups, conv.group_filters, piece.columns()),
          dense_matrices(patches, groups, conv.group_taps, piece.columns()).transposed(),
          conv.group_filters, conv.group_taps, piece.columns(),
          piece.first_sample > 0 || piece.first_position > 0});
  });
}

template <class real>
static void convolve_as(const Call &call) {
  (call.command.kind == CN_CONV_WEIGHT_GRAD ? sum_weight_grad<real>
                                            : convolve_images<real>)(call, conv_of(call.command));
}

void convolve_unfolded(const Call &call) {
  call.command.out[0].dtype == CN_FLOAT64 ? convolve_as<double>(call) : convolve_as<float>(call);
}
