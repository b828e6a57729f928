/* A plan is some of the tape's commands, in the order and at the addresses where they will run.
 * Each pass in passes/ fills in a little more of it. */
#ifndef CN_COMPILE_PLAN_H
#define CN_COMPILE_PLAN_H

#include "core/context.h"
#include "device/launcher.h"

enum { CN_NO_BUFFER = -1, CN_NO_NODE = -1, CN_FIXED_OPERANDS = CN_MAX_INPUTS + CN_MAX_OUTPUTS };

/* cuBLAS and cuDNN choose their kernels by alignment, up to this. */
enum { CN_DEVICE_ALIGNMENT = 256 };

/* One storage, as the plan sees it. */
typedef struct cn_buffer {
  cn_storage *storage;
  int32_t uses;
  bool outlives;  /* Something can read it after the plan. */
  bool is_needed; /* Dead code removal's mark. */
  uint32_t marks; /* Each pass that uses them leaves them 0. */
  /* The nodes that first and last touch it. */
  int32_t first, last;
  /* What a pass has seen so far: the nodes that last wrote and read it, and its latest twin. */
  int32_t writer, reader;
  cn_storage *twin;
  /* Buffers that overwrite each other share a home, which is the first of them. */
  int32_t home;
  int32_t heir; /* Of a home: the one of them that outlives the plan, if any. */
  /* A local buffer exists only a slice at a time, in the memory of the thread that has the slice,
   * or else only in a chain's registers. */
  bool is_local, is_placed;
  size_t offset; /* In the arena, or in that memory. */
} cn_buffer;

/* How a command can be run on some of its rows alone. In a chain, a row is one element. */
typedef struct cn_cut {
  int64_t rows; /* 0 if it cannot. */
  int64_t least_rows;
  /* If not 0, a row is this many of `attrs.extent.outer`, and no dimension of the operands. */
  int64_t outer_each;
  /* For each operand: how many of its first dimensions make up the rows, which is 0 if every row
   * reads all of it; and the elements from one row to the next. */
  int8_t dims[CN_FIXED_OPERANDS];
  int64_t strides[CN_FIXED_OPERANDS];
  uint32_t aligned; /* Operands that keep to the same fraction of their storage as of the rows. */
  uint32_t local;   /* Operands whose data is an offset in the thread's memory. */
} cn_cut;

typedef struct cn_plan_node {
  cn_entry *entry;
  cn_cut cut;
  int32_t position; /* On the tape. */
  int32_t step;
  /* The first of the nodes that may share its packed weights, and the last step that they are in.
   * It is CN_NO_NODE if they would be packed only once anyway. */
  int32_t packer, last_packed_step;
  bool is_skipped; /* A copy of a buffer onto itself, or work that was given up. */
  int8_t made_before[CN_MAP_INPUTS]; /* As in cn_chained. */
} cn_plan_node;

/* One command, or a fused run of them. Threads take a fused step in slices of `grain` units, and
 * run all its commands on one slice while that is in cache. A plugin's device runs it as a chain.
 */
typedef struct cn_plan_step {
  int32_t first, count;
  int64_t units, grain;
  size_t local_bytes;
} cn_plan_step;

/* What a plugin's device has left from the runs of a cached plan. */
typedef struct cn_replay {
  bool has_run;
  size_t scratch_bytes; /* The most that one command borrowed. */
  void *graph;
  int setbacks; /* Calls in a row that could not just update the graph. */
} cn_replay;

/* Its commands are all for one device. */
typedef struct cn_plan {
  cn_pool *pool;
  cn_plan_node *nodes;
  cn_plan_step *steps;
  cn_buffer *buffers;
  int32_t node_count, step_count, buffer_count;
  size_t arena_bytes;
  cn_storage *arena;

  /* Running. */
  struct cn_progress *progress;
  bool owns_progress;
  /* In place of that, on a plugin's device. */
  cn_ctx *cx;
  cn_replay *replay; /* NULL if it is not cached. */
  int32_t steps_sent;
  uint64_t number; /* In the queue; 0 if it is not there. */
  struct cn_plan *next;
} cn_plan;

