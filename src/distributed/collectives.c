/* Collectives on tensors. Transports only move bytes; the arithmetic is the engine's own, so every
 * dtype behaves as it does in any other reduction. */
#include "distributed/job.h"
#include "ops/ops.h"

/* One collective, on which the ranks have agreed. */
typedef struct exchange {
  cn_job *job;
  bool is_linked;  /* Or else it goes through the host. */
  cn_pool *home;   /* Where the result belongs. */
  cn_tensor *flat; /* This rank's elements, dense, in the memory that they travel from. */
} exchange;

static bool begin(cn_ctx *cx, cn_job *job, const char *call, cn_tensor *x, exchange *out) {
  if (cn_failed(cx)) return false;
  bool is_linked = cn_agree(cx, job, call, x);
  if (cn_failed(cx)) return false;
  cn_tensor *placed = cn_transfer(cx, cn_detach(cx, x), is_linked ? x->pool : cx->cpu);
  cn_tensor *dense = cn_dense_as(cx, placed, x->dtype);
  *out = (exchange){job, is_linked, x->pool,
                    dense ? cn_alias(cx, dense, 1, &x->numel, NULL, dense->offset) : NULL};
  job->is_broken = !out->flat;
  return out->flat != NULL;
}

static cn_tensor *finish(cn_ctx *cx, const exchange *it, cn_tensor *result, cn_dims shape) {
  result = cn_transfer(cx, result ? cn_alias(cx, result, shape.count, shape.at, NULL, 0) : NULL,
                       it->home);
  it->job->is_broken = cn_failed(cx);
  return result;
}

static cn_tensor *communicate(cn_ctx *cx, const exchange *it, cn_command_kind kind, cn_tensor *in,
                              cn_tensor *out, int root) {
  return cn_run(cx, &(cn_launch){kind, .in = {in}, .out = {out},
                                 .attrs.collective = {it->job->transport, root}});
}

static cn_tensor *row_for_each_rank(cn_ctx *cx, const cn_job *job, const cn_tensor *model,
                                    int64_t length) {
  return cn_allocate(cx, cn_blueprint_of(model, CN_DIMS(job->place.size, length)));
}

/* [length] to [ranks, length] */
static cn_tensor *gather(cn_ctx *cx, const exchange *it, cn_tensor *mine) {
  if (cn_failed(cx)) return NULL;
  return communicate(cx, it, CN_ALL_GATHER, mine, row_for_each_rank(cx, it->job, mine, mine->numel),
                     0);
}

/* As for a reduction within one tensor. */
static cn_dtype combined_dtype(cn_dtype dtype, cn_combination how) {
  if (how == CN_COMBINE_MEAN) return cn_real_dtype(dtype);
  return how == CN_COMBINE_SUM ? cn_total_dtype(dtype) : dtype;
}

static cn_tensor *combine_rows(cn_ctx *cx, cn_tensor *rows, cn_combination how) {
  const cn_reduction kinds[] = {
      [CN_COMBINE_SUM] = CN_SUM, [CN_COMBINE_MAX] = CN_MAX, [CN_COMBINE_MIN] = CN_MIN};
  cn_dim_set first = cn_dim_range(0, 1);
  if (cn_failed(cx)) return NULL;
  return how == CN_COMBINE_MEAN ? cn_mean(cx, rows, first, false)
                                : cn_reduce(cx, kinds[how], rows, first, false);
}

/* Each rank combines one slice of everyone's elements, and then all gather the slices. That moves
 * as little as a ring does, and each result is computed once, so no two ranks can round it apart.
 * The result ends in padding, unless the slices come out even. */
static cn_tensor *reduce_by_slices(cn_ctx *cx, const exchange *it, cn_tensor *mine,
                                   cn_combination how) {
  if (cn_failed(cx)) return NULL;
  int64_t slice = cn_ceil_div(mine->numel, it->job->place.size);
  int64_t padding = slice * it->job->place.size - mine->numel;
  cn_tensor *sent = padding ? cn_pad(cx, mine, (int64_t[]){0, padding}, 2, 0) : mine;
  cn_tensor *received =
      communicate(cx, it, CN_ALL_TO_ALL, sent, row_for_each_rank(cx, it->job, mine, slice), 0);
  return gather(cx, it, combine_rows(cx, received, how));
}

