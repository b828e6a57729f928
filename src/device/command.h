/* A command is one kernel launch as plain data. This file is the contract between ops and devices.
 *
 * Ops have checked every shape. A command whose outputs are all empty is never sent, but inputs
 * may be empty. Outputs start uninitialized and overlap no input, unless a command says otherwise.
 *
 * Unless a command says "any", its operands are dense (row-major, no gaps) and share one dtype,
 * which is float32, float64 or another that the device says it supports. The shapes given are
 * how the kernel reads them; `?` marks an operand that may be absent.
 */
#ifndef CN_CORE_COMMAND_H
#define CN_CORE_COMMAND_H

#include "device/dtype.h"
#include "device/elementwise.h"
#include "device/optimizer.h"
#include "device/pooling.h"
#include "device/random.h"

typedef enum cn_command_kind {
  /* in: x -> out: x broadcast to it and converted. Any dtypes and strides; x may be a constant. */
  CN_COPY,
  /* in: a?, b?, out?, grad? -> out: one expression of the element-wise table, computed in
   * `attrs.map.compute`. Any dtypes, strides and constants; inputs broadcast to the output, and
   * one may be the very same view as the output. */
  CN_MAP,
  /* in: condition, a, b -> out: a where the condition is not 0, else b. Otherwise as CN_MAP. */
  CN_SELECT,
  /* in: x [outer, size, inner] -> out: [outer, inner]. NaN wins a maximum or minimum. */
  CN_REDUCE,
  /* in: x [outer, size, inner] -> out: int32 [outer, inner], the first position of the maximum or
   * minimum, or of a NaN. */
  CN_ARG_REDUCE,
  /* in: x [outer, size] -> out: softmax or log-softmax of each row. */
  CN_SOFTMAX,
  /* in: grad, y [outer, size] -> out: the gradient for x. */
  CN_SOFTMAX_BACKWARD,
  /* in: logits [outer, size], checked int64 classes [outer] -> out: -log(softmax) at each row's
   * class, stats [outer, 2], which holds the row's maximum and the log of its sum of exp. */
  CN_CROSS_ENTROPY,
  /* in: logits, classes, stats, grad [outer] -> out: the gradient for the logits. */
  CN_CROSS_ENTROPY_BACKWARD,
  /* in: x [outer, size], weight? [size], bias? [size] -> out: y, stats [outer, 2], which holds
   * each row's mean (0 unless centered) and biased variance. */
  CN_ROW_NORM,
  /* in: grad, x, weight?, stats -> out: the gradients for x?, weight?, bias? */
  CN_ROW_NORM_BACKWARD,
  /* As the two above, for each channel of x [outer, size, inner]; stats is [size, 2]. The
   * gradient for x may be the very same view as the grad. */
  CN_CHANNEL_NORM,
  CN_CHANNEL_NORM_BACKWARD,
  /* in: a [..., m, k], b [..., k, n], bias? [n] or [m, n] -> out: [..., m, n], added to what is
   * there if `attrs.matmul.accumulate`. k > 0. a and b have the output's batch shape with any batch
   * strides, and each matrix passes cn_is_blas_matrix. */
  CN_MATMUL,
  /* out: [m, n], the sum of the terms in `attrs.product_sum`, added to what is there if it says
   * `accumulate`. There is at least one term, and no input view. */
  CN_PRODUCT_SUM,
  /* in: q [..., t, d], k [..., s, d], v [..., s, e], mask? [..., t, s] -> out: [..., t, e].
   * No size is 0. The batch shapes agree. The mask has any strides, and hides where it is not 0.
   * The rest, outputs too, have any batch strides and row-major matrices that pass
   * cn_is_blas_matrix. A row with nothing visible gives zeros. */
  CN_ATTENTION,
  /* in: q, k, v, mask?, grad -> out: the gradients for q, k, v. */
  CN_ATTENTION_BACKWARD,
  /* The three sides of a convolution between x [n, c, h, w], weight [o, c / groups, kh, kw] and
   * y [n, o, oh, ow]. No size is 0.
   * in: x, weight, bias? [o] -> out: y */
  CN_CONV,
  /* in: y's gradient, weight -> out: x's gradient */
  CN_CONV_INPUT_GRAD,
  /* in: y's gradient, x -> out: weight's gradient */
  CN_CONV_WEIGHT_GRAD,
  /* Pooling, between x [planes, h, w] and y [planes, oh, ow]; see pooling.h. No size is 0.
   * in: x -> out: y, and the taps? that won, of cn_tap_dtype. The first of equal values wins, or
   * the last NaN. A window that shows only padding gives -Infinity and a tap outside x. */
  CN_MAX_POOL,
  /* in: x, taps -> out: y, the elements at those taps; 0 for a tap outside x. */
  CN_MAX_POOL_PICK,
  /* The reverse: in: y's gradient, taps -> out: x's gradient, summed in the order of y. */
  CN_MAX_POOL_BACKWARD,
  /* in: x -> out: y, each window's sum over cn_window_divisor. The dilation is 1. */
  CN_AVG_POOL,
  /* in: y's gradient -> out: x's gradient */
  CN_AVG_POOL_BACKWARD,
  /* in: x [outer, size, inner] -> out: the running sums along `size`, taken in float64, and from
   * the far end if `attrs.scan.backwards`. */
  CN_CUMSUM,
  /* One stage of an LSTM's step; see cn_lstm_stage.
   * in: gates [outer, 4 * size], cell [outer, size] -> out: [outer, size] */
  CN_LSTM_GATES,
  /* in: gates, cell, grad -> out: the gradients for the gates, and for the cell. The first is added
   * to what is there if `attrs.lstm.accumulate`. */
  CN_LSTM_GATES_BACKWARD,
  /* in: float64 indices -> out: the same as int64 in [0, attrs.check.size). Under `from_end`,
   * negative ones count from the end. One that is fractional or out of range is a CN_ERR_INDEX. */
  CN_CHECK_INDICES,
  /* in: x [outer, size, inner], checked int64 indices -> out: [outer, count, inner]. The indices
   * are [count], or have the output's shape if `attrs.take.per_element`. */
  CN_TAKE,
  /* The reverse: in: values [outer, count, inner], indices -> out: [outer, size, inner], to whose
   * contents the values are added, in the order of `count`. Under `attrs.take.overwrite` they are
   * stored instead, so the last of several for one place wins. */
  CN_PUT_ADD,
  /* in: x [outer, size] -> out: each row sorted, and the int64 positions? that it came from.
   * Stable; NaN is the largest value, and the two zeros are equal. */
  CN_SORT,
  /* out: start + step * i, computed in float64; the last element is `last`. */
  CN_SEQUENCE,
  /* out: numbers of the given distribution. */
  CN_RANDOM,
  /* in: float64 weights [outer, size], float64 uniform numbers [outer, count] -> out: int32
   * [outer, count]. Each draw is the first category at which the running sum of the remaining
   * weights passes uniform * their total; once that total is 0, the first one not yet drawn.
   * A negative or non-finite weight, or a row of zeros, is a CN_ERR_VALUE. */
  CN_MULTINOMIAL,
  /* One optimizer step over the list in `attrs.step`; there are no views. */
  CN_OPTIMIZER_STEP,
  CN_COMMAND_COUNT
} cn_command_kind;

