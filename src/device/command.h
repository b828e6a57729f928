/* A command is one piece of a device's work, as plain data. commands.def lists them all. */
#ifndef CN_DEVICE_COMMAND_H
#define CN_DEVICE_COMMAND_H

#include "device/attention.h"
#include "device/dtype.h"
#include "device/elementwise.h"
#include "device/linalg.h"
#include "device/optimizer.h"
#include "device/pooling.h"
#include "device/random.h"
#include "device/resampling.h"

typedef enum cn_command_kind {
#define COMMAND(KIND, kernel, dtypes, inputs, outputs, traits) CN_##KIND,
#include "device/commands.def"
  CN_COMMAND_COUNT
} cn_command_kind;

/* The table's third column: what every device takes. One may support more. */
typedef enum cn_command_dtypes {
  CN_TAKES_ANY,       /* It converts, and computes in float32 or float64. */
  CN_TAKES_REALS,     /* float32 or float64 */
  CN_TAKES_CPU_REALS, /* The same, for a command that only the CPU is given. */
  CN_TAKES_BYTES,     /* Any dtype, since it only moves elements. */
  CN_TAKES_FLOAT64    /* A rare command that is not worth a kernel for each. */
} cn_command_dtypes;

enum { CN_MAX_INPUTS = 8, CN_MAX_OUTPUTS = 4 };

/* The table's last column, as a set. */
enum {
  CN_PURE = 0,
  CN_UPDATES = 1 << 0,        /* It reads its outputs too. */
  CN_MAY_ACCUMULATE = 1 << 1, /* It adds to its first output if the command says `accumulates`. */
  CN_VARIADIC = 1 << 2,       /* Its operands come in any number of groups of that size. */
  CN_CHECKS = 1 << 3,         /* Its inputs' values may make it fail. */
  CN_FROM_HOST = 1 << 4,      /* Its input is in the host's memory. */
  CN_TO_HOST = 1 << 5,        /* Its output is. */
  CN_COLLECTIVE = 1 << 6      /* Other ranks wait for it, so it may be neither dropped nor moved. */
};
/* That output may be the very same view as that input. */
#define CN_ALIAS(output, input) (1ULL << (7 + (output)*CN_MAX_INPUTS + (input)))

typedef struct cn_command_info {
  const char *name;
  cn_command_dtypes dtypes;
  int inputs, outputs;
  uint64_t traits;
} cn_command_info;

