#include "optim/clip.h"

#include "ops/ops.h"

/* PyTorch's guard against dividing by a norm of zero. */
static const double NORM_EPS = 1e-6;

/* Forward mode stays on, since a gradient may have a tangent. Returns the setting to put back. */
static cn_tracking pause_recording(cn_ctx *cx) {
  cn_tracking previous = cx->tracking;
  cx->tracking.recording = false;
  return previous;
}

/* The greatest size for p = Infinity, and otherwise the sum of the sizes' powers. */
static cn_tensor *share_of_norm(cn_ctx *cx, cn_tensor *grad, double p) {
  cn_dim_set all = cn_dim_range(0, grad->rank);
  cn_tensor *wide = cn_cast(cx, grad, cn_compute_dtype(grad->dtype));
  if (p == 2) return cn_sum(cx, CN_F(cx, square, wide), all, false);
  cn_tensor *sizes = CN_F(cx, abs, wide);
  return isinf(p) ? cn_reduce(cx, CN_MAX, sizes, all, false)
                  : cn_sum(cx, cn_with_number(cx, CN_MAP_pow, sizes, p), all, false);
}

/* As plain ops, which carry tangents and join any devices and dtypes. */
static cn_tensor *composed_norm(cn_ctx *cx, cn_tensor *const *grads, int count, double p) {
  cn_tensor *total = NULL;
  for (int i = 0; i < count && !cn_failed(cx); i++) {
    cn_scope scope = cn_scope_open(cx);
    cn_tensor *share = cn_transfer(cx, share_of_norm(cx, grads[i], p), grads[0]->pool);
    if (total) share = cn_binary(cx, isinf(p) ? CN_MAP_maximum : CN_MAP_add, total, share);
    total = cn_scope_close(cx, scope, share);
  }
  return isinf(p) ? total : cn_with_number(cx, CN_MAP_pow, total, 1 / p);
}

/* Room to run a variadic command on some gradients. One command takes those of a single device and
 * dtype, wherever they are in the list. */
typedef struct batch {
  cn_launch *launches;
  cn_tensor **members; /* The gradients of the command in hand. */
  cn_tensor **waiting; /* Those that are left for later ones. */
  int count, waiting_count;
  cn_dtype dtype;
} batch;

static size_t batch_bytes(int count) {
  return (size_t)count * (sizeof(cn_launch) + 2 * sizeof(cn_tensor *));
}

static batch open_batch(cn_ctx *cx, cn_tensor *const *grads, int count) {
  batch work = {cn_failed(cx) ? NULL : cn_new_block(cx, batch_bytes(count))};
  if (!work.launches) return work;
  work.members = (cn_tensor **)(work.launches + count);
  work.waiting = work.members + count;
  for (; work.waiting_count < count; work.waiting_count++)
    work.waiting[work.waiting_count] = grads[work.waiting_count];
  return work;
}

/* Moves on to the next command, whose launches get their first inputs. False if none is left. */
static bool next_command(cn_ctx *cx, batch *work, cn_command_kind kind) {
  if (cn_failed(cx) || work->waiting_count == 0) return false;
  const cn_tensor *first = work->waiting[0];
  int candidates = work->waiting_count;
  work->dtype = cn_kernel_dtype(first->pool, kind, first->dtype);
  work->count = work->waiting_count = 0;
  for (int i = 0; i < candidates; i++) {
    cn_tensor *grad = work->waiting[i];
    if (grad->pool != first->pool || grad->dtype != first->dtype) {
      work->waiting[work->waiting_count++] = grad;
      continue;
    }
    work->members[work->count] = grad;
    work->launches[work->count++] = (cn_launch){kind, .in = {cn_dense_as(cx, grad, work->dtype)}};
  }
  return !cn_failed(cx);
}

static void close_batch(cn_ctx *cx, const batch *work, int count) {
  if (work->launches) cn_return_block(&cx->blocks, work->launches, batch_bytes(count));
}

