/* Sums, products, extremes and their positions, along the middle of [outer, size, inner]. */
#include "cpu/kernels/simd/vec.h"

enum {
  COLUMN_BLOCK = 1024,
  /* Rows summed as reals before they join a column's total, which is a double. */
  ROW_RUN = 64,
  /* With fewer independent pieces than this, the reduced dimension is split too. */
  ENOUGH_TASKS = 16
};

typedef struct reduce_job {
  const real *in;
  real *out; /* [outer, parts, inner] */
  cn_extent extent;
  cn_reduction kind;
  double divisor;
  bool squares;
  int64_t parts, part_size, column_blocks;
} reduce_job;

static real identity(cn_reduction kind) {
  const real identities[] = {
      [CN_SUM] = 0, [CN_PROD] = 1, [CN_MAX] = -INFINITY, [CN_MIN] = INFINITY};
  return identities[kind];
}

CN_SHARED bool beats(cn_reduction kind, real challenger, real best) {
  return (kind == CN_MAX ? challenger > best : challenger < best) ||
         (challenger != challenger && best == best);
}

/* A minimum is found as the maximum of the negated values. The last vectors may overlap. */
CN_SHARED real extreme_of(cn_reduction kind, const real *values, int64_t count) {
  if (count < LANES) {
    real best = identity(kind);
    for (int64_t i = 0; i < count; i++) best = beats(kind, values[i], best) ? values[i] : best;
    return best;
  }
  vec bests[2] = {vec_splat(-INFINITY), vec_splat(-INFINITY)};
  vec_mask saw_nan = {0};
  for (int64_t i = 0; i < count; i += 2 * LANES) {
    for (int j = 0; j < 2; j++) {
      vec next = vec_load(values + cn_min(i + j * LANES, count - LANES));
      bests[j] = vec_larger(kind == CN_MAX ? next : -next, bests[j]);
      saw_nan |= next != next;
    }
  }
  if (vec_sum(vec_select(saw_nan, vec_splat(1), (vec){0})) > 0) return NAN;
  real best = vec_largest(vec_larger(bests[0], bests[1]));
  return kind == CN_MAX ? best : -best;
}

/* Four floats cannot overflow a double, so they need not wait for the running product. */
CN_SHARED double product_of_four(const real *first, int64_t stride) {
  return ((double)first[0] * first[stride]) * ((double)first[2 * stride] * first[3 * stride]);
}

CN_SHARED double running_product(double product, const real *values, int64_t count) {
  int64_t i = 0;
  for (; CN_REAL_BITS == 32 && i + 4 <= count; i += 4) product *= product_of_four(values + i, 1);
  for (; i < count; i++) product *= values[i];
  return product;
}

/* A block is multiplied as a tree, if no branch could leave a double's range. GCC vectorizes
 * these short loops only if it has not unrolled them. */
static double product_of(const real *values, int64_t count) {
  enum { FOURS = 16, BLOCK = 4 * FOURS };
  double product = 1;
  int64_t i = 0;
  for (; CN_REAL_BITS == 32 && i + BLOCK <= count; i += BLOCK) {
    double fours[FOURS], sixteens[4];
    int64_t is_extreme = 0;
#pragma GCC unroll 1
    for (int j = 0; j < FOURS; j++) {
      fours[j] = product_of_four(values + i + j, FOURS);
      is_extreme |= (fabs(fours[j]) > 0x1p60) | ((fabs(fours[j]) < 0x1p-60) & (fours[j] != 0));
    }
#pragma GCC unroll 1
    for (int j = 0; j < 4; j++)
      sixteens[j] = (fours[j] * fours[j + 8]) * (fours[j + 4] * fours[j + 12]);
    product = is_extreme ? running_product(product, values + i, BLOCK)
                         : product * ((sixteens[0] * sixteens[2]) * (sixteens[1] * sixteens[3]));
  }
  return running_product(product, values + i, count - i);
}

