/* Recurrent layers, both ways. The states are cut into pieces, each a band of samples and a range
 * of units. A piece packs its columns of the weights once, and keeps them in its core's cache. */
#include "cpu/kernels/nn/recurrence.h"

#include "cpu/kernels/products/gemv.h"
#include "cpu/kernels/products/pack.h"

enum {
  /* Multiplications that take a few microseconds. */
  LEAST_PIECE_WORK = 1 << 17,
  /* Every strip of rows reads one gate's panels again, so they must stay in L2. */
  MOST_PANEL_REALS = (256 << 10) / sizeof(real),
  /* Each thread can keep all of the weights in its own cache. */
  SMALL_WEIGHT_REALS = (VEC_BYTES == 64 ? 768 << 10 : 400 << 10) / sizeof(real),
  /* This many rows, over all the steps, repay a piece's own copy of the weights. */
  ROWS_PER_COPY = 12,
  FEWEST_BAND_ROWS = 4,
  /* Reading a weight takes as long as multiplying this many samples by it. */
  READING_COST = 12,
};

typedef struct recurrence_job {
  const cn_command *command;
  cn_recurrence layer;
  bool backward, has_totals;
  const cn_pair_kernel *rounding;
  int64_t first_turn, end_turn;
  int64_t band_rows, bands, range_units, ranges;
  /* A sequence has panels for each piece, and a single step scratch memory for each worker. */
  real *panels;
  int64_t piece_reals;
  cn_scratch scratch;
} recurrence_job;

/* ---- Products */

static gemm_problem problem_of(const recurrence_job *job, const cn_turn_product *product,
                               piece at) {
  matrix weight = job->backward ? row_major(product->weight, job->layer.size)
                                : transposed(row_major(product->weight, product->depth));
  return (gemm_problem){.m = at.rows,
                        .n = at.units,
                        .k = product->depth,
                        .a = row_major(address_in(product->in, at.row, 0), product->in.stride),
                        .b = starting_at(weight, 0, at.unit),
                        .c = address_in(product->out, at.row, at.unit),
                        .c_stride = product->out.stride,
                        .bias = product->bias ? (const real *)product->bias + at.unit : NULL,
                        .accumulate = product->accumulates,
                        .rounding = job->rounding};
}

static void multiply_once(const recurrence_job *job, const cn_turn *turn, piece at, real *scratch) {
  for (int i = 0; i < turn->product_count; i++) {
    gemm_problem problem = problem_of(job, &turn->products[i], at);
    if (job->layer.batch == 1) {
      gemv(&problem, true, scratch);
    } else {
      gemm(&problem, scratch);
    }
  }
}

static void multiply_packed(const recurrence_job *job, const cn_turn *turn, piece at, real *panels,
                            bool packs) {
  for (int i = 0; i < turn->product_count; i++) {
    const cn_turn_product *product = &turn->products[i];
    gemm_problem whole = problem_of(job, product, at);
    if (packs) gemm_pack_b(&whole, panels);
    for (int64_t row = 0; row < at.rows; row += A_BLOCK_ROWS) {
      piece block = {at.row + row, cn_min(A_BLOCK_ROWS, at.rows - row), at.unit, at.units};
      gemm_problem problem = problem_of(job, product, block);
      gemm_packed(&problem, NULL, panels);
    }
    panels += packed_b_reals(at.units, product->depth, job->rounding);
  }
}

/* ---- Threads */

/* A thread gets the same units at every step, so its rows of the totals stay in its cache. */
static piece rows_of_totals(const recurrence_job *job, int64_t index) {
  int64_t size = job->layer.size;
  int64_t each = cn_round_up(cn_ceil_div(size, job->bands * job->ranges), LANES);
  return (piece){0, job->layer.batch, index * each, cn_min(each, size - index * each)};
}

static void run_pieces(const void *job_address, int64_t begin, int64_t end, int worker) {
  const recurrence_job *job = job_address;
  for (int64_t index = begin; index < end; index++) {
    piece at = {.row = index % job->bands * job->band_rows,
                .unit = index / job->bands * job->range_units};
    at.rows = cn_min(job->band_rows, job->layer.batch - at.row);
    at.units = cn_min(job->range_units, job->layer.size - at.unit);
    for (int64_t number = job->first_turn; number < job->end_turn; number++) {
      cn_turn turn;
      cn_plan_turn(&turn, job->command, number);
      if (job->panels) {
        bool has_first_products = number == (job->backward ? 1 : 0);
        multiply_packed(job, &turn, at, job->panels + index * job->piece_reals, has_first_products);
      } else {
        multiply_once(job, &turn, at, cn_scratch_of(&job->scratch, worker));
      }
      if (turn.has_formula) {
        apply_gates(&turn, at, job->layer.cell, job->backward);
      } else if (job->has_totals) {
        add_to_totals(job->command, rows_of_totals(job, index),
                      cn_scratch_of(&job->scratch, worker));
      }
    }
  }
}

