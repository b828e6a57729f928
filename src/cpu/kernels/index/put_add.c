/* Scatter and scatter-add. Each task owns a range of destinations and reads all the indices, so the
 * order of writes is the same at any thread count. */
#include "cpu/kernels/variant.h"

typedef struct put_job {
  const cn_command *command;
  int64_t owners; /* Tasks for each outer position. */
} put_job;

static void put_ranges(const void *job_address, int64_t begin, int64_t end, int worker) {
  const put_job *job = job_address;
  const cn_command *command = job->command;
  cn_extent extent = command->attrs.take.extent;
  int64_t count = command->attrs.take.count;
  bool overwrite = command->attrs.take.overwrite;
  const int64_t *indices = command->in[1].data;
  for (int64_t task = begin; task < end; task++) {
    int64_t outer = task / job->owners, owner = task % job->owners;
    int64_t low = extent.size * owner / job->owners, high = extent.size * (owner + 1) / job->owners;
    real *restrict out = (real *)command->out[0].data + outer * extent.size * extent.inner;
    for (int64_t position = 0; position < count; position++) {
      int64_t start = (outer * count + position) * extent.inner;
      const real *restrict values = (const real *)command->in[0].data + start;
      if (command->attrs.take.per_element) {
        for (int64_t i = 0; i < extent.inner; i++) {
          real *target = out + indices[start + i] * extent.inner + i;
          *target = overwrite ? values[i] : *target + values[i];
        }
      } else if (indices[position] >= low && indices[position] < high) {
        real *line = out + indices[position] * extent.inner;
        for (int64_t i = 0; i < extent.inner; i++)
          line[i] = overwrite ? values[i] : line[i] + values[i];
      }
    }
  }
}

void VARIANT(put_add)(const cn_command *command, cn_workspace *workspace) {
  cn_extent extent = command->attrs.take.extent;
  int64_t elements = command->attrs.take.count * extent.inner;
  put_job job = {command, 1};
  if (!command->attrs.take.per_element && extent.inner >= 16) {
    job.owners =
        cn_clamp(elements / CN_CHUNK_ELEMENTS, 1, cn_ceil_div(cn_thread_count(), extent.outer));
  }
  cn_parallel(extent.outer * job.owners, cn_grain(elements / job.owners), put_ranges, &job);
}
