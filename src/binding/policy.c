#include "binding/policy.h"

#include <math.h>

#define MB ((size_t)1 << 20)
#define LEAST_HEADROOM (8 * MB)
/* Tensors may hold this much without any suspicion that it is garbage. */
#define LEAST_NEEDED (32 * MB)
/* Less old garbage than this is not worth a full collection. */
#define LEAST_TOLERANCE (16 * MB)
/* Less data than this is not searched for just because it sits still. */
#define SUSPICIOUS_BYTES (96 * MB)
/* Below this, giving every intermediate its `.grad` is cheaper than finding out which need one. */
#define LARGE_GRAPH_BYTES (1 * MB)
#define MOST_PATIENCE 14.0
#define REVIEW_SECONDS 0.5
#define LONGEST_STEP_SECONDS 10.0

/* The cost of a full collection is estimated, since one timed on a busy machine would mislead. */
#define SECONDS_PER_HEAP_BYTE 1e-9
/* Optional ones may take this share of the time, and borrow from the next few seconds. */
#define FULL_COLLECTION_SHARE 0.03
#define CREDIT_SECONDS 5.0
#define LEAST_SEARCH_SHARE 0.005
#define LONGEST_SEARCH_WAIT_SECONDS 60.0

#define BYTES_PER_MARKING_STEP (8 * MB)

enum { HANDLES_PER_SCAVENGE = 1024, MOST_DOUBLINGS = 8, MOST_REVIEWS_OF_MARKING = 60 };

static size_t larger(size_t a, size_t b) {
  return a > b ? a : b;
}
static size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}
static size_t excess(size_t a, size_t b) {
  return a > b ? a - b : 0;
}

static bool heap_is_small(const cn_observation *seen) {
  return seen->heap_bytes <= CN_SMALL_HEAP_BYTES;
}

/* How many times further apart scavenges are kept, because they are slow. */
static double patience(const cn_observation *seen) {
  if (heap_is_small(seen)) return 1;
  return fmin((double)seen->heap_bytes / CN_SMALL_HEAP_BYTES, MOST_PATIENCE);
}

/* Quick scavenges come often, so that results are recycled before they leave the cache. */
static size_t least_headroom(const cn_observation *seen) {
  return (size_t)(patience(seen) * LEAST_HEADROOM);
}

static size_t headroom(const cn_observation *seen, size_t bytes) {
  return larger(least_headroom(seen), bytes / 8);
}

static size_t with_headroom(const cn_observation *seen, size_t bytes) {
  return bytes + headroom(seen, bytes);
}

static double full_collection_seconds(const cn_observation *seen) {
  return (double)seen->heap_bytes * SECONDS_PER_HEAP_BYTE;
}

/* A window spans a whole training step, or it would mistake the step's buffers for idle. */
static cn_window new_window(double now, double step_seconds) {
  return (cn_window){.ends_at = now + fmax(REVIEW_SECONDS, 2 * step_seconds),
                     .least_kept = SIZE_MAX};
}

cn_policy cn_initial_policy(double now) {
  return (cn_policy){.limit = LEAST_HEADROOM,
                     .needed = LEAST_NEEDED,
                     .phase = CN_IN_FORWARD,
                     .window = new_window(now, 0),
                     .backward_at = now,
                     .full_at = now};
}

/* Full collections */

/* Returns whether to do it at once. A large heap is instead marked in steps, between ops and on
 * V8's own threads, so that the script is not stopped. */
static bool begin_full_collection(cn_policy *p, const cn_observation *seen) {
  p->before_full = seen->pressure;
  p->is_collecting_at_once = heap_is_small(seen);
  if (p->is_collecting_at_once) return true;
  p->marking = (cn_marking){.is_running = true,
                            .is_owed_step = true,
                            .started_with = seen->pressure,
                            .paid_up_to = seen->pressure};
  return false;
}

