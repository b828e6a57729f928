#include <stdlib.h>

#include "binding/instance.h"

/* A slot shares a small integer with three flags on its way to JS. */
enum { MAX_SLOTS = 1 << 27 };
/* V8 moves an object to the old generation when it survives its second scavenge. */
enum { SCAVENGES_TO_AGE = 2 };
enum { HANDLES_PER_SCOPE = 8 };
/* Slots below this keep a spent reference until they need the next. The runtime allocates each, and
 * malloc is much quicker to hand back a block just freed than one of a thousand freed at once. */
enum { RECYCLING_SLOTS = 4096 };

static void push(cn_handles *table, int32_t *list, int32_t slot) {
  table->slots[slot].next = *list;
  *list = slot;
}

static void delete_reference(cn_instance *instance, cn_handle *handle) {
  if (handle->object) napi_delete_reference(instance->env, handle->object);
  handle->object = NULL;
}

int32_t cn_handle_open(cn_instance *instance, napi_value object, cn_tensor *tensor) {
  cn_handles *table = &instance->handles;
  if (!table->free) {
    size_t fresh = table->count ? table->count : 1;
    if (fresh == MAX_SLOTS)
      cn_report(&instance->cx, CN_ERR_MEMORY, "more than %d tensors are alive.", MAX_SLOTS);
    if (cn_failed(&instance->cx) ||
        !cn_reserve(&instance->cx, &table->slots, &table->capacity, fresh, sizeof(cn_handle)))
      return 0;
    table->count = fresh + 1;
    table->slots[fresh] = (cn_handle){0};
    table->free = (int32_t)fresh;
  }
  int32_t slot = table->free;
  cn_handle *handle = &table->slots[slot];
  delete_reference(instance, handle);
  napi_ref reference;
  if (napi_create_reference(instance->env, object, 0, &reference) != napi_ok) {
    cn_report(&instance->cx, CN_ERR_MEMORY, "cannot make a handle for the result.");
    return 0;
  }
  table->free = handle->next;
  if (table->free) __builtin_prefetch(table->slots[table->free].object, 1);
  *handle = (cn_handle){.tensor = cn_retain(tensor),
                        .object = reference,
                        .next_owner = handle->next_owner,
                        .is_new_owner = handle->is_new_owner};
  push(table, &table->young, slot);
  tensor->slot = slot;
  cn_note_owner(instance, tensor);
  return slot;
}

cn_tensor *cn_handle_tensor(const cn_instance *instance, int64_t slot) {
  const cn_handles *table = &instance->handles;
  return slot > 0 && (size_t)slot < table->count ? table->slots[slot].tensor : NULL;
}

void cn_handle_release(cn_instance *instance, int32_t slot) {
  cn_handle *handle = &instance->handles.slots[slot];
  cn_tensor *tensor = handle->tensor;
  if (!tensor) return;
  if (slot >= RECYCLING_SLOTS) delete_reference(instance, handle);
  handle->tensor = NULL;
  tensor->slot = 0;
  (handle->is_edge ? cn_release_for_edge : cn_release)(&instance->cx, tensor);
}

void cn_handle_demote(cn_instance *instance, int32_t slot) {
  cn_handle *handle = &instance->handles.slots[slot];
  if (handle->is_edge) return;
  handle->is_edge = true;
  cn_release(&instance->cx, cn_retain_for_edge(handle->tensor));
}

void cn_note_owner(cn_instance *instance, const cn_tensor *tensor) {
  cn_handles *table = &instance->handles;
  cn_handle *handle = &table->slots[tensor->slot];
  if (!tensor->requires_grad || handle->is_new_owner) return;
  handle->is_new_owner = true;
  handle->next_owner = table->new_owners;
  table->new_owners = tensor->slot;
}

cn_tensor *cn_take_new_owner(cn_instance *instance) {
  cn_handles *table = &instance->handles;
  while (table->new_owners) {
    cn_handle *handle = &table->slots[table->new_owners];
    table->new_owners = handle->next_owner;
    handle->is_new_owner = false;
    if (handle->tensor && handle->tensor->requires_grad) return handle->tensor;
  }
  return NULL;
}

static napi_value object_or_release(cn_instance *instance, int32_t slot) {
  const cn_handle *handle = &instance->handles.slots[slot];
  napi_value object = NULL;
  if (handle->tensor &&
      napi_get_reference_value(instance->env, handle->object, &object) == napi_ok && !object) {
    cn_handle_release(instance, slot);
  }
  return object;
}

napi_value cn_handle_object(cn_instance *instance, cn_tensor *tensor) {
  return tensor->slot ? object_or_release(instance, tensor->slot) : NULL;
}

/* Looking at a handle keeps it alive until the scope closes, and a collection may come next. Older
 * Buns can keep a closed scope too, so none has many. */
static void sweep(cn_instance *instance, int32_t *list, int scavenges) {
  cn_handles *table = &instance->handles;
  int32_t slot = *list;
  *list = 0;
  while (slot) {
    napi_handle_scope scope;
    bool has_scope = napi_open_handle_scope(instance->env, &scope) == napi_ok;
    for (int held = 0; slot && held < HANDLES_PER_SCOPE;) {
      if (object_or_release(instance, slot)) held++;
      cn_handle *handle = &table->slots[slot];
      int32_t next = handle->next;
      handle->scavenges_survived += scavenges;
      int32_t *destination = handle->scavenges_survived >= SCAVENGES_TO_AGE ? &table->old : list;
      push(table, handle->tensor ? destination : &table->free, slot);
      slot = next;
    }
    if (has_scope) napi_close_handle_scope(instance->env, scope);
  }
}

void cn_sweep_after_scavenge(cn_instance *instance) {
  sweep(instance, &instance->handles.young, 1);
}

void cn_sweep_all(cn_instance *instance) {
  sweep(instance, &instance->handles.old, 0);
  sweep(instance, &instance->handles.young, 0);
}

void cn_handles_destroy(cn_instance *instance) {
  for (size_t slot = 1; slot < instance->handles.count; slot++) {
    cn_handle_release(instance, (int32_t)slot);
    delete_reference(instance, &instance->handles.slots[slot]);
  }
  free(instance->handles.slots);
}