/* In pieces, so that a huge tensor needs little memory beside its result. */
static cn_tensor *reduce_on_host(cn_ctx *cx, const exchange *it, cn_combination how) {
  enum { PIECE = 1 << 24 };
  int64_t length = it->flat->numel;
  if (length <= PIECE && length % it->job->place.size == 0)
    return reduce_by_slices(cx, it, it->flat, how);
  cn_tensor *out = cn_empty(cx, it->flat->pool, combined_dtype(it->flat->dtype, how), 1, &length);
  for (int64_t start = 0; start < length && !cn_failed(cx); start += PIECE) {
    cn_scope scope = cn_scope_open(cx);
    int64_t count = cn_min(PIECE, length - start);
    cn_tensor *piece = reduce_by_slices(cx, it, cn_narrow(cx, it->flat, 0, start, count, 1), how);
    if (!cn_failed(cx))
      cn_copy_into(cx, cn_narrow(cx, out, 0, start, count, 1),
                   cn_alias(cx, piece, 1, &count, NULL, 0));
    cn_scope_close(cx, scope, NULL);
  }
  return out;
}

static cn_tensor *reduce_over_links(cn_ctx *cx, const exchange *it, cn_combination how) {
  /* The links' own extremes make no promise about NaN. */
  if (how == CN_COMBINE_MAX || how == CN_COMBINE_MIN)
    return combine_rows(cx, gather(cx, it, it->flat), how);
  cn_tensor *terms = cn_cast(cx, it->flat, cn_compute_dtype(it->flat->dtype));
  cn_tensor *total = communicate(cx, it, CN_ALL_SUM, terms, cn_empty_like(cx, terms), 0);
  if (how == CN_COMBINE_MEAN) total = cn_with_number(cx, CN_MAP_div, total, it->job->place.size);
  return cn_cast(cx, total, combined_dtype(it->flat->dtype, how));
}

static cn_tensor *copy_of(cn_ctx *cx, cn_tensor *x) {
  return cn_clone(cx, cn_detach(cx, x));
}

cn_tensor *cn_all_reduce(cn_ctx *cx, cn_job *job, const char *call, cn_tensor *x,
                         cn_combination how) {
  exchange it;
  if (cn_failed(cx) || (job->place.size > 1 && !begin(cx, job, call, x, &it))) return NULL;
  if (job->place.size <= 1 || x->numel == 0)
    return cn_cast(cx, copy_of(cx, x), combined_dtype(x->dtype, how));
  return finish(cx, &it,
                it.is_linked ? reduce_over_links(cx, &it, how) : reduce_on_host(cx, &it, how),
                cn_shape_of(x));
}

cn_tensor *cn_broadcast_from(cn_ctx *cx, cn_job *job, const char *call, cn_tensor *x, int root) {
  exchange it;
  if (job->place.size <= 1) return copy_of(cx, x);
  if (!begin(cx, job, call, x, &it)) return NULL;
  if (x->numel == 0) return copy_of(cx, x);
  cn_tensor *out = job->place.rank == root ? cn_clone(cx, it.flat) : cn_empty_like(cx, it.flat);
  return finish(cx, &it, communicate(cx, &it, CN_BROADCAST, NULL, out, root), cn_shape_of(x));
}

cn_tensor *cn_all_gather(cn_ctx *cx, cn_job *job, const char *call, cn_tensor *x) {
  exchange it;
  if (cn_failed(cx) || !cn_require_room(cx, x->rank + 1)) return NULL;
  if (job->place.size <= 1) return copy_of(cx, cn_unsqueeze(cx, cn_detach(cx, x), CN_DIMS(0)));
  if (!begin(cx, job, call, x, &it)) return NULL;
  cn_dims stacked = {.count = x->rank + 1, .at = {job->place.size}};
  memcpy(stacked.at + 1, x->shape, (size_t)x->rank * sizeof *x->shape);
  return finish(cx, &it, gather(cx, &it, it.flat), stacked);
}
