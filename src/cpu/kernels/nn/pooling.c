/* Max and average pooling, a row of windows at a time.
 *
 * Windows that lie wholly within the image's width go LANES at a time. Rows are often shorter than
 * that, so the spare lanes run on into the next rows, whose results are written later. Only the
 * edges of the image and the end of a task go one by one, with the same arithmetic. */
#include "cpu/kernels/nn/pooling.h"

typedef struct pooling_row {
  const cn_pooling *pooling;
  const real *x;
  real *y;
  void *taps; /* NULL if they are not wanted. */
  cn_span rows;
  int64_t top; /* The index in x of the line that the windows start on, if only as padding. */
  int64_t out; /* The index in y of the first window. */
} pooling_row;

CN_SHARED int64_t index_of(const pooling_row *row, cn_span columns, int64_t down, int64_t across) {
  const cn_pooling *pooling = row->pooling;
  return row->top + down * pooling->rows.dilation * pooling->columns.size + columns.origin +
         across * pooling->columns.dilation;
}

CN_SHARED void pool_one(const pooling_row *row, int64_t column, bool averages) {
  const cn_pooling *pooling = row->pooling;
  cn_span rows = row->rows, columns = cn_span_of(&pooling->columns, column);
  real result = averages ? 0 : -INFINITY;
  int32_t tap = cn_tap(pooling, rows.inside.first, columns.inside.first);
  for (int64_t down = rows.inside.first; down < rows.inside.end; down++) {
    for (int64_t across = columns.inside.first; across < columns.inside.end; across++) {
      real value = row->x[index_of(row, columns, down, across)];
      if (averages) {
        result += value;
      } else {
        /* A mask, because a branch here would be mispredicted half the time. */
        int32_t wins = -((value > result) | (value != value));
        tap ^= wins & (tap ^ cn_tap(pooling, down, across));
        result = value != value ? value : (value > result ? value : result);
      }
    }
  }
  if (averages) result /= (real)cn_window_divisor(pooling, rows, columns);
  row->y[row->out + column] = result;
  if (!averages && row->taps) cn_store_tap(pooling, row->taps, row->out + column, tap);
}

/* Reads no further than LANES whole strides. */
CN_SHARED vec load_strided(const real *from, int64_t stride) {
  if (stride == 1) return vec_load(from);
  if (stride == 2) return SHUFFLE(vec_load(from), vec_load(from + LANES), EVEN_LANES);
  vec values = {0};
  for (int64_t lane = 0; lane < LANES; lane++) values[lane] = from[lane * stride];
  return values;
}

CN_SHARED void store_taps(const pooling_row *row, int64_t index, vec_mask taps) {
  if (cn_tap_dtype(row->pooling) == CN_UINT8) {
    store_low_bytes((uint8_t *)row->taps + index, taps);
  } else {
    for (int64_t lane = 0; lane < LANES; lane++)
      ((int32_t *)row->taps)[index + lane] = (int32_t)taps[lane];
  }
}

/* LANES windows, of which `columns` is the first. */
CN_SHARED void pool_lanes(const pooling_row *row, int64_t column, cn_span columns, bool averages) {
  const cn_pooling *pooling = row->pooling;
  cn_span rows = row->rows;
  vec result = vec_splat(averages ? 0 : -INFINITY);
  vec_mask taps = mask_splat(cn_tap(pooling, rows.inside.first, 0));
  for (int64_t down = rows.inside.first; down < rows.inside.end; down++) {
    for (int64_t across = 0; across < pooling->columns.kernel; across++) {
      vec values =
          load_strided(row->x + index_of(row, columns, down, across), pooling->columns.stride);
      if (averages) {
        result += values;
      } else {
        vec_mask wins = (values > result) | (values != values);
        taps ^= wins & (taps ^ mask_splat(cn_tap(pooling, down, across)));
        result = vec_select(wins, values, result);
      }
    }
  }
  if (averages) result /= (real)cn_window_divisor(pooling, rows, columns);
  vec_store(row->y + row->out + column, result);
  if (!averages && row->taps) store_taps(row, row->out + column, taps);
}

/* The windows of a row that show no padding to their left or right. */
CN_SHARED cn_interval whole_windows(const cn_pooling_axis *axis) {
  int64_t slack = axis->size + axis->padding - (axis->kernel - 1) * axis->dilation - 1;
  if (axis->kernel == 0 || slack < 0) return (cn_interval){0, 0};
  int64_t end = slack / axis->stride + 1;
  return (cn_interval){cn_min(cn_ceil_div(axis->padding, axis->stride), end), end};
}

