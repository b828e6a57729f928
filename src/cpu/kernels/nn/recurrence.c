/* Recurrent layers, both ways. The states are cut into pieces, each a band of samples and a range
 * of units. A piece packs its columns of the weights once, and keeps them in its core's cache. */
#include "device/recurrence.h"

#include "cpu/kernels/products/gemv.h"
#include "cpu/kernels/products/pack.h"
#include "cpu/kernels/simd/real_math.h"
#include "device/erfinv.h"

#include "device/elementwise_math.h"

#include "device/recurrence_math.h"

enum {
  /* Multiplications that take a few microseconds. */
  LEAST_PIECE_WORK = 1 << 17,
  /* Every strip of rows reads one gate's panels again, so they must stay in L2. */
  MOST_PANEL_REALS = (256 << 10) / sizeof(real),
  /* Each thread can keep all of the weights in its own cache. */
  SMALL_WEIGHT_REALS = (VEC_BYTES == 64 ? 768 << 10 : 400 << 10) / sizeof(real),
  /* This many rows, over all the steps, repay a piece's own copy of the weights. */
  ROWS_PER_COPY = 96,
  FEWEST_BAND_ROWS = 4,
  /* So few samples stay in L1, and do not repay packing what they meet. */
  MOST_UNPACKED_ROWS = 48,
};

typedef struct piece {
  int64_t row, rows, unit, units;
} piece;

typedef struct recurrence_job {
  const cn_command *command;
  cn_recurrence layer;
  bool backward;
  int64_t first_turn, end_turn;
  int64_t band_rows, bands, range_units, ranges;
  /* A sequence has panels for each piece, and a single step scratch memory for each worker. */
  real *panels;
  int64_t piece_reals;
  cn_scratch scratch;
} recurrence_job;

CN_SHARED real *address_in(cn_rows rows, int64_t row, int64_t unit) {
  return (real *)rows.data + row * rows.stride + unit;
}

/* ---- Formulas */

/* Each of a unit's values, for a vector of units. */
typedef struct unit_vectors {
  _Alignas(VEC_BYTES) real of[CN_UNIT_VALUES][LANES];
} unit_vectors;

CN_SHARED void copy_lanes(real *to, const real *from, int64_t count) {
  if (count == LANES) {
    vec_store(to, vec_load(from));
  } else {
    memcpy(to, from, (size_t)count * sizeof(real));
  }
}

/* A short vector is padded, since scalar code would cost more than the rest of its row. */
CN_SHARED void apply_formula(const cn_turn *turn, piece at, cn_cell cell, bool backward) {
  unit_vectors in = {0}, out;
  for (int64_t row = at.row; row < at.row + at.rows; row++) {
    for (int64_t unit = at.unit; unit < at.unit + at.units; unit += LANES) {
      int64_t count = cn_min(LANES, at.unit + at.units - unit);
#pragma GCC unroll 8
      for (int i = 0; i < CN_UNIT_VALUES; i++) {
        if (!turn->in[i].data) continue;
        copy_lanes(in.of[i], address_in(turn->in[i], row, unit), count);
        __builtin_prefetch(address_in(turn->in[i], row + 1, unit));
      }
#pragma GCC unroll 1
      for (int lane = 0; lane < LANES; lane++) {
        real given[CN_UNIT_VALUES], made[CN_UNIT_VALUES] = {0};
        for (int i = 0; i < CN_UNIT_VALUES; i++) given[i] = in.of[i][lane];
        backward ? unit_backward(cell, given, made) : unit_forward(cell, given, made);
        for (int i = 0; i < CN_UNIT_VALUES; i++) out.of[i][lane] = made[i];
      }
#pragma GCC unroll 8
      for (int i = 0; i < CN_UNIT_VALUES; i++) {
        if (!turn->out[i].data) continue;
        copy_lanes(address_in(turn->out[i], row, unit), out.of[i], count);
        __builtin_prefetch(address_in(turn->out[i], row + 1, unit), 1);
      }
    }
  }
}

/* The cell and the direction are constants in each, so that the loop over lanes vectorizes. */
#define FORMULAS(name, cell)                                      \
  static void name##_forward_in(const cn_turn *turn, piece at) {  \
    apply_formula(turn, at, cell, false);                         \
  }                                                               \
  static void name##_backward_in(const cn_turn *turn, piece at) { \
    apply_formula(turn, at, cell, true);                          \
  }
FORMULAS(gru, CN_CELL_GRU)
FORMULAS(lstm, CN_CELL_LSTM)
FORMULAS(lstm_memory, CN_CELL_LSTM_MEMORY)
FORMULAS(lstm_output, CN_CELL_LSTM_OUTPUT)

static void (*const formulas[][2])(const cn_turn *, piece) = {
    [CN_CELL_GRU] = {gru_forward_in, gru_backward_in},
    [CN_CELL_LSTM] = {lstm_forward_in, lstm_backward_in},
    [CN_CELL_LSTM_MEMORY] = {lstm_memory_forward_in, lstm_memory_backward_in},
    [CN_CELL_LSTM_OUTPUT] = {lstm_output_forward_in, lstm_output_backward_in},
};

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
                        .accumulate = product->accumulates};
}

static void multiply_once(const recurrence_job *job, const cn_turn *turn, piece at, real *scratch) {
  for (int i = 0; i < turn->product_count; i++) {
    gemm_problem problem = problem_of(job, &turn->products[i], at);
    if (job->layer.batch == 1) {
      gemv(&problem, true, scratch);
    } else {
      problem.in_cache = job->backward && at.rows <= MOST_UNPACKED_ROWS;
      gemm(&problem, scratch);
    }
  }
}

