/* LSTM and GRU layers, and their cells, which are layers of one step. Inside the op everything is a
 * matrix, in which the steps lie one below the other. */
#include "ops/nn/recurrence_composed.h"
#include "ops/ops.h"
#include "ops/rules/backlog.h"

static cn_vjp recurrence_vjp;
static cn_reads recurrence_reads;
/* Operands with tangents take the composed formula. */
static const cn_rule recurrence_rule = {recurrence_vjp, NULL, recurrence_reads};

enum { X, HIDDEN, CELL, GATES, MEMORY, PARAMS };
enum { MOST_INPUTS = PARAMS + CN_MOST_GATES * CN_BLOCK_PARAMS };
_Static_assert((int)MOST_INPUTS <= CN_MOST_SAVED_INPUTS, "A node must be able to save them all.");

static int param_input(int block, int param) {
  return PARAMS + block * CN_BLOCK_PARAMS + param;
}

/* Lists a layer's tensors as the op's inputs, and returns their number. */
static int list_inputs(const cn_recurrent *layer, cn_tensor **inputs) {
  inputs[X] = layer->x;
  inputs[HIDDEN] = layer->hidden;
  inputs[CELL] = layer->cell;
  inputs[GATES] = inputs[MEMORY] = NULL;
  for (int block = 0; block < layer->params.blocks; block++) {
    for (int param = 0; param < CN_BLOCK_PARAMS; param++)
      inputs[param_input(block, param)] = layer->params.of[block][param];
  }
  return param_input(layer->params.blocks, 0);
}

static cn_tensor *new_matrix(cn_ctx *cx, const cn_tensor *model, int64_t rows, int64_t columns) {
  return model ? cn_allocate(cx, cn_blueprint_of(model, CN_DIMS(rows, columns))) : NULL;
}

/* ---- Backward */

/* A recorded gradient computes the gates again, from all of the inputs. */
static cn_operands recurrence_reads(const void *attrs, cn_operands tracked) {
  const cn_recurrence *sizes = attrs;
  return (CN_IN(MOST_INPUTS) - 1) | (sizes->steps > 1 ? CN_OUT : 0);
}

static cn_recurrent saved_layer(cn_ctx *cx, const cn_vjp_call *vjp) {
  const cn_recurrence *sizes = vjp->node->attrs;
  cn_recurrent layer = {sizes->cell, sizes->reverse};
  layer.x = cn_saved_input(cx, vjp, X);
  layer.hidden = cn_saved_input(cx, vjp, HIDDEN);
  layer.cell = cn_saved_input(cx, vjp, CELL);
  layer.params.blocks = (vjp->node->input_count - PARAMS) / CN_BLOCK_PARAMS;
  for (int block = 0; block < layer.params.blocks; block++) {
    for (int param = 0; param < CN_BLOCK_PARAMS; param++)
      layer.params.of[block][param] = cn_saved_input(cx, vjp, param_input(block, param));
  }
  return layer;
}

/* A loop over a cell adds to its parameters' gradients at every step. The command can do that,
 * which beats the backlog unless the totals are large beside the batch. */
static bool command_adds_to_totals(const cn_recurrence *sizes) {
  enum { WEIGHTS_PER_SAMPLE = 2048 };
  return sizes->steps == 1 &&
         sizes->size * (sizes->size + sizes->features) / WEIGHTS_PER_SAMPLE <= sizes->batch;
}

/* Takes an input's total, for the command to add to; the input then wants nothing more in `vjp`.
 * NULL if there is none, unless it `starts` one. */
static cn_tensor *take_total(cn_ctx *cx, const cn_vjp_call *vjp, int input, bool starts) {
  const cn_tensor *model = cn_input(vjp, input);
  cn_blueprint plan = {vjp->node->pool, vjp->node->dtype};
  if (!cn_wants(vjp, input) || cn_gradient_dtype(model) != plan.dtype || model->pool != plan.pool)
    return NULL;
  /* The outer scope would share a new total, so that a tensor that is given twice would get two. */
  cn_scope scope = cn_scope_open(cx);
  cn_tensor *total = cn_accumulator(cx, vjp, input, plan.dtype);
  if (starts && !vjp->sums[input]->total) {
    plan.shape = cn_shape_of(model);
    total = cn_full(cx, plan, 0);
    cn_replace_total(cx, vjp->sums[input], total);
  }
  cn_scope_close(cx, scope, NULL);
  if (total) vjp->sums[input] = NULL;
  return cn_failed(cx) ? NULL : total;
}

