/* Turns a batch norm into its stages. The first can then be fused with what comes before it, and
 * the last with what follows. */
#include "compile/plan.h"
#include "core/entry.h"

enum { OUT = CN_MAX_INPUTS, STATS = 3, COEFFICIENTS = 4 };

static bool is_large_norm(const cn_entry *entry) {
  cn_command_kind kind = entry->command.kind;
  if (kind != CN_CHANNEL_NORM && kind != CN_CHANNEL_NORM_BACKWARD) return false;
  const cn_device *device = entry->storages[0]->pool->device;
  return cn_view_bytes(entry->views) >= CN_LARGE_BYTES &&
         device->supports(device, CN_CHANNEL_FIT, entry->views->dtype);
}

/* A vector like the norm's input, whose length is at `numel`. */
static cn_operand new_vector(cn_ctx *cx, const cn_entry *norm, const int64_t *numel) {
  static const int64_t stride = 1;
  cn_view view = {
      true, false, norm->views->dtype, 1, .numel = *numel, .shape = numel, .strides = &stride};
  return (cn_operand){view, cn_new_temporary(cx, norm->storages[0]->pool, cn_view_bytes(&view))};
}

/* Puts the stages before the norm at `at`, and returns how many there are. */
static size_t insert_stages(cn_ctx *cx, size_t at) {
  const cn_entry *norm = cx->tape.entries[at];
  cn_operand old[CN_FIXED_OPERANDS], none = {0};
  for (int i = 0; i < CN_FIXED_OPERANDS; i++) old[i] = cn_operand_of(norm, i);
  bool goes_back = norm->command.kind == CN_CHANNEL_NORM_BACKWARD;
  cn_operand x = old[goes_back ? 1 : 0], grad = goes_back ? old[0] : none;
  cn_operand weight = old[goes_back ? 2 : 1], bias = goes_back ? none : old[2];
  cn_extent extent = norm->command.attrs.extent;
  int64_t moment_count = cn_ceil_div(extent.outer, cn_norm_part_length(extent)) * 2 * extent.size;
  int64_t coefficient_count = COEFFICIENTS * extent.size;
  cn_operand moments =
      goes_back || !old[STATS].storage ? new_vector(cx, norm, &moment_count) : none;
  cn_operand coefficients = new_vector(cx, norm, &coefficient_count);
  const struct {
    cn_command_kind kind;
    cn_operand operands[CN_FIXED_OPERANDS];
  } stages[] = {
      {CN_CHANNEL_MOMENTS, {x, grad, old[STATS], [OUT] = moments}},
      {CN_CHANNEL_FIT,
       {moments, weight, bias, old[STATS], [OUT] = coefficients, old[OUT + 1], old[OUT + 2]}},
      {CN_CHANNEL_AFFINE, {x, grad, coefficients, [OUT] = old[OUT]}},
  };
  size_t count = 0;
  cn_command command = norm->command;
  for (int i = 0; i < CN_COUNT_OF(stages); i++) {
    command.kind = stages[i].kind;
    if (stages[i].operands[OUT].storage)
      count += cn_insert_entry(cx, at + count, &command, stages[i].operands);
  }
  cn_storage_release(cx, moments.storage);
  cn_storage_release(cx, coefficients.storage);
  return count;
}

void cn_split_norms(cn_ctx *cx, size_t count) {
  for (size_t at = count; at-- > 0 && !cn_failed(cx);) {
    if (!is_large_norm(cx->tape.entries[at])) continue;
    /* The last stage may write over an input, so the norm stays only if that one is missing. */
    size_t stages = insert_stages(cx, at);
    if (!cn_failed(cx)) cn_remove_entry(cx, at + stages);
  }
}
