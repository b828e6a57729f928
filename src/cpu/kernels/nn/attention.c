/* Attention, one block of queries at a time, so that no score matrix is ever whole.
 *
 * A block's scores are held transposed, as [keys, BLOCK]. Each query is then one SIMD lane, and
 * softmax needs no sums across lanes. The backward pass computes the weights, and what dropout kept
 * of them, again.
 */
#include "cpu/kernels/create/uniform.h"
#include "cpu/kernels/nn/attention_rows.h"
#include "cpu/kernels/products/gemm.h"
#include "cpu/kernels/simd/real_math.h"
#include "cpu/kernels/simd/transpose.h"

#define HALF TILE_COLUMNS
#define BLOCK (2 * HALF)

typedef struct attention_job {
  const cn_command *command;
  int64_t heads, queries, keys, depth, value_depth, blocks;
  cn_scratch scratch;
} attention_job;

typedef struct block {
  const attention_job *job;
  int64_t head, first, queries;
  /* Under a causal mask, the later keys are skipped altogether, and the first half of the queries
   * sees only the `early_keys`. */
  int64_t keys, early_keys;
  real *weights, *score_grads, *draws, *columns, *gemm_scratch;
} block;

static int64_t widest(const attention_job *job) {
  return cn_max(job->depth, job->value_depth);
}

/* A query's draws start and end anywhere within a Philox block, so their row has margins. */
static int64_t padded_keys(const attention_job *job) {
  return job->keys + 2 * (int64_t)PER_BLOCK;
}

static int64_t draw_reals(const attention_job *job) {
  return job->command->attrs.attention.dropout.is_on ? job->keys * BLOCK : 0;
}

static block block_at(const attention_job *job, int64_t head, int64_t number, int worker) {
  block b = {.job = job, .head = head, .first = number * BLOCK};
  b.queries = cn_min(BLOCK, job->queries - b.first);
  /* A product needs a term, so queries that see nothing still get one key, which is hidden. */
  const cn_attending *attending = &job->command->attrs.attention;
  b.keys = cn_max(cn_keys_seen(attending, b.first + b.queries, job->keys), 1);
  b.early_keys = cn_max(cn_keys_seen(attending, b.first + HALF, b.keys), 1);
  b.weights = cn_scratch_of(&job->scratch, worker);
  b.score_grads = b.weights + job->keys * BLOCK;
  b.draws = b.score_grads + padded_keys(job) * BLOCK;
  b.columns = b.draws + draw_reals(job);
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
  problem.rounding = rounding_for(autocast_kernel(b->job->command), m, n, k);
  gemm(&problem, b->gemm_scratch);
}

/* The half of the block that starts at query `half`, which is 0 or HALF, sees this many keys. */
static int64_t keys_seen(const block *b, int64_t half) {
  return half == 0 ? b->early_keys : b->keys;
}

/* out [keys, BLOCK] = per_key * transpose(this block's rows of per_query) * scale */
static void pair_up(const block *b, real *out, matrix per_key, matrix per_query, int64_t depth,
                    real scale) {
  if (b->queries < BLOCK) memset(b->columns, 0, (size_t)(depth * BLOCK) * sizeof(real));
  transpose_block(b->columns, BLOCK, starting_at(per_query, b->first, 0).data, per_query.row_stride,
                  b->queries, depth);
  for (int64_t i = 0; i < depth * BLOCK; i++) b->columns[i] *= scale;
  matrix pairs = row_major(out, BLOCK), columns = row_major(b->columns, BLOCK);
  int64_t early = b->early_keys;
  multiply(b, pairs, per_key, columns, early, cn_round_up(b->queries, HALF), depth, false);
  if (early == b->keys) return;
  multiply(b, starting_at(pairs, early, HALF), starting_at(per_key, early, 0),
           starting_at(columns, 0, HALF), b->keys - early, HALF, depth, false);
}

/* This block's rows of out = transpose(pairs) * per_key */
static void sum_over_keys(const block *b, matrix out, const real *pairs, matrix per_key,
                          int64_t depth) {
  for (int64_t half = 0; half < b->queries; half += HALF) {
    multiply(b, starting_at(out, b->first + half, 0), transposed(row_major(pairs + half, BLOCK)),
             per_key, cn_min(HALF, b->queries - half), depth, keys_seen(b, half), false);
  }
}

/* out = pairs * this block's rows of per_query */
static void sum_over_queries(const block *b, matrix out, const real *pairs, matrix per_query,
                             int64_t depth, bool accumulate) {
  int64_t early = b->early_keys;
  multiply(b, out, row_major(pairs, BLOCK), starting_at(per_query, b->first, 0), early, depth,
           b->queries, accumulate);
  if (early == b->keys) return;
  multiply(b, starting_at(out, early, 0), starting_at(row_major(pairs, BLOCK), early, HALF),
           starting_at(per_query, b->first + HALF, 0), b->keys - early, depth, b->queries - HALF,
           accumulate);
}

/* Adds the bias, or applies the mask. Unless all queries share one row of it, this block's part is
 * first laid out as the scores are, where the score_grads will go. */
