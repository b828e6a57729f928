/* The element-wise table as ops, with its chain rules read as tensor ops. */
#include "ops/ops.h"

CN_SAVING_RULE(map);
CN_SAVING_RULE(lerp);
CN_SAVING_RULE(select);

/* A smaller result costs less than the second launch would. */
enum { WORTH_DEDUPLICATING = 256 };

typedef struct chain_operands {
  cn_tensor *a, *b, *out, *grad;
  double p, q;
} chain_operands;

typedef cn_tensor *chain_function(cn_ctx *cx, const chain_operands *operands);

#define ADD(u, v) cn_add(cx, u, v)
#define SUB(u, v) cn_sub(cx, u, v)
#define MUL(u, v) cn_mul(cx, u, v)
#define DIV(u, v) cn_div(cx, u, v)
#define SELECT(condition, u, v) cn_select(cx, condition, u, v)
#define F(name, u) CN_F(cx, name, u)
#define F2(name, u, v) CN_F2(cx, name, u, v)
#define K(constant) cn_number(cx, grad, constant)
#define P K(operands->p)
#define Q K(operands->q)

#define CHAIN_FUNCTION(function, chain)                                                         \
  static cn_tensor *function(cn_ctx *cx, const chain_operands *operands) {                      \
    cn_tensor *a = operands->a, *b = operands->b, *out = operands->out, *grad = operands->grad; \
    (void)a, (void)b, (void)out;                                                                \
    return (chain);                                                                             \
  }
