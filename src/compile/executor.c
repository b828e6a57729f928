#include "compile/executor.h"

#include "cpu/threads.h"

/* A block of scratch memory. Its header takes up its first cache line. */
typedef struct block {
  struct block *earlier;
  size_t bytes, used;
} block;

enum { HEADER_BYTES = 64, LEAST_BLOCK_BYTES = 256 << 10, MOST_KEPT_BYTES = 32 << 20 };

/* Packed weights, which lie one after another in a worker's `store`. */
typedef struct packing {
  int32_t packer, last_step; /* As in cn_plan_node. */
  const void *form;
  size_t offset, bytes;
} packing;

enum { MOST_PACKINGS = 64, STORE_BYTES = 16 << 20 };

typedef struct worker {
  _Alignas(64) cn_workspace workspace; /* First, so that `borrow` can find the rest. */
  cn_error error;
  block *scratch, *locals, *store;
  const cn_plan_node *node; /* The one that it is running. */
  packing packings[MOST_PACKINGS];
  int packing_count;
  size_t wanted; /* The size for the next scratch block, which would have held all the last ones. */
  /* The slice that it was on when memory ran out, and how many members had run. */
  bool is_stalled;
  int64_t slice;
  int32_t members_done;
} worker;

struct cn_progress {
  int32_t step;
  bool *slice_is_taken; /* Of a fused step that has begun; else NULL. */
  worker *workers[CN_MAX_THREADS];
};

static void *out_of_memory(cn_error *error, size_t bytes) {
  cn_error_set(error, CN_ERR_MEMORY, "cannot allocate %zu bytes of scratch memory.", bytes);
  return NULL;
}

static block *new_block(size_t bytes, block *earlier, cn_error *error) {
  bytes = (size_t)cn_max((int64_t)bytes + HEADER_BYTES, LEAST_BLOCK_BYTES);
  block *it = cn_cpu_device()->alloc(cn_cpu_device(), bytes);
  if (!it) return out_of_memory(error, bytes);
  *it = (block){earlier, bytes, HEADER_BYTES};
  return it;
}

static void free_blocks(block *it) {
  for (block *earlier; it; it = earlier) {
    earlier = it->earlier;
    cn_cpu_device()->free(cn_cpu_device(), it, it->bytes);
  }
}

static void *borrow(cn_workspace *workspace, size_t bytes) {
  worker *self = (worker *)workspace;
  if (self->error.code != CN_OK) return NULL;
  bytes = (size_t)cn_round_up((int64_t)bytes, 64);
  if (!self->scratch || self->scratch->bytes - self->scratch->used < bytes) {
    block *larger =
        new_block(bytes > self->wanted ? bytes : self->wanted, self->scratch, &self->error);
    self->wanted = 0;
    if (!larger) return NULL;
    self->scratch = larger;
  }
  self->scratch->used += bytes;
  return (char *)self->scratch + self->scratch->used - bytes;
}

static void *keep(cn_workspace *workspace, const void *form, size_t bytes, bool *is_packed) {
  worker *self = (worker *)workspace;
  const cn_plan_node *node = self->node;
  packing *first = self->packings;
  while (self->packing_count > 0 && first[self->packing_count - 1].last_step < node->step)
    self->packing_count--;
  packing next = {node->packer, node->last_packed_step, form, HEADER_BYTES, bytes};
  for (const packing *it = first; it < first + self->packing_count; it++) {
    *is_packed = it->packer == next.packer && it->form == form && it->bytes == bytes;
    if (*is_packed) return (char *)self->store + it->offset;
    next.offset = it->offset + (size_t)cn_round_up((int64_t)it->bytes, 64);
  }
  cn_error ignored;
  if (self->packing_count == MOST_PACKINGS || next.offset + bytes > STORE_BYTES ||
      (!self->store && !(self->store = new_block(STORE_BYTES, NULL, &ignored))))
    return borrow(workspace, bytes);
  first[self->packing_count++] = next;
  return (char *)self->store + next.offset;
}

