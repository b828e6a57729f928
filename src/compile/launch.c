#include "compile/launch.h"

#include "core/run.h"

enum {
  LEAST_GRAPH_STEPS = 8, /* Fewer are quicker to launch than to capture. */
  /* Building a graph costs many launches, so a plan whose graph never fits is left without. */
  MOST_SETBACKS = 4,
};

typedef struct sender {
  cn_workspace workspace;
  cn_plan *plan;
  /* A capture may not allocate, so its commands all borrow from `scratch`. */
  bool is_capturing;
  cn_storage *scratch;
  size_t borrowed; /* By the command that is being sent. */
} sender;

static void *borrow(cn_workspace *workspace, size_t bytes) {
  sender *self = (sender *)workspace;
  cn_ctx *cx = self->plan->cx;
  size_t offset = self->borrowed;
  self->borrowed += (size_t)cn_round_up((int64_t)bytes, CN_DEVICE_ALIGNMENT);
  if (!self->is_capturing) return cn_borrow(cx, self->plan->pool, bytes);
  if (self->borrowed <= self->scratch->bytes) return (char *)self->scratch->data + offset;
  return cn_fail(cx, CN_ERR_MEMORY, "a graph needs more scratch memory than its last run did.");
}

static void reclaim(cn_workspace *workspace) {
  cn_pool_empty(((sender *)workspace)->plan->pool);
}

static sender sender_for(cn_plan *plan) {
  return (sender){{&plan->cx->error, borrow, .reclaim = reclaim}, plan};
}

static void send_chain(sender *self, const cn_plan_node *nodes, int length) {
  cn_chained chain[CN_LONGEST_CHAIN];
  for (int i = 0; i < length; i++) {
    const cn_plan_node *node = &nodes[i];
    bool is_local = node->cut.local >> node->entry->inputs & 1;
    chain[i] = (cn_chained){&node->entry->command, .is_stored = !is_local && !node->is_skipped};
    memcpy(chain[i].made_before, node->made_before, sizeof node->made_before);
  }
  const cn_pool *pool = self->plan->pool;
  pool->launcher->run_chain(pool->device, chain, length, &self->workspace);
}

static bool send_step(sender *self, const cn_plan_step *step) {
  const cn_plan_node *first = &self->plan->nodes[step->first];
  const cn_device *device = self->plan->pool->device;
  if (cn_failed(self->plan->cx)) return false;
  self->borrowed = 0;
  if (step->count > 1) {
    send_chain(self, first, step->count);
  } else if (!first->is_skipped) {
    device->run(device, &first->entry->command, &self->workspace);
  }
  return !cn_failed(self->plan->cx);
}

static void send_into_capture(void *context) {
  sender *self = context;
  const cn_plan *plan = self->plan;
  self->is_capturing = true;
  for (int32_t at = 0; at < plan->step_count && send_step(self, &plan->steps[at]);) at++;
}

bool cn_launch_as_graph(cn_plan *plan) {
  cn_replay *replay = plan->replay;
  /* The first run does what a capture cannot: it loads kernels, checks them, and measures scratch
   * memory. Ever-new shapes get no further. */
  if (!replay || !replay->has_run || replay->setbacks == MOST_SETBACKS ||
      plan->step_count < LEAST_GRAPH_STEPS)
    return false;
  cn_ctx *cx = plan->cx;
  cn_pool *pool = plan->pool;
  sender self = sender_for(plan);
  self.scratch = cn_storage_new(cx, pool, replay->scratch_bytes);
  cn_scope scope = cn_scope_open(cx);
  cn_graph_outcome outcome = CN_GRAPH_FAILED;
  if (self.scratch && cn_storage_allocate(cx, self.scratch)) {
    outcome = pool->launcher->run_as_graph(pool->device, &replay->graph, send_into_capture, &self,
                                           &self.workspace);
  }
  cn_scope_close(cx, scope, NULL);
  cn_storage_release(cx, self.scratch);
  cn_forgive_shortage(cx);
  replay->setbacks = outcome == CN_GRAPH_UPDATED ? 0 : replay->setbacks + 1;
  return outcome != CN_GRAPH_FAILED;
}

bool cn_launch_plan(cn_plan *plan) {
  sender self = sender_for(plan);
  /* A plan that stops may outlast the cache's entry. */
  cn_replay unused = {0}, *replay = plan->replay ? plan->replay : &unused;
  plan->replay = NULL;
  for (; plan->steps_sent < plan->step_count; plan->steps_sent++) {
    cn_scope scope = cn_scope_open(plan->cx);
    bool is_sent = send_step(&self, &plan->steps[plan->steps_sent]);
    cn_scope_close(plan->cx, scope, NULL);
    if (!is_sent) return false;
    if (self.borrowed > replay->scratch_bytes) replay->scratch_bytes = self.borrowed;
  }
  replay->has_run = true;
  return true;
}