#define UNARY(name, kind, value, chain) CHAIN_FUNCTION(name##_chain_a, chain)
#define BINARY(name, kind, value, for_a, for_b) \
  CHAIN_FUNCTION(name##_chain_a, for_a)         \
  CHAIN_FUNCTION(name##_chain_b, for_b)
#include "device/elementwise.def"

typedef struct chain_rule {
  chain_function *as_ops;
  unsigned reads;
  bool is_fused;
} chain_rule;

static const struct {
  cn_map_kind kind;
  chain_rule chains[2];
} rows[CN_MAP_COUNT] = {
#define CHAIN(name, operand) \
  { name##_chain_##operand, CN_READS_##name##_##operand, CN_IS_FUSED(name, operand) }
#define UNARY(name, kind, value, chain) {CN_##kind, {CHAIN(name, a)}},
#define BINARY(name, kind, value, for_a, for_b) {CN_##kind, {CHAIN(name, a), CHAIN(name, b)}},
#include "device/elementwise.def"
};

/* Cuts to size 1 the dimensions along which every input only repeats itself, as an expanded
 * scalar does along all. False if there are none. */
static bool drop_repeats(const cn_launch *launch, cn_dims *shape) {
  cn_dim_set varying = 0;
  for (int i = 0; i < CN_MAP_INPUTS; i++) {
    const cn_tensor *input = launch->in[i];
    for (int dim = 0; input && input->storage && dim < input->rank; dim++) {
      if (input->shape[dim] > 1 && input->strides[dim] != 0)
        varying |= 1U << (dim + shape->count - input->rank);
    }
  }
  bool dropped = false;
  for (int dim = 0; dim < shape->count; dim++) {
    if (shape->at[dim] <= 1 || cn_has_dim(varying, dim)) continue;
    shape->at[dim] = 1;
    dropped = true;
  }
  return dropped;
}

/* Computes a launch's distinct results, which have this shape, and repeats them into its output. */
static cn_tensor *run_once_and_repeat(cn_ctx *cx, cn_launch launch, cn_dims distinct) {
  cn_tensor *out = launch.out[0];
  for (int i = 0; i < CN_MAP_INPUTS; i++) {
    const cn_tensor *input = launch.in[i];
    if (!input) continue;
    cn_dims shape = cn_shape_of(input);
    for (int dim = 0; dim < shape.count; dim++)
      shape.at[dim] = cn_min(shape.at[dim], distinct.at[dim + distinct.count - shape.count]);
    launch.in[i] = cn_alias(cx, input, shape.count, shape.at, input->strides, input->offset);
  }
  launch.out[0] = cn_allocate(cx, cn_blueprint_of(out, distinct));
  return cn_copy_into(cx, out, cn_run(cx, &launch));
}

static cn_tensor *refuse_broadcast(cn_ctx *cx, cn_tensor *const *inputs, int misfit) {
  cn_dims before = {0};
  for (int i = 0; i < misfit; i++) {
    if (inputs[i]) cn_broadcast_into(&before, inputs[i]->shape, inputs[i]->rank);
  }
  return cn_fail(cx, CN_ERR_SHAPE,
                 "cannot broadcast shapes %s and %s: from the last dimension back, sizes must be "
                 "equal or 1.",
                 CN_LIST(before), CN_SHAPE(inputs[misfit]));
}

/* Allocates a launch's output from its broadcast inputs, unless it has one, and runs it. */
static cn_tensor *run_map(cn_ctx *cx, cn_launch *launch, cn_dtype dtype) {
  cn_dims shape;
  shape.count = 0;
  cn_pool *pool = NULL;
  launch->attrs.map.compute = cn_compute_dtype(dtype);
  for (int i = 0; i < CN_MAP_INPUTS; i++) {
    const cn_tensor *input = launch->in[i];
    if (!input) continue;
    if (!pool) pool = input->pool;
    if (!cn_fits_float32(input->dtype)) launch->attrs.map.compute = CN_FLOAT64;
    if (!cn_broadcast_into(&shape, input->shape, input->rank))
      return refuse_broadcast(cx, launch->in, i);
  }
  if (!launch->out[0]) launch->out[0] = cn_empty(cx, pool, dtype, shape.count, shape.at);
  if (launch->out[0] && launch->out[0]->numel >= WORTH_DEDUPLICATING &&
      drop_repeats(launch, &shape))
    return run_once_and_repeat(cx, *launch, shape);
  return cn_run(cx, launch);
}

typedef struct map_attrs {
  cn_map_op op;
  double p, q;
} map_attrs;

static cn_tensor *fused_chain(cn_ctx *cx, cn_map_op op, int input, const chain_operands *operands) {
  cn_launch launch = {CN_MAP, .in = {operands->a, operands->b, operands->out, operands->grad},
                      .attrs.map = {op, input == 0 ? CN_MAP_GRAD_A : CN_MAP_GRAD_B,
                                    .p = operands->p, .q = operands->q}};
  for (int i = 0; i < CN_MAP_GRAD; i++) {
    if (!(rows[op].chains[input].reads & (1U << i))) launch.in[i] = NULL;
  }
  /* This is a unary op's last use of its grad, which is likelier to be in cache than a new block.
   */
  cn_tensor *grad = operands->grad;
  if (!rows[op].chains[1].as_ops && cn_can_overwrite(grad)) launch.out[0] = grad;
  return run_map(cx, &launch, grad->dtype);
}

/* The chain rule for one input. An element-wise Jacobian is diagonal, so it serves both modes. */
static cn_tensor *chain(cn_ctx *cx, cn_map_op op, int input, chain_operands operands) {
  if (!operands.grad || cn_failed(cx)) return NULL;
  const chain_rule *rule = &rows[op].chains[input];
  if (!cn_is_tracking(cx) && rule->is_fused) return fused_chain(cx, op, input, &operands);
  cn_dtype dtype = operands.grad->dtype;
  if (cn_is_float(dtype)) {
    /* Steps that involve only an integer operand must not wrap. */
    if (operands.a && !cn_is_float(operands.a->dtype)) operands.a = cn_cast(cx, operands.a, dtype);
    if (operands.b && !cn_is_float(operands.b->dtype)) operands.b = cn_cast(cx, operands.b, dtype);
  }
  return rule->as_ops(cx, &operands);
}

static cn_operands map_reads(const void *attrs, cn_operands tracked) {
  const chain_rule *chains = rows[((const map_attrs *)attrs)->op].chains;
  unsigned reads =
      (tracked & CN_IN(0) ? chains[0].reads : 0) | (tracked & CN_IN(1) ? chains[1].reads : 0);
  return (reads & (CN_IN(CN_MAP_A) | CN_IN(CN_MAP_B))) | (reads & CN_IN(CN_MAP_OUT) ? CN_OUT : 0);
}

static void map_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  const map_attrs *attrs = vjp->node->attrs;
  int count = vjp->node->input_count;
  chain_operands operands = {cn_saved_input(cx, vjp, 0),
                             count == 2 ? cn_saved_input(cx, vjp, 1) : NULL,
                             cn_saved_out(cx, vjp),
                             vjp->grad,
                             attrs->p,
                             attrs->q};
  CN_GIVE(cx, vjp, 0, chain(cx, attrs->op, 0, operands));
  if (count < 2 || !cn_wants(vjp, 1)) return;
  /* Negating is cheaper after the sum over a broadcast, and rounds the same. */
  const cn_tensor *b = cn_input(vjp, 1);
  if (attrs->op == CN_MAP_sub && b->numel < vjp->out->numel)
    operands.grad = cn_fit_gradient(cx, vjp->grad, b, cn_gradient_dtype(b));
  cn_give(cx, vjp, 1, chain(cx, attrs->op, 1, operands));
}

static cn_tensor *map_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  const map_attrs *attrs = jvp->attrs;
  chain_operands operands = {jvp->inputs[0], jvp->input_count == 2 ? jvp->inputs[1] : NULL,
                             jvp->out, .p = attrs->p, .q = attrs->q};
  cn_tensor *total = NULL;
  for (int i = 0; i < jvp->input_count; i++) {
    if (!cn_tangent(jvp, i)) continue;
    /* A second reference keeps the fused kernel from overwriting the tangent. */
    operands.grad = cn_hold(cx, cn_cast(cx, cn_tangent(jvp, i), jvp->out->dtype));
    total = cn_add_tangents(cx, total, chain(cx, attrs->op, i, operands));
  }
  return total;
}

static void check_erfinv_domain(cn_ctx *cx, cn_tensor *x) {
  if (x->numel == 0) return;
  if (cn_read_extreme(cx, CN_MAX, x) < 1 && cn_read_extreme(cx, CN_MIN, x) > -1) return;
  /* A NaN is allowed, but hides the extremes. */
  cn_tensor *size = CN_F(cx, abs, cn_cast(cx, cn_detach(cx, x), cn_compute_dtype(x->dtype)));
  double largest =
      cn_read_extreme(cx, CN_MAX, cn_unary(cx, CN_MAP_replaceNonFinite, size, INFINITY, 0));
  if (largest >= 1) {
    cn_report(cx, CN_ERR_VALUE,
              "every element must lie strictly between -1 and 1, but one has magnitude %s.",
              cn_number_text(largest).text);
  }
}

/* An integer has no infinity to stand for a quotient by zero. */
static void check_divisor(cn_ctx *cx, cn_tensor *b) {
  if (b->numel == 0) return;
  cn_tensor *is_zero = b->storage ? cn_with_number(cx, CN_MAP_eq, b, 0) : NULL;
  if (b->storage ? cn_read_extreme(cx, CN_MAX, is_zero) > 0 : b->constant == 0)
    cn_report(cx, CN_ERR_VALUE, "cannot divide integers by 0, which the divisor of shape %s holds.",
              CN_SHAPE(b));
}

/* An infinite parameter is a bound that was left out. */
static bool is_fraction(double parameter) {
  return parameter != floor(parameter);
}

/* The dtype of a row's result, for operands that promote to `dtype`. */
static cn_dtype result_dtype(map_attrs attrs, cn_dtype dtype) {
  if (cn_is_float(dtype)) return dtype;
  bool inverts = attrs.op == CN_MAP_scaledPow && attrs.p < 0;
  bool is_real =
      rows[attrs.op].kind == CN_REAL || is_fraction(attrs.p) || is_fraction(attrs.q) || inverts;
  return is_real ? CN_FLOAT32 : dtype;
}

/* b is NULL for a unary row. */
static cn_tensor *map(cn_ctx *cx, map_attrs attrs, cn_tensor *a, cn_tensor *b, cn_dtype dtype) {
  dtype = result_dtype(attrs, dtype);
  if (attrs.op == CN_MAP_erfinv) check_erfinv_domain(cx, a);
  if (b && (attrs.op == CN_MAP_floorDiv || attrs.op == CN_MAP_truncDiv) && !cn_is_float(dtype))
    check_divisor(cx, b);
  cn_launch launch = {CN_MAP, .in = {a, b}, .attrs.map = {attrs.op, .p = attrs.p, .q = attrs.q}};
  cn_tensor *out = run_map(cx, &launch, dtype);
  if (rows[attrs.op].kind == CN_TEST) return out;
  return cn_record(cx, out, &map_rule, (cn_tensor *[]){a, b}, b ? 2 : 1, CN_ATTRS(attrs));
}

cn_tensor *cn_unary(cn_ctx *cx, cn_map_op op, cn_tensor *a, double p, double q) {
  if (op == CN_MAP_scaledPow && p == 2) op = CN_MAP_scaledSquare;
  return cn_failed(cx) ? NULL : map(cx, (map_attrs){op, p, q}, a, NULL, a->dtype);
}

/* The common powers have rows of their own, which are faster. */
static cn_map_op row_for_power(double exponent) {
  if (exponent == 2) return CN_MAP_square;
  if (exponent == 3) return CN_MAP_cube;
  if (exponent == 0.5) return CN_MAP_halfPower;
  if (exponent == -1) return CN_MAP_reciprocal;
  return CN_MAP_pow;
}

cn_tensor *cn_binary_with(cn_ctx *cx, cn_map_op op, cn_tensor *a, cn_tensor *b, double p,
                          double q) {
  if (cn_failed(cx)) return NULL;
  if (op == CN_MAP_pow && !b->storage && b->rank == 0 && row_for_power(b->constant) != op) {
    return cn_unary(cx, row_for_power(b->constant), a, 0, 0);
  }
  return map(cx, (map_attrs){op, p, q}, a, b, cn_promote(a->dtype, b->dtype));
}

cn_tensor *cn_binary(cn_ctx *cx, cn_map_op op, cn_tensor *a, cn_tensor *b) {
  return cn_binary_with(cx, op, a, b, 0, 0);
}

/* The dtype that plain numbers count as beside a. */
static cn_dtype plain_dtype(cn_map_op op, const cn_tensor *a, bool are_whole) {
  return are_whole || rows[op].kind == CN_TEST || rows[op].kind == CN_BITS
             ? a->dtype
             : cn_real_dtype(a->dtype);
}

cn_tensor *cn_plain_number(cn_ctx *cx, cn_map_op op, const cn_tensor *a, double number) {
  if (cn_failed(cx)) return NULL;
  bool is_whole = isfinite(number) && !is_fraction(number) && !(op == CN_MAP_pow && number < 0);
  return cn_constant(cx, a->pool, plain_dtype(op, a, is_whole), 0, NULL, number);
}

cn_tensor *cn_with_number(cn_ctx *cx, cn_map_op op, cn_tensor *a, double number) {
  return cn_binary(cx, op, a, cn_plain_number(cx, op, a, number));
}

cn_tensor *cn_with_plain(cn_ctx *cx, cn_map_op op, cn_tensor *a, cn_tensor *plain, bool are_whole,
                         double p, double q) {
  if (cn_failed(cx)) return NULL;
  return map(cx, (map_attrs){op, p, q}, a, plain, plain_dtype(op, a, are_whole));
}

enum { FROM, TO, WEIGHT };

/* In a float dtype, since the difference of two integers could wrap. */
static cn_tensor *lerp_span(cn_ctx *cx, cn_tensor *from, cn_tensor *to, cn_dtype dtype) {
  if (cn_failed(cx)) return NULL;
  return cn_sub(cx, cn_is_float(to->dtype) ? to : cn_cast(cx, to, dtype), from);
}

static cn_operands lerp_reads(const void *attrs, cn_operands tracked) {
  cn_operands ends = CN_IN(FROM) | CN_IN(TO);
  return (tracked & ends ? CN_IN(WEIGHT) : 0) | (tracked & CN_IN(WEIGHT) ? ends : 0);
}

static void lerp_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  if (cn_wants(vjp, WEIGHT)) {
    cn_tensor *span =
        lerp_span(cx, cn_saved_input(cx, vjp, FROM), cn_saved_input(cx, vjp, TO), vjp->out->dtype);
    cn_give(cx, vjp, WEIGHT, cn_mul(cx, vjp->grad, span));
  }
  if (!cn_wants(vjp, FROM) && !cn_wants(vjp, TO)) return;
  cn_tensor *share = cn_mul(cx, vjp->grad, cn_saved_input(cx, vjp, WEIGHT));
  CN_GIVE(cx, vjp, FROM, cn_sub(cx, vjp->grad, share));
  CN_GIVE(cx, vjp, TO, share);
}