/* Both halves of an LSTM's step give to the same states. Threads share out a state's total and a
 * weight's differently, so one tensor cannot be both. */
static cn_tensor *take_state_total(cn_ctx *cx, const cn_vjp_call *vjp, int input) {
  const cn_recurrence *sizes = vjp->node->attrs;
  if (sizes->cell == CN_CELL_GRU || sizes->cell == CN_CELL_LSTM) return NULL;
  for (int i = PARAMS; i < vjp->node->input_count; i++) {
    if (cn_input(vjp, i) == cn_input(vjp, input)) return NULL;
  }
  return take_total(cx, vjp, input, false);
}

static void fill_in_blocks(cn_ctx *cx, const cn_vjp_call *vjp, const cn_recurrent *layer,
                           cn_launch *groups) {
  cn_dtype dtype = vjp->node->dtype;
  bool adds_to_totals = command_adds_to_totals(vjp->node->attrs);
  cn_tensor *x = adds_to_totals ? cn_dense_as(cx, layer->x, dtype) : NULL;
  cn_tensor *hidden = adds_to_totals ? cn_dense_as(cx, layer->hidden, dtype) : NULL;
  for (int block = 0; block < layer->params.blocks; block++) {
    cn_launch *group = &groups[block];
    group->in[CN_BACKWARD_WEIGHT] = cn_dense_as(cx, layer->params.of[block][CN_WEIGHT_HH], dtype);
    group->in[CN_BACKWARD_X] = x;
    group->in[CN_BACKWARD_HIDDEN] = hidden;
    for (int param = 0; adds_to_totals && param < CN_BLOCK_PARAMS; param++)
      group->out[param] = take_total(cx, vjp, param_input(block, param), true);
  }
}

static cn_recurrence_grads fused_grads(cn_ctx *cx, const cn_vjp_call *vjp,
                                       const cn_recurrent *layer) {
  cn_recurrence sizes = *(const cn_recurrence *)vjp->node->attrs;
  bool is_gru = layer->kind == CN_CELL_GRU;
  int blocks = layer->params.blocks;
  int64_t rows = blocks * sizes.steps * sizes.batch;
  int64_t columns = cn_input(vjp, param_input(0, CN_WEIGHT_HH))->shape[0];
  cn_tensor *grad = cn_dense_grad(cx, vjp);
  cn_recurrence_grads grads = {take_state_total(cx, vjp, HIDDEN), take_state_total(cx, vjp, CELL),
                               new_matrix(cx, grad, rows, columns),
                               is_gru ? new_matrix(cx, grad, rows, columns) : NULL};
  sizes.adds_to_hidden = grads.hidden != NULL;
  sizes.adds_to_cell = grads.cell != NULL;
  if (!grads.hidden) grads.hidden = new_matrix(cx, grad, sizes.batch, sizes.size);
  if (!grads.cell && !is_gru) grads.cell = new_matrix(cx, grad, sizes.batch, sizes.size);
  cn_launch groups[1 + CN_MOST_GATES] = {
      {CN_RECURRENCE_BACKWARD,
       .in = {grad, cn_saved_input(cx, vjp, GATES), cn_saved_input(cx, vjp, MEMORY),
              cn_dense_as(cx, is_gru ? layer->hidden : layer->cell, vjp->node->dtype),
              is_gru && sizes.steps > 1 ? cn_saved_out(cx, vjp) : NULL},
       .out = {grads.hidden, grads.cell, grads.by_input, grads.by_hidden},
       .attrs.recurrence = sizes}};
  fill_in_blocks(cx, vjp, layer, groups + 1);
  cn_run_groups(cx, groups, 1 + blocks);
  if (!is_gru) grads.by_hidden = grads.by_input;
  return grads;
}

