/* Checking indices, and gathering by them. */
#include "cpu/kernel.h"
#include "cpu/threads.h"

typedef struct check_job {
  const cn_command *command;
  atomic_bool *has_fault;
} check_job;

CN_SHARED double index_at(const void *given, cn_dtype dtype, int64_t i) {
  if (dtype == CN_INT32) return ((const int32_t *)given)[i];
  return dtype == CN_FLOAT32 ? ((const float *)given)[i] : ((const double *)given)[i];
}

/* Returns the position of the first bad index, or else `end`. */
CN_SHARED int64_t check_run(const cn_command *command, cn_dtype dtype, int64_t begin, int64_t end) {
  const void *given = command->in[0].data;
  int64_t *checked = command->out[0].data;
  int64_t size = command->attrs.check.size, lowest = command->attrs.check.from_end ? -size : 0;
  for (int64_t i = begin; i < end; i++) {
    int64_t whole;
    if (dtype == CN_INT32) {
      whole = ((const int32_t *)given)[i];
      if (whole < lowest || whole >= size) return i;
    } else {
      double index = index_at(given, dtype, i);
      if (!(index >= (double)lowest && index < (double)size)) return i;
      whole = (int64_t)index;
      if (index != (double)whole) return i;
    }
    checked[i] = whole + (whole < 0 ? size : 0);
  }
  return end;
}

static int64_t first_fault(const cn_command *command, int64_t begin, int64_t end) {
  switch (command->in[0].dtype) {
    case CN_INT32: return check_run(command, CN_INT32, begin, end);
    case CN_FLOAT32: return check_run(command, CN_FLOAT32, begin, end);
    default: return check_run(command, CN_FLOAT64, begin, end);
  }
}

static void check_range(const void *job_address, int64_t begin, int64_t end, int worker) {
  const check_job *job = job_address;
  if (first_fault(job->command, begin, end) < end) *job->has_fault = true;
}

void cn_cpu_check_indices(const cn_command *command, cn_workspace *workspace) {
  const cn_view *given = &command->in[0];
  atomic_bool has_fault = false;
  cn_parallel(given->numel, cn_grain(2), check_range, &(check_job){command, &has_fault});
  if (!has_fault) return;
  /* Another thread of the script may have mended a shared array since. */
  int64_t at = first_fault(command, 0, given->numel);
  if (at == given->numel) return;
  double index = index_at(given->data, given->dtype, at);
  cn_error_set(
      workspace->error, CN_ERR_INDEX, "index %s is %s a dimension of size %" PRId64 ".",
      cn_number_text(index).text,
      index == floor(index) ? "out of range for" : "not a whole number, so it names nothing in",
      command->attrs.check.size);
}

/* Some of the lines that are taken from one outer position. */
typedef struct taking {
  const char *from;
  char *to;
  const int64_t *indices;
  int64_t lines, inner;
} taking;

/* With a constant size, memcpy compiles to one move. */
CN_SHARED void take_elements(taking t, size_t element) {
  if (t.inner == 1) {
    for (int64_t i = 0; i < t.lines; i++)
      memcpy(t.to + (size_t)i * element, t.from + (size_t)t.indices[i] * element, element);
    return;
  }
  for (int64_t line = 0, at = 0; line < t.lines; line++) {
    for (int64_t i = 0; i < t.inner; i++, at++) {
      memcpy(t.to + (size_t)at * element, t.from + (size_t)(t.indices[at] * t.inner + i) * element,
             element);
    }
  }
}

static void take_rows(taking t, size_t row_bytes) {
  enum { AHEAD = 8, MOST_FETCHED = 512, LINE = 64 };
  for (int64_t line = 0; line < t.lines; line++) {
    const char *later = t.from + (size_t)t.indices[cn_min(line + AHEAD, t.lines - 1)] * row_bytes;
    for (size_t at = 0; at < row_bytes && at < MOST_FETCHED; at += LINE) {
      __builtin_prefetch(later + at);
      __builtin_prefetch(t.to + (size_t)(line + AHEAD) * row_bytes + at, 1);
    }
    memcpy(t.to + (size_t)line * row_bytes, t.from + (size_t)t.indices[line] * row_bytes,
           row_bytes);
  }
}

static void take_lines(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_extent extent = command->attrs.take.extent;
  int64_t count = command->attrs.take.count;
  bool per_element = command->attrs.take.per_element;
  size_t element = cn_dtype_size(command->out[0].dtype);
  size_t line_bytes = (size_t)extent.inner * element;
  for (int64_t line = begin; line < end;) {
    taking t = {
        (const char *)command->in[0].data + (size_t)(line / count * extent.size) * line_bytes,
        (char *)command->out[0].data + (size_t)line * line_bytes,
        (const int64_t *)command->in[1].data + (per_element ? line * extent.inner : line % count),
        cn_min(count - line % count, end - line), extent.inner};
    if (!per_element && extent.inner > 1) {
      take_rows(t, line_bytes);
    } else if (element == 4) {
      take_elements(t, 4);
    } else if (element == 8) {
      take_elements(t, 8);
    } else {
      take_elements(t, element);
    }
    line += t.lines;
  }
}

void cn_cpu_take(const cn_command *command, cn_workspace *workspace) {
  cn_extent extent = command->attrs.take.extent;
  cn_parallel(extent.outer * command->attrs.take.count, cn_grain(extent.inner + 1), take_lines,
              command);
}
