/* Filled, counted and random tensors. */
#include "ops/ops.h"

cn_tensor *cn_full(cn_ctx *cx, cn_blueprint plan, double value) {
  cn_tensor *out = cn_allocate(cx, plan);
  return cn_copy_into(cx, out, cn_number(cx, out, cn_round_to(plan.dtype, value)));
}

cn_tensor *cn_eye(cn_ctx *cx, cn_blueprint plan) {
  cn_tensor *out = cn_full(cx, plan, 0);
  if (!cn_require_rank(cx, out, "an identity matrix", 2, 2)) return NULL;
  int64_t length = cn_min(out->shape[0], out->shape[1]), stride = out->shape[1] + 1;
  return cn_copy_into(cx, cn_alias(cx, out, 1, &length, &stride, 0), cn_number(cx, out, 1)) ? out
                                                                                            : NULL;
}

/* Runs a launch that has no inputs. */
static cn_tensor *generate(cn_ctx *cx, cn_blueprint plan, cn_launch launch) {
  launch.out[0] =
      cn_allocate(cx, (cn_blueprint){plan.pool, cn_compute_dtype(plan.dtype), plan.shape});
  return cn_cast(cx, cn_run(cx, &launch), plan.dtype);
}

cn_tensor *cn_sequence(cn_ctx *cx, cn_blueprint plan, double start, double step, double last) {
  return generate(cx, plan, (cn_launch){CN_SEQUENCE, .attrs.sequence = {start, step, last}});
}

/* The largest number of a narrow float that is less than the bound. */
static double largest_below(cn_dtype dtype, double bound) {
  /* A step that doubles cannot skip a neighbour, which half of the spacing already reaches. */
  double step = fmax(fabs(bound) * 0x1p-24, 0x1p-149), below = cn_round_to(dtype, bound);
  if (isinf(below)) return below < 0 ? below : cn_largest_of(dtype);
  for (double nearest = below; below >= bound; step *= 2)
    below = cn_round_to(dtype, nearest - step);
  return below;
}

cn_tensor *cn_random(cn_ctx *cx, cn_blueprint plan, cn_random_key key, cn_distribution distribution,
                     double a, double b) {
  if (!isfinite(a) || !isfinite(b)) {
    return cn_fail(cx, CN_ERR_VALUE, "the distribution's parameters must be finite, not %s and %s.",
                   cn_number_text(a).text, cn_number_text(b).text);
  }
  cn_tensor *out =
      generate(cx, plan, (cn_launch){CN_RANDOM, .attrs.random = {key, distribution, a, b}});
  bool may_round_up_to_b = distribution == CN_UNIFORM && cn_is_narrow_float(plan.dtype) && a < b;
  return may_round_up_to_b ? cn_unary(cx, CN_MAP_clip, out, -INFINITY, largest_below(plan.dtype, b))
                           : out;
}

static cn_tensor *uniform_doubles(cn_ctx *cx, cn_pool *pool, cn_dims shape, cn_random_key key,
                                  double low, double high) {
  return cn_random(cx, (cn_blueprint){pool, CN_FLOAT64, shape}, key, CN_UNIFORM, low, high);
}

cn_tensor *cn_randint(cn_ctx *cx, cn_blueprint plan, cn_random_key key, double low, double high) {
  return cn_cast(cx, CN_F(cx, floor, uniform_doubles(cx, plan.pool, plan.shape, key, low, high)),
                 plan.dtype);
}

cn_tensor *cn_randperm(cn_ctx *cx, cn_blueprint plan, cn_random_key key) {
  cn_tensor *keys = uniform_doubles(cx, plan.pool, plan.shape, key, 0, 1);
  return cn_require_rank(cx, keys, "a permutation", 1, 1)
             ? cn_cast(cx, cn_argsort(cx, keys, 0, false), plan.dtype)
             : NULL;
}

cn_dropping cn_dropping_at(cn_ctx *cx, cn_random_key key, double rate) {
  if (!(rate >= 0 && rate <= 1))
    cn_report(cx, CN_ERR_VALUE, "the rate must be from 0 to 1, not %s.", cn_number_text(rate).text);
  return (cn_dropping){rate > 0, key, 1 - rate, rate < 1 ? 1 / (1 - rate) : 0};
}

cn_tensor *cn_dropout(cn_ctx *cx, cn_tensor *x, cn_dropping dropping) {
  if (cn_failed(cx)) return NULL;
  if (!dropping.is_on) return x;
  cn_blueprint plan = {x->pool, cn_compute_dtype(x->dtype), cn_shape_of(x)};
  cn_tensor *scaled_mask =
      cn_random(cx, plan, dropping.key, CN_BERNOULLI, dropping.keep, dropping.gain);
  return cn_cast(cx, cn_mul(cx, x, scaled_mask), cn_real_dtype(x->dtype));
}

cn_tensor *cn_multinomial(cn_ctx *cx, cn_tensor *weights, cn_random_key key, int64_t count,
                          bool replacement) {
  if (!cn_require_rank(cx, weights, "the tensor of weights", 1, 2)) return NULL;
  cn_extent extent = cn_extent_around(weights, weights->rank - 1);
  if (count < 1 || (!replacement && count > extent.size)) {
    return cn_fail(cx, CN_ERR_VALUE,
                   "cannot draw %" PRId64 " samples from %" PRId64 " categories %s replacement.",
                   count, extent.size, replacement ? "with" : "without");
  }
  cn_require_int32_size(cx, extent.size);
  cn_dims shape = cn_shape_of(weights);
  shape.at[shape.count - 1] = count;
  cn_launch launch = {
      CN_MULTINOMIAL,
      .in = {cn_dense_as(cx, cn_detach(cx, weights), CN_FLOAT64),
             uniform_doubles(cx, weights->pool, shape, key, 0, 1)},
      .out = {cn_allocate(cx, (cn_blueprint){weights->pool, CN_INT32, shape})},
      .attrs.multinomial = {extent, count, replacement},
  };
  return cn_run(cx, &launch);
}