static void give_to_weight(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_tensor *grad,
                           cn_tensor *x) {
  bool is_in_loop = ((const cn_recurrence *)vjp->node->attrs)->steps == 1;
  if (cn_wants(vjp, input) && !(is_in_loop && cn_give_later(cx, vjp, input, grad, x)))
    cn_give_product(cx, vjp, input, cn_flipped(cx, grad), x);
}

/* The first step multiplied the given state, and each other step its neighbour's. */
static void give_to_hidden_weight(cn_ctx *cx, const cn_vjp_call *vjp, int input, cn_tensor *grad,
                                  cn_tensor *first) {
  const cn_recurrence *sizes = vjp->node->attrs;
  int64_t batch = sizes->batch, rest = (sizes->steps - 1) * batch;
  if (rest > 0) {
    cn_tensor *before =
        cn_narrow(cx, cn_saved_out(cx, vjp), 0, sizes->reverse ? batch : 0, rest, 1);
    give_to_weight(cx, vjp, input, cn_narrow(cx, grad, 0, sizes->reverse ? 0 : batch, rest, 1),
                   before);
  }
  give_to_weight(cx, vjp, input, cn_share_of(cx, grad, cn_step_at(sizes, 0), sizes->steps), first);
}

/* `sums` is [blocks, columns]. It is computed when first needed, as both biases may share it. */
static void give_to_biases(cn_ctx *cx, const cn_vjp_call *vjp, int blocks, int param,
                           cn_tensor *grad, cn_tensor **sums) {
  for (int block = 0; block < blocks && !cn_failed(cx); block++) {
    if (!cn_wants(vjp, param_input(block, param))) continue;
    if (!*sums) {
      cn_dims shape = CN_DIMS(blocks, grad->shape[0] / blocks, grad->shape[1]);
      cn_tensor *by_block = cn_sum(cx, cn_reshape(cx, grad, shape), 1U << 1, false);
      *sums = cn_reshape(cx, by_block, CN_DIMS(blocks * grad->shape[1]));
    }
    cn_give(cx, vjp, param_input(block, param), cn_share_of(cx, *sums, block, blocks));
  }
}

/* To the input and the parameters, from the gradients for their products. */
static void give_through_products(cn_ctx *cx, const cn_vjp_call *vjp, const cn_recurrent *layer,
                                  const cn_recurrence_grads *grads) {
  int blocks = layer->params.blocks;
  cn_tensor *sums = NULL;
  give_to_biases(cx, vjp, blocks, CN_BIAS_IH, grads->by_input, &sums);
  if (grads->by_hidden != grads->by_input) sums = NULL;
  give_to_biases(cx, vjp, blocks, CN_BIAS_HH, grads->by_hidden, &sums);
  for (int block = 0; block < blocks; block++) {
    int weight_ih = param_input(block, CN_WEIGHT_IH), weight_hh = param_input(block, CN_WEIGHT_HH);
    if (cn_wants(vjp, X) || cn_wants(vjp, weight_ih)) {
      cn_tensor *grad = cn_share_of(cx, grads->by_input, block, blocks);
      if (cn_wants(vjp, X))
        cn_give_product(cx, vjp, X, grad, layer->params.of[block][CN_WEIGHT_IH]);
      give_to_weight(cx, vjp, weight_ih, grad, layer->x);
    }
    if (cn_wants(vjp, weight_hh)) {
      cn_tensor *grad = cn_share_of(cx, grads->by_hidden, block, blocks);
      give_to_hidden_weight(cx, vjp, weight_hh, grad, layer->hidden);
    }
  }
}

static void recurrence_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const cn_recurrence *sizes = vjp->node->attrs;
  cn_recurrent layer = saved_layer(cx, vjp);
  if (cn_failed(cx)) return;
  cn_gradient_sum *sums[MOST_INPUTS] = {0};
  for (int i = 0; i < vjp->node->input_count; i++) sums[i] = vjp->sums[i];
  cn_vjp_call waiting = *vjp;
  waiting.sums = sums;
  cn_recurrence_grads grads =
      cn_is_tracking(cx) ? cn_composed_grads(cx, &layer, sizes->steps, cn_dense_grad(cx, vjp))
                         : fused_grads(cx, &waiting, &layer);
  CN_GIVE(cx, &waiting, HIDDEN, grads.hidden);
  CN_GIVE(cx, &waiting, CELL, grads.cell);
  give_through_products(cx, &waiting, &layer, &grads);
}

