/* Averages gradients in a few large messages, since each message has a cost of its own. */
#include <stdlib.h>

#include "core/saved.h"
#include "distributed/job.h"
#include "ops/ops.h"

enum { BUCKET_BYTES = 32 << 20 };

/* A run of gradients that share a device and a precision. A larger gradient has one to itself. */
typedef struct bucket {
  cn_tensor *const *means, *const *gradients;
  int count;
  int64_t length;
  cn_dtype dtype;
} bucket;

/* What went into a bucket that was sent early. */
typedef struct sent_gradient {
  int64_t numel;
  cn_tensor *tensor; /* NULL for zeros. */
  cn_saved *saved;   /* Shows whether its elements have changed since. */
} sent_gradient;

typedef struct cn_early_bucket {
  cn_tensor *total; /* Being written until the links are joined. */
  sent_gradient *members;
  int count;
} early_bucket;

enum { NOT_SENT = -1 };
static const char AVERAGING[] = "averaging gradients";

static bucket fill_bucket(cn_tensor *const *means, cn_tensor *const *gradients, int available) {
  bucket run = {means, gradients, 1, means[0]->numel, cn_compute_dtype(means[0]->dtype)};
  int64_t capacity = BUCKET_BYTES / (int64_t)cn_dtype_size(run.dtype);
  for (; run.count < available; run.count++) {
    const cn_tensor *next = means[run.count];
    if (next->pool != means[0]->pool || cn_compute_dtype(next->dtype) != run.dtype ||
        run.length + next->numel > capacity)
      break;
    run.length += next->numel;
  }
  return run;
}

int cn_bucket_size(cn_tensor *const *params, int count) {
  return fill_bucket(params, NULL, count).count;
}

static cn_tensor *part_like(cn_ctx *cx, const cn_tensor *flat, int64_t start,
                            const cn_tensor *model) {
  return cn_alias(cx, flat, model->rank, model->shape, NULL, start);
}

/* Its length is a multiple of the number of ranks, which saves the reduction two copies. */
static cn_tensor *pack(cn_ctx *cx, const cn_job *job, const bucket *run) {
  int64_t length = cn_round_up(run->length, job->place.size), start = 0;
  cn_tensor *flat = cn_empty(cx, run->means[0]->pool, run->dtype, 1, &length);
  for (int i = 0; i < run->count && !cn_failed(cx); start += run->means[i++]->numel) {
    const cn_tensor *model = run->means[i];
    cn_tensor *gradient = run->gradients[i] ? run->gradients[i] : cn_constant_like(cx, model, 0);
    gradient = cn_expand(cx, cn_transfer(cx, gradient, model->pool), cn_shape_of(model));
    if (gradient) cn_copy_into(cx, part_like(cx, flat, start, model), gradient);
  }
  cn_tensor *padding = cn_failed(cx) ? NULL : cn_narrow(cx, flat, 0, start, length - start, 1);
  if (padding) cn_copy_into(cx, padding, cn_constant_like(cx, padding, 0));
  return flat;
}

/* Each mean gets storage of its own, because a script may read or write all of a `.value`. */
static void unpack(cn_ctx *cx, const bucket *run, const cn_tensor *flat) {
  int64_t start = 0;
  for (int i = 0; i < run->count && !cn_failed(cx); start += run->means[i++]->numel) {
    cn_tensor *mean = run->means[i];
    cn_tensor *copy = cn_copy_into(cx, cn_empty_like(cx, mean), part_like(cx, flat, start, mean));
    if (copy) cn_rebind(cx, mean, copy);
  }
}

static void remember(cn_ctx *cx, early_bucket *early, const cn_tensor *param, cn_tensor *gradient) {
  cn_saved *saved = gradient && gradient->storage ? cn_malloc(cx, cn_saved_bytes(gradient)) : NULL;
  if (saved && !cn_save(cx, saved, gradient)) {
    free(saved);
    return;
  }
  early->members[early->count++] = (sent_gradient){param->numel, cn_retain(gradient), saved};
}

