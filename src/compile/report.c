#include "compile/report.h"

#include "core/log.h"

/* Words that do not fit are left out, so that reporting cannot fail. */
static void append(cn_plan_report *report, const char *word) {
  size_t length = strlen(word);
  if (report->length + length >= sizeof report->fused) return;
  memcpy(report->fused + report->length, word, length + 1);
  report->length += length;
}

static void describe_fused(cn_plan_report *report, const cn_plan *plan, const cn_plan_step *step) {
  for (int32_t at = step->first; at < step->first + step->count; at++) {
    if (plan->nodes[at].is_skipped) continue;
    const cn_command *command = &plan->nodes[at].entry->command;
    bool is_map = command->kind == CN_MAP;
    append(report, " ");
    append(report, is_map ? cn_map_name(command->attrs.map.op) : cn_info_of(command->kind)->name);
    if (is_map && command->attrs.map.part != CN_MAP_VALUE) append(report, "'");
  }
  append(report, "\n");
}

void cn_report_plan(cn_plan_report *report, const cn_plan *plan, size_t queued, bool is_cached) {
  report->plans++;
  report->hits += is_cached;
  report->device_plans += plan->pool->launcher != NULL;
  report->dead += (int64_t)queued - plan->node_count;
  if (plan->arena_bytes > report->arena_bytes) report->arena_bytes = plan->arena_bytes;
  for (const cn_plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    report->steps += step->count > 1 || !plan->nodes[step->first].is_skipped;
    if (step->count > 1) describe_fused(report, plan, step);
  }
  for (int32_t at = 0; at < plan->node_count; at++) report->copies += plan->nodes[at].is_skipped;
  for (int32_t i = 0; i < plan->buffer_count; i++) report->in_place += plan->buffers[i].home != i;
}

void cn_clear_report(cn_plan_report *report) {
  memset(report, 0, offsetof(cn_plan_report, fused) + 1);
}
