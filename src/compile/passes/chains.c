/* On a plugin's device, a fused step is a chain of element-wise commands that one kernel runs; see
 * device/launcher.h. This says which commands can be in one, and which values stay in registers. */
#include "compile/plan.h"
#include "device/loop.h"

static bool is_chained_dtype(cn_dtype dtype) {
  return cn_is_float(dtype) && cn_compute_dtype(dtype) == CN_FLOAT32;
}

static bool computes_in_float32(const cn_command *command) {
  switch (command->kind) {
    case CN_MAP:
    case CN_SELECT:
    case CN_LERP: return command->attrs.map.compute == CN_FLOAT32;
    case CN_COPY: return is_chained_dtype(command->in->dtype);
    case CN_RANDOM: return command->attrs.random.distribution == CN_BERNOULLI;
    default: return false;
  }
}

cn_cut cn_chain_cut_of(const cn_entry *entry) {
  const cn_command *command = &entry->command;
  const cn_cut none = {0};
  if (!computes_in_float32(command)) return none;
  cn_loop loop;
  cn_plan_loop(command, &loop);
  if (loop.rank > CN_CHAIN_RANK) return none;
  cn_cut cut = {.rows = command->out->numel};
  CN_FOR_EACH_STORAGE (storage, i, entry) {
    const cn_view *view = &entry->views[i];
    /* A transposition does better in a kernel of its own. */
    int64_t step = loop.strides[cn_is_output(entry, i) ? CN_LOOP_OUT : i][0];
    if (!is_chained_dtype(view->dtype) || step < -1 || step > 1) return none;
    if (view->numel == cut.rows && cn_is_whole(entry, i) && !cn_is_channels_last(view))
      cut.aligned |= 1U << i;
  }
  return cut.aligned >> entry->inputs & 1 ? cut : none;
}

static void link_inputs(cn_plan *plan, const cn_plan_step *step, int32_t at) {
  cn_plan_node *node = &plan->nodes[at];
  for (int i = 0; i < CN_MAP_INPUTS; i++) {
    cn_buffer *input = cn_buffer_of(plan, node->entry, i);
    if (!input || input->writer < step->first) continue;
    if (at - input->writer <= CN_CHAIN_REGISTERS &&
        plan->nodes[input->writer].entry->command.out->dtype == node->entry->views[i].dtype) {
      node->made_before[i] = (int8_t)(at - input->writer);
    } else {
      input->is_local = false; /* The thread that stored it reads it back. */
    }
  }
}

void cn_link_chains(cn_plan *plan) {
  cn_find_lifetimes(plan);
  for (const cn_plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    int32_t end = step->first + step->count;
    for (int32_t at = step->first; step->count > 1 && at < end; at++) {
      link_inputs(plan, step, at);
      const cn_entry *entry = plan->nodes[at].entry;
      cn_buffer *result = cn_buffer_of(plan, entry, entry->inputs);
      result->writer = at;
      if (result->first == at)
        result->is_local =
            result->last < end && !result->outlives && cn_is_pending(result->storage);
    }
  }
}
