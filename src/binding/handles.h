/* The table that ties each JS handle to its tensor.
 *
 * JS passes tensors by slot number. The table refers to handles weakly and has no finalizers,
 * which would never run inside a synchronous loop; instead it is swept.
 */
#ifndef CN_BINDING_HANDLES_H
#define CN_BINDING_HANDLES_H

#include <node_api.h>

#include "core/tensor.h"

typedef struct cn_instance cn_instance;

typedef struct cn_handle {
  cn_tensor *tensor; /* NULL once released, though the slot is reused only after a sweep. */
  napi_ref object;
  int32_t next; /* In the young, old or free list; 0 ends it. */
  int32_t scavenges_survived;
  int32_t next_owner; /* In the list of new owners, which a slot stays in even if it is reused. */
  bool is_new_owner;
  bool is_described; /* JS has fetched the layout since the tensor was last rebound. */
  bool is_edge;      /* It refers only to the tensor's place in the graph. */
} cn_handle;

typedef struct cn_handles {
  cn_handle *slots; /* Slot 0 is never used. */
  size_t count, capacity;
  int32_t young, old, free;
  int32_t new_owners; /* Slots that have come to require a gradient since tidy() last asked. */
} cn_handles;

/* Gives `tensor`, which has no handle, to the JS object. Returns its slot, or 0 after a failure. */
int32_t cn_handle_open(cn_instance *instance, napi_value object, cn_tensor *tensor);
/* NULL if the slot holds nothing. */
cn_tensor *cn_handle_tensor(const cn_instance *instance, int64_t slot);
/* The tensor's JS handle; NULL if it has none or that was collected. The caller holds the tensor.
 */
napi_value cn_handle_object(cn_instance *instance, cn_tensor *tensor);
void cn_handle_release(cn_instance *instance, int32_t slot);
/* The handle goes on naming its tensor in the graph, but no longer keeps the elements. */
void cn_handle_demote(cn_instance *instance, int32_t slot);

/* Lists the handle as a new owner, if its tensor requires a gradient. */
void cn_note_owner(cn_instance *instance, const cn_tensor *tensor);
/* Takes one that still does off that list; NULL when there are no more. */
cn_tensor *cn_take_new_owner(cn_instance *instance);

/* Each releases the tensors of collected handles. */
void cn_sweep_after_scavenge(cn_instance *instance);
void cn_sweep_all(cn_instance *instance);
void cn_handles_destroy(cn_instance *instance);

#endif