CN_SHARED cn_span whole_span(const cn_pooling_axis *axis, int64_t index) {
  return (cn_span){index * axis->stride - axis->padding, {0, axis->kernel}, axis->kernel};
}

CN_SHARED void pool_rows(const cn_command *command, cn_pooling pooling, cn_interval task,
                         bool averages, bool has_edges) {
  const cn_pooling_axis *down = &pooling.rows, *across = &pooling.columns;
  cn_interval whole = whole_windows(across);
  /* The last places in x and y at which LANES windows may start. */
  int64_t last_read = command->in[0].numel - LANES * across->stride;
  int64_t last_write = task.end * across->out - LANES;
  pooling_row row = {&pooling, command->in[0].data, command->out[0].data, command->out[1].data};
  int64_t plane = task.first / down->out, line = task.first % down->out;
  for (int64_t index = task.first; index < task.end; index++) {
    row.rows = has_edges ? cn_span_of(down, line) : whole_span(down, line);
    row.top = (plane * down->size + row.rows.origin) * across->size;
    row.out = index * across->out;
    int64_t column = 0;
    for (; column < whole.first; column++) pool_one(&row, column, averages);
    for (; column < whole.end; column += LANES) {
      cn_span columns = whole_span(across, column);
      int64_t last_tap = index_of(&row, columns, row.rows.inside.end - 1, across->kernel - 1);
      if (last_tap > last_read || row.out + column > last_write) break;
      pool_lanes(&row, column, columns, averages);
    }
    for (column = cn_min(column, whole.end); column < across->out; column++)
      pool_one(&row, column, averages);
    if (++line == down->out) {
      line = 0;
      plane++;
    }
  }
}

/* The same pooling, with what is_halving has found written as constants for the compiler. */
CN_SHARED cn_pooling as_halving(cn_pooling pooling) {
  pooling.rows = (cn_pooling_axis){pooling.rows.size, pooling.rows.out, 2, 2, 0, 1};
  pooling.columns = (cn_pooling_axis){pooling.columns.size, pooling.columns.out, 2, 2, 0, 1};
  pooling.column_bits = 1;
  return pooling;
}

CN_SHARED void pool_task(const cn_command *command, cn_interval task, bool averages) {
  cn_pooling pooling = command->attrs.pooling;
  if (is_halving(&pooling)) {
    pool_rows(command, as_halving(pooling), task, averages, false);
  } else {
    pool_rows(command, pooling, task, averages, true);
  }
}

static void max_rows(const void *job, int64_t begin, int64_t end, int worker) {
  pool_task(job, (cn_interval){begin, end}, false);
}

static void average_rows(const void *job, int64_t begin, int64_t end, int worker) {
  pool_task(job, (cn_interval){begin, end}, true);
}

static void for_each_row(const cn_command *command, cn_task *task) {
  const cn_pooling *pooling = &command->attrs.pooling;
  int64_t lines_read = cn_max(pooling->rows.kernel, pooling->rows.size / pooling->rows.out);
  cn_parallel(pooling->planes * pooling->rows.out, cn_grain(lines_read * pooling->columns.size),
              task, command);
}

void VARIANT(max_pool)(const cn_command *command, cn_workspace *workspace) {
  for_each_row(command, max_rows);
}

void VARIANT(avg_pool)(const cn_command *command, cn_workspace *workspace) {
  for_each_row(command, average_rows);
}

static void pick_rows(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_pooling pooling = command->attrs.pooling;
  real *y = command->out[0].data;
  for (int64_t index = begin; index < end; index++) {
    int64_t plane = index / pooling.rows.out, line = index % pooling.rows.out;
    const real *x = (const real *)command->in[0].data + plane * plane_size(&pooling);
    for (int64_t column = 0; column < pooling.columns.out; column++) {
      int64_t out = index * pooling.columns.out + column;
      int64_t offset =
          cn_tap_offset(&pooling, line, column, cn_load_tap(&pooling, command->in[1].data, out));
      y[out] = offset < 0 ? 0 : x[offset];
    }
  }
}

void VARIANT(max_pool_pick)(const cn_command *command, cn_workspace *workspace) {
  for_each_row(command, pick_rows);
}
