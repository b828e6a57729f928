/* One backward pass, as a machine that its caller steps.
 *
 * It stops wherever a script may want a say, so it never calls into JavaScript, and passes can
 * nest. It keeps no marks on tensors and uses no recursion.
 */
#ifndef CN_AUTOGRAD_PASS_H
#define CN_AUTOGRAD_PASS_H

#include "core/graph.h"

typedef struct cn_pass cn_pass;

/* `grad` is the root's gradient; NULL means ones. */
cn_pass *cn_pass_open(cn_ctx *cx, cn_tensor *root, cn_tensor *grad, bool create_graph);
void cn_pass_close(cn_ctx *cx, cn_pass *pass);

/* Phase 1: walks the graph. It stops at each scripted tensor and returns it; answer with one of
 * the next two functions. NULL means that the order is settled. */
cn_tensor *cn_pass_explore(cn_ctx *cx, cn_pass *pass);
void cn_pass_use_children(cn_ctx *cx, cn_pass *pass, cn_tensor *const *children, int count);
void cn_pass_use_node(cn_ctx *cx, cn_pass *pass);

/* Optional, between the phases: leaves out all work that these tensors' gradients do not need. */
void cn_pass_restrict(cn_pass *pass, cn_tensor *const *targets, int count);

/* The tensors that were found. */
int64_t cn_pass_size(const cn_pass *pass);
cn_tensor *cn_pass_tensor(const cn_pass *pass, int64_t index);

/* Phase 2: the tensor whose gradient is complete and goes next; NULL when none is left. */
cn_tensor *cn_pass_current(const cn_pass *pass);
/* Whether a script could see that gradient. A restricted pass shows only its targets'. */
bool cn_pass_shows_gradient(const cn_pass *pass);
/* Takes that gradient, with storage of its own; NULL if none arrived. */
cn_tensor *cn_pass_take_gradient(cn_ctx *cx, cn_pass *pass);
/* Sends the current tensor's gradient, or `grad` if given, through its rule, and moves on. */
void cn_pass_step(cn_ctx *cx, cn_pass *pass, cn_tensor *grad);

/* What one op's rule gives one of its inputs, outside any pass. */
cn_tensor *cn_vjp_of(cn_ctx *cx, cn_tensor *out, cn_tensor *grad, int input, bool create_graph);

#endif
