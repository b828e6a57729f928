/* Recent plans, by their structure. Numbers, addresses and random keys stay in the commands, which
 * are new in every call, so nothing here can go stale. */
#ifndef CN_COMPILE_CACHE_H
#define CN_COMPILE_CACHE_H

#include "compile/plan.h"

enum { CN_MOST_CACHED_PLANS = 128 };

typedef struct cn_plan_cache {
  struct cn_cached_plan *plans[CN_MOST_CACHED_PLANS]; /* The latest to be used is first. */
  int count;
  size_t bytes;
  /* The key of the plan that was last looked for. */
  int64_t *key;
  size_t key_length, key_capacity;
  uint64_t hash;
} cn_plan_cache;

/* Takes a plan as cn_new_plan leaves it. If one like it is there, does what the cached passes did.
 */
bool cn_recall_plan(cn_ctx *cx, cn_plan_cache *cache, cn_plan *plan);
/* For the plan that was last looked for, once those passes have run. */
void cn_remember_plan(cn_plan_cache *cache, cn_plan *plan);
void cn_clear_cache(cn_plan_cache *cache);
/* The same, but the latest plan stays if it is a GPU's, whose graph is slow to build again. */
void cn_trim_cache(cn_plan_cache *cache);

#endif