typedef struct cn_view {
  bool present;
  bool is_constant; /* Every element is `constant`, and there is no data. */
  cn_dtype dtype;
  int rank;
  void *data; /* The first element, in the device's memory. */
  double constant;
  int64_t numel;
  const int64_t *shape;   /* Host memory, valid until `run` returns. */
  const int64_t *strides; /* In elements; may be zero or negative. */
} cn_view;

/* A dense tensor seen as three dimensions around the one that a kernel works along. */
typedef struct cn_extent {
  int64_t outer, size, inner;
} cn_extent;

typedef enum cn_reduction { CN_SUM, CN_PROD, CN_MAX, CN_MIN } cn_reduction;

/* With u uniform in [0, 1): */
typedef enum cn_distribution {
  CN_UNIFORM, /* a + (b - a) * u, kept below b */
  CN_NORMAL,  /* a + b * Box-Muller: each pair (u, v) gives sqrt(-2 log(1 - u)) times cos, then sin,
                 of 2 pi v */
  CN_BERNOULLI /* b if u < a, else 0 */
} cn_distribution;

/* The gates lie side by side in this order. */
enum { CN_LSTM_INPUT, CN_LSTM_FORGET, CN_LSTM_CANDIDATE, CN_LSTM_OUTPUT, CN_LSTM_GATE_COUNT };

