#ifndef CN_COMPILE_REPORT_H
#define CN_COMPILE_REPORT_H

#include "compile/plan.h"

/* Adds a plan that was made from this many commands. */
void cn_report_plan(cn_plan_report *report, const cn_plan *plan, size_t queued, bool is_cached);
void cn_clear_report(cn_plan_report *report);

#endif