static inline const cn_command_info *cn_info_of(cn_command_kind kind) {
  enum {
    PURE = CN_PURE,
    UPDATES = CN_UPDATES,
    MAY_ACCUMULATE = CN_MAY_ACCUMULATE,
    VARIADIC = CN_VARIADIC,
    CHECKS = CN_CHECKS,
    FROM_HOST = CN_FROM_HOST,
    TO_HOST = CN_TO_HOST,
    COLLECTIVE = CN_COLLECTIVE
  };
  static const cn_command_info table[CN_COMMAND_COUNT] = {
#define ALIAS CN_ALIAS
#define COMMAND(KIND, kernel, dtypes, inputs, outputs, traits) \
  {#KIND, CN_TAKES_##dtypes, inputs, outputs, traits},
#include "device/commands.def"
#undef ALIAS
  };
  return &table[kind];
}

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

/* Of a dense view. */
static inline size_t cn_view_bytes(const cn_view *view) {
  return (size_t)view->numel * cn_dtype_size(view->dtype);
}

/* Whether images [n, c, h, w] lie as [n, h, w, c]. Their strides are then h w c, 1, w c and c. */
static inline bool cn_is_channels_last(const cn_view *view) {
  return view->rank == 4 && view->strides[1] == 1 && view->shape[1] > 1 &&
         view->shape[2] * view->shape[3] > 1;
}

/* A dense tensor seen as three dimensions around the one that a kernel works along. */
typedef struct cn_extent {
  int64_t outer, size, inner;
} cn_extent;

enum { CN_LEAST_NORM_VECTOR = 16 };

/* A batch norm's sums are taken in parts of this many samples. */
static inline int64_t cn_norm_part_length(cn_extent extent) {
  enum { MOST_PARTS = 16, LEAST_PART = 64 };
  if (extent.inner >= CN_LEAST_NORM_VECTOR) return 1;
  return cn_max(cn_ceil_div(extent.outer, MOST_PARTS),
                cn_ceil_div(LEAST_PART, cn_max(extent.inner, 1)));
}

typedef enum cn_reduction { CN_SUM, CN_PROD, CN_MAX, CN_MIN } cn_reduction;

/* With u uniform in [0, 1): */
typedef enum cn_distribution {
  CN_UNIFORM, /* a + (b - a) * u, kept below b */
  CN_NORMAL,  /* a + b * Box-Muller: each pair (u, v) gives sqrt(-2 log(1 - u)) times cos, then sin,
                 of 2 pi v */
  CN_BERNOULLI /* b if u < a, else 0 */
} cn_distribution;

/* The last two are the halves of one step of an LSTM. Both read a hidden state and a cell state. */
typedef enum cn_cell {
  CN_CELL_GRU,
  CN_CELL_LSTM,
  CN_CELL_LSTM_MEMORY, /* The first three gates, which give the next cell state. */
  CN_CELL_LSTM_OUTPUT  /* The last one, which gives the next hidden state from that. */
} cn_cell;

typedef struct cn_recurrence {
  cn_cell cell;
  bool reverse; /* It starts with the last step. */
  int64_t steps, batch, features, size;
  /* On the way back, half of an LSTM may add to the gradients for its states. */
  bool adds_to_hidden, adds_to_cell;
} cn_recurrence;

typedef struct cn_conv_geometry {
  int64_t stride[2], padding[2], dilation[2], groups;
  int64_t
      batch; /* On the CPU, if not 0: the images are a slice of so many, and round as those do. */
} cn_conv_geometry;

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
  /* A sum is divided by `divisor`, and under `squares` it is that of the elements' squares. */
  struct {
    cn_extent extent;
    cn_reduction kind;
    double divisor;
    bool squares;
  } reduce;
  /* With `zero_empty_rows`, a row that is all -Infinity gives zeros instead of NaN; `inner` is
   * then 1. */
  struct {
    cn_extent extent;
    bool log, zero_empty_rows;
  } softmax;
  struct {
    cn_extent extent;
    double eps;
    bool centered;
    int64_t groups;
    bool is_channels_last;
  } norm;
  cn_attending attention;
  cn_conv_geometry conv;
  cn_pooling pooling;
  cn_resampling resampling;
  cn_matrices matrices;
  struct {
    cn_extent extent;
    bool backwards;
  } scan;
  cn_recurrence recurrence;
  struct {
    cn_extent extent;
    int64_t count;
    bool per_element, overwrite;
  } take;
  struct {
    cn_extent extent;
    int64_t count;
    bool descending;
  } sort;
  struct {
    double start, step, last;
  } sequence;
  struct {
    cn_random_key key;
    cn_distribution distribution;
    double a, b;
    int64_t first; /* On the CPU: where in the draw this slice of it starts. */
  } random;
  struct {
    cn_extent extent;
    int64_t count;
    bool replacement;
  } multinomial;
  /* `options` is host memory, valid until `run` returns. */
  struct {
    cn_optimizer optimizer;
    const cn_step_options *options;
  } step;
  double norm_order, clip_limit;
  struct {
    const struct cn_transport *transport;
    int root;
    /* Links only. Later commands may run beside it, so the engine keeps its operands, and leaves
     * them alone, until cn_links.join. */
    bool in_background;
  } collective;
} cn_attrs;

/* Unless it is variadic, a command has CN_MAX_INPUTS and CN_MAX_OUTPUTS views, present or not. */
typedef struct cn_command {
  cn_command_kind kind;
  const cn_view *in, *out;
  int64_t groups; /* 1 unless it is variadic. */
  bool accumulates;
  cn_attrs attrs;
  /* The factors of its float32 products may be rounded to bfloat16. Sums and results stay float32,
   * and float64 is never rounded. A kernel that would gain nothing by it ignores this. */
  bool autocast;
} cn_command;

/* The dtype that a command's kernel is chosen by. */
static inline cn_dtype cn_command_dtype(const cn_command *command) {
  return command->in[0].present ? command->in[0].dtype : command->out[0].dtype;
}

static inline cn_step_entry cn_step_entry_at(const cn_command *command, int64_t group) {
  const cn_view *in = command->in + group * CN_STEP_INPUTS;
  const cn_view *out = command->out + group * CN_STEP_BUFFERS;
  cn_step_entry entry = {&command->attrs.step.options[group], in->numel, in[CN_STEP_GRAD].data,
                         (const float *)in[CN_STEP_MARKS].data};
  if (entry.marks) entry.row_length = entry.numel / in[CN_STEP_MARKS].numel;
  for (int i = 0; i < CN_STEP_BUFFERS; i++) {
    entry.before[i] = in[i].data;
    entry.after[i] = out[i].data;
  }
  return entry;
}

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
