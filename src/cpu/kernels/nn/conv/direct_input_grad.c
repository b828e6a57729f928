/* The direct convolution's gradient for x. Each place in the kernel adds one product to the pixels
 * that it touches, which are held as [pixels, lanes] until their images are done. A task takes a
 * block of x's channels. */
#include "cpu/kernels/nn/conv/direct.h"

/* The weights of one group at one position of the kernel, as panels of [out, in]. */
static real *mixing_panels(const direct_job *job, int64_t group, int64_t position) {
  int64_t reals = panel_count(job) * job->p->out_channels * TILE_COLUMNS;
  return job->panels + (group * kernel_area(job->p) + position) * reals;
}

/* The range counts the output channels of all groups. */
static void pack_mixings(const void *job_address, int64_t begin, int64_t end, int worker) {
  const direct_job *job = job_address;
  const conv_problem *p = job->p;
  int64_t area = kernel_area(p), position_stride = mixing_panels(job, 0, 1) - job->panels;
  for (int64_t filter = begin; filter < end; filter++) {
    real *line =
        mixing_panels(job, filter / p->out_channels, 0) + filter % p->out_channels * TILE_COLUMNS;
    for (int64_t first = 0; first < p->in_channels; first += TILE_COLUMNS) {
      int64_t count = cn_min(TILE_COLUMNS, p->in_channels - first);
      real *to = line + first * p->out_channels;
      for (int64_t at = 0; count < TILE_COLUMNS && at < area; at++)
        memset(to + at * position_stride, 0, TILE_COLUMNS * sizeof(real));
      transpose_block(to, position_stride, p->weight + filter * p->taps + first * area, area, count,
                      area);
    }
  }
}

/* Channels that lie last are read where they are: a band of several images has all their rows. */
static const real *stage_grad(const direct_job *job, const band *b) {
  const conv_problem *p = job->p;
  if (!is_planar(p->y_steps)) return band_of_y(p, b, 0);
  int64_t per_image = b->rows * p->out_width;
  for (int64_t image = 0; image < b->images; image++) {
    copy_rows(b->stage + image * per_image, job->channel_stride, band_of_y(p, b, image),
              out_area(p), p->out_channels, per_image);
  }
  return b->stage;
}

/* Lists the band's positions whose pixel, at this place in the kernel, is not padding. */
static int64_t list_targets(const direct_job *job, const band *b, int64_t place, int64_t *positions,
                            int64_t *pixels) {
  const conv_problem *p = job->p;
  const cn_conv_geometry *g = &p->geometry;
  int64_t top =
      b->first_row * g->stride[0] + place / p->kernel_width * g->dilation[0] - g->padding[0];
  int64_t left = place % p->kernel_width * g->dilation[1] - g->padding[1];
  span rows = inside(b->rows, g->stride[0], top, p->height);
  span columns = inside(p->out_width, g->stride[1], left, p->width);
  int64_t count = 0, pixel_step = g->stride[1] * job->block_lanes;
  for (int64_t image = 0; image < b->images; image++) {
    for (int64_t row = rows.first; row < rows.end; row++) {
      int64_t position = (image * b->rows + row) * p->out_width;
      int64_t pixel =
          ((image * p->height + top + row * g->stride[0]) * p->width + left) * job->block_lanes;
      for (int64_t i = columns.first; i < columns.end; i++, count++) {
        positions[count] = (position + i) * p->y_steps.pixel;
        pixels[count] = pixel + i * pixel_step;
      }
    }
  }
  return count;
}

static int64_t pixel_reals(const direct_job *job, int64_t images) {
  return images * in_area(job->p) * job->block_lanes;
}

static void spread_band(const direct_job *job, const band *b, span lanes) {
  int64_t *positions = (int64_t *)(b->buffer + pixel_reals(job, job->band_images));
  int64_t *pixels = positions + job->positions;
  const real *grad = stage_grad(job, b);
  for (int64_t place = 0; place < kernel_area(job->p); place++) {
    int64_t count = list_targets(job, b, place, positions, pixels);
    multiply(b, &(indirect_problem){
                    count, lanes.end - lanes.first, job->p->out_channels, grad, positions,
                    job->tap_offsets,
                    mixing_panels(job, b->group, place) + lanes.first * job->p->out_channels,
                    b->buffer, pixels, .accumulate = true});
  }
}

static int64_t block_count(const direct_job *job) {
  return cn_ceil_div(job->lanes, job->block_lanes);
}

static void start_pixels(const direct_job *job, const band *b, span channels) {
  const conv_problem *p = job->p;
  memset(b->buffer, 0,
         (size_t)(p->bias ? job->block_lanes : pixel_reals(job, b->images)) * sizeof(real));
  if (!p->bias) return;
  memcpy(b->buffer, p->bias + b->group * p->in_channels + channels.first,
         (size_t)(channels.end - channels.first) * sizeof(real));
  for (int64_t at = job->block_lanes; at < pixel_reals(job, b->images); at += job->block_lanes)
    copy_reals(b->buffer + at, b->buffer, job->block_lanes);
}

static void input_grad_images(const void *job_address, int64_t begin, int64_t end, int worker) {
  const direct_job *job = job_address;
  const conv_problem *p = job->p;
  for (int64_t task = begin; task < end; task++) {
    int64_t unit = task / block_count(job), first = task % block_count(job) * job->block_lanes;
    int64_t group = unit % p->geometry.groups;
    span images = {unit / p->geometry.groups * job->band_images, p->images};
    span lanes = {first, cn_min(first + job->block_lanes, job->lanes)};
    span channels = {first, cn_min(lanes.end, p->in_channels)};
    band b = band_at(job, group, images, 0, worker);
    start_pixels(job, &b, channels);
    for (int64_t row_band = 0; row_band < job->row_bands; row_band++) {
      b = band_at(job, group, images, row_band, worker);
      spread_band(job, &b, lanes);
    }
    for (int64_t image = 0; image < b.images; image++) {
      write_pixels(x_of(p, b.first_image + image, group) + first * p->x_steps.channel, p->x_steps,
                   b.buffer + pixel_reals(job, image), job->block_lanes, in_area(p),
                   channels.end - first);
    }
  }
}

void direct_input_grad(const conv_problem *p, cn_workspace *workspace) {
  direct_job job = plan(p, p->in_channels, images_per_thread(p));
  int64_t filters = p->geometry.groups * p->out_channels;
  int64_t units = cn_ceil_div(p->images, job.band_images) * p->geometry.groups;
  /* Narrow blocks are slower, so there are several only if threads would be idle. */
  int64_t block_panels = cn_ceil_div(panel_count(&job), cn_ceil_div(threads_for(p), units));
  job.block_lanes = cn_min(block_panels * TILE_COLUMNS, job.lanes);
  job.channel_stride = is_planar(p->y_steps) ? spread(job.positions) : 1;
  job.stage_reals = is_planar(p->y_steps) ? p->out_channels * job.channel_stride : 0;
  job.panels =
      borrow_packed(workspace, &direct_conv,
                    filters * kernel_area(p) * panel_count(&job) * TILE_COLUMNS, &job.is_packed);
  job.tap_offsets = borrow_offsets(workspace, p->out_channels, job.channel_stride);
  if (!job.tap_offsets) return;
  if (!job.is_packed) cn_parallel(filters, cn_grain(p->taps), pack_mixings, &job);
  size_t buffer_bytes = (size_t)pixel_reals(&job, job.band_images) * sizeof(real) +
                        2 * (size_t)job.positions * sizeof(int64_t);
  run_tasks(&job, workspace, units * block_count(&job), job.row_bands, buffer_bytes,
            input_grad_images);
}