static cn_tensor *fused_norm(cn_ctx *cx, cn_tensor *const *grads, int count, double p) {
  cn_tensor *total = NULL;
  batch work = open_batch(cx, grads, count);
  while (next_command(cx, &work, CN_JOINT_NORM)) {
    cn_tensor *norm = cn_empty(cx, work.members[0]->pool, cn_compute_dtype(work.dtype), 0, NULL);
    work.launches->out[0] = norm;
    work.launches->attrs.norm_order = p;
    cn_run_groups(cx, work.launches, work.count);
    /* The norm of the parts' norms is that of the whole. */
    total = total ? composed_norm(cx, (cn_tensor *[]){total, norm}, 2, p) : norm;
  }
  close_batch(cx, &work, count);
  return cn_failed(cx) ? NULL : total;
}

cn_tensor *cn_joint_norm(cn_ctx *cx, cn_tensor *const *grads, int count, double p) {
  cn_tracking tracking = pause_recording(cx);
  cn_tensor *norm = (cn_is_tracking(cx) ? composed_norm : fused_norm)(cx, grads, count, p);
  cx->tracking = tracking;
  return norm;
}

static cn_tensor *scale_for(cn_ctx *cx, cn_tensor *scale, const cn_tensor *grad) {
  return cn_cast(cx, cn_transfer(cx, scale, grad->pool), cn_compute_dtype(grad->dtype));
}

static void clip_with_tangents(cn_ctx *cx, cn_tensor *grad, cn_tensor *scale, double limit) {
  cn_scope scope = cn_scope_open(cx);
  cn_tensor *wide = scale ? cn_mul(cx, grad, scale_for(cx, scale, grad))
                          : cn_unary(cx, CN_MAP_clip, grad, -limit, limit);
  cn_tensor *next = cn_cast(cx, wide, grad->dtype);
  if (next) cn_rebind(cx, grad, next);
  for (cn_dual *dual = next ? next->duals : NULL; dual; dual = dual->next_of_primal)
    cn_set_tangent(cx, grad, dual->level, dual->tangent);
  cn_scope_close(cx, scope, NULL);
}

/* A gradient is overwritten, unless something else can see its storage. */
static void clip_fused(cn_ctx *cx, cn_tensor *const *grads, int count, cn_tensor *scale,
                       double limit) {
  batch work = open_batch(cx, grads, count);
  while (next_command(cx, &work, CN_CLIP)) {
    for (int i = 0; i < work.count; i++) {
      cn_tensor *in = work.launches[i].in[0];
      work.launches[i].out[0] = cn_owns_storage(in) ? in : cn_empty_like(cx, in);
    }
    work.launches->in[1] = scale ? scale_for(cx, scale, work.members[0]) : NULL;
    work.launches->attrs.clip_limit = limit;
    cn_run_groups(cx, work.launches, work.count);
    for (int i = 0; i < work.count; i++) {
      cn_tensor *next = cn_cast(cx, work.launches[i].out[0], work.members[i]->dtype);
      if (next) cn_rebind(cx, work.members[i], next);
    }
  }
  close_batch(cx, &work, count);
}

/* Multiplies each by `scale`; or if that is NULL, limits each element. */
static void clip_all(cn_ctx *cx, cn_tensor *const *grads, int count, cn_tensor *scale,
                     double limit) {
  if (cn_is_tracking(cx)) {
    for (int i = 0; i < count && !cn_failed(cx); i++)
      clip_with_tangents(cx, grads[i], scale, limit);
  } else if (count > 0) {
    clip_fused(cx, grads, count, scale, scale ? INFINITY : limit);
  }
}

void cn_clip_to_norm(cn_ctx *cx, cn_tensor *const *grads, int count, cn_tensor *norm,
                     double limit) {
  cn_tracking tracking = pause_recording(cx);
  cn_tensor *inverse = CN_F(cx, reciprocal, cn_with_number(cx, CN_MAP_add, norm, NORM_EPS));
  cn_tensor *scale =
      cn_with_number(cx, CN_MAP_minimum, cn_with_number(cx, CN_MAP_mul, inverse, limit), 1);
  clip_all(cx, grads, count, scale, limit);
  cx->tracking = tracking;
}

void cn_clip_to_value(cn_ctx *cx, cn_tensor *const *grads, int count, double limit) {
  cn_tracking tracking = pause_recording(cx);
  clip_all(cx, grads, count, NULL, limit);
  cx->tracking = tracking;
}