/* A division costs as much as a short sum. */
CN_SHARED real divided(const reduce_job *job, double total) {
  return (real)(job->divisor == 1 ? total : total / job->divisor);
}

CN_SHARED real reduce_row(const reduce_job *job, const real *values, int64_t count) {
  if (job->squares) return divided(job, dot_of(values, values, count));
  if (job->kind == CN_SUM) return divided(job, sum_of(values, count));
  if (job->kind == CN_MAX) return extreme_of(CN_MAX, values, count);
  if (job->kind == CN_MIN) return extreme_of(CN_MIN, values, count);
  return (real)product_of(values, count);
}

CN_SHARED real sum_of_four(const real *first, int64_t stride) {
  return (first[0] + first[stride]) + (first[2 * stride] + first[3 * stride]);
}

/* The sums of at most ROW_RUN rows. */
static void sum_run(real *out, const real *in, int64_t stride, int64_t rows, int64_t columns) {
  int64_t whole = rows / 4 * 4;
  if (columns < LANES) {
    for (int64_t c = 0; c < columns; c++) {
      real sum = 0;
      for (int64_t row = 0; row < whole; row += 4)
        sum += sum_of_four(in + row * stride + c, stride);
      for (int64_t row = whole; row < rows; row++) sum += in[row * stride + c];
      out[c] = sum;
    }
    return;
  }
  for (int64_t c = 0; c < columns; c++) out[c] = 0;
  for (int64_t row = 0; row < whole; row += 4) {
    INDEPENDENT
    for (int64_t c = 0; c < columns; c++) out[c] += sum_of_four(in + row * stride + c, stride);
  }
  for (int64_t row = whole; row < rows; row++) {
    INDEPENDENT
    for (int64_t c = 0; c < columns; c++) out[c] += in[row * stride + c];
  }
}

static void sum_run_of_squares(real *restrict out, const real *in, int64_t stride, int64_t rows,
                               int64_t columns) {
  for (int64_t c = 0; c < columns; c++) out[c] = 0;
  for (int64_t row = 0; row < rows; row++) {
    const real *line = in + row * stride;
    for (int64_t c = 0; c < columns; c++) out[c] += line[c] * line[c];
  }
}

static void add_rows(const reduce_job *job, double *totals, const real *in, int64_t stride,
                     int64_t rows, int64_t columns) {
  real sums[COLUMN_BLOCK];
  for (int64_t row = 0; row < rows; row += ROW_RUN) {
    (job->squares ? sum_run_of_squares : sum_run)(sums, in + row * stride, stride,
                                                  cn_min(ROW_RUN, rows - row), columns);
    for (int64_t c = 0; c < columns; c++) totals[c] += sums[c];
  }
}

static void sum_columns(const reduce_job *job, real *out, const real *in, int64_t rows,
                        int64_t columns) {
  int64_t stride = job->extent.inner;
  if (rows <= ROW_RUN && job->divisor == 1 && !job->squares) {
    sum_run(out, in, stride, rows, columns);
    return;
  }
  /* Many narrow rows are taken LANES at a time, as one row of whole vectors. */
  int64_t joined = stride < 2 * LANES && rows >= ROW_RUN * LANES / 2 ? LANES : 1;
  int64_t width = joined * columns, done = rows / joined * joined;
  double totals[COLUMN_BLOCK];
  memset(totals, 0, (size_t)width * sizeof *totals);
  add_rows(job, totals, in, joined * stride, rows / joined, width);
  for (int64_t c = width - 1; c >= columns; c--) totals[c - columns] += totals[c];
  add_rows(job, totals, in + done * stride, stride, rows - done, columns);
  for (int64_t c = 0; c < columns; c++) out[c] = divided(job, totals[c]);
}