static void multiply_packed(const recurrence_job *job, const cn_turn *turn, piece at, real *panels,
                            bool packs) {
  for (int i = 0; i < turn->product_count; i++) {
    const cn_turn_product *product = &turn->products[i];
    if (packs) pack_panels(panels, problem_of(job, product, at).b, product->depth, at.units);
    for (int64_t row = 0; row < at.rows; row += A_BLOCK_ROWS) {
      piece block = {at.row + row, cn_min(A_BLOCK_ROWS, at.rows - row), at.unit, at.units};
      gemm_problem problem = problem_of(job, product, block);
      gemm_packed(&problem, NULL, panels);
    }
    panels += product->depth * cn_round_up(at.units, TILE_COLUMNS);
  }
}

/* ---- Threads */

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
      if (turn.has_formula) formulas[job->layer.cell][job->backward](&turn, at);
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
  int64_t weights = depth * layer->size, vectors = cn_ceil_div(layer->size, LANES);
  double turn_work = (double)weights * (double)layer->batch;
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
  job->range_units = cn_ceil_div(vectors, ranges) * LANES;
  job->ranges = cn_ceil_div(layer->size, job->range_units);
  job->band_rows = cn_ceil_div(layer->batch, bands);
  job->bands = cn_ceil_div(layer->batch, job->band_rows);
}

void VARIANT(recurrence)(const cn_command *command, cn_workspace *workspace) {
  recurrence_job job = {command, command->attrs.recurrence, command->kind != CN_RECURRENCE};
  int64_t turns = cn_turn_count(command), depth = 0, deepest = 0;
  cn_turn last;
  cn_plan_turn(&last, command, turns - 1);
  for (int i = 0; i < last.product_count; i++) {
    depth += last.products[i].depth;
    deepest = cn_max(deepest, last.products[i].depth);
  }
  cut_into_pieces(&job, depth, deepest);

  int64_t pieces = job.bands * job.ranges;
  int workers = cn_thread_count();
  if (job.layer.steps > 1) {
    job.piece_reals = depth * cn_round_up(job.range_units, TILE_COLUMNS);
    job.panels = borrow_reals(workspace, pieces * job.piece_reals);
    if (!job.panels) return;
  } else {
    int64_t reals = cn_max(gemm_scratch_reals(job.range_units, deepest), deepest);
    job.scratch = cn_borrow_scratch(workspace, pieces, (size_t)reals * sizeof(real));
    if (!job.scratch.memory) return;
    workers = job.scratch.workers;
  }

  /* A product reads all the units of the turn before, so the pool's own wait is the barrier. */
  int64_t turns_at_once = job.ranges == 1 ? turns : 1;
  if (job.ranges == 1) cn_note_path(CN_PATH_WHOLE_ROWS);
  for (; job.end_turn < turns; job.first_turn = job.end_turn) {
    job.end_turn += turns_at_once;
    cn_parallel_on(workers, pieces, 1, run_pieces, &job);
  }
}

/* ---- The parameters' gradients, for one step */

static void add_to_bias(const cn_param_sum *sum, piece at, real *restrict scratch) {
  memset(scratch, 0, (size_t)at.units * sizeof(real));
  for (int64_t row = 0; row < at.rows; row++) {
    const real *grad = address_in(sum->grad, row, at.unit);
    for (int64_t i = 0; i < at.units; i++) scratch[i] += grad[i];
  }
  for (int64_t i = 0; i < at.units; i++) ((real *)sum->total)[at.unit + i] += scratch[i];
}

static void add_to_weight(const cn_param_sum *sum, piece at, packed_b *kept, real *scratch) {
  gemm(&(gemm_problem){.m = at.units,
                       .n = sum->columns,
                       .k = at.rows,
                       .a = transposed(
                           row_major(address_in(sum->grad, 0, at.unit), sum->grad.stride)),
                       .b = row_major(sum->x, sum->columns),
                       .c = (real *)sum->total + at.unit * sum->columns,
                       .c_stride = sum->columns,
                       .accumulate = true,
                       .in_cache = at.rows <= MOST_UNPACKED_ROWS,
                       .kept = kept},
       scratch);
}

/* A thread gets the same units at every step, so its rows of the totals stay in its cache. */
static void add_to_totals(const void *job_address, int64_t begin, int64_t end, int worker) {
  const recurrence_job *job = job_address;
  piece at = {0, job->layer.batch, begin, end - begin};
  real *scratch = cn_scratch_of(&job->scratch, worker);
  for (int param = 0; param < CN_BLOCK_PARAMS; param++) {
    packed_b kept = {0};
    for (int gate = 0; gate < cn_gate_count(job->layer.cell); gate++) {
      cn_param_sum sum = cn_plan_param_sum(job->command, param, gate);
      if (sum.total)
        sum.x ? add_to_weight(&sum, at, &kept, scratch) : add_to_bias(&sum, at, scratch);
    }
  }
}

void VARIANT(recurrence_backward)(const cn_command *command, cn_workspace *workspace) {
  VARIANT(recurrence)(command, workspace);
  if (!cn_plan_param_sum(command, CN_WEIGHT_IH, 0).x || workspace->error->code != CN_OK) return;
  recurrence_job job = {command, command->attrs.recurrence};
  int64_t size = job.layer.size, batch = job.layer.batch;
  int64_t pieces = worthwhile_pieces((double)(size * (size + job.layer.features)) * (double)batch);
  int64_t reals = cn_max(gemm_scratch_reals(cn_max(size, job.layer.features), batch), size);
  job.scratch = cn_borrow_scratch(workspace, pieces, (size_t)reals * sizeof(real));
  if (!job.scratch.memory) return;
  int64_t units = cn_round_up(cn_ceil_div(size, pieces), LANES);
  cn_parallel_on(job.scratch.workers, size, units, add_to_totals, &job);
}
