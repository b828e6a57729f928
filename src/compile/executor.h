/* Runs a plan. It takes no cn_ctx and calls nothing of Node's, so any thread can do it. */
#ifndef CN_COMPILE_EXECUTOR_H
#define CN_COMPILE_EXECUTOR_H

#include "compile/plan.h"

/* How far a plan has got, and its kernels' scratch memory. It can serve one plan after another. */
typedef struct cn_progress cn_progress;

/* NULL if there is no memory. */
cn_progress *cn_new_progress(void);
/* Gives up on a plan that has stopped. */
void cn_forget_plan(cn_progress *progress);
void cn_free_progress(cn_progress *progress);

/* Only scratch memory can run out. The plan then stops with an error, and a later call goes on from
 * there, so that nothing is lost. Returns whether it is done. */
bool cn_execute(const cn_plan *plan, cn_error *error);

#endif
