/* What the passes know of each command, beyond its row in commands.def. */
#include "compile/plan.h"
#include "core/shape.h"

static int64_t storage_length(const cn_entry *entry, int operand) {
  return (int64_t)(entry->storages[operand]->bytes / cn_dtype_size(entry->views[operand].dtype));
}

bool cn_is_whole(const cn_entry *entry, int operand) {
  const cn_view *view = &entry->views[operand];
  if (cn_view_bytes(view) != entry->storages[operand]->bytes) return false;
  if (cn_is_channels_last(view)) {
    const int64_t *shape = view->shape, *strides = view->strides;
    const int64_t steps[] = {shape[2] * shape[3] * shape[1], 1, shape[3] * shape[1], shape[1]};
    for (int dim = 0; dim < view->rank; dim++) {
      if (shape[dim] != 1 && strides[dim] != steps[dim]) return false;
    }
    return true;
  }
  int64_t expected = 1;
  for (int dim = view->rank - 1; dim >= 0; expected *= view->shape[dim--]) {
    if (view->shape[dim] != 1 && view->strides[dim] != expected) return false;
  }
  return true;
}

bool cn_keeps_contents(const cn_entry *entry, int operand) {
  return entry->command.accumulates || (cn_info_of(entry->command.kind)->traits & CN_UPDATES) ||
         !cn_is_whole(entry, operand);
}

/* The stride of an operand along one of the output's dimensions, to which it is broadcast. */
static int64_t stride_along(const cn_view *view, const cn_view *out, int dim) {
  int own = dim - (out->rank - view->rank);
  return own < 0 || view->is_constant || view->shape[own] == 1 ? 0 : view->strides[own];
}

/* The rows are as many of the output's first `most_dims` dimensions as run evenly in every operand
 * of `followers`. */
static void cut_along_dims(const cn_entry *entry, cn_cut *cut, int most_dims, uint32_t followers) {
  const cn_view *out = entry->command.out;
  int dims = 0;
  for (cut->rows = 1; dims < most_dims; cut->rows *= out->shape[dims++]) {
    if (out->shape[dims] == 1) continue;
    bool is_even = true;
    for (int i = 0; i < entry->operands && cut->rows > 1; i++) {
      if (!(followers >> i & 1) || !entry->views[i].present) continue;
      is_even = is_even &&
                cut->strides[i] == stride_along(&entry->views[i], out, dims) * out->shape[dims];
    }
    if (!is_even) break;
    for (int i = 0; i < entry->operands; i++) {
      if ((followers >> i & 1) && entry->views[i].present)
        cut->strides[i] = stride_along(&entry->views[i], out, dims);
    }
  }
  for (int i = 0; i < entry->operands; i++) {
    if ((followers >> i & 1) && entry->views[i].present)
      cut->dims[i] = (int8_t)cn_max(dims - (out->rank - entry->views[i].rank), 0);
  }
}

static void cut_along_extent(const cn_entry *entry, cn_cut *cut, int64_t outer_each,
                             uint32_t followers) {
  cut->rows = entry->command.attrs.extent.outer / outer_each;
  cut->outer_each = outer_each;
  for (int i = 0; i < entry->operands && cut->rows > 0; i++) {
    if (!(followers >> i & 1) || !entry->views[i].present) continue;
    cut->dims[i] = 1;
    cut->strides[i] = entry->views[i].numel / cut->rows;
  }
}

/* Slices must give the bits that the whole gives. So they leave out long sums, which the kernels
 * cut by the number of rows, and keep enough rows for the same kernel to be chosen. */
enum { LONGEST_SUM = 512, LONGEST_ROW = 1 << 14, LEAST_PRODUCT_ROWS = 192, MOST_WEIGHTS = 1 << 15 };
enum { MOST_FILTER_WEIGHTS = 1 << 16, SMALL_FILTER_WEIGHTS = 1 << 12, LEAST_PIXELS = 512 };
enum { ALL = (1 << CN_FIXED_OPERANDS) - 1, SECOND = 1 << 1, THIRD = 1 << 2 };

