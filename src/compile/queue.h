/* Plans that wait their turn. Any thread may run the CPU's, one at a time and in order; only the
 * engine's own thread adds and removes them. */
#ifndef CN_COMPILE_QUEUE_H
#define CN_COMPILE_QUEUE_H

#include <stdatomic.h>

#include "compile/plan.h"
#include "platform/threads.h"

typedef struct cn_plan_queue {
  cn_mutex turn;  /* Held while a plan runs. */
  cn_mutex links; /* Held briefly, so that adding a plan never waits for one. */
  cn_plan *oldest, *newest;
  uint64_t added;
  _Atomic uint64_t finished; /* Every plan up to this number has run. */
} cn_plan_queue;

void cn_init_queue(cn_plan_queue *queue);
/* It must be empty. */
void cn_destroy_queue(cn_plan_queue *queue);
/* Gives the plan its number. */
void cn_enqueue(cn_plan_queue *queue, cn_plan *plan);
/* Runs the plans up to a number, or waits for whoever does. False if one stopped with an error. */
bool cn_run_through(cn_plan_queue *queue, uint64_t number, cn_error *error);
/* Gives up on the oldest plan, and on the later commands that depend on it, if nothing can read
 * what they would write. */
void cn_skip_if_unwanted(cn_plan_queue *queue);
/* Removes the oldest plan if it has run, or in any case if `abandons`. Otherwise NULL. */
cn_plan *cn_dequeue(cn_plan_queue *queue, bool abandons);

#endif