/* Marking should end long before memory gets out of hand. */
static bool marking_has_failed(const cn_policy *p, const cn_observation *seen) {
  return seen->pressure > 2 * p->marking.started_with + 6 * seen->heap_bytes ||
         p->marking.reviews > MOST_REVIEWS_OF_MARKING;
}

/* Whether to spend full collections on a low peak. Training is where memory runs out. */
static bool can_be_thrifty(const cn_policy *p, const cn_observation *seen) {
  bool is_training = seen->recorded_bytes > 0 || p->step_seconds > 0;
  return is_training && heap_is_small(seen) && p->paid_until <= seen->now + CREDIT_SECONDS;
}

/* Too short to pay for a full collection each. */
static bool steps_are_short(const cn_policy *p, const cn_observation *seen) {
  return p->step_seconds > 0 &&
         full_collection_seconds(seen) > FULL_COLLECTION_SHARE * p->step_seconds;
}

/* What a scavenge left is either needed or old garbage, which only a full collection finds. */
static bool should_look_for_old_garbage(const cn_policy *p, const cn_observation *seen) {
  /* Its cost is in proportion to the JS heap, so a large heap is allowed more garbage. */
  if (seen->pressure > 2 * with_headroom(seen, p->needed) + seen->heap_bytes) return true;
  size_t tolerance = larger(LEAST_TOLERANCE, p->needed / 16) + p->slack;
  /* A full collection makes all that is alive old, so the best time for one is between steps. One
   * in the middle of a step calls for another in the next. */
  if (p->phase != CN_BEFORE_FORWARD && steps_are_short(p, seen)) return false;
  size_t expected = p->phase == CN_BEFORE_FORWARD ? p->needed_between_steps + tolerance
                                                  : p->needed + (tolerance << p->fruitless);
  return seen->pressure > expected && can_be_thrifty(p, seen);
}

/* Whether so much more sits still than the work turns over that the script may have dropped it. */
static bool should_search_for_dropped_data(const cn_policy *p, const cn_observation *seen) {
  size_t still = p->window.least_kept;
  if (still <= SUSPICIOUS_BYTES + 2 * excess(p->window.most_seen, still)) return false;
  /* Data that dwarfs the heap is worth a slow collection, though less often after each one. */
  double share = fmax(still > 2 * seen->heap_bytes ? p->search_share : 0, LEAST_SEARCH_SHARE);
  return seen->now - p->full_at >
         fmin(full_collection_seconds(seen) / share, LONGEST_SEARCH_WAIT_SECONDS);
}

static void note_full_collection(cn_policy *p, const cn_observation *seen) {
  size_t left = seen->pressure;
  p->needed = larger(p->needed, left);
  /* The limit may have risen on garbage. Otherwise it is better left high, since scavenges that are
   * further apart make fewer results old. */
  if (can_be_thrifty(p, seen) && !steps_are_short(p, seen))
    p->limit = smaller(p->limit, with_headroom(seen, p->needed));
  p->left_by_full = left;
  if (p->phase == CN_BEFORE_FORWARD) p->needed_between_steps = left;
  p->has_run_backward = false;

  if (p->before_full > left + headroom(seen, left) / 2) {
    p->fruitless = 0;
    /* With more room, the forward pass has fewer scavenges to outlive, and what this collection has
     * just made old does not call for the next. */
    if (p->phase == CN_BEFORE_FORWARD && steps_are_short(p, seen))
      p->slack = smaller(p->slack + p->step_needs / 4, p->step_needs);
  } else if (p->fruitless < MOST_DOUBLINGS) {
    p->fruitless++;
  }
  p->full_at = seen->now;
  p->paid_until = fmin(fmax(p->paid_until, seen->now), seen->now + CREDIT_SECONDS) +
                  full_collection_seconds(seen) / FULL_COLLECTION_SHARE;
  p->window.has_full_collection = true;
}

/* Scavenges */

