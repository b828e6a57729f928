/* Taking elements by indices, and its adjoint, which puts them back. */
#include "core/sparse.h"
#include "ops/ops.h"

CN_SAVING_RULE(take);
CN_SAVING_RULE(put);

enum { VALUES, INDICES, BASE };

typedef struct take_attrs {
  cn_extent extent;
  int64_t count;
  bool per_element, overwrite;
} take_attrs;

static cn_tensor *run_indexed(cn_ctx *cx, cn_command_kind command, cn_tensor *out,
                              cn_tensor *values, cn_tensor *indices, take_attrs attrs) {
  if (cn_failed(cx)) return NULL;
  return cn_run(
      cx,
      &(cn_launch){command, .in = {cn_dense_as(cx, values, out->dtype), indices}, .out = {out},
                   .attrs.take = {attrs.extent, attrs.count, attrs.per_element, attrs.overwrite}});
}

static cn_tensor *take(cn_ctx *cx, cn_tensor *x, cn_tensor *indices, take_attrs attrs,
                       cn_dims shape) {
  cn_tensor *out =
      run_indexed(cx, CN_TAKE, cn_allocate(cx, cn_blueprint_of(x, shape)), x, indices, attrs);
  return cn_record(cx, out, &take_rule, CN_INPUTS(x, indices), CN_ATTRS(attrs));
}

/* A copy of `base` with the values added or stored, in the dtype of their arithmetic. */
static cn_tensor *put(cn_ctx *cx, cn_tensor *base, cn_tensor *values, cn_tensor *indices,
                      take_attrs attrs) {
  if (cn_failed(cx)) return NULL;
  cn_dtype dtype = cn_compute_dtype(cn_promote(base->dtype, values->dtype));
  cn_tensor *copy =
      cn_copy_into(cx, cn_empty(cx, values->pool, dtype, base->rank, base->shape), base);
  cn_tensor *out = run_indexed(cx, CN_PUT_ADD, copy, values, indices, attrs);
  return cn_record(cx, out, &put_rule, CN_INPUTS(values, indices, base), CN_ATTRS(attrs));
}

/* Zeros in the shape of `model`, on the device and in the dtype of `grad`. */
static cn_tensor *zeros_for(cn_ctx *cx, const cn_tensor *model, const cn_tensor *grad) {
  return cn_constant(cx, grad->pool, grad->dtype, model->rank, model->shape, 0);
}

static cn_operands take_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(INDICES);
}

static cn_operands put_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(INDICES);
}

static bool takes_few_rows(const cn_tensor *table, take_attrs attrs) {
  enum { LEAST_ELEMENTS = 1 << 18, LEAST_ROW = 8, MOST_SHARE = 4 };
  /* Only a parameter's gradient goes to an optimizer. */
  return !table->node && table->pool->device->is_host && table->numel >= LEAST_ELEMENTS &&
         !attrs.per_element && attrs.extent.outer == 1 && attrs.extent.inner >= LEAST_ROW &&
         attrs.count <= attrs.extent.size / MOST_SHARE;
}

/* Gives the rows of a sparse sum that are new to it their zeros, and marks them. */
static void open_rows(cn_ctx *cx, cn_sparse_rows sum, cn_tensor *indices, take_attrs attrs,
                      bool has_rows) {
  take_attrs marking = {{1, attrs.extent.size, 1}, attrs.count};
  cn_dims rows = CN_DIMS(attrs.count, attrs.extent.inner), marks = CN_DIMS(attrs.count, 1);
  cn_tensor *old = cn_constant(cx, indices->pool, sum.values->dtype, 2, rows.at, 0);
  if (has_rows) {
    old = cn_select(cx, take(cx, sum.marks, indices, marking, marks),
                    take(cx, sum.values, indices, attrs, rows), old);
  }
  attrs.overwrite = marking.overwrite = true;
  run_indexed(cx, CN_PUT_ADD, sum.values, old, indices, attrs);
  run_indexed(cx, CN_PUT_ADD, sum.marks, cn_constant(cx, indices->pool, CN_FLOAT32, 2, marks.at, 1),
              indices, marking);
}