static void fold_columns(const reduce_job *job, real *restrict out, const real *in, int64_t rows,
                         int64_t columns) {
  for (int64_t c = 0; c < columns; c++) out[c] = identity(job->kind);
  for (int64_t row = 0; row < rows; row++) {
    const real *line = in + row * job->extent.inner;
    if (job->kind == CN_PROD) {
      for (int64_t c = 0; c < columns; c++) out[c] *= line[c];
    } else if (job->kind == CN_MAX) {
      for (int64_t c = 0; c < columns; c++)
        out[c] = line[c] > out[c] || line[c] != line[c] ? line[c] : out[c];
    } else {
      for (int64_t c = 0; c < columns; c++)
        out[c] = line[c] < out[c] || line[c] != line[c] ? line[c] : out[c];
    }
  }
}

static void reduce_pieces(const void *job_address, int64_t begin, int64_t end, int worker) {
  const reduce_job *job = job_address;
  cn_extent extent = job->extent;
  if (extent.inner == 1 && job->parts == 1) {
    for (int64_t row = begin; row < end; row++)
      job->out[row] = reduce_row(job, job->in + row * extent.size, extent.size);
    return;
  }
  for (int64_t piece = begin; piece < end; piece++) {
    int64_t column = piece % job->column_blocks * COLUMN_BLOCK;
    int64_t line = piece / job->column_blocks;
    int64_t first_row = line % job->parts * job->part_size;
    int64_t rows = cn_min(job->part_size, extent.size - first_row);
    int64_t columns = cn_min(COLUMN_BLOCK, extent.inner - column);
    const real *in =
        job->in + (line / job->parts * extent.size + first_row) * extent.inner + column;
    real *out = job->out + line * extent.inner + column;
    if (extent.inner == 1) {
      *out = reduce_row(job, in, rows);
    } else if (job->kind == CN_SUM) {
      sum_columns(job, out, in, rows, columns);
    } else {
      fold_columns(job, out, in, rows, columns);
    }
  }
}

/* sum_of for a vector of channels, with a running sum for each of its lanes. */
static void sum_pixels(double *totals, const real *in, int64_t stride, int64_t pixels) {
  for (int64_t i = 0, end = 0; end < pixels;) {
    end = cn_min(pixels, i + SUM_RUN);
    vec sums[4][LANES];
    memset(sums, 0, sizeof sums);
    for (; i + 4 * LANES <= end; i += 4 * LANES) {
      for (int j = 0; j < 4 * LANES; j++)
        sums[j / LANES][j % LANES] += vec_load(in + (i + j) * stride);
    }
    for (; i + LANES <= end; i += LANES) {
      for (int j = 0; j < LANES; j++) sums[0][j] += vec_load(in + (i + j) * stride);
    }
    for (int64_t at = i; at < end; at++) sums[1][LANES - (end - at)] += vec_load(in + at * stride);
    for (int j = 0; j < LANES; j++)
      sums[0][j] = (sums[0][j] + sums[1][j]) + (sums[2][j] + sums[3][j]);
    for (int half = LANES / 2; half > 0; half /= 2) {
      for (int j = 0; j < half; j++) sums[0][j] += sums[0][j + half];
    }
    for (int lane = 0; lane < LANES; lane++) totals[lane] += sums[0][0][lane];
  }
}

/* For images that lie channels last, with the bits that planar ones give. */
static void sum_images(const void *job_address, int64_t begin, int64_t end, int worker) {
  const reduce_job *job = job_address;
  int64_t pixels = job->extent.size, channels = job->extent.inner;
  for (int64_t image = begin; image < end; image++) {
    for (int64_t next = 0; next < channels; next += LANES) {
      int64_t first = cn_min(next, channels - LANES);
      double totals[LANES] = {0};
      sum_pixels(totals, job->in + image * pixels * channels + first, channels, pixels);
      for (int lane = 0; lane < LANES; lane++)
        job->out[image * channels + first + lane] = divided(job, totals[lane]);
    }
  }
}

