/* Hands JS many objects as the arguments of one call, which is far quicker than filling an array.
 * The listener may call nothing in the engine. */
#ifndef CN_BINDING_BATCH_H
#define CN_BINDING_BATCH_H

#include <node_api.h>
#include <stdbool.h>

enum { CN_BATCH_SIZE = 64 };

typedef struct cn_batch {
  napi_value objects[CN_BATCH_SIZE];
  size_t count;
} cn_batch;

/* NULL adds nothing. Returns whether the batch is full. */
static inline bool cn_add_to_batch(cn_batch *batch, napi_value object) {
  if (object) batch->objects[batch->count++] = object;
  return batch->count == CN_BATCH_SIZE;
}

static inline void cn_send_batch(napi_env env, cn_batch *batch, napi_value listener) {
  if (batch->count > 0)
    napi_call_function(env, listener, listener, batch->count, batch->objects, NULL);
  batch->count = 0;
}

#endif