static void return_scratch(worker *self) {
  size_t bytes = 0;
  for (const block *it = self->scratch; it; it = it->earlier) bytes += it->bytes;
  self->scratch->used = HEADER_BYTES;
  if (!self->scratch->earlier && bytes <= MOST_KEPT_BYTES + HEADER_BYTES) return;
  free_blocks(self->scratch);
  self->scratch = NULL;
  self->wanted = bytes < MOST_KEPT_BYTES ? bytes : MOST_KEPT_BYTES;
}

/* A kernel borrows all that it needs before it writes, so one that fails can run again. */
static bool run_command(worker *self, const cn_plan_node *node, const cn_command *command) {
  self->node = node;
  self->workspace.keep = node->packer == CN_NO_NODE ? NULL : keep;
  cn_cpu_device()->run(cn_cpu_device(), command, &self->workspace);
  if (self->scratch) return_scratch(self);
  return self->error.code == CN_OK;
}

static bool run_rows(worker *self, const cn_plan_node *node, int64_t first, int64_t rows) {
  const cn_entry *entry = node->entry;
  const cn_cut *cut = &node->cut;
  cn_view views[CN_FIXED_OPERANDS];
  int64_t shapes[CN_FIXED_OPERANDS][CN_MAX_RANK], strides[CN_FIXED_OPERANDS][CN_MAX_RANK];
  for (int i = 0; i < CN_FIXED_OPERANDS; i++) {
    cn_view *view = &views[i];
    *view = entry->views[i];
    if (cut->dims[i] == 0) continue;
    shapes[i][0] = rows;
    strides[i][0] = cut->strides[i];
    if (cut->outer_each && !cn_is_channels_last(view)) {
      view->rank = 2;
      shapes[i][1] = cut->strides[i];
      strides[i][1] = 1;
    } else {
      view->rank -= cut->dims[i] - 1;
      for (int dim = 1; dim < view->rank; dim++) {
        shapes[i][dim] = view->shape[dim + cut->dims[i] - 1];
        strides[i][dim] = view->strides[dim + cut->dims[i] - 1];
      }
    }
    view->shape = shapes[i];
    view->strides = strides[i];
    view->numel = rows;
    for (int dim = 1; dim < view->rank; dim++) view->numel *= shapes[i][dim];
    if (cut->local >> i & 1) {
      view->data = (char *)self->locals + HEADER_BYTES + entry->offsets[i];
    } else if (view->data) {
      view->data =
          (char *)view->data + first * cut->strides[i] * (int64_t)cn_dtype_size(view->dtype);
    }
  }
  cn_command command = entry->command;
  command.in = views;
  command.out = views + entry->inputs;
  if (cut->outer_each) command.attrs.extent.outer = rows * cut->outer_each;
  if (cn_is_convolution(command.kind)) command.attrs.conv.batch = cut->rows;
  if (command.kind == CN_RANDOM) command.attrs.random.first = first * cut->strides[entry->inputs];
  return run_command(self, node, &command);
}

static int64_t slice_count(const cn_plan_step *step) {
  return step->units / step->grain;
}

/* Goes on with the worker's slice. The last one also takes the units that are left over. */
static void finish_slice(const cn_plan *plan, worker *self) {
  const cn_plan_step *step = &plan->steps[plan->progress->step];
  int64_t first = self->slice * step->grain;
  int64_t units = self->slice + 1 < slice_count(step) ? step->grain : step->units - first;
  for (self->is_stalled = true; self->members_done < step->count; self->members_done++) {
    const cn_plan_node *node = &plan->nodes[step->first + self->members_done];
    int64_t rows_each = node->cut.rows / step->units;
    if (!node->is_skipped && !run_rows(self, node, first * rows_each, units * rows_each)) return;
  }
  self->is_stalled = false;
}