static void cut_product(const cn_entry *entry, cn_cut *cut) {
  const cn_view *a = &entry->views[0], *b = &entry->views[1], *bias = &entry->views[2];
  if (a->shape[a->rank - 1] > LONGEST_SUM || b->dtype != a->dtype) return;
  if (a->rank > 2) {
    cut_along_dims(entry, cut, a->rank - 2, ALL & ~THIRD);
  } else if (b->numel <= MOST_WEIGHTS && a->strides[1] == 1 &&
             !(bias->present && bias->rank == 2)) {
    /* Every slice packs b again. */
    cut_along_dims(entry, cut, 1, ALL & ~SECOND & ~THIRD);
    cut->least_rows = LEAST_PRODUCT_ROWS;
  }
}

/* The kernels do well on a few hundred pixels at a time, and each thread packs the filters for
 * itself. */
static void cut_convolution(const cn_entry *entry, cn_cut *cut) {
  const cn_view *in = entry->command.in, *out = entry->command.out;
  if (in[1].numel > MOST_FILTER_WEIGHTS) return;
  cut_along_dims(entry, cut, 1, ALL & ~SECOND & ~THIRD);
  int64_t pixels = cn_min(in->shape[2] * in->shape[3], out->shape[2] * out->shape[3]);
  bool mixes_channels = in[1].shape[1] > 1;
  if (mixes_channels)
    cut->least_rows =
        cn_ceil_div(in[1].numel > SMALL_FILTER_WEIGHTS ? LEAST_PIXELS : LEAST_PIXELS / 4, pixels);
}

static bool is_aligned(const cn_entry *entry, const cn_cut *cut, int i) {
  if (!entry->storages[i] || cut->dims[i] == 0 ||
      cut->strides[i] * cut->rows != storage_length(entry, i))
    return false;
  if (cut->outer_each) return true;
  const cn_view *view = &entry->views[i];
  int dims = (unsigned char)cut->dims[i];
  cn_reach row = cn_reach_of(view->rank - dims, view->shape + dims, view->strides + dims);
  return entry->offsets[i] + row.first + row.length <= cut->strides[i];
}

cn_cut cn_cut_of(const cn_entry *entry) {
  cn_cut cut = {.least_rows = 1};
  const cn_command *command = &entry->command;
  switch (command->kind) {
    case CN_COPY:
    case CN_MAP:
    case CN_LERP:
    case CN_SELECT: cut_along_dims(entry, &cut, command->out->rank, ALL); break;
    case CN_MATMUL: cut_product(entry, &cut); break;
    case CN_REDUCE:
      if (command->attrs.extent.inner == 1 && command->attrs.extent.size <= LONGEST_ROW)
        cut_along_extent(entry, &cut, cn_is_channels_last(command->in) ? command->in->shape[1] : 1,
                         ALL);
      break;
    case CN_SOFTMAX:
    case CN_SOFTMAX_BACKWARD:
    case CN_CROSS_ENTROPY:
    case CN_CROSS_ENTROPY_BACKWARD: cut_along_extent(entry, &cut, 1, ALL); break;
    case CN_ROW_NORM: cut_along_extent(entry, &cut, 1, ALL & ~SECOND & ~THIRD); break;
    case CN_GROUP_NORM:
      cut_along_extent(entry, &cut, command->attrs.norm.groups, ALL & ~SECOND & ~THIRD);
      break;
    case CN_GROUP_NORM_BACKWARD:
      cut_along_extent(entry, &cut, command->attrs.norm.groups, ALL & ~THIRD);
      break;
    case CN_CHANNEL_MOMENTS:
      if (cn_norm_part_length(command->attrs.extent) == 1)
        cut_along_extent(entry, &cut, 1, ALL & ~THIRD);
      break;
    case CN_CHANNEL_AFFINE: cut_along_extent(entry, &cut, 1, ALL & ~THIRD); break;
    case CN_CONV:
    case CN_CONV_INPUT_GRAD: cut_convolution(entry, &cut); break;
    case CN_RANDOM: /* The others would round a slice's last numbers in another way. */
      if (command->attrs.random.distribution == CN_BERNOULLI)
        cut_along_dims(entry, &cut, command->out->rank, ALL);
      break;
    default: break;
  }
  for (int i = 0; i < entry->operands && cut.rows > 0; i++) {
    if (entry->views[i].present && entry->views[i].numel == 0)
      cut.rows = 0;
    else if (is_aligned(entry, &cut, i))
      cut.aligned |= 1U << i;
    /* Threads could write the same place. */
    else if (entry->views[i].present && cn_is_output(entry, i) && cut.strides[i] == 0)
      cut.rows = 0;
  }
  return cut;
}
