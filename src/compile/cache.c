#include "compile/cache.h"

#include "cpu/cpu.h"

enum { MOST_BYTES = 8 << 20, CUT_WORDS = 3 + CN_FIXED_OPERANDS };
/* A key has these words, then one for each buffer, and then its commands. */
enum { HEAD_WORDS = 3 };

/* One block, with the key and the plan's three lists after it. Of their pointers, only the pool is
 * followed. */
typedef struct cn_cached_plan {
  uint64_t hash;
  size_t bytes, key_length;
  cn_plan plan;
  cn_replay replay;
  int64_t key[];
} cn_cached_plan;

static int64_t *describe_node(int64_t *word, const cn_plan_node *node) {
  const cn_entry *entry = node->entry;
  const cn_cut *cut = &node->cut;
  *word++ = (int64_t)entry->operands << 16 | (int64_t)entry->command.kind << 2 |
            entry->command.autocast << 1 | entry->command.accumulates;
  *word++ = cut->rows;
  if (cut->rows > 0) {
    *word++ = cut->least_rows << 32 | cut->aligned;
    *word++ = cut->outer_each;
    for (int i = 0; i < CN_FIXED_OPERANDS; i++)
      *word++ = cut->strides[i] * CN_MAX_RANK + cut->dims[i];
  }
  for (int i = 0; i < entry->operands; i++) {
    const cn_view *view = &entry->views[i];
    if (!view->present) continue;
    *word++ = -1 - ((int64_t)i << 16 | view->rank << 8 | (int)view->dtype);
    *word++ = entry->storages[i] ? entry->storages[i]->buffer : CN_NO_BUFFER;
    for (int dim = 0; dim < view->rank; dim++) {
      *word++ = view->shape[dim];
      *word++ = view->strides[dim];
    }
  }
  return word;
}

static bool make_key(cn_ctx *cx, cn_plan_cache *cache, const cn_plan *plan) {
  /* An entry is larger than its description, but for its cut. */
  size_t most = HEAD_WORDS + (size_t)plan->buffer_count;
  for (int32_t at = 0; at < plan->node_count; at++)
    most += plan->nodes[at].entry->bytes / sizeof(int64_t) + CUT_WORDS;
  if (!cn_reserve(cx, &cache->key, &cache->key_capacity, most, sizeof(int64_t))) return false;
  int64_t *word = cache->key;
  *word++ = cn_pool_number(cx, plan->pool);
  *word++ = cn_thread_count();
  *word++ = plan->buffer_count;
  for (const cn_buffer *it = plan->buffers; it < plan->buffers + plan->buffer_count; it++) {
    *word++ = (int64_t)it->storage->bytes << 3 | it->outlives << 2 |
              cn_is_pending(it->storage) << 1 | cn_can_change_hands(it);
  }
  for (int32_t at = 0; at < plan->node_count; at++) word = describe_node(word, &plan->nodes[at]);
  cache->key_length = (size_t)(word - cache->key);
  /* It only saves comparing most keys, so a plain sum will do. */
  cache->hash = 0;
  for (size_t i = 0; i < cache->key_length; i++) cache->hash += (uint64_t)cache->key[i] ^ i;
  return true;
}

static void put_first(cn_plan_cache *cache, int at, cn_cached_plan *it) {
  memmove(cache->plans + 1, cache->plans, (size_t)at * sizeof(cn_cached_plan *));
  cache->plans[0] = it;
}

static bool have_same_commands(const cn_cached_plan *a, const cn_cached_plan *b) {
  size_t first = HEAD_WORDS + (size_t)a->plan.buffer_count;
  return a->key_length == b->key_length &&
         memcmp(a->key, b->key, HEAD_WORDS * sizeof *a->key) == 0 &&
         memcmp(a->key + first, b->key + first, (a->key_length - first) * sizeof *a->key) == 0;
}

/* For the latest plan. Now and then a dropped tensor survives a scavenge, which makes another plan
 * of the same commands. The graph passes from one such plan to the next. */
