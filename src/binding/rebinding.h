/* Tells JS which tensors got other elements, so that their handles drop what they have cached.
 *
 * An optimizer step rebinds many tensors, so their handles are gathered and passed in one call.
 */
#ifndef CN_BINDING_REBINDING_H
#define CN_BINDING_REBINDING_H

#include "binding/batch.h"
#include "core/tensor.h"

typedef struct cn_rebinding {
  napi_ref listener;
  cn_batch handles;
} cn_rebinding;

/* The engine's cn_host.rebind. */
void cn_note_rebound(cn_ctx *cx, cn_tensor *tensor);
/* Passes on the gathered handles, which are valid only until the present call returns. */
void cn_report_rebound(cn_ctx *cx);

#endif