static void amend_scores(const block *b, int which) {
  const cn_view *view = &b->job->command->in[which];
  int64_t query_stride = view->strides[view->rank - 2], key_stride = view->strides[view->rank - 1];
  const real *given =
      (const real *)view->data + cn_batch_offset(view, b->head) + b->first * query_stride;
  real *pairs = b->score_grads;
  if (query_stride != 0) {
    if (b->queries < BLOCK) memset(pairs, 0, (size_t)(b->keys * BLOCK) * sizeof(real));
    if (key_stride == 1) transpose_block(pairs, BLOCK, given, query_stride, b->queries, b->keys);
    for (int64_t key = 0; key_stride != 1 && key < b->keys; key++) {
      for (int64_t query = 0; query < b->queries; query++)
        pairs[key * BLOCK + query] = given[query * query_stride + key * key_stride];
    }
  }
  vec_mask inverts = (vec_mask){0} - (int)b->job->command->attrs.attention.mask_keeps;
  for (int64_t key = 0; key < b->keys; key++) {
    int64_t end = cn_round_up(b->queries, HALF);
    for (int64_t query = key < b->early_keys ? 0 : HALF; query < end; query += LANES) {
      real *at = b->weights + key * BLOCK + query;
      vec term = query_stride == 0 ? vec_splat(given[key * key_stride])
                                   : vec_load(pairs + key * BLOCK + query);
      vec_store(at, which == CN_SCORE_BIAS
                        ? vec_load(at) + term
                        : vec_select((term != 0) ^ inverts, vec_splat(-INFINITY), vec_load(at)));
    }
  }
}

/* For half a block, whose first query sees the keys up to `first`. */
static void hide_future(real *scores, int64_t first, int64_t keys) {
  vec lanes;
  for (int lane = 0; lane < LANES; lane++) lanes[lane] = (real)lane;
  for (int64_t key = cn_max(first + 1, 0); key < keys; key++) {
    for (int64_t query = 0; query < HALF; query += LANES) {
      real *at = scores + key * BLOCK + query;
      vec_mask hidden = lanes < (real)(key - first - query);
      vec_store(at, vec_select(hidden, vec_splat(-INFINITY), vec_load(at)));
    }
  }
}

/* Softmax over the keys, for half a block. */
static void scores_to_weights(real *restrict weights, int64_t keys) {
  vec highest[2] = {vec_splat(-INFINITY), vec_splat(-INFINITY)};
  for (int64_t key = 0; key < keys; key++) {
    for (int v = 0; v < 2; v++)
      highest[v] = vec_larger(vec_load(weights + key * BLOCK + v * LANES), highest[v]);
  }
  real peaks[HALF], totals[HALF] = {0};
  for (int v = 0; v < 2; v++)
    vec_store(peaks + v * LANES, vec_select(highest[v] == -INFINITY, (vec){0}, highest[v]));
  for (int64_t key = 0; key < keys; key++) {
#pragma GCC unroll 1
    for (int64_t query = 0; query < HALF; query++) {
      real weight = cn_exp_nonpositive(weights[key * BLOCK + query] - peaks[query]);
      weights[key * BLOCK + query] = weight;
      totals[query] += weight;
    }
  }
  vec shares[2];
  for (int v = 0; v < 2; v++) {
    vec total = vec_load(totals + v * LANES);
    shares[v] = vec_select(total == 0, (vec){0}, 1 / total);
  }
  for (real *line = weights; line < weights + keys * BLOCK; line += BLOCK) {
    for (int v = 0; v < 2; v++) vec_store(line + v * LANES, vec_load(line + v * LANES) * shares[v]);
  }
}

/* The uniform number for each weight. They are drawn by rows, where the score_grads will go. */
static void draw_for_dropout(const block *b) {
  const attention_job *job = b->job;
  real *rows = b->score_grads + PER_BLOCK;
  for (int64_t query = 0; query < b->queries; query++) {
    int64_t first = (b->head * job->queries + b->first + query) * job->keys;
    draw_uniform(rows + query * padded_keys(job) - first % PER_BLOCK,
                 job->command->attrs.attention.dropout.key, first / PER_BLOCK,
                 cn_ceil_div(first % PER_BLOCK + b->keys, PER_BLOCK));
  }
  if (b->queries < BLOCK) memset(b->draws, 0, (size_t)(b->keys * BLOCK) * sizeof(real));
  transpose_block(b->draws, BLOCK, rows, padded_keys(job), b->queries, b->keys);
}

static void drop(const block *b, real *pairs) {
  const cn_dropping *dropout = &b->job->command->attrs.attention.dropout;
  if (!dropout->is_on) return;
  vec keep = vec_splat((real)dropout->keep), gain = vec_splat((real)dropout->gain);
  for (int64_t query = 0; query < b->queries; query += LANES) {
    int64_t end = keys_seen(b, query / HALF * HALF) * BLOCK;
    for (int64_t i = query; i < end; i += BLOCK) {
      vec factor = vec_select(vec_load(b->draws + i) < keep, gain, (vec){0});
      vec_store(pairs + i, vec_load(pairs + i) * factor);
    }
  }
}