static void send_early(cn_ctx *cx, cn_job *job, const bucket *run) {
  cn_tensor *flat = pack(cx, job, run);
  if (cn_failed(cx) ||
      !cn_reserve(cx, &job->early, &job->early_capacity, job->early_count, sizeof *job->early))
    return;
  early_bucket *early = &job->early[job->early_count++];
  *early =
      (early_bucket){cn_retain(flat), cn_malloc(cx, (size_t)run->count * sizeof(sent_gradient)), 0};
  for (int i = 0; i < run->count && !cn_failed(cx); i++)
    remember(cx, early, run->means[i], run->gradients[i]);
  cn_run(cx, &(cn_launch){CN_ALL_SUM, .in = {flat}, .out = {flat},
                          .attrs.collective.in_background = true});
}

void cn_send_early(cn_ctx *cx, cn_job *job, cn_tensor *const *params, cn_tensor *const *gradients,
                   int count) {
  if (!cn_failed(cx) &&
      (count == 0 || params[0]->pool != job->linked || cn_bucket_size(params, count) != count))
    cn_report(cx, CN_ERR_DISTRIBUTED, "the parameters changed during the backward pass.");
  if (!cn_failed(cx)) {
    cn_tracking tracking = cn_pause_tracking(cx);
    bucket run = fill_bucket(params, gradients, count);
    send_early(cx, job, &run);
    cx->tracking = tracking;
  }
  job->is_broken = job->is_broken || cn_failed(cx);
}

void cn_drop_early_buckets(cn_ctx *cx, cn_job *job) {
  if (job->early_count > 0) job->links->join(job->linked->device, &cx->error);
  while (job->early_count > 0) {
    early_bucket *early = &job->early[--job->early_count];
    for (int i = 0; i < early->count; i++) {
      cn_release_saved(cx, early->members[i].saved);
      free(early->members[i].saved);
      cn_release(cx, early->members[i].tensor);
    }
    free(early->members);
    cn_release(cx, early->total);
  }
  free(job->early);
  job->early = NULL;
  job->early_capacity = 0;
}

/* Whether packing this bucket now would give what was sent. */
static bool is_unchanged(cn_ctx *cx, const early_bucket *early, const bucket *run) {
  if (early->count != run->count || early->total->dtype != run->dtype ||
      early->total->pool != run->means[0]->pool)
    return false;
  for (int i = 0; i < run->count; i++) {
    const sent_gradient *sent = &early->members[i];
    cn_tensor *now = run->gradients[i];
    if (sent->tensor != now || sent->numel != run->means[i]->numel) return false;
    if (now && (!sent->saved || cn_restore(cx, sent->saved, now) != now)) return false;
  }
  return true;
}

/* The sum of a bucket that every rank has sent early as it is now; else NULL. */
static cn_tensor *early_total(cn_ctx *cx, cn_job *job, const bucket *run) {
  if (job->early_count == 0) return NULL;
  int mine = (int)job->early_count - 1;
  while (mine != NOT_SENT && !is_unchanged(cx, &job->early[mine], run)) mine--;

  int *all = cn_malloc(cx, (size_t)job->place.size * sizeof *all);
  cn_agree(cx, job, AVERAGING, NULL);
  if (!cn_failed(cx)) job->transport->all_gather(&mine, all, sizeof mine, &cx->error);
  for (int rank = 0; rank < job->place.size && !cn_failed(cx); rank++) {
    if (all[rank] != mine) mine = NOT_SENT;
  }
  free(all);
  if (cn_failed(cx) || mine == NOT_SENT) return NULL;
  job->links->join(job->linked->device, &cx->error);
  return job->early[mine].total;
}

void cn_average_gradients(cn_ctx *cx, cn_job *job, cn_tensor *const *means,
                          cn_tensor *const *gradients, int count) {
  cn_tracking tracking = cn_pause_tracking(cx);
  for (int first = 0; first < count && !cn_failed(cx);) {
    cn_scope scope = cn_scope_open(cx);
    bucket run = fill_bucket(means + first, gradients + first, count - first);
    cn_tensor *total = early_total(cx, job, &run);
    unpack(cx, &run,
           total ? cn_with_number(cx, CN_MAP_div, total, job->place.size)
                 : cn_all_reduce(cx, job, AVERAGING, pack(cx, job, &run), CN_COMBINE_MEAN));
    cn_scope_close(cx, scope, NULL);
    first += run.count;
  }
  cn_drop_early_buckets(cx, job);
  cx->tracking = tracking;
}
