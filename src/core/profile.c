#include "core/context.h"
#include "platform/platform.h"

void cn_profile_event(cn_ctx *cx, const char *op, bool backward, double start) {
  cn_profile *profile = &cx->profile;
  for (int i = 0; i < cx->pool_count; i++)
    cx->pools[i]->device->synchronize(cx->pools[i]->device, &cx->error);
  cn_event event = {op, backward, start, cn_now() - start, profile->bytes};
  profile->bytes = 0;
  if (cn_reserve(cx, &profile->events, &profile->capacity, profile->count, sizeof event))
    profile->events[profile->count++] = event;
}
