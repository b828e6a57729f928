/* Collectives across the ranks of a job. Every rank makes the same calls in the same order, and
 * gets the same bits. `call` is what the script did, as in "allReduce(sum)"; ranks compare it
 * before any data moves. Results are new, and nothing is recorded. */
#ifndef CN_DISTRIBUTED_JOB_H
#define CN_DISTRIBUTED_JOB_H

#include "core/tensor.h"
#include "device/plugin.h"
#include "device/transport.h"

typedef struct cn_job {
  const cn_transport *transport;
  cn_place place; /* All zero until the job is joined. */
  const cn_links *links;
  bool has_tried_links;
  const cn_pool *linked; /* The device that has links to those of all other ranks, if any. */
  struct cn_early_bucket *early; /* See buckets.c. */
  size_t early_count, early_capacity;
  bool is_broken; /* This rank failed part of the way through a collective. */
} cn_job;

typedef enum cn_combination {
  CN_COMBINE_SUM,
  CN_COMBINE_MEAN,
  CN_COMBINE_MAX,
  CN_COMBINE_MIN
} cn_combination;

/* ---- job.c */

/* Waits for every rank, and fails on all of them unless their calls, and the shapes and dtypes of
 * their tensors, are the same. `x` may be NULL. Returns whether the tensors should go over the
 * devices' own links, rather than through the hosts. */
bool cn_agree(cn_ctx *cx, cn_job *job, const char *call, const cn_tensor *x);

/* ---- collectives.c */

cn_tensor *cn_all_reduce(cn_ctx *cx, cn_job *job, const char *call, cn_tensor *x,
                         cn_combination how);
cn_tensor *cn_broadcast_from(cn_ctx *cx, cn_job *job, const char *call, cn_tensor *x, int root);
cn_tensor *cn_all_gather(cn_ctx *cx, cn_job *job, const char *call, cn_tensor *x);

/* ---- buckets.c */

/* How many of these parameters, from the first on, have their gradients sent as one message. */
int cn_bucket_size(cn_tensor *const *params, int count);

/* Starts to sum one bucket of gradients over the links, beside the device's other work. Every rank
 * must send the same buckets in the same order, before its next collective. */
void cn_send_early(cn_ctx *cx, cn_job *job, cn_tensor *const *params, cn_tensor *const *gradients,
                   int count);
void cn_drop_early_buckets(cn_ctx *cx, cn_job *job);

/* Rebinds each of `means` to the mean over the ranks of its gradient, keeping its shape, dtype and
 * device. A NULL gradient counts as zeros. A bucket that was sent early is not sent again, unless
 * its gradients have changed on some rank. */
void cn_average_gradients(cn_ctx *cx, cn_job *job, cn_tensor *const *means,
                          cn_tensor *const *gradients, int count);

#endif