/* ---- Forward */

/* Fills in the inputs that only the rule needs. Not recorded. */
static cn_tensor *run_command(cn_ctx *cx, const cn_recurrence *sizes, cn_tensor **inputs, int count,
                              cn_dtype dtype) {
  cn_tensor *dense[MOST_INPUTS] = {0};
  for (int i = 0; i < count; i++) dense[i] = cn_dense_as(cx, inputs[i], dtype);
  int blocks = (count - PARAMS) / CN_BLOCK_PARAMS;
  int64_t rows = sizes->steps * sizes->batch,
          extra = sizes->cell == CN_CELL_LSTM ? sizes->batch : 0;
  /* One product for all the steps is faster, and leaves the cache to the hidden weights. */
  bool projects_first = blocks == 1 && sizes->steps > 1;
  inputs[GATES] =
      projects_first
          ? cn_linear(cx, dense[X], dense[PARAMS + CN_WEIGHT_IH], dense[PARAMS + CN_BIAS_IH])
          : new_matrix(cx, dense[X], rows, cn_gate_count(sizes->cell) * sizes->size);
  if (sizes->cell == CN_CELL_GRU || sizes->steps > 1)
    inputs[MEMORY] = new_matrix(cx, dense[X], rows - extra, sizes->size);
  cn_tensor *states = new_matrix(cx, dense[X], rows + extra, sizes->size);

  cn_launch groups[1 + CN_MOST_GATES] = {
      {CN_RECURRENCE, .in = {dense[HIDDEN], dense[CELL], projects_first ? NULL : dense[X]},
       .out = {inputs[GATES], states, inputs[MEMORY]}, .attrs.recurrence = *sizes}};
  for (int block = 0; block < blocks; block++) {
    for (int param = 0; param < CN_BLOCK_PARAMS; param++)
      groups[1 + block].in[param] = dense[param_input(block, param)];
  }
  cn_run_groups(cx, groups, 1 + blocks);
  return states;
}

static bool is_matrix(const cn_tensor *x, int64_t rows, int64_t columns) {
  return x->rank == 2 && x->shape[0] == rows && x->shape[1] == columns && x->numel > 0;
}

static bool is_absent_or_vector(const cn_tensor *x, int64_t size) {
  return !x || (x->rank == 1 && x->shape[0] == size);
}

/* Other shapes either broadcast or are refused, and the composed formula does both. */
static bool suits_command(const cn_recurrent *layer, const cn_recurrence *sizes) {
  int64_t rows = cn_gate_count(layer->kind) / layer->params.blocks * sizes->size;
  bool suits = is_matrix(layer->x, sizes->steps * sizes->batch, sizes->features) &&
               is_matrix(layer->hidden, sizes->batch, sizes->size) &&
               (!layer->cell || is_matrix(layer->cell, sizes->batch, sizes->size));
  for (int block = 0; block < layer->params.blocks; block++) {
    cn_tensor *const *params = layer->params.of[block];
    suits = suits && is_matrix(params[CN_WEIGHT_IH], rows, sizes->features) &&
            is_matrix(params[CN_WEIGHT_HH], rows, sizes->size) &&
            is_absent_or_vector(params[CN_BIAS_IH], rows) &&
            is_absent_or_vector(params[CN_BIAS_HH], rows);
  }
  return suits;
}