/* Adds to the table's gradient at the cost of the rows alone. False if that is already dense. */
static bool give_rows(cn_ctx *cx, const cn_vjp_call *vjp, cn_tensor *indices, take_attrs attrs) {
  const cn_tensor *table = cn_input(vjp, VALUES);
  if (cn_failed(cx) || cn_is_tracking(cx) || !takes_few_rows(table, attrs) ||
      vjp->grad->pool != table->pool || vjp->grad->dtype != table->dtype ||
      cn_compute_dtype(table->dtype) != table->dtype)
    return false;
  cn_tensor *earlier = cn_accumulator(cx, vjp, VALUES, table->dtype);
  if (vjp->sums[VALUES]->total && !cn_is_sparse(earlier)) return false;
  cn_tensor *sum =
      earlier ? earlier : cn_sparse_zeros(cx, cn_empty_like(cx, table), attrs.extent.size);
  if (!sum) return true;
  cn_sparse_rows rows = cn_sparse_rows_of(cx, sum);
  if (cn_failed(cx) || rows.marks->numel != attrs.extent.size) return cn_failed(cx);
  open_rows(cx, rows, indices, attrs, earlier != NULL);
  run_indexed(cx, CN_PUT_ADD, rows.values, vjp->grad, indices, attrs);
  if (!earlier) cn_give(cx, vjp, VALUES, sum);
  return true;
}

static void take_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const take_attrs *attrs = vjp->node->attrs;
  cn_tensor *grad = vjp->grad, *indices = cn_saved_input(cx, vjp, INDICES);
  if (give_rows(cx, vjp, indices, *attrs)) return;
  cn_tensor *sum = cn_accumulator(cx, vjp, VALUES, cn_compute_dtype(grad->dtype));
  if (sum) {
    run_indexed(cx, CN_PUT_ADD, sum, grad, indices, *attrs);
  } else {
    cn_give(cx, vjp, VALUES,
            put(cx, zeros_for(cx, cn_input(vjp, VALUES), grad), grad, indices, *attrs));
  }
}

static cn_tensor *take_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return take(cx, cn_tangent(jvp, VALUES), jvp->inputs[INDICES], *(const take_attrs *)jvp->attrs,
              cn_shape_of(jvp->out));
}

/* 1 for each stored value that no later one replaced, found by storing their positions instead. */
static cn_tensor *survivors(cn_ctx *cx, const cn_vjp_call *vjp, take_attrs storing,
                            take_attrs reading) {
  cn_tensor *indices = cn_saved_input(cx, vjp, INDICES);
  if (!indices) return NULL;
  cn_blueprint plan = {indices->pool, CN_FLOAT64, cn_shape_of(indices)};
  cn_tensor *positions = cn_sequence(cx, plan, 0, 1, (double)(indices->numel - 1));
  cn_tensor *last = put(cx, cn_constant_like(cx, vjp->grad, 0), positions, indices, storing);
  return last ? CN_F2(cx, eq, take(cx, last, indices, reading, plan.shape), positions) : NULL;
}

static void put_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  take_attrs attrs = *(const take_attrs *)vjp->node->attrs;
  const cn_tensor *values = cn_input(vjp, VALUES);
  cn_tensor *grad = vjp->grad, *indices = cn_saved_input(cx, vjp, INDICES);
  CN_GIVE(cx, vjp, BASE,
          attrs.overwrite ? put(cx, grad, zeros_for(cx, values, grad), indices, attrs) : grad);
  if (!cn_wants(vjp, VALUES)) return;
  take_attrs reading = {attrs.extent, attrs.count, attrs.per_element};
  cn_tensor *taken = take(cx, grad, indices, reading, cn_shape_of(values));
  if (attrs.overwrite) {
    cn_tensor *kept = survivors(cx, vjp, attrs, reading);
    taken = cn_select(cx, kept, taken, cn_number(cx, grad, 0));
  }
  cn_give(cx, vjp, VALUES, taken);
}

static cn_tensor *put_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  return put(cx, cn_tangent_or_zero(cx, jvp, BASE), cn_tangent_or_zero(cx, jvp, VALUES),
             jvp->inputs[INDICES], *(const take_attrs *)jvp->attrs);
}

cn_tensor *cn_checked_indices(cn_ctx *cx, cn_tensor *indices, int64_t size, bool from_end) {
  if (cn_failed(cx)) return NULL;
  const cn_device *device = indices->pool->device;
  bool is_taken = device->supports(device, CN_CHECK_INDICES, indices->dtype);
  cn_tensor *given =
      cn_dense_as(cx, cn_detach(cx, indices), is_taken ? indices->dtype : CN_FLOAT64);
  cn_tensor *checked = cn_empty(cx, indices->pool, CN_INT64, indices->rank, indices->shape);
  return cn_run(cx, &(cn_launch){CN_CHECK_INDICES, .in = {given}, .out = {checked},
                                 .attrs.check = {size, from_end}});
}

