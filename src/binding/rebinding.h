/* Tells JS which tensors got other elements, so that their handles drop what they have cached.
 *
 * An optimizer step rebinds many tensors, so their handles are gathered and passed in one call.
 */
#ifndef CN_BINDING_REBINDING_H
#define CN_BINDING_REBINDING_H

#include <node_api.h>

#include "core/tensor.h"

enum { CN_REBOUND_BATCH = 64 };

typedef struct cn_rebinding {
  napi_ref listener; /* It takes the handles as its arguments, and calls nothing in the engine. */
  napi_value handles[CN_REBOUND_BATCH];
  size_t count;
} cn_rebinding;

/* The engine's cn_host.rebind. */
void cn_note_rebound(cn_ctx *cx, cn_tensor *tensor);
/* Passes on the gathered handles, which are valid only until the present call returns. */
void cn_report_rebound(cn_ctx *cx);

#endif