static void note_kept(cn_policy *p, const cn_observation *seen) {
  size_t kept = seen->pressure;
  if (with_headroom(seen, kept) > p->limit + p->limit / 16) p->search_share = 1;
  p->limit = larger(p->limit, with_headroom(seen, kept) + p->slack);
  p->window.has_scavenge = true;
  p->window.least_kept = smaller(p->window.least_kept, kept);
  p->window.most_kept = larger(p->window.most_kept, kept);
  if (p->phase == CN_BEFORE_BACKWARD && !p->has_run_backward) {
    p->step_needs = kept;
    p->has_run_backward = true;
  }
  p->limit_after_backward = 0;
  if (p->phase == CN_BEFORE_BACKWARD) p->phase = CN_IN_BACKWARD;
  if (p->phase == CN_BEFORE_FORWARD) {
    p->needed_between_steps = smaller(p->needed_between_steps, kept);
    p->phase = CN_IN_FORWARD;
  }
}

/* A scavenge holds marking up, and from Node 24 on it finishes the marking in one long pause. */
static bool scavenge_can_wait(const cn_policy *p, const cn_observation *seen) {
  return p->marking.is_running &&
         seen->pressure + seen->graph_bytes < p->marking.started_with + 3 * seen->heap_bytes;
}

static bool scavenge_is_due(const cn_policy *p, const cn_observation *seen) {
  if (scavenge_can_wait(p, seen)) return false;
  return p->phase == CN_BEFORE_FORWARD ||
         seen->pressure > larger(p->limit, p->limit_after_backward) ||
         (double)seen->new_handles >= patience(seen) * HANDLES_PER_SCAVENGE;
}

static cn_policy_action scavenge(cn_policy *p, const cn_observation *seen) {
  p->window.most_seen = larger(p->window.most_seen, seen->pressure);
  return CN_SCAVENGE;
}

/* Events */

/* Brings the limits, and the memory, down again when the working set has shrunk. */
static cn_policy_action review(cn_policy *p, const cn_observation *seen) {
  if (!p->window.has_scavenge) return scavenge(p, seen);
  if (!p->marking.is_running && !p->window.has_full_collection &&
      should_search_for_dropped_data(p, seen)) {
    p->search_share /= heap_is_small(seen) ? 2 : 8;
    if (begin_full_collection(p, seen)) return CN_COLLECT_FULLY;
  }
  size_t most_kept = p->window.most_kept;
  if (!p->window.has_backward) {
    p->step_seconds = 0;
    p->step_needs = p->slack = 0;
  }
  size_t room = can_be_thrifty(p, seen) ? p->slack : most_kept + seen->heap_bytes;
  p->limit = smaller(p->limit, with_headroom(seen, most_kept) + room);
  p->left_by_full = smaller(p->left_by_full, most_kept);
  size_t needed =
      p->window.has_full_collection ? larger(p->left_by_full, p->step_needs) : most_kept;
  p->needed = smaller(p->needed, larger(needed, LEAST_NEEDED));
  if (p->marking.is_running) {
    p->marking.is_owed_step = true;
    p->marking.reviews++;
  }
  p->window = new_window(seen->now, p->step_seconds);
  return CN_RETURN_IDLE_MEMORY;
}

static bool marking_step_is_due(const cn_policy *p, const cn_observation *seen) {
  return p->marking.is_running &&
         (p->marking.is_owed_step || seen->pressure > p->marking.paid_up_to);
}

/* A few ops on the loss are no new step. */
static bool next_step_has_begun(const cn_policy *p, const cn_observation *seen) {
  return p->phase == CN_AFTER_BACKWARD && seen->recorded_bytes >= LARGE_GRAPH_BYTES;
}

