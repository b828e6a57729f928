#include "compile/queue.h"

#include "compile/executor.h"
#include "compile/launch.h"

void cn_init_queue(cn_plan_queue *queue) {
  *queue = (cn_plan_queue){CN_MUTEX_INIT, CN_MUTEX_INIT};
}

void cn_destroy_queue(cn_plan_queue *queue) {
  cn_destroy_mutex(&queue->turn);
  cn_destroy_mutex(&queue->links);
}

void cn_enqueue(cn_plan_queue *queue, cn_plan *plan) {
  cn_lock(&queue->links);
  plan->number = ++queue->added;
  *(queue->newest ? &queue->newest->next : &queue->oldest) = plan;
  queue->newest = plan;
  cn_unlock(&queue->links);
}

static cn_plan *next_to_run(cn_plan_queue *queue) {
  cn_lock(&queue->links);
  cn_plan *plan = queue->oldest;
  while (plan && plan->number <= queue->finished) plan = plan->next;
  cn_unlock(&queue->links);
  return plan;
}

bool cn_run_through(cn_plan_queue *queue, uint64_t number, cn_error *error) {
  bool is_well = true;
  while (is_well && queue->finished < number) {
    cn_lock(&queue->turn);
    if (queue->finished < number) {
      cn_plan *plan = next_to_run(queue);
      is_well = plan && (plan->pool->launcher ? cn_launch_plan(plan) : cn_execute(plan, error));
      if (is_well) queue->finished++; /* From here on the plan may be freed. */
    }
    cn_unlock(&queue->turn);
  }
  return is_well;
}

/* Marks, in `buffer`, the storages that depend on the oldest plan. Returns whether any is wanted.
 */
static bool mark_dependents(const cn_plan_queue *queue, bool skips) {
  bool is_wanted = false;
  for (const cn_plan *plan = queue->oldest; plan; plan = plan->next) {
    for (cn_plan_node *node = plan->nodes; node < plan->nodes + plan->node_count; node++) {
      bool depends = plan == queue->oldest;
      CN_FOR_EACH_STORAGE (it, i, node->entry) depends |= it->buffer != 0;
      if (!depends) continue;
      node->is_skipped |= skips;
      CN_FOR_EACH_STORAGE (it, i, node->entry) {
        if (!cn_is_output(node->entry, i)) continue;
        it->buffer = 1;
        is_wanted |= it->refs > 0 || it->queued_uses > 0;
      }
    }
  }
  for (const cn_plan *plan = queue->oldest; plan; plan = plan->next) {
    for (int32_t at = 0; at < plan->node_count; at++)
      CN_FOR_EACH_STORAGE (it, i, plan->nodes[at].entry) it->buffer = 0;
  }
  return is_wanted;
}

void cn_skip_if_unwanted(cn_plan_queue *queue) {
  cn_lock(&queue->turn);
  if (queue->oldest && queue->oldest->number > queue->finished && !mark_dependents(queue, false)) {
    mark_dependents(queue, true);
    if (queue->oldest->progress) cn_forget_plan(queue->oldest->progress);
    queue->finished++;
  }
  cn_unlock(&queue->turn);
}

cn_plan *cn_dequeue(cn_plan_queue *queue, bool abandons) {
  cn_plan *plan = queue->oldest;
  if (!plan || (plan->number > queue->finished && !abandons)) return NULL;
  if (abandons) cn_lock(&queue->turn);
  cn_lock(&queue->links);
  queue->oldest = plan->next;
  if (!queue->oldest) queue->newest = NULL;
  cn_unlock(&queue->links);
  if (abandons) cn_unlock(&queue->turn);
  return plan;
}
