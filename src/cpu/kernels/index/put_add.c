/* Scatter and scatter-add. Each task owns a range of destinations and reads all the indices, so the
 * order of writes is the same at any thread count. */
#include "cpu/kernels/simd/vec.h"

typedef struct put_job {
  const cn_command *command;
  int64_t owners; /* Tasks for each outer position. */
} put_job;

/* The work of one outer position. */
typedef struct putting {
  real *out;
  const real *values;
  const int64_t *indices;
  int64_t count, inner;
} putting;

CN_SHARED void put_elements(putting p, bool overwrite) {
  if (p.inner == 1) {
    for (int64_t at = 0; at < p.count; at++) {
      real *target = p.out + p.indices[at];
      *target = overwrite ? p.values[at] : *target + p.values[at];
    }
    return;
  }
  for (int64_t position = 0, at = 0; position < p.count; position++) {
    for (int64_t i = 0; i < p.inner; i++, at++) {
      real *target = p.out + p.indices[at] * p.inner + i;
      *target = overwrite ? p.values[at] : *target + p.values[at];
    }
  }
}

/* A task first lists the rows that are its own, with no branch to mispredict, and so knows which to
 * fetch ahead. */
static void put_rows(putting p, int64_t low, int64_t high, bool overwrite) {
  enum { BATCH = 512, AHEAD = 8, MOST_FETCHED = 8 * LINE_REALS };
  int64_t own[BATCH], fetched = cn_min(p.inner, MOST_FETCHED);
  for (int64_t position = 0; position < p.count;) {
    int64_t count = 0;
    for (; position < p.count && count < BATCH; position++) {
      own[count] = position;
      count += (uint64_t)(p.indices[position] - low) < (uint64_t)(high - low);
    }
    for (int64_t row = 0; row < count; row++) {
      int64_t later = own[cn_min(row + AHEAD, count - 1)];
      prefetch_to_read(p.values + later * p.inner, fetched);
      prefetch_to_write(p.out + p.indices[later] * p.inner, fetched);
      real *restrict line = p.out + p.indices[own[row]] * p.inner;
      const real *restrict values = p.values + own[row] * p.inner;
      if (overwrite) {
        copy_reals(line, values, p.inner);
      } else {
        for (int64_t i = 0; i < p.inner; i++) line[i] += values[i];
      }
    }
  }
}

static void put_ranges(const void *job_address, int64_t begin, int64_t end, int worker) {
  const put_job *job = job_address;
  const cn_command *command = job->command;
  cn_extent extent = command->attrs.take.extent;
  int64_t count = command->attrs.take.count;
  bool overwrite = command->attrs.take.overwrite, per_element = command->attrs.take.per_element;
  for (int64_t task = begin; task < end; task++) {
    int64_t outer = task / job->owners, owner = task % job->owners;
    int64_t start = outer * count * extent.inner;
    putting p = {(real *)command->out[0].data + outer * extent.size * extent.inner,
                 (const real *)command->in[0].data + start,
                 (const int64_t *)command->in[1].data + (per_element ? start : 0), count,
                 extent.inner};
    if (!per_element && extent.inner > 1) {
      put_rows(p, extent.size * owner / job->owners, extent.size * (owner + 1) / job->owners,
               overwrite);
    } else if (overwrite) {
      put_elements(p, true);
    } else {
      put_elements(p, false);
    }
  }
}

/* clang-format off */
static void add_run(cn_dtype dtype, void *sums, const void *terms, int64_t count) {
  switch (dtype) {
#define DTYPE(ID, name, type, load, store, class, rank, arithmetic)                        \
    case CN_##ID:                                                                          \
      for (int64_t i = 0; i < count; i++) {                                                \
        double sum = (double)load(((type *)sums)[i]) + (double)load(((const type *)terms)[i]); \
        ((type *)sums)[i] = store(sum);                                                    \
      }                                                                                    \
      break;
#include "device/dtypes.def"
    default: break;
  }
}
/* clang-format on */

/* For the dtypes that are not reals, a run of values at a time. */
static void put_runs(const cn_command *command) {
  cn_extent extent = command->attrs.take.extent;
  cn_dtype dtype = command->out[0].dtype;
  const int64_t *indices = command->in[1].data;
  bool per_element = command->attrs.take.per_element;
  int64_t count = command->attrs.take.count, run = per_element ? 1 : extent.inner;
  int64_t element = (int64_t)cn_dtype_size(dtype);
  for (int64_t at = 0; at < command->in[0].numel; at += run) {
    int64_t line = at / extent.inner, index = indices[per_element ? at : line % count];
    int64_t place = (line / count * extent.size + index) * extent.inner + at % extent.inner;
    char *to = (char *)command->out[0].data + place * element;
    const char *from = (const char *)command->in[0].data + at * element;
    if (command->attrs.take.overwrite) {
      memcpy(to, from, (size_t)(run * element));
    } else {
      add_run(dtype, to, from, run);
    }
  }
}

void VARIANT(put_add)(const cn_command *command, cn_workspace *workspace) {
  if (command->out[0].dtype != REAL_DTYPE) {
    put_runs(command);
    return;
  }
  cn_extent extent = command->attrs.take.extent;
  int64_t elements = command->attrs.take.count * extent.inner;
  put_job job = {command, 1};
  if (!command->attrs.take.per_element && extent.inner >= 16) {
    job.owners =
        cn_clamp(elements / CN_CHUNK_ELEMENTS, 1, cn_ceil_div(cn_thread_count(), extent.outer));
  }
  cn_parallel(extent.outer * job.owners, cn_grain(elements / job.owners), put_ranges, &job);
}
