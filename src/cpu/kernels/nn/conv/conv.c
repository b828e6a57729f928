/* The three convolution commands. The choice of algorithm depends on the shapes alone. */
#include "cpu/kernels/nn/conv/conv.h"

#include "cpu/kernels/products/gemm.h"

enum {
  /* Below these, the direct algorithm's transposing and packing cost more than it saves. */
  LEAST_DEPTH = 16,
  LEAST_POSITIONS = 48,
  TRANSPOSING_COST = 20, /* Of an element, in multiplications. */
};

static layout layout_of(const cn_view *images) {
  return cn_is_channels_last(images) ? (layout){1, images->shape[1]}
                                     : (layout){images->shape[2] * images->shape[3], 1};
}

static conv_problem problem_between(const cn_command *command, const cn_view *x,
                                    const cn_view *weight, const cn_view *y) {
  return (conv_problem){
      .geometry = command->attrs.conv,
      .x = x->data,
      .weight = weight->data,
      .y = y->data,
      .bias = command->in[2].data,
      .x_steps = layout_of(x),
      .y_steps = layout_of(y),
      .batch = command->attrs.conv.batch ? command->attrs.conv.batch : x->shape[0],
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
      .rounding = autocast_kernel(command),
  };
}

static conv_problem problem_of(const cn_command *command) {
  const cn_view *in = command->in, *out = command->out;
  if (command->kind == CN_CONV) return problem_between(command, &in[0], &in[1], out);
  if (command->kind == CN_CONV_INPUT_GRAD) return problem_between(command, out, &in[1], &in[0]);
  return problem_between(command, &in[1], out, &in[0]);
}

/* Its last vector is partly spare. With many channels, that costs more than transposing them. */
static bool suits_pointwise(const conv_problem *p) {
  const cn_conv_geometry *g = &p->geometry;
  int64_t spare = cn_round_up(in_area(p), LANES) - in_area(p);
  return kernel_area(p) == 1 && g->groups == 1 && g->stride[0] == 1 && g->stride[1] == 1 &&
         g->padding[0] == 0 && g->padding[1] == 0 && cn_positions_fill_vectors(in_area(p), LANES) &&
         spare * cn_min(p->in_channels, p->out_channels) < TRANSPOSING_COST * in_area(p);
}

/* Some algorithms write out the padding, or list the places that a stride skips, and a wild
 * geometry makes those enormous. */
static bool is_modest(const conv_problem *p) {
  return spanned(p, 0, p->out_height) <= 3 * p->height + p->kernel_height &&
         spanned(p, 1, p->out_width) <= 3 * p->width + p->kernel_width &&
         p->geometry.stride[0] <= p->height + p->kernel_height &&
         p->geometry.stride[1] <= p->width + p->kernel_width;
}

static const conv_algorithm *best_for(const conv_problem *p, cn_command_kind kind) {
  if (suits_pointwise(p)) return &pointwise_conv;
  if (!is_modest(p)) return &unfolded_conv;
#if CN_REAL_BITS == 32
  if (suits_paired(p, kind)) return &paired_conv;
#endif
  if (suits_winograd(p)) return &winograd_conv;
  /* The product's result has `channels`, and its sums have `depth` terms. */
  int64_t channels = kind == CN_CONV_INPUT_GRAD ? p->in_channels : p->out_channels;
  int64_t positions = p->batch * out_area(p);
  int64_t depth = kind == CN_CONV              ? p->taps
                  : kind == CN_CONV_INPUT_GRAD ? p->out_channels
                                               : positions;
  if (!cn_channels_fill_vectors(channels, LANES))
    return cn_groups_fill_vectors(p->geometry.groups, LANES) ? &grouped_conv : &unfolded_conv;
  bool is_large = depth >= LEAST_DEPTH && positions >= LEAST_POSITIONS;
  return is_large ? &direct_conv : &unfolded_conv;
}

static const conv_algorithm *choose(const conv_problem *p, const cn_command *command) {
  const conv_algorithm *algorithm = best_for(p, command->kind);
  cn_note_path(algorithm->path);
  return algorithm;
}

void VARIANT(conv)(const cn_command *command, cn_workspace *workspace) {
  conv_problem p = problem_of(command);
  choose(&p, command)->forward(&p, workspace);
}

void VARIANT(conv_input_grad)(const cn_command *command, cn_workspace *workspace) {
  conv_problem p = problem_of(command);
  choose(&p, command)->input_grad(&p, workspace);
}

void VARIANT(conv_weight_grad)(const cn_command *command, cn_workspace *workspace) {
  conv_problem p = problem_of(command);
  choose(&p, command)->weight_grad(&p, workspace);
}

bool VARIANT(prefers_channels_last)(const cn_command *command) {
  conv_problem p = problem_of(command);
  const conv_algorithm *algorithm = best_for(&p, command->kind);
  /* Its products would have other shapes, which may then be rounded differently. */
  if (algorithm == &pointwise_conv) return !p.rounding;
  return algorithm == &winograd_conv || algorithm == &direct_conv;
}