static int64_t worthwhile_pieces(double multiplications) {
  return (int64_t)fmin(cn_thread_count(), fmax(multiplications / LEAST_PIECE_WORK, 1));
}

/* Samples are independent, so pieces that have all the units never wait for each other. But each
 * then reads all the weights at every step. No result depends on the cut, as long as ranges are
 * whole vectors. `depth` is that of all a turn's products, and `deepest` that of one. */
static void cut_into_pieces(recurrence_job *job, int64_t depth, int64_t deepest) {
  const cn_recurrence *layer = &job->layer;
  int64_t weights = depth * layer->size;
  double turn_work = (double)weights * (double)cn_max(layer->batch, READING_COST);
  int64_t bands = worthwhile_pieces(turn_work * (double)layer->steps);
  int64_t ranges = 1, rows = layer->batch / bands;
  if (weights > SMALL_WEIGHT_REALS || rows < FEWEST_BAND_ROWS ||
      rows * layer->steps < ROWS_PER_COPY) {
    int64_t pieces = worthwhile_pieces(turn_work);
    int64_t widest_tile = HAS_DOUBLE_TILES ? 2 * TILE_COLUMNS : TILE_COLUMNS;
    int64_t least = cn_round_up(cn_ceil_div(deepest * layer->size, MOST_PANEL_REALS), pieces);
    ranges = cn_min(least, cn_ceil_div(layer->size, widest_tile));
    bands = cn_clamp(pieces / ranges, 1, cn_ceil_div(layer->batch, FEWEST_BAND_ROWS));
  }
  job->range_units =
      cn_round_up(cn_ceil_div(layer->size, ranges), job->rounding ? CN_PAIR_PANEL : LANES);
  job->ranges = cn_ceil_div(layer->size, job->range_units);
  job->band_rows = cn_round_up(cn_ceil_div(layer->batch, bands), job->rounding ? CN_PAIR_UNIT : 1);
  job->bands = cn_ceil_div(layer->batch, job->band_rows);
}

static int64_t single_step_scratch_reals(const recurrence_job *job, int64_t deepest) {
  int64_t widest = cn_max(job->layer.size, job->layer.features);
  int64_t for_totals = job->has_totals ? gemm_scratch_reals(widest, job->layer.batch) : 0;
  return cn_max(cn_max(gemm_scratch_reals(job->range_units, deepest), for_totals), widest);
}

void VARIANT(recurrence)(const cn_command *command, cn_workspace *workspace) {
  recurrence_job job = {command, command->attrs.recurrence, command->kind != CN_RECURRENCE};
  job.has_totals = job.backward && cn_plan_param_sum(command, CN_WEIGHT_IH, 0).x;
  int64_t turns = cn_turn_count(command), depth = 0, deepest = 0;
  cn_turn last;
  cn_plan_turn(&last, command, turns - 1);
  for (int i = 0; i < last.product_count; i++) {
    depth += last.products[i].depth;
    deepest = cn_max(deepest, last.products[i].depth);
  }
  job.rounding = rounding_for(autocast_kernel(command), job.layer.batch, job.layer.size, deepest);
  cut_into_pieces(&job, depth, deepest);

  int64_t pieces = job.bands * job.ranges;
  int workers = cn_thread_count();
  if (job.layer.steps > 1) {
    for (int i = 0; i < last.product_count; i++)
      job.piece_reals += packed_b_reals(job.range_units, last.products[i].depth, job.rounding);
    job.panels = borrow_reals(workspace, pieces * job.piece_reals);
    if (!job.panels) return;
  } else {
    int64_t reals = single_step_scratch_reals(&job, deepest);
    job.scratch = cn_borrow_scratch(workspace, pieces, (size_t)reals * sizeof(real));
    if (!job.scratch.memory) return;
    workers = job.scratch.workers;
  }

  /* A product reads all the units of the turn before, and a total all the samples. The pool's own
   * wait is the barrier, so no thread ever waits for one that has not begun. */
  int64_t turns_at_once = job.ranges == 1 && !job.has_totals ? turns : 1;
  if (job.ranges == 1) cn_note_path(CN_PATH_WHOLE_ROWS);
  for (; job.end_turn < turns; job.first_turn = job.end_turn) {
    job.end_turn += turns_at_once;
    cn_parallel_on(workers, pieces, 1, run_pieces, &job);
  }
}

void VARIANT(recurrence_backward)(const cn_command *command, cn_workspace *workspace) {
  VARIANT(recurrence)(command, workspace);
}
