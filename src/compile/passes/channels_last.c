/* Lays out the images between convolutions with their channels last.
 *
 * A convolution takes each of its images either way. Other commands that can take them channels
 * last need all of theirs alike, which ties buffers into sets. A set changes if a convolution uses
 * it, and nothing needs one of its buffers as it is. */
#include "compile/plan.h"
#include "core/shape.h"

enum { RANK = 4 };
/* Marks on the buffer that stands for a set. */
enum { CONVOLVED = 1, PINNED = 2 };

static cn_buffer *set_of(const cn_plan *plan, cn_buffer *buffer) {
  while (&plan->buffers[buffer->home] != buffer) {
    buffer->home = plan->buffers[buffer->home].home;
    buffer = &plan->buffers[buffer->home];
  }
  return buffer;
}

static bool is_elementwise(cn_command_kind kind) {
  return kind == CN_MAP || kind == CN_COPY || kind == CN_SELECT || kind == CN_LERP;
}

static bool is_norm_stage(cn_command_kind kind) {
  return kind == CN_CHANNEL_MOMENTS || kind == CN_CHANNEL_AFFINE;
}

/* Whether the command sees the operand as dense images, of the shape that the buffer began with. */
static bool is_images(const cn_plan *plan, const cn_entry *entry, int operand) {
  const cn_view *view = &entry->views[operand];
  if (!entry->storages[operand] || view->rank != RANK || cn_view_bytes(view) < CN_LARGE_BYTES ||
      cn_min(view->shape[1], view->shape[2] * view->shape[3]) < CN_LEAST_NORM_VECTOR ||
      cn_is_channels_last(view) || !cn_is_whole(entry, operand))
    return false;
  const cn_entry *maker = plan->nodes[cn_buffer_of(plan, entry, operand)->first].entry;
  const cn_view *first = maker->command.out;
  return maker->storages[maker->inputs] == entry->storages[operand] &&
         first->dtype == view->dtype && first->rank == RANK &&
         cn_lists_equal(first->shape, view->shape, RANK);
}

/* Whether an element-wise command's operand reads well in any order of the pixels and channels. */
static bool is_same_for_each_pixel(const cn_view *view) {
  for (int dim = view->rank - 1; view->present && dim >= 0 && dim >= view->rank - 2; dim--) {
    if (view->shape[dim] != 1 && view->strides[dim] != 0 && !view->is_constant) return false;
  }
  return true;
}

static bool sums_pixels(const cn_entry *entry) {
  const cn_command *command = &entry->command;
  const cn_view *x = command->in;
  return command->kind == CN_REDUCE && command->attrs.reduce.kind == CN_SUM &&
         !command->attrs.reduce.squares && x->rank == RANK && command->attrs.extent.inner == 1 &&
         command->attrs.extent.size == x->shape[2] * x->shape[3] &&
         entry->storages[0]->pool->device->is_host;
}

/* The operands that may be channels last. */
static uint32_t images_of(const cn_plan *plan, const cn_entry *entry) {
  const cn_command *command = &entry->command;
  uint32_t images = 0, out = 1U << CN_MAX_INPUTS, required = 0;
  bool convolves = cn_is_convolution(command->kind);
  if (sums_pixels(entry)) return is_images(plan, entry, 0);
  if (!convolves && !is_elementwise(command->kind) && !is_norm_stage(command->kind)) return 0;
  for (int i = 0; i < entry->operands; i++) {
    const cn_view *view = &entry->views[i];
    if (is_images(plan, entry, i)) images |= 1U << i;
    if (is_norm_stage(command->kind) ? view->present && view->numel == entry->views->numel
                                     : !is_same_for_each_pixel(view))
      required |= 1U << i;
  }
  if (convolves) {
    const cn_device *device = entry->storages[0]->pool->device;
    images &= command->kind == CN_CONV_WEIGHT_GRAD ? 3 : out | 1;
    return images && device->prefers_channels_last && device->prefers_channels_last(device, command)
               ? images
               : 0;
  }
  if (is_elementwise(command->kind)) required |= out;
  return images == required ? images : 0;
}

static void tie_buffers(const cn_plan *plan, const cn_entry *entry, uint32_t images) {
  cn_buffer *tied = NULL;
  CN_FOR_EACH_STORAGE (storage, i, entry) {
    cn_buffer *set = set_of(plan, cn_buffer_of(plan, entry, i));
    if (i >= CN_FIXED_OPERANDS || !(images >> i & 1)) {
      set->marks |= PINNED;
    } else if (cn_is_convolution(entry->command.kind)) {
      set->marks |= CONVOLVED;
    } else if (!tied) {
      tied = set;
    } else {
      set->home = tied->home;
      tied->marks |= set->marks;
    }
  }
}

/* [..., channels, height, width] becomes [..., height, width, channels]. */
static void move_channels_last(const int64_t *list, int rank) {
  int64_t *last = (int64_t *)list + rank - 3, channels = last[0];
  last[0] = last[1];
  last[1] = last[2];
  last[2] = channels;
}

static void set_strides(const cn_view *view, int64_t channels, int64_t width) {
  int64_t *strides = (int64_t *)view->strides;
  strides[0] = view->numel / view->shape[0];
  strides[1] = 1;
  strides[2] = width * channels;
  strides[3] = channels;
}

static void rewrite(cn_entry *entry, uint32_t changed) {
  cn_command *command = &entry->command;
  for (int i = 0; i < entry->operands; i++) {
    cn_view *view = &entry->views[i];
    bool changes = changed >> i & 1;
    if (changes) set_strides(view, view->shape[1], view->shape[3]);
    if (!is_elementwise(command->kind) && !(is_norm_stage(command->kind) && changes)) continue;
    /* The others then run through memory in order. What has fewer dimensions is one number. */
    if (view->rank < RANK - 1) {
      view->rank = 0;
      view->numel = 1;
      continue;
    }
    move_channels_last(view->shape, view->rank);
    move_channels_last(view->strides, view->rank);
  }
  cn_extent *extent = &command->attrs.extent;
  if (command->kind == CN_CHANNEL_MOMENTS) command->attrs.norm.is_channels_last = true;
  if (command->kind == CN_CHANNEL_AFFINE)
    *extent = (cn_extent){extent->outer * extent->inner, extent->size, 1};
}

int64_t cn_put_channels_last(cn_plan *plan) {
  cn_find_lifetimes(plan);
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    cn_buffer *it = &plan->buffers[i];
    it->home = i;
    it->marks = it->outlives || !cn_is_pending(it->storage) ? PINNED : 0;
  }
  for (int32_t at = 0; at < plan->node_count; at++)
    tie_buffers(plan, plan->nodes[at].entry, images_of(plan, plan->nodes[at].entry));
  for (cn_plan_node *node = plan->nodes; node < plan->nodes + plan->node_count; node++) {
    uint32_t changed = 0;
    CN_FOR_EACH_STORAGE (storage, i, node->entry) {
      if (set_of(plan, cn_buffer_of(plan, node->entry, i))->marks == CONVOLVED) changed |= 1U << i;
    }
    if (!changed) continue;
    rewrite(node->entry, changed);
    node->cut = cn_cut_of(node->entry);
  }
  int64_t count = 0;
  for (int32_t i = 0; i < plan->buffer_count; i++)
    count += set_of(plan, &plan->buffers[i])->marks == CONVOLVED;
  for (int32_t i = 0; i < plan->buffer_count; i++) plan->buffers[i].marks = 0;
  return count;
}