static cn_tensor *lerp_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  cn_tensor *by_ends = NULL;
  if (cn_tangent(jvp, FROM) || cn_tangent(jvp, TO)) {
    by_ends = cn_lerp(cx, cn_tangent_or_zero(cx, jvp, FROM), cn_tangent_or_zero(cx, jvp, TO),
                      jvp->inputs[WEIGHT]);
  }
  if (!cn_tangent(jvp, WEIGHT)) return by_ends;
  cn_tensor *span = lerp_span(cx, jvp->inputs[FROM], jvp->inputs[TO], jvp->out->dtype);
  return cn_add_tangents(cx, by_ends, cn_mul(cx, cn_tangent(jvp, WEIGHT), span));
}

cn_tensor *cn_lerp(cn_ctx *cx, cn_tensor *from, cn_tensor *to, cn_tensor *weight) {
  if (cn_failed(cx)) return NULL;
  cn_dtype dtype = cn_promote(cn_promote(from->dtype, to->dtype), weight->dtype);
  /* Integers wrap at each step. */
  if (!cn_is_float(dtype)) return cn_add(cx, from, cn_mul(cx, weight, cn_sub(cx, to, from)));
  cn_tensor *out = run_map(cx, &(cn_launch){CN_LERP, .in = {from, to, weight}}, dtype);
  return cn_record(cx, out, &lerp_rule, CN_INPUTS(from, to, weight), CN_NO_ATTRS);
}

