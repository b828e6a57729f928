/* The element-wise table as ops, with its chain rules read as tensor ops. */
#include "ops/ops.h"

typedef struct chain_operands {
  cn_tensor *x, *z, *y, *seed;
  double p, q;
} chain_operands;

typedef cn_tensor *chain_function(cn_ctx *cx, const chain_operands *operands);

#define ADD(a, b) cn_add(cx, a, b)
#define SUB(a, b) cn_sub(cx, a, b)
#define MUL(a, b) cn_mul(cx, a, b)
#define DIV(a, b) cn_div(cx, a, b)
#define SELECT(condition, a, b) cn_select(cx, condition, a, b)
#define F(name, a) CN_F(cx, name, a)
#define F2(name, a, b) CN_F2(cx, name, a, b)
#define K(constant) cn_number(cx, seed, constant)
#define P K(operands->p)
#define Q K(operands->q)

#define CHAIN_FUNCTION(function, chain)                                                     \
  static cn_tensor *function(cn_ctx *cx, const chain_operands *operands) {                  \
    cn_tensor *x = operands->x, *z = operands->z, *y = operands->y, *seed = operands->seed; \
    (void)x, (void)z, (void)y;                                                              \
    return (chain);                                                                         \
  }
#define UNARY(name, keep, value, chain) CHAIN_FUNCTION(name##_chain_x, chain)
#define BINARY(name, keep, value, for_x, for_z) \
  CHAIN_FUNCTION(name##_chain_x, for_x)         \
  CHAIN_FUNCTION(name##_chain_z, for_z)
#include "core/elementwise.def"

static const struct {
  cn_map_keep keep;
  chain_function *chains[2];
} rows[CN_MAP_COUNT] = {
#define UNARY(name, keep, value, chain) {CN_##keep, {name##_chain_x, NULL}},
#define BINARY(name, keep, value, for_x, for_z) {CN_##keep, {name##_chain_x, name##_chain_z}},
#include "core/elementwise.def"
};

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
    cn_dims before = cn_dims_from(shape.at, shape.count);
    if (!cn_broadcast_into(&shape, input->shape, input->rank)) {
      return cn_fail(cx, CN_ERR_SHAPE,
                     "cannot broadcast shapes %s and %s: from the last dimension back, sizes must "
                     "be equal or 1.",
                     CN_LIST(before), CN_SHAPE(input));
    }
  }
  if (!launch->out[0]) launch->out[0] = cn_empty(cx, pool, dtype, shape.count, shape.at);
  return cn_run(cx, launch);
}

typedef struct map_attrs {
  cn_map_op op;
  double p, q;
} map_attrs;

static cn_tensor *fused_chain(cn_ctx *cx, cn_map_op op, int input, const chain_operands *operands) {
  cn_launch launch = {CN_MAP, .in = {operands->x, operands->z, operands->y, operands->seed},
                      .attrs.map = {op, input == 0 ? CN_MAP_CHAIN_X : CN_MAP_CHAIN_Z,
                                    .p = operands->p, .q = operands->q}};
  for (int i = 0; i < CN_MAP_SEED; i++) {
    if (!(rows[op].keep & (1U << i))) launch.in[i] = NULL;
  }
  /* This is a unary op's last use of its seed, which is likelier to be in cache than a new block.
   */
  cn_tensor *seed = operands->seed;
  if (!operands->z && seed->refs == 1 && cn_owns_storage(seed)) launch.out[0] = seed;
  return run_map(cx, &launch, seed->dtype);
}

static void map_rule(cn_ctx *cx, const cn_pullback *back) {
  const map_attrs *attrs = back->node->attrs;
  bool binary = back->node->input_count == 2;
  chain_operands operands = {cn_input(back, 0), binary ? cn_input(back, 1) : NULL,
                             back->out,         back->seed,
                             attrs->p,          attrs->q};
  bool fused = !cx->recording && rows[attrs->op].keep != CN_BY_OPS;
  if (binary && !fused && cn_is_float(back->seed->dtype)) {
    /* Steps that involve only an integer operand must not be truncated. */
    if (!cn_is_float(operands.x->dtype)) operands.x = cn_cast(cx, operands.x, back->seed->dtype);
    if (!cn_is_float(operands.z->dtype)) operands.z = cn_cast(cx, operands.z, back->seed->dtype);
  }
  for (int i = 0; i < back->node->input_count && !cn_failed(cx); i++) {
    CN_GIVE(cx, back, i,
            fused ? fused_chain(cx, attrs->op, i, &operands)
                  : rows[attrs->op].chains[i](cx, &operands));
  }
}

