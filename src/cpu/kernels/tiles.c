#include "cpu/kernels/tiles.h"

#include "core/loop.h"
#include "cpu/kernels/vec.h"

enum {
  TILE = 1024,
  /* Rows this long are worked on where they lie; shorter ones are packed, many to a tile. */
  LONG_ROW = 32,
  /* A value that a long row repeats is spread once, over a tile this short. */
  SHORT_TILE = 256
};

typedef struct tile_job {
  const cn_view *views[CN_LOOP_OPERANDS];
  cn_loop loop;
  tile_function *tile;
  real p, q;
} tile_job;

static void load_run(real *to, const cn_view *view, int64_t offset, int64_t stride, int64_t count) {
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
    CN_FOR_EACH_DTYPE(LOAD_CASE)
    default: break;
  }
}

static void store_run(const cn_view *view, int64_t offset, int64_t stride, const real *from,
                      int64_t count) {
  if (view->dtype == REAL_DTYPE && stride == 1) {
    copy_reals((real *)view->data + offset, from, count);
    return;
  }
  if (view->dtype == CN_FLOAT16 && REAL_DTYPE == CN_FLOAT32 && stride == 1) {
    uint16_t *to = (uint16_t *)view->data + offset;
    for (int64_t i = 0; i < count; i++) to[i] = cn_half_from_float((float)from[i]);
    return;
  }
#define STORE_CASE(dtype, type, load, store)                      \
  case dtype:                                                     \
    for (int64_t i = 0; i < count; i++)                           \
      ((type *)view->data)[offset + i * stride] = store(from[i]); \
    break;
  switch (view->dtype) {
    CN_FOR_EACH_DTYPE(STORE_CASE)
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

/* How a tile reaches an operand. */
typedef enum access { UNUSED, REPEATED, FLAT, BY_ROW, ONE_PER_ROW, BUFFERED } access;

typedef struct operand {
  access access;
  const cn_view *view;
  const int64_t *strides;
  cursor at;
  _Alignas(64) real buffer[TILE];
} operand;

static access choose_access(const cn_view *view, const cn_loop *loop, const int64_t *strides) {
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
  if (strides[0] == 0 && loop->shape[0] > SHORT_TILE) return ONE_PER_ROW;
  if (view->dtype != REAL_DTYPE) return BUFFERED;
  if (flat) return FLAT;
  return strides[0] == 1 && loop->shape[0] >= LONG_ROW ? BY_ROW : BUFFERED;
}

static void start_operand(operand *it, const tile_job *job, int number, int64_t begin,
                          int64_t end) {
  it->view = job->views[number];
  it->strides = job->loop.strides[number];
  it->access = choose_access(it->view, &job->loop, it->strides);
  if (it->access >= BY_ROW) seek(&it->at, &job->loop, it->strides, begin);
  if (it->access == ONE_PER_ROW) load_run(it->buffer, it->view, it->at.offset, 0, SHORT_TILE);
  if (it->access != REPEATED) return;
  int64_t count = cn_min(end - begin, TILE);
  if (it->view->is_constant) {
    for (int64_t i = 0; i < count; i++) it->buffer[i] = (real)it->view->constant;
  } else {
    load_run(it->buffer, it->view, 0, 0, count);
  }
}

/* Where the next `count` elements are, or will be, as contiguous reals. */
CN_SHARED real *window(operand *it, const cn_loop *loop, int64_t position, int64_t count) {
  if (it->access == FLAT) return (real *)it->view->data + position;
  if (it->access == ONE_PER_ROW) {
    if (it->at.index[0] == 0) load_run(it->buffer, it->view, it->at.offset, 0, SHORT_TILE);
    advance(&it->at, loop, it->strides, count);
  }
  if (it->access != BY_ROW) return it->buffer;
  real *row = (real *)it->view->data + it->at.offset;
  advance(&it->at, loop, it->strides, count);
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

/* The buffer of a ONE_PER_ROW operand serves each part of a long tile in turn. */
static void run_in_parts(const tile_job *job, const operand *operands, real *results,
                         const real *in[CN_MAP_INPUTS], int64_t count) {
  for (int64_t done = 0; done < count; done += SHORT_TILE) {
    const real *parts[CN_MAP_INPUTS];
    for (int i = 0; i < CN_MAP_INPUTS; i++)
      parts[i] = operands[i].access == ONE_PER_ROW ? in[i] : in[i] + done;
    job->tile(results + done, parts, cn_min(count - done, SHORT_TILE), job->p, job->q);
  }
}

static void run_chunk(const void *job_address, int64_t begin, int64_t end, int worker) {
  const tile_job *job = job_address;
  const cn_loop *loop = &job->loop;
  operand operands[CN_LOOP_OPERANDS];
  operand *out = &operands[CN_LOOP_OUT];
  const cursor *row_limit = NULL;
  bool is_parted = false;
  for (int i = 0; i < CN_LOOP_OPERANDS; i++) {
    start_operand(&operands[i], job, i, begin, end);
    if (operands[i].access == BY_ROW || operands[i].access == ONE_PER_ROW)
      row_limit = &operands[i].at;
    is_parted = is_parted || operands[i].access == ONE_PER_ROW;
  }
  int64_t longest = is_parted && !job->tile ? SHORT_TILE : TILE;

  for (int64_t position = begin, count; position < end; position += count) {
    count = cn_min(end - position, longest);
    if (row_limit) count = cn_min(count, loop->shape[0] - row_limit->index[0]);
    const real *in[CN_MAP_INPUTS];
    for (int i = 0; i < CN_MAP_INPUTS; i++) {
      if (operands[i].access == BUFFERED) transfer(&operands[i], loop, NULL, count);
      in[i] = window(&operands[i], loop, position, count);
    }
    real *results = window(out, loop, position, count);
    if (job->tile && is_parted) {
      run_in_parts(job, operands, results, in, count);
    } else if (job->tile) {
      job->tile(results, in, count, job->p, job->q);
    } else if (out->access != BUFFERED) {
      copy_reals(results, in[0], count);
    }
    if (out->access == BUFFERED) transfer(out, loop, job->tile ? results : in[0], count);
  }
}

void run_tiles(const cn_command *command, tile_function *tile, real p, real q) {
  tile_job job;
  for (int i = 0; i < CN_MAP_INPUTS; i++) job.views[i] = &command->in[i];
  job.views[CN_LOOP_OUT] = &command->out[0];
  cn_plan_loop(command, &job.loop);
  job.tile = tile;
  job.p = p;
  job.q = q;
  cn_parallel(command->out[0].numel, CN_CHUNK_ELEMENTS, run_chunk, &job);
}