/* For matrices. NULL, with no failure, unless the command suits them. */
static cn_tensor *fused_states(cn_ctx *cx, const cn_recurrent *layer, int64_t steps) {
  if (cn_failed(cx)) return NULL;
  cn_recurrence sizes = {layer->kind,        layer->reverse,         steps, layer->hidden->shape[0],
                         layer->x->shape[1], layer->hidden->shape[1]};
  if (!suits_command(layer, &sizes)) return NULL;
  cn_tensor *inputs[MOST_INPUTS];
  int count = list_inputs(layer, inputs);
  cn_dtype dtype = layer->x->dtype;
  for (int i = 0; i < count; i++) {
    if (!inputs[i]) continue;
    if (cx->tracking.levels && inputs[i]->duals) return NULL;
    dtype = cn_promote(dtype, inputs[i]->dtype);
  }
  dtype = cn_real_dtype(dtype);
  cn_tracking tracking = cn_pause_tracking(cx);
  cn_tensor *states = run_command(cx, &sizes, inputs, count, cn_compute_dtype(dtype));
  cx->tracking = tracking;
  return cn_cast(cx, cn_record(cx, states, &recurrence_rule, inputs, count, CN_ATTRS(sizes)),
                 dtype);
}

static bool require_weights(cn_ctx *cx, const cn_recurrent *layer) {
  int blocks = layer->params.blocks;
  bool complete = blocks == 1 || blocks == cn_gate_count(layer->kind);
  for (int block = 0; block < blocks; block++) {
    cn_tensor *const *params = layer->params.of[block];
    complete = complete && params[CN_WEIGHT_IH] && params[CN_WEIGHT_HH];
  }
  if (!complete) cn_report(cx, CN_ERR_TYPE, "every gate needs its two weights.");
  return !cn_failed(cx);
}

static cn_tensor *as_matrix(cn_ctx *cx, cn_tensor *x) {
  if (!x || cn_failed(cx) || x->rank == 2) return x;
  return cn_reshape(cx, x, CN_DIMS(cn_product(x->shape, x->rank - 1), x->shape[x->rank - 1]));
}

cn_tensor *cn_run_sequence(cn_ctx *cx, cn_recurrent layer) {
  if (!require_weights(cx, &layer) || !cn_require_rank(cx, layer.x, "the input", 3, 3) ||
      !cn_require_rank(cx, layer.hidden, "the state", 2, 2))
    return NULL;
  int64_t steps = layer.x->shape[0];
  if (steps == 0 || steps >= INT32_MAX)
    return cn_fail(cx, CN_ERR_SHAPE, "cannot run over %" PRId64 " steps.", steps);
  cn_dims shape =
      CN_DIMS(layer.cell ? steps + 1 : steps, layer.x->shape[1], layer.hidden->shape[1]);
  layer.x = as_matrix(cx, layer.x);
  cn_tensor *states = fused_states(cx, &layer, steps);
  return cn_reshape(cx, states ? states : cn_composed_states(cx, &layer, steps), shape);
}

cn_tensor *cn_run_cell(cn_ctx *cx, cn_recurrent layer) {
  if (!require_weights(cx, &layer) || !cn_require_rank(cx, layer.x, "the input", 1, CN_MAX_RANK) ||
      !cn_require_rank(cx, layer.hidden, "the state", 1, CN_MAX_RANK))
    return NULL;
  cn_dims shape = cn_shape_of(layer.hidden);
  int last = shape.count - 1;
  int64_t cell_size = layer.cell && layer.cell->rank ? layer.cell->shape[layer.cell->rank - 1] : 1;
  if (cell_size != 1 && cell_size != shape.at[last]) {
    return cn_fail(cx, CN_ERR_SHAPE, "a cell state of shape %s does not fit a hidden state of %s.",
                   CN_SHAPE(layer.cell), CN_SHAPE(layer.hidden));
  }
  if (layer.x->rank != shape.count || !cn_lists_equal(layer.x->shape, shape.at, last) ||
      (layer.cell && !cn_broadcasts_to(layer.cell, &shape)))
    return cn_composed_states(cx, &layer, 1);

  cn_recurrent flat = layer;
  flat.x = as_matrix(cx, layer.x);
  flat.hidden = as_matrix(cx, layer.hidden);
  if (layer.cell) flat.cell = as_matrix(cx, cn_broadcast_to(cx, layer.cell, shape));
  cn_tensor *states = fused_states(cx, &flat, 1);
  if (!states) return cn_composed_states(cx, &layer, 1);
  return shape.count == 2 ? states : cn_reshape(cx, states, shape);
}
