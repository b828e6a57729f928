/* The one road from an op to a device. */
#ifndef CN_CORE_RUN_H
#define CN_CORE_RUN_H

#include "core/tensor.h"

/* A command whose operands are still tensors; absent ones are NULL. */
typedef struct cn_launch {
  cn_command_kind kind;
  bool accumulates;
  cn_tensor *in[CN_MAX_INPUTS];
  cn_tensor *out[CN_MAX_OUTPUTS];
  void *host; /* For a transfer: the script's memory, in place of a tensor on the host. */
  cn_attrs attrs;
} cn_launch;

/* Runs a launch on its operands' device, and returns its first output. */
cn_tensor *cn_run(cn_ctx *cx, const cn_launch *launch);
/* Runs a variadic command, with a launch for each group of operands. The first has the attributes.
 */
void cn_run_groups(cn_ctx *cx, const cn_launch *groups, int64_t count);

/* Scratch memory, until the innermost scope closes. NULL after a failure. */
void *cn_borrow(cn_ctx *cx, cn_pool *pool, size_t bytes);

bool cn_require_device(cn_ctx *cx, const cn_tensor *tensor, const cn_pool *pool);

/* The address of a tensor's first element on its device, good until the script next runs. */
void *cn_data(cn_ctx *cx, const cn_tensor *tensor);

/* The dtype that a kernel will be given for operands of `dtype`. */
cn_dtype cn_kernel_dtype(const cn_pool *pool, cn_command_kind kind, cn_dtype dtype);

#endif
