#include "cpu/kernels/simd/tiles.h"

#include "cpu/kernels/simd/halves.h"

enum {
  TILE = 1024,
  /* Rows this long are worked on where they lie. Shorter ones may be packed, many to a tile. */
  LONG_ROW = 32,
  /* A value that a long row repeats is spread once, over a tile this short. */
  SHORT_TILE = 256
};

/* How a tile reaches an operand. From BY_ROW on, a cursor follows it. From ONE_PER_ROW on, its
 * buffer is refilled as it goes. */
typedef enum access { UNUSED, REPEATED, FLAT, BY_ROW, ONE_PER_ROW, BUFFERED } access;

typedef struct tile_job {
  const cn_command *command;
  const cn_view *views[CN_LOOP_OPERANDS];
  tile_function *function;
  real p, q;
  int single; /* The input of which `function` reads one element a row, or NO_INPUT. */
  access accesses[CN_LOOP_OPERANDS];
  bool stacks_rows;
  cn_loop loop;
} tile_job;

void load_run(real *to, const cn_view *view, int64_t offset, int64_t stride, int64_t count) {
  if (stride == 1 && view->dtype == CN_FLOAT16) {
    load_halves_run(to, (const uint16_t *)view->data + offset, count);
    return;
  }
  if (stride == -1 && view->dtype == REAL_DTYPE) {
    const real *from = (const real *)view->data + offset;
    for (int64_t i = 0; i < count; i++) to[i] = from[-i];
    return;
  }
#define LOAD_CASE(dtype, type, load, store)                                     \
  case dtype: {                                                                 \
    const type *from = (const type *)view->data + offset;                       \
    if (stride == 1) {                                                          \
      for (int64_t i = 0; i < count; i++) to[i] = (real)load(from[i]);          \
    } else if (stride == 0) {                                                   \
      real value = (real)load(*from);                                           \
      for (int64_t i = 0; i < count; i++) to[i] = value;                        \
    } else {                                                                    \
      for (int64_t i = 0; i < count; i++) to[i] = (real)load(from[i * stride]); \
    }                                                                           \
    break;                                                                      \
  }
  switch (view->dtype) {
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) \
  LOAD_CASE(CN_##ID, type, load, store)
#include "device/dtypes.def"
    default: break;
  }
}

static void store_run(const cn_view *view, int64_t offset, int64_t stride, const real *from,
                      int64_t count) {
  if (view->dtype == REAL_DTYPE && stride == 1) {
    copy_reals((real *)view->data + offset, from, count);
    return;
  }
  if (stride == 1 && view->dtype == CN_FLOAT16) {
    store_halves_run((uint16_t *)view->data + offset, from, count);
    return;
  }
  if (stride == 1 && view->dtype == CN_BFLOAT16) {
    store_bfloats_run((uint16_t *)view->data + offset, from, count);
    return;
  }
#define STORE_CASE(dtype, type, load, store)                                                  \
  case dtype:                                                                                 \
    INDEPENDENT                                                                               \
    for (int64_t i = 0; i < count; i++) ((type *)data)[offset + i * stride] = store(from[i]); \
    break;
  void *data = view->data;
  switch (view->dtype) {
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic) \
  STORE_CASE(CN_##ID, type, load, store)
#include "device/dtypes.def"
    default: break;
  }
}

/* A position in the loop nest, and one operand's offset there. */
typedef struct cursor {
  int64_t index[CN_MAX_RANK];
  int64_t offset;
} cursor;

static void seek(cursor *at, const cn_loop *loop, const int64_t *strides, int64_t position) {
  at->offset = 0;
  for (int dim = 0; dim < loop->rank; dim++) {
    at->index[dim] = position ? position % loop->shape[dim] : 0;
    at->offset += at->index[dim] * strides[dim];
    if (position) position /= loop->shape[dim];
  }
}

/* `count` must not pass the end of the row. */
CN_SHARED void advance(cursor *at, const cn_loop *loop, const int64_t *strides, int64_t count) {
  at->index[0] += count;
  at->offset += count * strides[0];
  for (int dim = 0; dim + 1 < loop->rank && at->index[dim] == loop->shape[dim]; dim++) {
    at->index[dim] = 0;
    at->index[dim + 1]++;
    at->offset += strides[dim + 1] - loop->shape[dim] * strides[dim];
  }
}

typedef struct operand {
  access access;
  const cn_view *view;
  const int64_t *strides;
  cursor at;
  _Alignas(64) real buffer[TILE];
} operand;

static access choose_access(const tile_job *job, int number, int64_t shortest_row) {
  const cn_view *view = job->views[number];
  const cn_loop *loop = &job->loop;
  const int64_t *strides = loop->strides[number];
  if (!view->present) return UNUSED;
  if (view->is_constant) return REPEATED;
  bool flat = true, repeated = true;
  int64_t dense_stride = 1;
  for (int dim = 0; dim < loop->rank; dim++) {
    flat = flat && strides[dim] == dense_stride;
    repeated = repeated && strides[dim] == 0;
    dense_stride *= loop->shape[dim];
  }
  if (repeated) return REPEATED;
  if (view->dtype == REAL_DTYPE) {
    if (flat) return FLAT;
    if ((strides[0] == 1 || number == job->single) && loop->shape[0] >= shortest_row) return BY_ROW;
  }
  return strides[0] == 0 && loop->shape[0] > SHORT_TILE ? ONE_PER_ROW : BUFFERED;
}

/* Returns whether no buffer has to be refilled. */
static bool choose_accesses(tile_job *job, int64_t shortest_row) {
  bool refills = false;
  for (int i = 0; i < CN_LOOP_OPERANDS; i++) {
    job->accesses[i] = choose_access(job, i, shortest_row);
    refills = refills || job->accesses[i] >= ONE_PER_ROW;
  }
  return !refills;
}

