/* Checking indices, and gathering by them. */
#include "cpu/kernel.h"
#include "cpu/threads.h"

void cn_cpu_check_indices(const cn_command *command, cn_workspace *workspace) {
  const double *given = command->in[0].data;
  int64_t *checked = command->out[0].data;
  int64_t size = command->attrs.check.size;
  double lowest = command->attrs.check.from_end ? (double)-size : 0;
  for (int64_t i = 0; i < command->out[0].numel; i++) {
    double index = given[i];
    bool in_range = index >= lowest && index < (double)size;
    if (!in_range || index != (double)(int64_t)index) {
      cn_error_set(
          workspace->error, CN_ERR_INDEX, "index %s is %s a dimension of size %" PRId64 ".",
          cn_number_text(index).text,
          index == floor(index) ? "out of range for" : "not a whole number, so it names nothing in",
          size);
      return;
    }
    checked[i] = (int64_t)index + (index < 0 ? size : 0);
  }
}

/* With a constant size, memcpy compiles to one move. */
CN_SHARED void move(char *to, const char *from, size_t bytes) {
  if (bytes == 4) {
    memcpy(to, from, 4);
  } else if (bytes == 8) {
    memcpy(to, from, 8);
  } else {
    memcpy(to, from, bytes);
  }
}

static void take_lines(const void *job, int64_t begin, int64_t end, int worker) {
  const cn_command *command = job;
  cn_extent extent = command->attrs.take.extent;
  int64_t count = command->attrs.take.count;
  const int64_t *indices = command->in[1].data;
  size_t element = cn_dtype_size(command->out[0].dtype);
  size_t line_bytes = (size_t)extent.inner * element;
  const char *block =
      (const char *)command->in[0].data + (size_t)(begin / count * extent.size) * line_bytes;

  for (int64_t line = begin, position = begin % count; line < end; line++) {
    char *to = (char *)command->out[0].data + (size_t)line * line_bytes;
    if (command->attrs.take.per_element) {
      for (size_t i = 0; i < (size_t)extent.inner; i++) {
        size_t source_line = (size_t)indices[(size_t)(line * extent.inner) + i];
        move(to + i * element, block + source_line * line_bytes + i * element, element);
      }
    } else {
      move(to, block + (size_t)indices[position] * line_bytes, line_bytes);
    }
    if (++position == count) {
      position = 0;
      block += (size_t)extent.size * line_bytes;
    }
  }
}

void cn_cpu_take(const cn_command *command, cn_workspace *workspace) {
  cn_extent extent = command->attrs.take.extent;
  cn_parallel(extent.outer * command->attrs.take.count, cn_grain(extent.inner + 4), take_lines,
              command);
}
