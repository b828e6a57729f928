/* The two faces of the direct convolution that read x. A band's input is copied once, with its
 * padding. The pixel under any output position and tap is then at the sum of two offsets, one from
 * each of two tables that serve all bands. */
#include "cpu/kernels/nn/conv/direct.h"

#include "cpu/kernels/nn/conv/lanes.h"
#include "cpu/kernels/products/pack.h"

/* Taps go by their place in the kernel, and then by channel, so that they lie side by side. This is
 * the number, in that order, of one of a filter's weights. */
static int64_t staged_tap(const conv_problem *p, int64_t weight) {
  return weight % kernel_area(p) * p->in_channels + weight / kernel_area(p);
}

static bool plan_staged_input(direct_job *job, cn_workspace *workspace) {
  const conv_problem *p = job->p;
  const cn_conv_geometry *g = &p->geometry;
  int64_t channels = p->in_channels;
  job->row_stride = spread(spanned(p, 1, p->out_width) * channels);
  job->image_stride = spanned(p, 0, job->band_rows) * job->row_stride;
  job->stage_reals = job->band_images * job->image_stride;
  int64_t *position = job->position_offsets = borrow_offsets(workspace, job->positions, 0);
  int64_t *tap = job->tap_offsets = borrow_offsets(workspace, p->taps, 0);
  if (!position || !tap) return false;
  for (int64_t image = 0; image < job->band_images; image++) {
    for (int64_t row = 0; row < job->band_rows; row++) {
      int64_t start = image * job->image_stride + row * g->stride[0] * job->row_stride;
      for (int64_t i = 0; i < p->out_width; i++) *position++ = start + i * g->stride[1] * channels;
    }
  }
  for (int64_t row = 0; row < p->kernel_height; row++) {
    for (int64_t i = 0; i < p->kernel_width; i++) {
      int64_t start = row * g->dilation[0] * job->row_stride + i * g->dilation[1] * channels;
      for (int64_t channel = 0; channel < channels; channel++) *tap++ = start + channel;
    }
  }
  return true;
}

static void clear(real *from, const real *end) {
  if (from < end) memset(from, 0, (size_t)(end - from) * sizeof(real));
}

/* Rows that are too short to transpose one by one go a vector of channels at a time. */
static void stage_short_rows(const direct_job *job, real *to, const real *x, window area) {
  const conv_problem *p = job->p;
  enum { ROWS = 16 };
  vec pixels[ROWS * SQUARE];
  for (int64_t first = 0; first < area.rows; first += ROWS) {
    window part = {area.top + first, area.left, cn_min(ROWS, area.rows - first), area.columns};
    for (int64_t next = 0; next < p->in_channels; next += LANES) {
      int64_t channel = cn_min(next, p->in_channels - LANES);
      planes from = {(real *)x + channel * in_area(p), LANES, p->x_steps, p->height, p->width};
      gather_lanes(pixels, &from, part);
      for (int64_t row = 0; row < part.rows; row++) {
        for (int64_t i = 0; i < part.columns; i++) {
          vec_store(to + (first + row) * job->row_stride + i * p->in_channels + channel,
                    pixels[row * part.columns + i]);
        }
      }
    }
  }
}

static void stage_input(const direct_job *job, const band *b) {
  const conv_problem *p = job->p;
  int64_t top = b->first_row * p->geometry.stride[0] - p->geometry.padding[0];
  int64_t left = -p->geometry.padding[1], channels = p->in_channels;
  span rows = inside(spanned(p, 0, b->rows), 1, top, p->height);
  span columns = inside(spanned(p, 1, p->out_width), 1, left, p->width);
  int64_t width = columns.end - columns.first;
  real *written = b->stage; /* What lies between two rows of pixels is padding. */
  for (int64_t image = 0; image < b->images && width > 0; image++) {
    const real *x = x_of(p, b->first_image + image, b->group);
    real *corner = b->stage + image * job->image_stride + rows.first * job->row_stride +
                   columns.first * channels;
    bool has_short_rows = is_planar(p->x_steps) && width < SQUARE && channels >= LANES;
    if (has_short_rows) {
      stage_short_rows(
          job, corner, x,
          (window){top + rows.first, left + columns.first, rows.end - rows.first, width});
    }
    for (int64_t row = rows.first; row < rows.end; row++) {
      real *pixels = corner + (row - rows.first) * job->row_stride;
      clear(written, pixels);
      const real *from = x + ((top + row) * p->width + left + columns.first) * p->x_steps.pixel;
      if (!has_short_rows) read_pixels(pixels, channels, from, p->x_steps, width, channels);
      written = pixels + width * channels;
    }
  }
  clear(written, b->stage + b->images * job->image_stride);
}

/* Up to TILE_COLUMNS filters, as [taps, TILE_COLUMNS]. */
static void pack_filter_panel(const conv_problem *p, real *panel, const real *filters,
                              int64_t count) {
  enum { RUN = 64 };
  real lines[RUN * TILE_COLUMNS];
  for (int64_t first = 0; first < p->taps; first += RUN) {
    int64_t run = cn_min(RUN, p->taps - first);
    pack_panels(lines, transposed(row_major(filters + first, p->taps)), run, count);
    for (int64_t i = 0; i < run; i++) {
      copy_reals(panel + staged_tap(p, first + i) * TILE_COLUMNS, lines + i * TILE_COLUMNS,
                 TILE_COLUMNS);
    }
  }
}

