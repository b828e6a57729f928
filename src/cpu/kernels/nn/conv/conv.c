/* The three convolution commands. The choice of algorithm depends on the shapes alone. */
#include "cpu/kernels/nn/conv/conv.h"

#include "cpu/kernels/simd/transpose.h"

enum {
  /* The weight's gradient is summed in parts, within this much memory. */
  MAX_PARTS = 16,
  MAX_PARTIAL_REALS = 1 << 22,
  /* Below these, the direct algorithm's transposing and packing cost more than it saves. */
  LEAST_DEPTH = 16,
  LEAST_POSITIONS = 48,
};

static conv_problem problem_of(const cn_command *command, const cn_view *x, const cn_view *weight,
                               const cn_view *y) {
  return (conv_problem){
      .geometry = command->attrs.conv,
      .x = x->data,
      .weight = weight->data,
      .y = y->data,
      .images = x->shape[0],
      .in_channels = weight->shape[1],
      .out_channels = weight->shape[0] / command->attrs.conv.groups,
      .taps = weight->numel / weight->shape[0],
      .height = x->shape[2],
      .width = x->shape[3],
      .kernel_height = weight->shape[2],
      .kernel_width = weight->shape[3],
      .out_height = y->shape[2],
      .out_width = y->shape[3],
  };
}

/* For a product whose vectors would run across `channels`, and whose sums have `depth` terms. */
static const conv_algorithm *choose(const conv_problem *p, int64_t channels, int64_t depth) {
  bool fills_vectors = cn_channels_fill_vectors(channels, LANES);
  /* The direct algorithm writes out the padding, which a wild geometry makes enormous. */
  bool padding_is_modest = spanned(p, 0, p->out_height) <= 3 * p->height + p->kernel_height &&
                           spanned(p, 1, p->out_width) <= 3 * p->width + p->kernel_width;
  bool is_large = depth >= LEAST_DEPTH && p->images * out_area(p) >= LEAST_POSITIONS;
  bool is_direct = fills_vectors && padding_is_modest && is_large;
  cn_note_path(is_direct ? CN_PATH_DIRECT : CN_PATH_UNFOLDED);
  return is_direct ? &direct_conv : &unfolded_conv;
}

void VARIANT(conv)(const cn_command *command, cn_workspace *workspace) {
  conv_problem p = problem_of(command, &command->in[0], &command->in[1], &command->out[0]);
  p.bias = command->in[2].data;
  choose(&p, p.out_channels, p.taps)->forward(&p, workspace);
}

void VARIANT(conv_input_grad)(const cn_command *command, cn_workspace *workspace) {
  conv_problem p = problem_of(command, &command->out[0], &command->in[1], &command->in[0]);
  choose(&p, p.in_channels, p.out_channels)->input_grad(&p, workspace);
}

typedef struct summing {
  const conv_problem *problem;
  const conv_parts *parts;
} summing;

/* The range counts the taps of all groups. */
static void sum_parts(const void *job, int64_t begin, int64_t end, int worker) {
  const conv_problem *p = ((const summing *)job)->problem;
  const conv_parts *parts = ((const summing *)job)->parts;
  int64_t stride = parts->tap_stride, part_reals = p->geometry.groups * p->taps * stride;
  for (int64_t part = 1; part < parts->count; part++) {
    INDEPENDENT
    for (int64_t i = begin * stride; i < end * stride; i++)
      parts->sums[i] += parts->sums[part * part_reals + i];
  }
  for (int64_t row = begin, rows; row < end; row += rows) {
    int64_t group = row / p->taps, tap = row % p->taps;
    rows = cn_min(end - row, p->taps - tap);
    transpose_block(p->weight + group * p->out_channels * p->taps + tap, p->taps,
                    parts->sums + row * stride, stride, rows, p->out_channels);
  }
}

void VARIANT(conv_weight_grad)(const cn_command *command, cn_workspace *workspace) {
  conv_problem p = problem_of(command, &command->in[1], &command->out[0], &command->in[0]);
  const conv_algorithm *algorithm = choose(&p, p.out_channels, p.images * out_area(&p));
  conv_parts parts = {.tap_stride = algorithm == &direct_conv ? cn_round_up(p.out_channels, LANES)
                                                              : p.out_channels};
  int64_t rows = p.geometry.groups * p.taps, size = rows * parts.tap_stride;
  parts.images_each = cn_ceil_div(p.images, cn_clamp(MAX_PARTIAL_REALS / size, 2, MAX_PARTS));
  parts.count = cn_ceil_div(p.images, parts.images_each);
  parts.sums = borrow_reals(workspace, parts.count * size);
  if (!parts.sums) return;
  algorithm->weight_grad(&p, &parts, workspace);
  if (workspace->error->code != CN_OK) return;
  int64_t grain = cn_round_up(cn_grain(parts.count * parts.tap_stride), 2 * LANES);
  cn_parallel(rows, grain, sum_parts, &(summing){&p, &parts});
}