void cn_add_into(cn_ctx *cx, cn_tensor *sum, cn_tensor *a) {
  if (cn_failed(cx)) return;
  run_map(cx, &(cn_launch){CN_MAP, .in = {sum, a}, .out = {sum}, .attrs.map = {CN_MAP_add}},
          sum->dtype);
}

static cn_operands select_reads(const void *attrs, cn_operands tracked) {
  return CN_IN(0);
}

static void select_vjp(cn_ctx *cx, const cn_vjp_call *vjp) {
  cn_tensor *condition = cn_saved_input(cx, vjp, 0), *zero = cn_number(cx, vjp->grad, 0);
  CN_GIVE(cx, vjp, 0, zero);
  CN_GIVE(cx, vjp, 1, cn_select(cx, condition, vjp->grad, zero));
  CN_GIVE(cx, vjp, 2, cn_select(cx, condition, zero, vjp->grad));
}

static cn_tensor *select_jvp(cn_ctx *cx, const cn_jvp_call *jvp) {
  if (!cn_tangent(jvp, 1) && !cn_tangent(jvp, 2)) return NULL;
  return cn_select(cx, jvp->inputs[0], cn_tangent_or_zero(cx, jvp, 1),
                   cn_tangent_or_zero(cx, jvp, 2));
}

cn_tensor *cn_select(cn_ctx *cx, cn_tensor *condition, cn_tensor *if_true, cn_tensor *if_false) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *out = run_map(cx, &(cn_launch){CN_SELECT, .in = {condition, if_true, if_false}},
                           cn_promote(if_true->dtype, if_false->dtype));
  return cn_record(cx, out, &select_rule, CN_INPUTS(condition, if_true, if_false), CN_NO_ATTRS);
}
