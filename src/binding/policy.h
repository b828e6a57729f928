/* When to make V8 collect, as a pure function. collector.c shows it what happens and does what it
 * says; docs/memory.md explains its rules.
 *
 * Amounts are "pressure": the bytes that tensors hold, whether or not the script still has them.
 */
#ifndef CN_BINDING_POLICY_H
#define CN_BINDING_POLICY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In a JS heap up to this size, a scavenge takes about 0.1 ms and a full collection is a short
 * pause. In one of 500 MB they take over 1 ms and about a second. */
#define CN_SMALL_HEAP_BYTES ((size_t)32 << 20)

typedef enum cn_policy_event {
  CN_BETWEEN_OPS,
  CN_BACKWARD_STARTS,
  CN_SCAVENGED,
  CN_COLLECTED_FULLY /* At the policy's request or not. */
} cn_policy_event;

typedef struct cn_observation {
  cn_policy_event event;
  double now;
  size_t pressure;
  size_t heap_bytes;     /* Of the JS heap, after the last collection. */
  int64_t new_handles;   /* Since the last scavenge. */
  size_t recorded_bytes; /* Of results that require a gradient, since the last backward pass. */
  size_t graph_bytes;    /* When backward starts: its intermediates that may still have handles. */
} cn_observation;

typedef enum cn_policy_action {
  CN_CARRY_ON,
  CN_SCAVENGE,
  CN_COLLECT_FULLY,
  CN_MARK, /* Starts an incremental full collection, or takes one short step of it. */
  CN_RETURN_IDLE_MEMORY
} cn_policy_action;

/* What was seen since the last review. */
typedef struct cn_window {
  double ends_at;
  bool has_scavenge, has_full_collection, has_backward;
  size_t least_kept, most_kept; /* After a scavenge. */
  size_t most_seen;             /* Before one. */
} cn_window;

/* An incremental collection. */
typedef struct cn_marking {
  bool is_running;
  bool is_owed_step; /* One is taken at its start and at each review, even if nothing grows. */
  int reviews;
  size_t started_with;
  size_t paid_up_to; /* Pressure above this calls for another step. */
} cn_marking;

/* Where a training step is. The first and the third last for only one collection. */
typedef enum cn_step_phase {
  CN_BEFORE_FORWARD,
  CN_IN_FORWARD, /* Or not training at all. */
  CN_BEFORE_BACKWARD,
  CN_IN_BACKWARD,
  CN_AFTER_BACKWARD
} cn_step_phase;

typedef struct cn_policy {
  size_t limit;  /* Above this, scavenge. */
  size_t needed; /* The most that was recently known to hold no old garbage. */
  cn_window window;

  /* Training steps. */
  cn_step_phase phase;
  size_t limit_after_backward;
  size_t needed_between_steps;
  size_t slack; /* More room, for short steps whose own collections have made results old. */
  double backward_at, step_seconds;
  size_t step_needs;     /* What was kept at the first backward pass after a full collection. */
  bool has_run_backward; /* Since the last full collection. */

  /* Full collections. */
  bool is_collecting_at_once;
  size_t before_full, left_by_full;
  double full_at;
  double paid_until;   /* When those so far will have taken no more than their share of the time. */
  int fruitless;       /* How many in a row freed little. */
  double search_share; /* Of the time, for finding dropped data; it is high just after growth. */
  cn_marking marking;
} cn_policy;

typedef struct cn_decision {
  cn_policy next;
  cn_policy_action action;
} cn_decision;

cn_policy cn_initial_policy(double now);
/* After any action but CN_CARRY_ON, the policy must be shown what came of it. */
cn_decision cn_decide(cn_policy policy, cn_observation seen);
/* False if cn_decide would change nothing between these ops. It is cheap enough for every op. */
bool cn_decision_is_due(const cn_policy *policy, const cn_observation *seen);

#endif