static void run_slices(const void *job, int64_t begin, int64_t end, int number) {
  const cn_plan *plan = job;
  worker *self = plan->progress->workers[number];
  for (int64_t slice = begin; slice < end && !self->is_stalled; slice++) {
    if (plan->progress->slice_is_taken[slice]) continue;
    plan->progress->slice_is_taken[slice] = true;
    self->slice = slice;
    self->members_done = 0;
    finish_slice(plan, self);
  }
}

static worker *ready_worker(cn_progress *progress, int number, size_t local_bytes,
                            cn_error *error) {
  worker *it = progress->workers[number];
  if (!it) {
    it = progress->workers[number] = cn_cpu_device()->alloc(cn_cpu_device(), sizeof *it);
    if (!it) return out_of_memory(error, sizeof *it);
    *it = (worker){{&it->error, borrow}};
  }
  if (local_bytes > 0 && (!it->locals || it->locals->bytes < local_bytes + HEADER_BYTES)) {
    free_blocks(it->locals);
    if (!(it->locals = new_block(local_bytes, NULL, error))) return NULL;
  }
  return it;
}

/* Moves the worker's error, if any, to the caller. */
static bool has_failed(worker *it, cn_error *error) {
  if (it->error.code == CN_OK) return false;
  *error = it->error;
  it->error.code = CN_OK;
  return true;
}

static bool run_fused(const cn_plan *plan, const cn_plan_step *step, cn_error *error) {
  cn_progress *progress = plan->progress;
  int64_t slices = slice_count(step);
  int workers = (int)cn_min(cn_thread_count(), slices);
  for (int i = 0; i < workers; i++) {
    if (!ready_worker(progress, i, step->local_bytes, error)) return false;
  }
  if (!progress->slice_is_taken &&
      !(progress->slice_is_taken = calloc((size_t)slices, sizeof(bool))))
    return out_of_memory(error, (size_t)slices);
  for (worker **it = progress->workers; it < progress->workers + CN_MAX_THREADS && *it; it++) {
    if ((*it)->is_stalled) finish_slice(plan, *it);
    if (has_failed(*it, error)) return false;
  }
  /* A kernel that finds the pool busy with the slices stays on its own thread. */
  cn_parallel_on(workers, slices, 1, run_slices, plan);
  bool is_done = true;
  for (int i = 0; i < workers; i++) is_done &= !has_failed(progress->workers[i], error);
  if (!is_done) return false;
  free(progress->slice_is_taken);
  progress->slice_is_taken = NULL;
  return true;
}

bool cn_execute(const cn_plan *plan, cn_error *error) {
  cn_progress *progress = plan->progress;
  worker *self = ready_worker(progress, 0, 0, error);
  if (!self) return false;
  for (int i = 0; i < CN_MAX_THREADS && progress->workers[i]; i++)
    progress->workers[i]->packing_count = 0;
  for (; progress->step < plan->step_count; progress->step++) {
    const cn_plan_step *step = &plan->steps[progress->step];
    const cn_plan_node *node = &plan->nodes[step->first];
    if (step->count > 1) {
      if (!run_fused(plan, step, error)) return false;
    } else if (!node->is_skipped && !run_command(self, node, &node->entry->command)) {
      return !has_failed(self, error);
    }
  }
  progress->step = 0;
  return true;
}

void cn_forget_plan(cn_progress *progress) {
  progress->step = 0;
  free(progress->slice_is_taken);
  progress->slice_is_taken = NULL;
  for (int i = 0; i < CN_MAX_THREADS && progress->workers[i]; i++)
    progress->workers[i]->is_stalled = false;
}

cn_progress *cn_new_progress(void) {
  return calloc(1, sizeof(cn_progress));
}

void cn_free_progress(cn_progress *progress) {
  if (!progress) return;
  for (int i = 0; i < CN_MAX_THREADS && progress->workers[i]; i++) {
    free_blocks(progress->workers[i]->scratch);
    free_blocks(progress->workers[i]->locals);
    free_blocks(progress->workers[i]->store);
    cn_cpu_device()->free(cn_cpu_device(), progress->workers[i], sizeof(worker));
  }
  free(progress->slice_is_taken);
  free(progress);
}