static cn_policy_action between_ops(cn_policy *p, const cn_observation *seen) {
  /* A scavenge while the script still holds the loss would make that old, and pin its graph. */
  if (p->phase == CN_IN_BACKWARD) {
    p->phase = CN_AFTER_BACKWARD;
    p->limit_after_backward = seen->pressure + least_headroom(seen);
  }
  /* A large graph must go before the next one grows beside it. */
  if (next_step_has_begun(p, seen)) {
    p->phase =
        (double)seen->pressure > patience(seen) * LEAST_NEEDED ? CN_BEFORE_FORWARD : CN_IN_FORWARD;
  }
  if (scavenge_is_due(p, seen)) return scavenge(p, seen);
  if (marking_step_is_due(p, seen)) {
    if (marking_has_failed(p, seen)) return CN_COLLECT_FULLY;
    if (!p->marking.is_owed_step) p->marking.paid_up_to += BYTES_PER_MARKING_STEP;
    p->marking.is_owed_step = false;
    return CN_MARK;
  }
  return seen->now > p->window.ends_at ? review(p, seen) : CN_CARRY_ON;
}

static cn_policy_action after_collection(cn_policy *p, const cn_observation *seen) {
  note_kept(p, seen);
  /* A second scavenge before the pass would make the loss old. */
  return p->phase == CN_IN_BACKWARD ? CN_CARRY_ON : between_ops(p, seen);
}

static cn_policy_action backward_starts(cn_policy *p, const cn_observation *seen) {
  double large = patience(seen) * LARGE_GRAPH_BYTES;
  if ((double)larger(seen->graph_bytes, seen->recorded_bytes) < large) return between_ops(p, seen);
  p->step_seconds = fmin(seen->now - p->backward_at, LONGEST_STEP_SECONDS);
  p->backward_at = seen->now;
  p->window.has_backward = true;
  /* With few handles left, a scavenge has just been, and another would make the loss old. */
  if ((double)seen->graph_bytes < large || scavenge_can_wait(p, seen)) {
    if (!p->has_run_backward) p->step_needs = seen->pressure;
    p->has_run_backward = true;
    p->phase = CN_IN_BACKWARD;
    return CN_CARRY_ON;
  }
  p->phase = CN_BEFORE_BACKWARD;
  /* Memory is about to peak, so any growth is worth a look. */
  p->fruitless = 0;
  return scavenge(p, seen);
}

static cn_policy_action after_scavenge(cn_policy *p, const cn_observation *seen) {
  if (!p->marking.is_running && should_look_for_old_garbage(p, seen) &&
      begin_full_collection(p, seen))
    return CN_COLLECT_FULLY;
  return after_collection(p, seen);
}

static cn_policy_action after_full_collection(cn_policy *p, const cn_observation *seen) {
  bool was_at_once = p->is_collecting_at_once;
  p->is_collecting_at_once = p->marking.is_running = false;
  /* An incremental one, as the runtime's own are, leaves whatever died while it marked. That is no
   * measure of what is needed, where an exact one is cheap. */
  if (!was_at_once && heap_is_small(seen)) return after_scavenge(p, seen);
  note_full_collection(p, seen);
  return after_collection(p, seen);
}

static cn_policy_action react(cn_policy *p, const cn_observation *seen) {
  switch (seen->event) {
    case CN_BACKWARD_STARTS: return backward_starts(p, seen);
    case CN_SCAVENGED: return after_scavenge(p, seen);
    case CN_COLLECTED_FULLY: return after_full_collection(p, seen);
    default: return between_ops(p, seen);
  }
}

cn_decision cn_decide(cn_policy policy, cn_observation seen) {
  cn_policy_action action = react(&policy, &seen);
  return (cn_decision){policy, action};
}

bool cn_decision_is_due(const cn_policy *policy, const cn_observation *seen) {
  return policy->phase == CN_IN_BACKWARD || next_step_has_begun(policy, seen) ||
         scavenge_is_due(policy, seen) || marking_step_is_due(policy, seen) ||
         seen->now > policy->window.ends_at;
}