typedef enum cn_lstm_stage {
  CN_LSTM_MEMORY, /* sigmoid(forget) * cell + sigmoid(input) * tanh(candidate): the next cell */
  CN_LSTM_HIDDEN  /* sigmoid(output) * tanh(cell): the hidden state, from that next cell */
} cn_lstm_stage;

typedef struct cn_conv_geometry {
  int64_t stride[2], padding[2], dilation[2], groups;
} cn_conv_geometry;

/* transpose(left [rows, m]) * right [rows, n] */
typedef struct cn_product_term {
  const void *left, *right;
  int64_t rows;
} cn_product_term;
enum { CN_MOST_TERM_ROWS = 256 }; /* Of all a command's terms together. */

typedef union cn_attrs {
  cn_extent extent;
  struct {
    int64_t size;
    bool from_end;
  } check;
  struct {
    cn_map_op op;
    cn_map_part part;
    cn_dtype compute;
    double p, q;
  } map;
  /* A sum is divided by `divisor`. */
  struct {
    cn_extent extent;
    cn_reduction kind;
    double divisor;
  } reduce;
  /* With `zero_empty_rows`, a row that is all -Infinity gives zeros instead of NaN. */
  struct {
    cn_extent extent;
    bool log, zero_empty_rows;
  } softmax;
  struct {
    cn_extent extent;
    double eps;
    bool centered;
  } norm;
  struct {
    bool accumulate;
  } matmul;
  /* `terms` is host memory, valid until `run` returns. */
  struct {
    const cn_product_term *terms;
    int64_t count;
    bool accumulate;
  } product_sum;
  /* Scores are multiplied by `scale`. Under `causal`, query i sees keys 0 to i. */
  struct {
    double scale;
    bool causal;
  } attention;
  cn_conv_geometry conv;
  cn_pooling pooling;
  struct {
    cn_extent extent;
    bool backwards;
  } scan;
  struct {
    cn_extent extent;
    cn_lstm_stage stage;
    bool accumulate;
  } lstm;
  struct {
    cn_extent extent;
    int64_t count;
    bool per_element, overwrite;
  } take;
  struct {
    cn_extent extent;
    bool descending;
  } sort;
  struct {
    double start, step, last;
  } sequence;
  struct {
    cn_random_key key;
    cn_distribution distribution;
    double a, b;
  } random;
  struct {
    cn_extent extent;
    int64_t count;
    bool replacement;
  } multinomial;
  /* `entries` is host memory, valid until `run` returns. */
  struct {
    cn_optimizer optimizer;
    cn_dtype dtype;
    const cn_step_entry *entries;
    int64_t count;
  } step;
} cn_attrs;

enum { CN_MAX_INPUTS = 5, CN_MAX_OUTPUTS = 3 };

typedef struct cn_command {
  cn_command_kind kind;
  cn_view in[CN_MAX_INPUTS];
  cn_view out[CN_MAX_OUTPUTS];
  cn_attrs attrs;
} cn_command;

/* Whether BLAS could take this matrix: one unit stride, and lines that do not overlap. */
CN_SHARED bool cn_is_row_major(int64_t rows, int64_t columns, int64_t row_stride,
                               int64_t column_stride) {
  return (columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns);
}

CN_SHARED bool cn_is_blas_matrix(int64_t rows, int64_t columns, int64_t row_stride,
                                 int64_t column_stride) {
  return cn_is_row_major(rows, columns, row_stride, column_stride) ||
         cn_is_row_major(columns, rows, column_stride, row_stride);
}

/* The offset of matrix number `index`, counted row-major over all but the last two dimensions. */
static inline int64_t cn_batch_offset(const cn_view *view, int64_t index) {
  int64_t offset = 0;
  for (int dim = view->rank - 3; dim >= 0; dim--) {
    offset += index % view->shape[dim] * view->strides[dim];
    index /= view->shape[dim];
  }
  return offset;
}

#endif