static void compute_weights(const block *b) {
  const cn_command *command = b->job->command;
  const cn_attending *attending = &command->attrs.attention;
  pair_up(b, b->weights, input(b, CN_KEY), input(b, CN_QUERY), b->job->depth,
          (real)attending->scale);
  if (command->in[CN_SCORE_BIAS].present) amend_scores(b, CN_SCORE_BIAS);
  if (command->in[CN_SCORE_MASK].present) amend_scores(b, CN_SCORE_MASK);
  for (int64_t half = 0; half < b->queries; half += HALF) {
    if (attending->causal)
      hide_future(b->weights + half, b->first + half + attending->diagonal, keys_seen(b, half));
    scores_to_weights(b->weights + half, keys_seen(b, half));
  }
  if (attending->dropout.is_on) draw_for_dropout(b);
}

static void attend_blocks(const void *job_address, int64_t begin, int64_t end, int worker) {
  const attention_job *job = job_address;
  for (int64_t task = begin; task < end; task++) {
    block b = block_at(job, task / job->blocks, task % job->blocks, worker);
    compute_weights(&b);
    drop(&b, b.weights);
    sum_over_keys(&b, output(&b, 0), b.weights, input(&b, CN_VALUE), job->value_depth);
  }
}

/* The gradients for the scores, times `scale`. */
static void compute_score_grads(const block *b, real scale) {
  pair_up(b, b->score_grads, input(b, CN_VALUE), input(b, CN_ATTENDED_GRAD), b->job->value_depth,
          scale);
  drop(b, b->score_grads);
  for (int64_t half = 0; half < b->queries; half += HALF) {
    const real *weights = b->weights + half;
    real *grads = b->score_grads + half;
    int64_t end = keys_seen(b, half) * BLOCK;
    vec expected[2] = {{0}};
    for (int64_t i = 0; i < end; i += BLOCK) {
      for (int64_t v = 0; v < 2; v++)
        expected[v] += vec_load(weights + i + v * LANES) * vec_load(grads + i + v * LANES);
    }
    for (int64_t i = 0; i < end; i += BLOCK) {
      for (int64_t v = 0; v < 2; v++) {
        real *grad = grads + i + v * LANES;
        vec_store(grad, vec_load(weights + i + v * LANES) * (vec_load(grad) - expected[v]));
      }
    }
  }
}

/* The gradients for the products of queries and keys. The bias's are those before scaling. */
static void compute_product_grads(const block *b) {
  const attention_job *job = b->job;
  real scale = (real)job->command->attrs.attention.scale;
  bool gives_bias = job->command->out[CN_SCORE_BIAS].present;
  compute_score_grads(b, gives_bias ? 1 : scale);
  for (int64_t half = 0; gives_bias && half < b->queries; half += HALF) {
    int64_t queries = cn_min(HALF, b->queries - half), keys = keys_seen(b, half);
    real *rows = (real *)starting_at(output(b, CN_SCORE_BIAS), b->first + half, 0).data;
    if (keys < job->keys) memset(rows, 0, (size_t)(queries * job->keys) * sizeof(real));
    transpose_block(rows, job->keys, b->score_grads + half, BLOCK, keys, queries);
    for (real *line = b->score_grads + half; line < b->score_grads + keys * BLOCK; line += BLOCK) {
      for (int64_t query = 0; query < HALF; query++) line[query] *= scale;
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
      compute_product_grads(&b);
      drop(&b, b.weights);
      sum_over_keys(&b, output(&b, CN_QUERY), b.score_grads, input(&b, CN_KEY), job->depth);
      sum_over_queries(&b, output(&b, CN_KEY), b.score_grads, input(&b, CN_QUERY), job->depth,
                       adds);
      sum_over_queries(&b, output(&b, CN_VALUE), b.weights, input(&b, CN_ATTENDED_GRAD),
                       job->value_depth, adds);
      if (adds) continue;
      clear_rows(output(&b, CN_KEY), b.keys, job->keys, job->depth);
      clear_rows(output(&b, CN_VALUE), b.keys, job->keys, job->value_depth);
    }
  }
}

static void run_attention(const cn_command *command, cn_workspace *workspace, cn_task *task,
                          bool whole_heads) {
  const cn_view *query = &command->in[CN_QUERY], *value = &command->in[CN_VALUE];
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
  int64_t reals = (job.keys + padded_keys(&job) + widest(&job)) * BLOCK + draw_reals(&job) +
                  gemm_scratch_reals(cn_max(widest(&job), BLOCK), longest);
  job.scratch =
      cn_borrow_scratch(workspace, cn_ceil_div(tasks, grain), (size_t)reals * sizeof(real));
  if (job.scratch.memory) cn_parallel_on(job.scratch.workers, tasks, grain, task, &job);
}

void VARIANT(attention)(const cn_command *command, cn_workspace *workspace) {
  if (suits_rows(command)) {
    attend_by_rows(command, workspace);
  } else {
    run_attention(command, workspace, attend_blocks, false);
  }
}

void VARIANT(attention_backward)(const cn_command *command, cn_workspace *workspace) {
  run_attention(command, workspace, backward_heads, true);
}
