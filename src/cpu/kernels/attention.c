/* Attention, one block of queries at a time, so that no score matrix is ever whole.
 *
 * A block's scores are held transposed, as [keys, BLOCK]. Each query is then one SIMD lane, and
 * softmax needs no sums across lanes. The backward pass computes the weights again.
 */
#include "cpu/kernels/gemm.h"
#include "cpu/kernels/real_math.h"
#include "cpu/kernels/transpose.h"

#define BLOCK (2 * TILE_COLUMNS)
enum { QUERY, KEY, VALUE, MASK, SEED };

typedef struct attention_job {
  const cn_command *command;
  int64_t heads, queries, keys, depth, value_depth, blocks;
  cn_scratch scratch;
} attention_job;

typedef struct block {
  const attention_job *job;
  int64_t head, first, queries;
  int64_t keys; /* Under a causal mask, the later keys are skipped altogether. */
  real *weights, *score_grads, *columns, *gemm_scratch;
} block;

static int64_t widest(const attention_job *job) {
  return cn_max(job->depth, job->value_depth);
}

static block block_at(const attention_job *job, int64_t head, int64_t number, int worker) {
  block b = {.job = job, .head = head, .first = number * BLOCK};
  b.queries = cn_min(BLOCK, job->queries - b.first);
  b.keys =
      job->command->attrs.attention.causal ? cn_min(job->keys, b.first + b.queries) : job->keys;
  b.weights = cn_scratch_of(&job->scratch, worker);
  b.score_grads = b.weights + job->keys * BLOCK;
  b.columns = b.score_grads + job->keys * BLOCK;
  b.gemm_scratch = b.columns + widest(job) * BLOCK;
  return b;
}

static matrix input(const block *b, int which) {
  return matrix_of(&b->job->command->in[which], b->head);
}

static matrix output(const block *b, int which) {
  return matrix_of(&b->job->command->out[which], b->head);
}

static void multiply(const block *b, matrix c, matrix left, matrix right, int64_t m, int64_t n,
                     int64_t k, bool accumulate) {
  gemm_problem problem = {m,    n,          k,   left, right, (real *)c.data, c.row_stride,
                          NULL, accumulate, true};
  gemm(&problem, b->gemm_scratch);
}

/* out [keys, BLOCK] = per_key * transpose(this block's rows of per_query) */
static void pair_up(const block *b, real *out, matrix per_key, matrix per_query, int64_t depth) {
  if (b->queries < BLOCK) memset(b->columns, 0, (size_t)(depth * BLOCK) * sizeof(real));
  transpose_block(b->columns, BLOCK, starting_at(per_query, b->first, 0).data, per_query.row_stride,
                  b->queries, depth);
  multiply(b, row_major(out, BLOCK), per_key, row_major(b->columns, BLOCK), b->keys, BLOCK, depth,
           false);
}

static void hide_masked(const block *b) {
  const cn_view *mask = &b->job->command->in[MASK];
  int64_t query_stride = mask->strides[mask->rank - 2], key_stride = mask->strides[mask->rank - 1];
  const real *flags =
      (const real *)mask->data + cn_batch_offset(mask, b->head) + b->first * query_stride;
  for (int64_t query = 0; query < b->queries; query++) {
    for (int64_t key = 0; key < b->keys; key++) {
      real *score = &b->weights[key * BLOCK + query];
      *score = flags[query * query_stride + key * key_stride] != 0 ? -INFINITY : *score;
    }
  }
}

static void compute_weights(const block *b) {
  const cn_command *command = b->job->command;
  real *restrict weights = b->weights;
  real scale = (real)command->attrs.attention.scale;
  pair_up(b, weights, input(b, KEY), input(b, QUERY), b->job->depth);
  for (int64_t i = 0; i < b->keys * BLOCK; i++) weights[i] *= scale;
  if (command->in[MASK].present) hide_masked(b);
  for (int64_t key = b->first + 1; command->attrs.attention.causal && key < b->keys; key++) {
    real_sized_int earlier = (real_sized_int)(key - b->first);
    real *scores = weights + key * BLOCK;
    for (real_sized_int query = 0; query < BLOCK; query++)
      scores[query] = query < earlier ? -INFINITY : scores[query];
  }

  real peaks[BLOCK], totals[BLOCK];
  for (int64_t query = 0; query < BLOCK; query += LANES) {
    vec peak = vec_splat(-INFINITY);
    for (int64_t key = 0; key < b->keys; key++) {
      vec scores = vec_load(weights + key * BLOCK + query);
      peak = vec_select(scores > peak, scores, peak);
    }
    vec_store(peaks + query, vec_select(peak == -INFINITY, (vec){0}, peak));
    vec_store(totals + query, (vec){0});
  }
  for (int64_t key = 0; key < b->keys; key++) {
    for (int64_t query = 0; query < BLOCK; query++) {
      real weight = cn_exp_nonpositive(weights[key * BLOCK + query] - peaks[query]);
      weights[key * BLOCK + query] = weight;
      totals[query] += weight;
    }
  }
  for (int64_t query = 0; query < BLOCK; query++)
    totals[query] = totals[query] == 0 ? 0 : 1 / totals[query];
  for (int64_t key = 0; key < b->keys; key++) {
    for (int64_t query = 0; query < BLOCK; query++) weights[key * BLOCK + query] *= totals[query];
  }
}

