/* Lays out the images between convolutions with their channels last.
 *
 * A convolution takes each of its images either way. Other commands that can take them channels
 * last need all of theirs alike, which ties buffers into sets. A set changes if a convolution uses
 * it, and nothing needs one of its buffers as it is.
 *
 * On a plugin's device the layout changes the rounding, so it must not depend on what V8 has
 * collected. There a buffer that outlives the plan does not hold its set back, and gets a copy. */
#include "compile/plan.h"
#include "core/entry.h"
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

static bool is_on_host(const cn_entry *entry) {
  return cn_pool_of_entry(entry)->device->is_host;
}

/* A stage of the CPU's batch norm, or the whole of another device's. */
static bool is_norm(const cn_entry *entry) {
  const cn_command *command = &entry->command;
  cn_command_kind kind = command->kind;
  if (is_on_host(entry)) return kind == CN_CHANNEL_MOMENTS || kind == CN_CHANNEL_AFFINE;
  return (kind == CN_CHANNEL_NORM || kind == CN_CHANNEL_NORM_BACKWARD) &&
         command->in->rank == RANK && command->attrs.extent.outer == command->in->shape[0] &&
         command->attrs.extent.size == command->in->shape[1];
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
         command->attrs.extent.size == x->shape[2] * x->shape[3];
}

/* The operands that may be channels last. */
static uint32_t images_of(const cn_plan *plan, const cn_entry *entry) {
  const cn_command *command = &entry->command;
  uint32_t images = 0, out = 1U << CN_MAX_INPUTS, required = 0;
  bool convolves = cn_is_convolution(command->kind);
  if (sums_pixels(entry)) return is_images(plan, entry, 0);
  if (!convolves && !is_elementwise(command->kind) && !is_norm(entry)) return 0;
  for (int i = 0; i < entry->operands; i++) {
    const cn_view *view = &entry->views[i];
    if (is_images(plan, entry, i)) images |= 1U << i;
    if (is_norm(entry) ? view->present && view->numel == entry->views->numel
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
  bool normalizes = is_norm(entry), sums_columns = command->kind == CN_REDUCE && !is_on_host(entry);
  for (int i = 0; i < entry->operands; i++) {
    cn_view *view = &entry->views[i];
    bool changes = changed >> i & 1;
    if (changes) set_strides(view, view->shape[1], view->shape[3]);
    if (!is_elementwise(command->kind) && !((normalizes || sums_columns) && changes)) continue;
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
  if (command->kind == CN_CHANNEL_MOMENTS) {
    command->attrs.norm.is_channels_last = true;
  } else if (normalizes) {
    *extent = (cn_extent){extent->outer * extent->inner, extent->size, 1};
  } else if (sums_columns) {
    *extent = (cn_extent){command->in->shape[0], extent->size, command->in->shape[3]};
  }
}

static bool is_to_change(const cn_plan *plan, cn_buffer *buffer) {
  return set_of(plan, buffer)->marks == CONVOLVED;
}

/* Gives the buffer a twin, which is copied to it after its last use. */
static void insert_copy(cn_ctx *cx, const cn_plan *plan, cn_buffer *buffer) {
  const cn_entry *maker = plan->nodes[buffer->first].entry;
  cn_storage *twin = cn_new_temporary(cx, plan->pool, buffer->storage->bytes);
  if (!twin) return;
  twin->buffer = buffer->storage->buffer;
  cn_view view = *maker->command.out;
  cn_operand operands[CN_FIXED_OPERANDS] = {
      {view, twin}, [CN_MAX_INPUTS] = {view, buffer->storage}};
  if (cn_insert_entry(cx, (size_t)buffer->last + 1, &(cn_command){CN_COPY, .groups = 1}, operands))
    buffer->twin = twin;
  cn_storage_release(cx, twin);
}

/* Lets twins stand in for the buffers that change and outlive the plan. */
static void spare_results(cn_ctx *cx, const cn_plan *plan) {
  size_t rest = cx->tape.count - (size_t)plan->node_count;
  for (int32_t at = plan->node_count - 1; at >= 0; at--) {
    cn_entry *entry = plan->nodes[at].entry;
    CN_FOR_EACH_STORAGE (storage, i, entry) {
      cn_buffer *buffer = cn_buffer_of(plan, entry, i);
      if (buffer->last == at && buffer->outlives && !buffer->twin && is_to_change(plan, buffer))
        insert_copy(cx, plan, buffer);
      if (buffer->twin) cn_redirect(cx, entry, i, buffer->twin);
    }
  }
  /* After a failure no layout changes, and so the copies stay plain. */
  for (size_t at = 0; at < cx->tape.count - rest && !cn_failed(cx); at++) {
    const cn_entry *entry = cx->tape.entries[at];
    const cn_buffer *result = cn_buffer_of(plan, entry, entry->inputs);
    if (result && result->twin && result->twin != entry->storages[entry->inputs])
      set_strides(entry->views, entry->views->shape[1], entry->views->shape[3]);
  }
}

int64_t cn_put_channels_last(cn_ctx *cx, cn_plan *plan) {
  cn_find_lifetimes(plan);
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    cn_buffer *it = &plan->buffers[i];
    it->home = i;
    it->marks =
        (it->outlives && plan->pool->device->is_host) || !cn_is_pending(it->storage) ? PINNED : 0;
  }
  for (int32_t at = 0; at < plan->node_count; at++)
    tie_buffers(plan, plan->nodes[at].entry, images_of(plan, plan->nodes[at].entry));
  if (!plan->pool->device->is_host) spare_results(cx, plan);
  if (cn_failed(cx)) return 0;
  for (cn_plan_node *node = plan->nodes; node < plan->nodes + plan->node_count; node++) {
    uint32_t changed = 0;
    CN_FOR_EACH_STORAGE (storage, i, node->entry) {
      if (is_to_change(plan, cn_buffer_of(plan, node->entry, i))) changed |= 1U << i;
    }
    if (!changed) continue;
    rewrite(node->entry, changed);
    node->cut = cn_cut_of(node->entry);
  }
  int64_t count = 0;
  for (int32_t i = 0; i < plan->buffer_count; i++) count += is_to_change(plan, &plan->buffers[i]);
  for (int32_t i = 0; i < plan->buffer_count; i++) plan->buffers[i].marks = 0;
  return count;
}