static void run_reduction(const reduce_job *job) {
  int64_t piece_elements = job->part_size * cn_min(job->extent.inner, COLUMN_BLOCK);
  cn_parallel(job->extent.outer * job->parts * job->column_blocks, cn_grain(piece_elements / 2 + 8),
              reduce_pieces, job);
}

void VARIANT(reduce)(const cn_command *command, cn_workspace *workspace) {
  cn_extent extent = command->attrs.reduce.extent;
  reduce_job job = {
      .in = command->in[0].data,
      .out = command->out[0].data,
      .extent = extent,
      .kind = command->attrs.reduce.kind,
      .divisor = command->attrs.reduce.divisor,
      .squares = command->attrs.reduce.squares,
      .parts = 1,
      .part_size = extent.size,
      .column_blocks = cn_ceil_div(extent.inner, COLUMN_BLOCK),
  };
  if (cn_is_channels_last(command->in)) {
    job.extent.inner = command->in->shape[1];
    cn_parallel(command->in->shape[0], cn_grain(extent.size * job.extent.inner), sum_images, &job);
    return;
  }
  int64_t wanted_parts = cn_ceil_div(ENOUGH_TASKS, extent.outer * job.column_blocks);
  int64_t least_part = cn_max(ROW_RUN, 2 * cn_grain(extent.inner));
  /* A product stays whole, so that it overflows only where a running double would. */
  if (wanted_parts > 1 && extent.size >= 2 * least_part && job.kind != CN_PROD) {
    reduce_job first = job;
    first.divisor = 1;
    first.part_size = cn_max(least_part, cn_ceil_div(extent.size, wanted_parts));
    first.parts = cn_ceil_div(extent.size, first.part_size);
    first.out = borrow_reals(workspace, extent.outer * first.parts * extent.inner);
    if (!first.out) return;
    run_reduction(&first);
    job.in = first.out;
    job.squares = false;
    job.part_size = job.extent.size = first.parts;
  }
  run_reduction(&job);
}

static int32_t position_in_row(cn_reduction kind, const real *values, int64_t count) {
  real best =
      kind == CN_MAX ? extreme_of(CN_MAX, values, count) : extreme_of(CN_MIN, values, count);
  int32_t position = 0;
  while (position + 1 < count && values[position] != best && values[position] == values[position])
    position++;
  return position;
}

static void arg_reduce_pieces(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_extent extent = command->attrs.reduce.extent;
  cn_reduction kind = command->attrs.reduce.kind;
  int64_t column_blocks = cn_ceil_div(extent.inner, COLUMN_BLOCK);
  for (int64_t piece = begin; piece < end; piece++) {
    int64_t outer = piece / column_blocks, column = piece % column_blocks * COLUMN_BLOCK;
    const real *in =
        (const real *)command->in[0].data + outer * extent.size * extent.inner + column;
    int32_t *restrict out = (int32_t *)command->out[0].data + outer * extent.inner + column;
    if (extent.inner == 1) {
      *out = position_in_row(kind, in, extent.size);
      continue;
    }
    int64_t columns = cn_min(COLUMN_BLOCK, extent.inner - column);
    real bests[COLUMN_BLOCK];
    for (int64_t c = 0; c < columns; c++) {
      bests[c] = in[c];
      out[c] = 0;
    }
    for (int64_t row = 1; row < extent.size; row++) {
      for (int64_t c = 0; c < columns; c++) {
        real challenger = in[row * extent.inner + c];
        bool wins = beats(kind, challenger, bests[c]);
        bests[c] = wins ? challenger : bests[c];
        out[c] = wins ? (int32_t)row : out[c];
      }
    }
  }
}

void VARIANT(arg_reduce)(const cn_command *command, cn_workspace *workspace) {
  cn_extent extent = command->attrs.reduce.extent;
  cn_parallel(extent.outer * cn_ceil_div(extent.inner, COLUMN_BLOCK),
              cn_grain(extent.size * cn_min(extent.inner, COLUMN_BLOCK)), arg_reduce_pieces,
              command);
}
