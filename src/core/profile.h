/* While a script profiles, one event for each op and for each op's backward rule. */
#ifndef CN_CORE_PROFILE_H
#define CN_CORE_PROFILE_H

#include "device/base.h"

typedef struct cn_ctx cn_ctx;

typedef struct cn_event {
  const char *op;
  bool backward;
  double start, seconds;
  double bytes; /* The sizes of the operands of its commands. */
} cn_event;

typedef struct cn_profile {
  bool active;
  double bytes; /* Since the last event ended. */
  cn_event *events;
  size_t count, capacity;
} cn_profile;

/* Records an event that began at `start`, a reading of cn_now. It first waits for every device, so
 * that asynchronous work counts towards the op that asked for it. */
void cn_profile_event(cn_ctx *cx, const char *op, bool backward, double start);

#endif