static cn_replay *claim_replay(const cn_plan_cache *cache) {
  cn_cached_plan *it = cache->plans[0];
  for (int at = 1; at < cache->count && it->plan.pool->launcher && !it->replay.has_run; at++) {
    cn_cached_plan *other = cache->plans[at];
    if (!other->replay.has_run || !have_same_commands(it, other)) continue;
    it->replay = other->replay;
    other->replay = (cn_replay){0};
  }
  return &it->replay;
}

static void recall(const cn_ctx *cx, cn_plan *plan, const cn_plan *model) {
  plan->node_count = model->node_count;
  plan->step_count = model->step_count;
  plan->arena_bytes = model->arena_bytes;
  memcpy(plan->steps, model->steps, (size_t)model->step_count * sizeof(cn_plan_step));
  for (int32_t at = 0; at < plan->node_count; at++) {
    plan->nodes[at] = model->nodes[at];
    plan->nodes[at].entry = cx->tape.entries[model->nodes[at].position];
  }
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    cn_storage *storage = plan->buffers[i].storage;
    plan->buffers[i] = model->buffers[i];
    plan->buffers[i].storage = storage;
  }
}

bool cn_recall_plan(cn_ctx *cx, cn_plan_cache *cache, cn_plan *plan) {
  if (!make_key(cx, cache, plan)) return false;
  for (int at = 0; at < cache->count; at++) {
    cn_cached_plan *it = cache->plans[at];
    if (it->hash != cache->hash || it->key_length != cache->key_length ||
        memcmp(it->key, cache->key, it->key_length * sizeof(int64_t)) != 0)
      continue;
    recall(cx, plan, &it->plan);
    put_first(cache, at, it);
    plan->replay = claim_replay(cache);
    return true;
  }
  return false;
}

static void drop_stalest(cn_plan_cache *cache) {
  cn_cached_plan *it = cache->plans[--cache->count];
  cache->bytes -= it->bytes;
  const cn_pool *pool = it->plan.pool;
  if (it->replay.graph) pool->launcher->free_graph(pool->device, it->replay.graph);
  free(it);
}

static void *append(char **end, const void *list, size_t bytes) {
  *end += bytes;
  return memcpy(*end - bytes, list, bytes);
}

void cn_remember_plan(cn_plan_cache *cache, cn_plan *plan) {
  size_t key = cache->key_length * sizeof(int64_t);
  size_t nodes = (size_t)plan->node_count * sizeof(cn_plan_node);
  size_t steps = (size_t)plan->step_count * sizeof(cn_plan_step);
  size_t buffers = (size_t)plan->buffer_count * sizeof(cn_buffer);
  size_t bytes = sizeof(cn_cached_plan) + key + nodes + steps + buffers;
  if (bytes > MOST_BYTES) return;
  while (cache->count == CN_MOST_CACHED_PLANS || cache->bytes + bytes > MOST_BYTES)
    drop_stalest(cache);
  cn_cached_plan *it = malloc(bytes);
  if (!it) return;
  *it = (cn_cached_plan){cache->hash, bytes, cache->key_length, *plan};
  char *end = (char *)it->key;
  append(&end, cache->key, key);
  it->plan.nodes = append(&end, plan->nodes, nodes);
  it->plan.steps = append(&end, plan->steps, steps);
  it->plan.buffers = append(&end, plan->buffers, buffers);
  cache->bytes += bytes;
  put_first(cache, cache->count++, it);
  plan->replay = claim_replay(cache);
}

void cn_clear_cache(cn_plan_cache *cache) {
  while (cache->count > 0) drop_stalest(cache);
  free(cache->key);
  *cache = (cn_plan_cache){0};
}

void cn_trim_cache(cn_plan_cache *cache) {
  while (cache->count > 1) drop_stalest(cache);
  if (cache->count == 0 || !cache->plans[0]->replay.has_run) cn_clear_cache(cache);
}
