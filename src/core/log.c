#include "core/log.h"

#include "core/shape.h"

static void append(cn_ctx *cx, const char *separator, const char *word) {
  cn_command_log *log = &cx->log;
  size_t length = strlen(separator) + strlen(word);
  if (cn_reserve(cx, &log->text, &log->capacity, log->length + length, 1))
    log->length += (size_t)snprintf(log->text + log->length, length + 1, "%s%s", separator, word);
}

static void append_shapes(cn_ctx *cx, const cn_view *views, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (views[i].present) append(cx, " ", cn_list_text(views[i].shape, views[i].rank).text);
  }
}

/* The addresses from a view's first byte up to its last. */
typedef struct range {
  intptr_t first, end;
} range;

static range range_of(const cn_view *view) {
  if (!view->present || !view->data || view->numel == 0) return (range){0};
  intptr_t size = (intptr_t)cn_dtype_size(view->dtype);
  cn_reach reached = cn_reach_of(view->rank, view->shape, view->strides);
  intptr_t first = (intptr_t)view->data + reached.first * size;
  return (range){first, first + reached.length * size};
}

static bool breaks_alias_rule(const cn_view *out, const cn_view *in, bool may_be_same) {
  range written = range_of(out), read = range_of(in);
  if (written.end <= read.first || read.end <= written.first) return false;
  return !may_be_same || out->data != in->data || out->rank != in->rank ||
         !cn_lists_equal(out->shape, in->shape, in->rank) || written.end != read.end;
}

/* What the command does that its row does not allow; NULL if nothing. */
static const char *breach_in(const cn_command *command, const cn_command_info *info) {
  if (command->accumulates && !(info->traits & CN_MAY_ACCUMULATE)) return "accumulates";
  for (int i = info->inputs; !(info->traits & CN_VARIADIC) && i < CN_MAX_INPUTS; i++) {
    if (command->in[i].present) return "has too many inputs";
  }
  for (int i = info->outputs; !(info->traits & CN_VARIADIC) && i < CN_MAX_OUTPUTS; i++) {
    if (command->out[i].present) return "has too many outputs";
  }
  for (int64_t group = 0; group < command->groups; group++) {
    const cn_view *in = command->in + group * info->inputs;
    const cn_view *out = command->out + group * info->outputs;
    for (int o = 0; o < info->outputs; o++) {
      for (int i = 0; i < info->inputs; i++) {
        if (breaks_alias_rule(&out[o], &in[i], info->traits & CN_ALIAS(o, i)))
          return "writes over an input";
      }
    }
  }
  return NULL;
}

const char *cn_map_name(cn_map_op op) {
  static const char *const rows[] = {
#define UNARY(name, ...) #name,
#define BINARY(name, ...) #name,
#include "device/elementwise.def"
  };
  return rows[op];
}

void cn_log_command(cn_ctx *cx, const cn_pool *pool, const cn_command *command, const char *paths) {
  const cn_command_info *info = cn_info_of(command->kind);
  const char *breach = breach_in(command, info);
  if (breach)
    cn_report(cx, CN_ERR_DEVICE, "%s %s, which commands.def forbids.", info->name, breach);
  append(cx, "", info->name);
  if (command->kind == CN_MAP) {
    append(cx, ":", cn_map_name(command->attrs.map.op));
    if (command->attrs.map.part != CN_MAP_VALUE) append(cx, "", "'");
  }
  append(cx, " ", pool->device->name);
  append(cx, " ", cn_dtype_name(cn_command_dtype(command)));
  append_shapes(cx, command->in, command->groups * info->inputs);
  append(cx, " ", "->");
  append_shapes(cx, command->out, command->groups * info->outputs);
  append(cx, command->autocast ? " autocast |" : " |", paths);
  append(cx, "", "\n");
}

void cn_clear_log(cn_ctx *cx) {
  free(cx->log.text);
  cx->log = (cn_command_log){0};
}
