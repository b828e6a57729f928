/* Gathers commands that work row by row into steps, and so sets the order of the plan.
 *
 * A step starts at a large command and looks ahead. Each later one joins it, or else moves before
 * it, or else stays after it. A command passes another only if neither writes what the other
 * touches. */
#include "compile/plan.h"
#include "cpu/cpu.h"

enum {
  LOOKAHEAD = 48,
  MOST_MEMBERS = 32,
  SLICE_BYTES = 64 << 10,
  MOST_SLICE_BYTES = 256 << 10,
};

/* What the step's members, and those that stay after it, do to a buffer. */
enum { READ = 1, WRITTEN = 2, ACROSS_SLICES = 4, READ_AFTER = 8, WRITTEN_AFTER = 16 };

typedef struct group {
  int64_t units, least_grain;
  int64_t bytes;
} group;

static int64_t common_divisor(int64_t a, int64_t b) {
  return b == 0 ? a : common_divisor(b, a % b);
}

static int64_t largest_operand(const cn_plan_node *node) {
  int64_t bytes = 0;
  for (int i = 0; i < node->entry->operands; i++) {
    if (node->cut.strides[i] != 0)
      bytes = cn_max(bytes, (int64_t)cn_view_bytes(&node->entry->views[i]));
  }
  return bytes;
}

/* The group with one more member. It has no units if its slices would be too few or too large, or
 * if it is a chain and their lengths differ. */
static group joined(group it, const cn_plan_node *node) {
  if (node->cut.rows == 0) return (group){0};
  if (cn_pool_of_entry(node->entry)->launcher)
    return it.units == 0 || it.units == node->cut.rows ? (group){node->cut.rows, 1, 1} : (group){0};
  int64_t units = common_divisor(node->cut.rows, it.units);
  group next = {units, cn_ceil_div(node->cut.least_rows, node->cut.rows / units),
                cn_max(it.bytes, largest_operand(node))};
  if (it.units)
    next.least_grain = cn_max(next.least_grain, cn_ceil_div(it.least_grain, it.units / units));
  int64_t slices = units / next.least_grain, threads = cn_thread_count();
  bool is_even = slices >= 4 * threads || (slices > 1 && slices % threads == 0);
  return is_even && next.bytes >= CN_LARGE_BYTES && next.bytes / slices <= MOST_SLICE_BYTES
             ? next
             : (group){0};
}

static bool conflicts(const cn_plan *plan, const cn_entry *entry, uint32_t read, uint32_t written) {
  for (int i = 0; i < entry->operands; i++) {
    const cn_buffer *buffer = cn_buffer_of(plan, entry, i);
    if (buffer && (buffer->marks & (cn_is_output(entry, i) ? read | written : written)))
      return true;
  }
  return false;
}

static bool is_across_slices(const cn_plan_node *node, int operand) {
  return !(node->cut.aligned >> operand & 1);
}

/* Slices run in any order, so within a step none may touch what another writes. */
static bool keeps_to_its_slice(const cn_plan *plan, const cn_plan_node *node) {
  const cn_entry *entry = node->entry;
  for (int i = 0; i < entry->operands; i++) {
    const cn_buffer *buffer = cn_buffer_of(plan, entry, i);
    if (!buffer || !(buffer->marks & (READ | WRITTEN))) continue;
    bool has_writer = cn_is_output(entry, i) || (buffer->marks & WRITTEN);
    if (has_writer && (is_across_slices(node, i) || (buffer->marks & ACROSS_SLICES))) return false;
  }
  return true;
}

static void mark(cn_plan *plan, const cn_plan_node *node, uint32_t read, uint32_t written) {
  for (int i = 0; i < node->entry->operands; i++) {
    cn_buffer *buffer = cn_buffer_of(plan, node->entry, i);
    if (!buffer) continue;
    buffer->marks |= cn_is_output(node->entry, i) ? written : read;
    if (read == READ && is_across_slices(node, i)) buffer->marks |= ACROSS_SLICES;
  }
}

