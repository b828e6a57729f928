/* How ranks make sure that they are doing the same thing, and choose the way that data will go. */
#include "distributed/job.h"

#include <stdlib.h>

/* The way that a rank's tensor could go. Any but the host's needs all ranks to offer it. */
enum { ROUTE_HOST, ROUTE_UNTRIED_LINKS, ROUTE_LINKS };

static cn_intent intent_of(const cn_job *job, const char *call, const cn_tensor *x) {
  cn_intent intent = {.route = ROUTE_HOST};
  snprintf(intent.call, sizeof intent.call, "%s", call);
  if (!x) return intent;
  intent.dtype = x->dtype;
  intent.dimensions = x->rank;
  memcpy(intent.shape, x->shape, (size_t)x->rank * sizeof *x->shape);
  if (x->pool == job->linked) intent.route = ROUTE_LINKS;
  if (!x->pool->device->is_host && !job->has_tried_links) intent.route = ROUTE_UNTRIED_LINKS;
  return intent;
}

static void compare_with_first(cn_ctx *cx, const cn_intent *first, const cn_intent *other,
                               int rank) {
  if (strcmp(first->call, other->call) != 0) {
    cn_report(cx, CN_ERR_DISTRIBUTED,
              "rank 0 is in %s, but rank %d is in %s. Every rank must make the same calls, in the "
              "same order.",
              first->call, rank, other->call);
  } else if (first->dimensions != other->dimensions ||
             !cn_lists_equal(first->shape, other->shape, (int)first->dimensions)) {
    cn_report(cx, CN_ERR_SHAPE,
              "the ranks disagree on the shape in %s: rank 0 has %s, and rank %d has %s.",
              first->call, cn_list_text(first->shape, (int)first->dimensions).text, rank,
              cn_list_text(other->shape, (int)other->dimensions).text);
  } else if (first->dtype != other->dtype) {
    cn_report(cx, CN_ERR_DISTRIBUTED,
              "the ranks disagree on the dtype in %s: rank 0 has %s, and rank %d has %s.",
              first->call, cn_dtype_name((cn_dtype)first->dtype), rank,
              cn_dtype_name((cn_dtype)other->dtype));
  }
}

typedef struct link_offer {
  bool has_library;
  cn_device_id id;
} link_offer;

/* Links need their library on every rank, and refuse two ranks on one processor. */
static bool all_can_link(cn_ctx *cx, const cn_job *job, const cn_device *device) {
  link_offer mine = {0};
  mine.has_library = job->links->identify(device, &mine.id);
  link_offer *all = cn_malloc(cx, (size_t)job->place.size * sizeof *all);
  if (all) job->transport->all_gather(&mine, all, sizeof mine, &cx->error);
  bool possible = all && !cn_failed(cx);
  for (int rank = 0; possible && rank < job->place.size; rank++) {
    possible = all[rank].has_library;
    for (int other = 0; possible && other < rank; other++)
      possible = memcmp(&all[rank].id, &all[other].id, sizeof mine.id) != 0;
  }
  free(all);
  return possible;
}

static void try_links(cn_ctx *cx, cn_job *job, const cn_pool *pool) {
  job->has_tried_links = true;
  if (!all_can_link(cx, job, pool->device)) return;
  cn_invitation invitation = {0};
  if (job->place.rank == 0) job->links->invite(pool->device, &invitation, &cx->error);
  if (!cn_failed(cx)) job->transport->broadcast(&invitation, sizeof invitation, 0, &cx->error);
  if (!cn_failed(cx))
    job->links->connect(pool->device, &invitation, job->place.rank, job->place.size, &cx->error);
  if (!cn_failed(cx)) job->linked = pool;
}

bool cn_agree(cn_ctx *cx, cn_job *job, const char *call, const cn_tensor *x) {
  if (job->is_broken)
    cn_report(cx, CN_ERR_DISTRIBUTED,
              "an earlier collective failed on this rank, so the job cannot go on.");
  if (cn_failed(cx) || job->place.size <= 1) return false;
  cn_intent mine = intent_of(job, call, x);
  cn_intent *all = cn_malloc(cx, (size_t)job->place.size * sizeof *all);
  if (!all) return false;
  job->transport->announce(&mine, all, &cx->error);
  int route = mine.route;
  for (int rank = 0; rank < job->place.size && !cn_failed(cx); rank++) {
    compare_with_first(cx, &all[0], &all[rank], rank);
    if (all[rank].route != mine.route) route = ROUTE_HOST;
  }
  free(all);
  if (cn_failed(cx) || !x || route == ROUTE_HOST) return false;
  if (route == ROUTE_UNTRIED_LINKS) try_links(cx, job, x->pool);
  job->is_broken = cn_failed(cx);
  return x->pool == job->linked;
}