static void attend_blocks(const void *job_address, int64_t begin, int64_t end, int worker) {
  const attention_job *job = job_address;
  for (int64_t task = begin; task < end; task++) {
    block b = block_at(job, task / job->blocks, task % job->blocks, worker);
    compute_weights(&b);
    multiply(&b, starting_at(output(&b, 0), b.first, 0), transposed(row_major(b.weights, BLOCK)),
             input(&b, VALUE), b.queries, job->value_depth, b.keys, false);
  }
}

static void compute_score_grads(const block *b) {
  const real *restrict weights = b->weights;
  real *restrict grads = b->score_grads;
  real scale = (real)b->job->command->attrs.attention.scale;
  pair_up(b, grads, input(b, VALUE), input(b, SEED), b->job->value_depth);
  vec expected[BLOCK / LANES] = {{0}};
  for (int64_t i = 0; i < b->keys * BLOCK; i += BLOCK) {
    for (int64_t v = 0; v < BLOCK / LANES; v++)
      expected[v] += vec_load(weights + i + v * LANES) * vec_load(grads + i + v * LANES);
  }
  for (int64_t i = 0; i < b->keys * BLOCK; i += BLOCK) {
    for (int64_t v = 0; v < BLOCK / LANES; v++) {
      real *grad = grads + i + v * LANES;
      vec_store(grad, vec_load(weights + i + v * LANES) * (vec_load(grad) - expected[v]) * scale);
    }
  }
}

static void clear_rows(matrix m, int64_t first, int64_t end, int64_t columns) {
  for (int64_t row = first; row < end; row++)
    memset((real *)starting_at(m, row, 0).data, 0, (size_t)columns * sizeof(real));
}

/* The last block sees the most keys, so it goes first and the others add to what it wrote. */
static void backward_heads(const void *job_address, int64_t begin, int64_t end, int worker) {
  const attention_job *job = job_address;
  for (int64_t head = begin; head < end; head++) {
    for (int64_t number = job->blocks - 1; number >= 0; number--) {
      block b = block_at(job, head, number, worker);
      bool adds = number < job->blocks - 1;
      compute_weights(&b);
      compute_score_grads(&b);
      matrix weights = row_major(b.weights, BLOCK), grads = row_major(b.score_grads, BLOCK);
      multiply(&b, starting_at(output(&b, QUERY), b.first, 0), transposed(grads), input(&b, KEY),
               b.queries, job->depth, b.keys, false);
      multiply(&b, output(&b, KEY), grads, starting_at(input(&b, QUERY), b.first, 0), b.keys,
               job->depth, b.queries, adds);
      multiply(&b, output(&b, VALUE), weights, starting_at(input(&b, SEED), b.first, 0), b.keys,
               job->value_depth, b.queries, adds);
      if (adds) continue;
      clear_rows(output(&b, KEY), b.keys, job->keys, job->depth);
      clear_rows(output(&b, VALUE), b.keys, job->keys, job->value_depth);
    }
  }
}

static void run_attention(const cn_command *command, cn_workspace *workspace, cn_task *task,
                          bool whole_heads) {
  const cn_view *query = &command->in[QUERY], *value = &command->in[VALUE];
  int last = query->rank - 1;
  attention_job job = {.command = command,
                       .queries = query->shape[last - 1],
                       .keys = value->shape[last - 1],
                       .depth = query->shape[last],
                       .value_depth = value->shape[last]};
  job.heads = query->numel / (job.queries * job.depth);
  job.blocks = cn_ceil_div(job.queries, BLOCK);
  int64_t tasks = whole_heads ? job.heads : job.heads * job.blocks;
  int64_t grain = cn_grain(job.keys * BLOCK * 4 * (whole_heads ? job.blocks : 1));
  int64_t longest = cn_max(cn_max(job.keys, BLOCK), widest(&job));
  int64_t reals = (2 * job.keys + widest(&job)) * BLOCK +
                  gemm_scratch_reals(cn_max(widest(&job), BLOCK), longest);
  job.scratch =
      cn_borrow_scratch(workspace, cn_ceil_div(tasks, grain), (size_t)reals * sizeof(real));
  if (job.scratch.memory) cn_parallel_on(job.scratch.workers, tasks, grain, task, &job);
}

void VARIANT(attention)(const cn_command *command, cn_workspace *workspace) {
  run_attention(command, workspace, attend_blocks, false);
}

void VARIANT(attention_backward)(const cn_command *command, cn_workspace *workspace) {
  run_attention(command, workspace, backward_heads, true);
}