/* What planning did, for explain(). */
typedef struct cn_plan_report {
  int64_t plans, hits, queued, dead, copies, in_place, steps, channels_last, recomputed;
  int64_t device_plans, graphs;
  size_t arena_bytes, length;
  char fused[16 << 10]; /* A line for each fused step. */
} cn_plan_report;

#define CN_FOR_EACH_STORAGE(storage, i, entry) \
  for (int i = 0; i < (entry)->operands; i++)  \
    for (cn_storage *storage = (entry)->storages[i]; storage; storage = NULL)

/* NULL for an operand that has no storage. */
static inline cn_buffer *cn_buffer_of(const cn_plan *plan, const cn_entry *entry, int operand) {
  return entry->storages[operand] ? &plan->buffers[entry->storages[operand]->buffer] : NULL;
}

/* Whether its memory may go to another buffer. The copy of a script's array may be wanted again,
 * and an earlier plan, which may still be running, would not see the change. */
static inline bool cn_can_change_hands(const cn_buffer *buffer) {
  return !buffer->storage->original && buffer->storage->holds == buffer->uses;
}

/* Whether an output's old contents may matter to the command, or survive it. */
bool cn_keeps_contents(const cn_entry *entry, int operand);
/* Whether an operand is all of its storage, either dense or channels last. */
bool cn_is_whole(const cn_entry *entry, int operand);
cn_cut cn_cut_of(const cn_entry *entry);
/* The same, for a plugin's device. */
cn_cut cn_chain_cut_of(const cn_entry *entry);

static inline bool cn_is_convolution(cn_command_kind kind) {
  return kind == CN_CONV || kind == CN_CONV_INPUT_GRAD || kind == CN_CONV_WEIGHT_GRAD;
}

/* Clears the error if memory ran out, for another way to be tried. Any other must reach the script:
 * a device may report an earlier bad index at such a time. Returns whether there is none left. */
static inline bool cn_forgive_shortage(cn_ctx *cx) {
  if (cx->error.code == CN_ERR_MEMORY) cx->error.code = CN_OK;
  return !cn_failed(cx);
}

/* A storage that only the tape will hold, once the caller has released it. */
cn_storage *cn_new_temporary(cn_ctx *cx, cn_pool *pool, size_t bytes);

/* Whether a command could be in a fused step. */
bool cn_is_fusable(const cn_plan_node *node);

/* The tape's first commands as they stand, with their buffers. NULL after a failure. */
cn_plan *cn_new_plan(cn_ctx *cx, size_t count);
/* Clears what cn_new_plan has noted in the storages of the tape's first commands. */
void cn_forget_buffers(const cn_ctx *cx, size_t count);
void cn_find_lifetimes(cn_plan *plan);
void cn_free_plan(cn_ctx *cx, cn_plan *plan);

/* The passes, in order. The first three rewrite the tape, which is still right if they fail
 * halfway. */
void cn_split_norms(cn_ctx *cx, size_t count);
/* These two return how many buffers they have changed. */
int64_t cn_put_channels_last(cn_ctx *cx, cn_plan *plan);
int64_t cn_recompute(cn_ctx *cx, cn_plan *plan);

/* What the next five do is cached, so they may read only what cache.c puts in its key. */
void cn_remove_dead_code(cn_plan *plan);
void cn_fuse(cn_plan *plan);
void cn_link_chains(cn_plan *plan);
void cn_reuse_in_place(cn_plan *plan);
void cn_pack_lifetimes(cn_ctx *cx, cn_plan *plan);

void cn_share_packed_weights(cn_plan *plan);
/* `spare_arena`, if any, is used if it is large enough. */
void cn_bind_memory(cn_ctx *cx, cn_plan *plan, cn_storage *spare_arena);

#endif