static void start_operand(operand *it, const tile_job *job, int number, int64_t begin,
                          int64_t end) {
  it->view = job->views[number];
  it->strides = job->loop.strides[number];
  it->access = job->accesses[number];
  if (it->access >= BY_ROW) seek(&it->at, &job->loop, it->strides, begin);
  if (it->access == ONE_PER_ROW) load_run(it->buffer, it->view, it->at.offset, 0, SHORT_TILE);
  if (it->access != REPEATED) return;
  int64_t count = number == job->single ? 1 : cn_min(end - begin, TILE);
  if (it->view->is_constant) {
    for (int64_t i = 0; i < count; i++) it->buffer[i] = (real)it->view->constant;
  } else {
    load_run(it->buffer, it->view, 0, 0, count);
  }
}

/* Where the next tile's elements are, or will be, as rows of reals. */
CN_SHARED real *window(operand *it, const cn_loop *loop, int64_t position, const tile *next) {
  if (it->access == FLAT) return (real *)it->view->data + position;
  if (it->access == ONE_PER_ROW) {
    if (it->at.index[0] == 0) load_run(it->buffer, it->view, it->at.offset, 0, SHORT_TILE);
    advance(&it->at, loop, it->strides, next->columns);
  }
  if (it->access != BY_ROW) return it->buffer;
  real *row = (real *)it->view->data + it->at.offset;
  it->at.index[1] += next->rows - 1;
  it->at.offset += (next->rows - 1) * it->strides[1];
  advance(&it->at, loop, it->strides, next->columns);
  return row;
}

/* Moves a buffered operand's next `count` elements, a row at a time: into its buffer, or, if
 * there are results, out of those. */
static void transfer(operand *it, const cn_loop *loop, const real *results, int64_t count) {
  for (int64_t done = 0; done < count;) {
    int64_t run = cn_min(count - done, loop->shape[0] - it->at.index[0]);
    if (results) {
      store_run(it->view, it->at.offset, it->strides[0], results + done, run);
    } else {
      load_run(it->buffer + done, it->view, it->at.offset, it->strides[0], run);
    }
    advance(&it->at, loop, it->strides, run);
    done += run;
  }
}

static void copy_tile(const tile *t) {
  for (int64_t row = 0; row < t->rows; row++) {
    copy_reals(t->out + row * t->row_strides[CN_LOOP_OUT], t->in[0] + row * t->row_strides[0],
               t->columns);
  }
}

static void run_chunk(const void *job_address, int64_t begin, int64_t end, int worker) {
  const tile_job *job = job_address;
  const cn_loop *loop = &job->loop;
  tile_function *function = job->function;
  operand operands[CN_LOOP_OPERANDS];
  operand *out = &operands[CN_LOOP_OUT];
  const cursor *row_limit = NULL;
  int64_t longest = end - begin;
  tile t = {.p = job->p, .q = job->q, .command = job->command};
  for (int i = 0; i < CN_LOOP_OPERANDS; i++) {
    start_operand(&operands[i], job, i, begin, end);
    access how = operands[i].access;
    if (how == BY_ROW || how == ONE_PER_ROW) row_limit = &operands[i].at;
    if (how == FLAT || how == BY_ROW) {
      t.row_strides[i] = loop->rank > 1 ? operands[i].strides[1] : 0;
    } else if (how != UNUSED) {
      longest = cn_min(longest, how == ONE_PER_ROW ? SHORT_TILE : TILE);
    }
  }

  for (int64_t position = begin; position < end; position += t.rows * t.columns) {
    t.rows = 1;
    t.columns = cn_min(end - position, longest);
    if (row_limit) t.columns = cn_min(t.columns, loop->shape[0] - row_limit->index[0]);
    if (row_limit && job->stacks_rows && t.columns == loop->shape[0])
      t.rows = cn_min((end - position) / t.columns, loop->shape[1] - row_limit->index[1]);
    for (int i = 0; i < CN_MAP_INPUTS; i++) {
      if (operands[i].access == BUFFERED) transfer(&operands[i], loop, NULL, t.columns);
      t.in[i] = window(&operands[i], loop, position, &t);
    }
    t.out = window(out, loop, position, &t);
    if (function) {
      function(&t);
    } else if (out->access != BUFFERED) {
      copy_tile(&t);
    }
    if (out->access == BUFFERED) transfer(out, loop, function ? t.out : t.in[0], t.columns);
  }
}

void run_tiles(const cn_command *command, const tile_forms *forms, real p, real q) {
  tile_job job;
  job.command = command;
  for (int i = 0; i < CN_MAP_INPUTS; i++) job.views[i] = &command->in[i];
  job.views[CN_LOOP_OUT] = &command->out[0];
  cn_plan_loop(command, &job.loop);
  job.single = NO_INPUT;
  for (int i = 0; i < CN_MAP_INPUTS; i++) {
    if (forms->single[i] && job.loop.strides[i][0] == 0) job.single = i;
  }
  /* Copies and most binary ops cost less on a row's odd elements than packing would. */
  bool is_cheap = !forms->general || forms->single[CN_MAP_B];
  job.stacks_rows = choose_accesses(&job, is_cheap ? 1 : LONG_ROW);
  if (!job.stacks_rows && job.loop.shape[0] < LONG_ROW) choose_accesses(&job, LONG_ROW);
  /* A buffer may hold several rows as one. */
  if (job.single != NO_INPUT && job.accesses[job.single] == BUFFERED) job.single = NO_INPUT;
  job.function = job.single == NO_INPUT ? forms->general : forms->single[job.single];
  job.p = p;
  job.q = q;
  cn_parallel(command->out[0].numel, CN_CHUNK_ELEMENTS, run_chunk, &job);
}