/* The range counts the panels of all groups. */
static void pack_filters(const void *job_address, int64_t begin, int64_t end, int worker) {
  const direct_job *job = job_address;
  const conv_problem *p = job->p;
  for (int64_t panel = begin; panel < end; panel++) {
    int64_t first = panel % panel_count(job) * TILE_COLUMNS;
    int64_t channel = panel / panel_count(job) * p->out_channels + first;
    int64_t count = cn_min(TILE_COLUMNS, p->out_channels - first);
    if (!job->is_packed)
      pack_filter_panel(p, job->panels + panel * p->taps * TILE_COLUMNS,
                        p->weight + channel * p->taps, count);
    for (int64_t i = 0; i < TILE_COLUMNS; i++)
      job->bias[panel * TILE_COLUMNS + i] = p->bias && i < count ? p->bias[channel + i] : 0;
  }
}

static void forward_bands(const void *job_address, int64_t begin, int64_t end, int worker) {
  const direct_job *job = job_address;
  const conv_problem *p = job->p;
  for (int64_t task = begin; task < end; task++) {
    int64_t unit = task / job->row_bands, group = unit % p->geometry.groups;
    span images = {unit / p->geometry.groups * job->band_images, p->images};
    band b = band_at(job, group, images, task % job->row_bands, worker);
    int64_t per_image = b.rows * p->out_width, first_lane = group * panel_count(job) * TILE_COLUMNS;
    stage_input(job, &b);
    multiply(&b, &(indirect_problem){b.images * per_image, job->lanes, p->taps, b.stage,
                                     job->position_offsets, job->tap_offsets,
                                     job->panels + first_lane * p->taps, b.buffer, job->result_rows,
                                     job->bias + first_lane});
    for (int64_t image = 0; image < b.images; image++) {
      write_pixels(band_of_y(p, &b, image), p->y_steps, b.buffer + image * per_image * job->lanes,
                   job->lanes, per_image, p->out_channels);
    }
  }
}

static void forward(const conv_problem *p, cn_workspace *workspace) {
  direct_job job = plan(p, p->out_channels, images_per_thread(p));
  int64_t panels = p->geometry.groups * panel_count(&job);
  job.panels =
      borrow_packed(workspace, &direct_conv, panels * p->taps * TILE_COLUMNS, &job.is_packed);
  job.bias = borrow_reals(workspace, panels * TILE_COLUMNS);
  job.result_rows = borrow_offsets(workspace, job.positions, job.lanes);
  if (!plan_staged_input(&job, workspace)) return;
  cn_parallel(panels, cn_grain(p->taps * TILE_COLUMNS), pack_filters, &job);
  int64_t bands = cn_ceil_div(p->images, job.band_images) * p->geometry.groups * job.row_bands;
  run_tasks(&job, workspace, bands, 1, (size_t)(job.positions * job.lanes) * sizeof(real),
            forward_bands);
}

/* A band of y's gradient, as panels of [positions, TILE_COLUMNS]. */
static void pack_grad(const direct_job *job, const band *b) {
  const conv_problem *p = job->p;
  int64_t per_image = b->rows * p->out_width;
  for (int64_t first = 0; first < p->out_channels; first += TILE_COLUMNS) {
    for (int64_t image = 0; image < b->images; image++) {
      matrix grad = {band_of_y(p, b, image), p->y_steps.pixel, p->y_steps.channel};
      pack_panels(b->buffer + (first * b->images + image * TILE_COLUMNS) * per_image,
                  starting_at(grad, 0, first), per_image,
                  cn_min(TILE_COLUMNS, p->out_channels - first));
    }
  }
}

static void weight_grad_parts(const void *job_address, int64_t begin, int64_t end, int worker) {
  const direct_job *job = job_address;
  const conv_problem *p = job->p;
  for (int64_t task = begin; task < end; task++) {
    int64_t part = task / p->geometry.groups, group = task % p->geometry.groups;
    span units = units_of(&job->parts, part);
    for (int64_t unit = units.first; unit < units.end; unit++) {
      span images = {unit / job->row_bands * job->band_images, p->images};
      band b = band_at(job, group, images, unit % job->row_bands, worker);
      stage_input(job, &b);
      pack_grad(job, &b);
      multiply(&b, &(indirect_problem){p->taps, job->lanes, b.images * b.rows * p->out_width,
                                       b.stage, job->tap_offsets, job->position_offsets, b.buffer,
                                       sums_of(p, &job->parts, part, group), job->result_rows,
                                       .accumulate = unit > units.first,
                                       .crowds_cache = p->in_channels >= 2 * (int64_t)LINE_REALS});
    }
  }
}

static void weight_grad(const conv_problem *p, cn_workspace *workspace) {
  direct_job job = plan(p, p->out_channels, cn_ceil_div(p->images, 2));
  job.parts = plan_parts(p, cn_ceil_div(p->images, job.band_images) * job.row_bands,
                         p->images * out_area(p), p->geometry.groups, job.lanes, workspace);
  job.result_rows = borrow_offsets(workspace, p->taps, 0);
  if (!job.parts.sums || !job.result_rows || !plan_staged_input(&job, workspace)) return;
  for (int64_t i = 0; i < p->taps; i++) job.result_rows[staged_tap(p, i)] = i * job.lanes;
  run_tasks(&job, workspace, job.parts.count * p->geometry.groups, job.parts.units_each,
            (size_t)(job.positions * panel_count(&job) * TILE_COLUMNS) * sizeof(real),
            weight_grad_parts);
  sum_parts(p, &job.parts, workspace);
}

const conv_algorithm direct_conv = {CN_PATH_DIRECT, forward, direct_input_grad, weight_grad};
