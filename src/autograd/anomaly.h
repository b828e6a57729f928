/* The checks that detectAnomaly() turns on. Each fails with CN_ERR_ANOMALY at a NaN. */
#ifndef CN_AUTOGRAD_ANOMALY_H
#define CN_AUTOGRAD_ANOMALY_H

#include "core/graph.h"

/* The op's operands are the script's tensors in the scope that it ran in. */
void cn_check_result(cn_ctx *cx, cn_tensor *result, cn_scope scope);
/* After a rule has run. */
void cn_check_gradients(cn_ctx *cx, const cn_vjp_call *vjp);
/* `what` completes "made a NaN in". */
void cn_check_tensor(cn_ctx *cx, cn_tensor *x, const char *what);

#endif