static void check_erfinv_domain(cn_ctx *cx, cn_tensor *x) {
  if (x->numel == 0) return;
  cn_tensor *size = CN_F(cx, abs, cn_cast(cx, cn_detach(cx, x), cn_compute_dtype(x->dtype)));
  cn_tensor *outside =
      cn_select(cx, cn_with_number(cx, CN_MAP_ge, size, 1), size, cn_number(cx, size, 0));
  double largest = 0;
  cn_read(cx, cn_reduce(cx, CN_MAX, outside, cn_dim_range(0, x->rank), false), CN_FLOAT64,
          &largest);
  if (largest > 0) {
    cn_report(cx, CN_ERR_VALUE,
              "every element must lie strictly between -1 and 1, but one has magnitude %s.",
              cn_number_text(largest).text);
  }
}

cn_tensor *cn_unary(cn_ctx *cx, cn_map_op op, cn_tensor *x, double p, double q) {
  if (cn_failed(cx)) return NULL;
  if (op == CN_MAP_erfinv) check_erfinv_domain(cx, x);
  cn_tensor *out =
      run_map(cx, &(cn_launch){CN_MAP, .in = {x}, .attrs.map = {op, .p = p, .q = q}}, x->dtype);
  map_attrs attrs = {op, p, q};
  return cn_record(cx, out, map_rule, CN_INPUTS(x), CN_ATTRS(attrs));
}

/* The common powers have rows of their own, which vectorize. */
static cn_map_op row_for_power(double exponent) {
  if (exponent == 2) return CN_MAP_square;
  if (exponent == 3) return CN_MAP_cube;
  if (exponent == -1) return CN_MAP_reciprocal;
  return CN_MAP_pow;
}

cn_tensor *cn_binary(cn_ctx *cx, cn_map_op op, cn_tensor *x, cn_tensor *z) {
  if (cn_failed(cx)) return NULL;
  if (op == CN_MAP_pow && !z->storage && z->rank == 0 && row_for_power(z->constant) != op) {
    return cn_unary(cx, row_for_power(z->constant), x, 0, 0);
  }
  cn_tensor *out = run_map(cx, &(cn_launch){CN_MAP, .in = {x, z}, .attrs.map = {op}},
                           cn_promote(x->dtype, z->dtype));
  map_attrs attrs = {.op = op};
  return cn_record(cx, out, map_rule, CN_INPUTS(x, z), CN_ATTRS(attrs));
}

cn_tensor *cn_with_number(cn_ctx *cx, cn_map_op op, cn_tensor *x, double number) {
  return cn_binary(cx, op, x, cn_number(cx, x, number));
}

cn_tensor *cn_lerp(cn_ctx *cx, cn_tensor *from, cn_tensor *to, cn_tensor *weight) {
  return cn_add(cx, from, cn_mul(cx, weight, cn_sub(cx, to, from)));
}

void cn_add_into(cn_ctx *cx, cn_tensor *sum, cn_tensor *x) {
  if (cn_failed(cx)) return;
  run_map(cx, &(cn_launch){CN_MAP, .in = {sum, x}, .out = {sum}, .attrs.map = {CN_MAP_add}},
          sum->dtype);
}

static void select_rule(cn_ctx *cx, const cn_pullback *back) {
  cn_tensor *zero = cn_number(cx, back->seed, 0);
  CN_GIVE(cx, back, 0, zero);
  CN_GIVE(cx, back, 1, cn_select(cx, cn_input(back, 0), back->seed, zero));
  CN_GIVE(cx, back, 2, cn_select(cx, cn_input(back, 0), zero, back->seed));
}

cn_tensor *cn_select(cn_ctx *cx, cn_tensor *condition, cn_tensor *if_true, cn_tensor *if_false) {
  if (cn_failed(cx)) return NULL;
  cn_tensor *out = run_map(cx, &(cn_launch){CN_SELECT, .in = {condition, if_true, if_false}},
                           cn_promote(if_true->dtype, if_false->dtype));
  return cn_record(cx, out, select_rule, CN_INPUTS(condition, if_true, if_false), CN_NO_ATTRS);
}
