#include "core/context.h"

#include <stdlib.h>

bool cn_ctx_init(cn_ctx *cx, cn_host host, const cn_device *cpu) {
  *cx = (cn_ctx){.host = host, .tracking.recording = true, .epoch = 1, .freed.refs = 1};
  cx->cpu = cn_pool_of(cx, cpu);
  return cx->cpu != NULL;
}

void cn_ctx_destroy(cn_ctx *cx) {
  for (int i = 0; i < cx->pool_count; i++) {
    cn_pool_empty(cx->pools[i]);
    free(cx->pools[i]);
  }
  cn_free_spare_blocks(&cx->blocks);
  free(cx->profile.events);
  free(cx->log.text);
  free(cx->scoped);
}

cn_pool *cn_pool_of(cn_ctx *cx, const cn_device *device) {
  for (int i = 0; i < cx->pool_count; i++) {
    if (cx->pools[i]->device == device) return cx->pools[i];
  }
  if (cx->pool_count == CN_MAX_DEVICES) {
    return cn_fail(cx, CN_ERR_DEVICE, "cannot use more than %d devices.", CN_MAX_DEVICES);
  }
  cn_pool *pool = cn_malloc(cx, sizeof *pool);
  if (!pool) return NULL;
  *pool = (cn_pool){.device = device};
  cx->pools[cx->pool_count++] = pool;
  return pool;
}

int cn_pool_number(const cn_ctx *cx, const cn_pool *pool) {
  int number = 0;
  while (cx->pools[number] != pool) number++;
  return number;
}

static void *checked(cn_ctx *cx, void *memory, size_t bytes) {
  return memory ? memory : cn_fail(cx, CN_ERR_MEMORY, "cannot allocate %zu bytes.", bytes);
}

void *cn_malloc(cn_ctx *cx, size_t bytes) {
  return checked(cx, cn_fault_is_due(cx) ? NULL : malloc(bytes ? bytes : 1), bytes);
}

bool cn_reserve(cn_ctx *cx, void *array_address, size_t *capacity, size_t count,
                size_t item_bytes) {
  if (cn_fault_is_due(cx)) return checked(cx, NULL, item_bytes);
  if (count < *capacity) return true;
  size_t grown = 2 * count + 16;
  void *array;
  memcpy(&array, array_address, sizeof array);
  array = checked(cx, realloc(array, grown * item_bytes), grown * item_bytes);
  if (!array) return false;
  memcpy(array_address, &array, sizeof array);
  *capacity = grown;
  return true;
}