/* A GPU reports a bad index late and uses 0 meanwhile, so there must be an entry 0. */
cn_tensor *cn_positions_in(cn_ctx *cx, const cn_tensor *x, int dim, cn_tensor *indices,
                           bool from_end) {
  if (cn_failed(cx)) return NULL;
  if (x->shape[dim] == 0 && indices->numel > 0) {
    return cn_fail(cx, CN_ERR_INDEX, "shape %s has no entries along dimension %d.", CN_SHAPE(x),
                   dim);
  }
  return cn_transfer(cx, cn_checked_indices(cx, indices, x->shape[dim], from_end), x->pool);
}

cn_tensor *cn_take_at(cn_ctx *cx, cn_tensor *x, int dim, cn_tensor *positions) {
  if (cn_failed(cx) || !cn_require_room(cx, positions->rank + x->rank - 1)) return NULL;
  cn_dims shape = cn_dims_from(x->shape, dim);
  for (int i = 0; i < positions->rank; i++) shape.at[shape.count++] = positions->shape[i];
  for (int i = dim + 1; i < x->rank; i++) shape.at[shape.count++] = x->shape[i];
  return take(cx, x, positions, (take_attrs){cn_extent_around(x, dim), positions->numel}, shape);
}

cn_tensor *cn_take_slices(cn_ctx *cx, cn_tensor *x, int dim, cn_tensor *indices, bool from_end) {
  return cn_take_at(cx, x, dim, cn_positions_in(cx, x, dim, indices, from_end));
}

cn_tensor *cn_index(cn_ctx *cx, cn_tensor *x, cn_tensor *indices) {
  if (cn_failed(cx)) return NULL;
  return x->rank == 0 ? x : cn_take_slices(cx, x, 0, indices, true);
}

/* Indices that were expanded from a vector along `dim` name whole slices, as in a graph net.
 * Returns that vector, so that each is checked once and moves a slice; or else the indices
 * themselves. */
static cn_tensor *unexpanded(cn_ctx *cx, cn_tensor *indices, int dim) {
  if (cn_failed(cx) || indices->rank == 1 || indices->numel == 0) return indices;
  for (int other = 0; other < indices->rank; other++) {
    if (other != dim && indices->shape[other] > 1 && indices->strides[other] != 0) return indices;
  }
  return cn_alias(cx, indices, 1, &indices->shape[dim], &indices->strides[dim], indices->offset);
}

cn_tensor *cn_take_elements(cn_ctx *cx, cn_tensor *x, int dim, cn_tensor *indices) {
  cn_tensor *distinct = unexpanded(cx, indices, dim);
  cn_tensor *checked = cn_positions_in(cx, x, dim, distinct, false);
  if (!checked) return NULL;
  take_attrs attrs = {cn_extent_around(x, dim), indices->shape[dim], distinct == indices};
  return take(cx, x, checked, attrs, cn_shape_of(indices));
}

cn_tensor *cn_put_elements(cn_ctx *cx, cn_tensor *x, int dim, cn_tensor *indices, cn_tensor *values,
                           bool overwrite) {
  /* The derivative of overwriting needs an index for each value. */
  cn_tensor *distinct = overwrite ? indices : unexpanded(cx, indices, dim);
  cn_tensor *checked = cn_positions_in(cx, x, dim, distinct, false);
  if (!checked) return NULL;
  take_attrs attrs = {cn_extent_around(x, dim), indices->shape[dim], distinct == indices,
                      overwrite};
  return cn_cast(cx, put(cx, x, values, checked, attrs), cn_promote(x->dtype, values->dtype));
}

cn_tensor *cn_record_as_taken(cn_ctx *cx, cn_tensor *out, cn_tensor *x, int dim,
                              cn_tensor *positions) {
  if (cn_failed(cx)) return NULL;
  take_attrs attrs = {cn_extent_around(x, dim), out->shape[dim], true};
  return cn_record(cx, out, &take_rule, CN_INPUTS(x, positions), CN_ATTRS(attrs));
}
