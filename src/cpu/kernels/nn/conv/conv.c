/* The three convolution commands. The choice of algorithm depends on the shapes alone. */
#include "cpu/kernels/nn/conv/conv.h"

enum {
  /* Below these, the direct algorithm's transposing and packing cost more than it saves. */
  LEAST_DEPTH = 16,
  LEAST_POSITIONS = 48,
  TRANSPOSING_COST = 20, /* Of an element, in multiplications. */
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

/* For a product whose result has `channels`, and whose sums have `depth` terms. */
static const conv_algorithm *best_for(const conv_problem *p, int64_t channels, int64_t depth) {
  if (suits_pointwise(p)) return &pointwise_conv;
  if (!is_modest(p)) return &unfolded_conv;
  if (suits_winograd(p)) return &winograd_conv;
  if (!cn_channels_fill_vectors(channels, LANES))
    return cn_groups_fill_vectors(p->geometry.groups, LANES) ? &grouped_conv : &unfolded_conv;
  bool is_large = depth >= LEAST_DEPTH && p->images * out_area(p) >= LEAST_POSITIONS;
  return is_large ? &direct_conv : &unfolded_conv;
}

static const conv_algorithm *choose(const conv_problem *p, int64_t channels, int64_t depth) {
  const conv_algorithm *algorithm = best_for(p, channels, depth);
  cn_note_path(algorithm->path);
  return algorithm;
}

void VARIANT(conv)(const cn_command *command, cn_workspace *workspace) {
  conv_problem p = problem_of(command, &command->in[0], &command->in[1], &command->out[0]);
  p.bias = command->in[2].data;
  choose(&p, p.out_channels, p.taps)->forward(&p, workspace);
}

void VARIANT(conv_input_grad)(const cn_command *command, cn_workspace *workspace) {
  conv_problem p = problem_of(command, &command->out[0], &command->in[1], &command->in[0]);
  p.bias = command->in[2].data;
  choose(&p, p.in_channels, p.out_channels)->input_grad(&p, workspace);
}

void VARIANT(conv_weight_grad)(const cn_command *command, cn_workspace *workspace) {
  conv_problem p = problem_of(command, &command->in[1], &command->out[0], &command->in[0]);
  choose(&p, p.out_channels, p.images * out_area(&p))->weight_grad(&p, workspace);
}