static void clear_marks(cn_plan *plan, const cn_entry *entry) {
  for (int i = 0; i < entry->operands; i++) {
    if (entry->storages[i]) cn_buffer_of(plan, entry, i)->marks = 0;
  }
}

static void add_step(cn_plan *plan, cn_plan_step step) {
  for (int32_t i = 0; i < step.count; i++) plan->nodes[step.first + i].step = plan->step_count;
  plan->steps[plan->step_count++] = step;
}

static int64_t grain_of(group it) {
  int64_t threads = cn_thread_count(), most_slices = it.units / it.least_grain;
  int64_t slices = cn_min(cn_round_up(cn_ceil_div(it.bytes, SLICE_BYTES), threads), most_slices);
  return it.units / (slices >= threads ? slices / threads * threads : slices);
}

typedef enum place { BEFORE, MEMBER, AFTER, PLACES } place;

/* Moves the nodes from `first` on into their places, and returns how many are done with. */
static int32_t arrange(cn_plan *plan, int32_t first, const place *places, int32_t count, group it) {
  cn_plan_node nodes[LOOKAHEAD];
  memcpy(nodes, plan->nodes + first, (size_t)count * sizeof *nodes);
  int32_t ends[PLACES], at = first;
  for (place wanted = BEFORE; wanted < PLACES; ends[wanted++] = at) {
    for (int32_t i = 0; i < count; i++) {
      if (places[i] == wanted) plan->nodes[at++] = nodes[i];
    }
  }
  for (at = first; at < ends[BEFORE]; at++) add_step(plan, (cn_plan_step){at, 1});
  add_step(plan, (cn_plan_step){at, ends[MEMBER] - at, it.units, grain_of(it)});
  return ends[MEMBER] - first;
}

/* Returns how many nodes it has given steps; 0 if nothing joins the one at `first`. */
static int32_t fuse_from(cn_plan *plan, int32_t first) {
  const cn_plan_node *nodes = plan->nodes + first;
  group it = joined((group){0}, nodes);
  if (it.units == 0) return 0;
  place places[LOOKAHEAD] = {MEMBER};
  mark(plan, nodes, READ, WRITTEN);
  bool is_chain = plan->pool->launcher != NULL;
  int32_t seen = 1, span = 1, members = 1, most = is_chain ? CN_LONGEST_CHAIN : MOST_MEMBERS;
  for (; seen < cn_min(LOOKAHEAD, plan->node_count - first) && members < most; seen++) {
    const cn_plan_node *node = &nodes[seen];
    /* A bad index holds back the optimizer steps that follow it, so a check keeps its place. */
    if (cn_info_of(node->entry->command.kind)->traits & CN_CHECKS) break;
    bool can_move = !conflicts(plan, node->entry, READ_AFTER, WRITTEN_AFTER);
    /* A large one that comes straight after may start a chain that will meet this one. */
    bool may_meet = seen == span && (is_chain || largest_operand(node) >= SLICE_BYTES);
    group next = can_move && (may_meet || conflicts(plan, node->entry, 0, WRITTEN))
                     ? joined(it, node)
                     : (group){0};
    if (next.units && keeps_to_its_slice(plan, node)) {
      it = next;
      places[seen] = MEMBER;
      mark(plan, node, READ, WRITTEN);
      members++;
      span = seen + 1;
    } else if (can_move && !conflicts(plan, node->entry, READ, WRITTEN)) {
      places[seen] = BEFORE;
    } else {
      places[seen] = AFTER;
      mark(plan, node, READ_AFTER, WRITTEN_AFTER);
    }
  }
  for (int32_t i = 0; i < seen; i++) clear_marks(plan, nodes[i].entry);
  return members > 1 ? arrange(plan, first, places, span, it) : 0;
}

bool cn_is_fusable(const cn_plan_node *node) {
  return joined((group){0}, node).units > 0;
}

void cn_fuse(cn_plan *plan) {
  for (int32_t at = 0, count; at < plan->node_count; at += count) {
    count = fuse_from(plan, at);
    if (count == 0) add_step(plan, (cn_plan_step){at, count = 1});
  }
}
