/* Runs the collection policy on the observations that it reads, and prints each action.
 * A line is: event, time, pressure, heap bytes, new handles, recorded bytes, graph bytes. */
#include <stdio.h>
#include <stdlib.h>

#include "binding/policy.h"

enum { FIELDS = 7 };

int main(void) {
  cn_policy policy = cn_initial_policy(0);
  char line[256];
  while (fgets(line, sizeof line, stdin)) {
    double field[FIELDS];
    char *rest = line;
    for (int i = 0; i < FIELDS; i++) field[i] = strtod(rest, &rest);
    cn_observation seen = {.event = (cn_policy_event)field[0],
                           .now = field[1],
                           .pressure = (size_t)field[2],
                           .heap_bytes = (size_t)field[3],
                           .new_handles = (int64_t)field[4],
                           .recorded_bytes = (size_t)field[5],
                           .graph_bytes = (size_t)field[6]};
    /* The engine asks only when a decision is due, so that test is part of what is replayed. */
    cn_decision decision = {policy, CN_CARRY_ON};
    if (seen.event != CN_BETWEEN_OPS || cn_decision_is_due(&policy, &seen))
      decision = cn_decide(policy, seen);
    policy = decision.next;
    if (printf("%d\n", decision.action) < 0 || fflush(stdout) != 0) return 1;
  }
  return 0;
}
