"use strict";
// The rows of src/device/elementwise.def, and the ops that select by a mask. Where ONNX has an op of the
// same name but another meaning, the row's own formula is written out.

const { computeDtype, isFloat } = require("../../../engine/dtype");
const { computing, movedAs } = require("../rule");

/** @import { Value } from "../../value" */
/** @import { Rule, Rules } from "../rule" */
/** @typedef {(a: Value, p: any, q: any) => Value} Unary */
/** @typedef {(a: Value, b: Value, p: any, q: any) => Value} Binary */

const { LN2, LN10, PI, SQRT2 } = Math;

// prettier-ignore
const AS_IN_ONNX = [
  "Neg", "Abs", "Reciprocal", "Sqrt", "Exp", "Log", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh",
  "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Erf", "Relu", "Sigmoid", "Softsign", "Softplus", "Selu",
  "Floor", "Ceil",
];

/** @type {(a: Value) => Value} */
const trunc = (a) => a.op("Floor").unless(a.lt(0), a.op("Ceil"));
/** @type {(a: Value) => Value} Halves go up, and not to the even neighbour. */
const round = (a) => a.op("Floor").add(frac(a).op("GreaterOrEqual", [0.5]).to(a.dtype));
/** @type {(a: Value) => Value} */
const frac = (a) => a.sub(a.op("Floor"));
/** @type {(a: Value) => Value} -0 is negative too. */
const isNegative = (a) => a.lt(0).op("Or", [a.op("Reciprocal").lt(0)]);
/** @type {(a: Value, b: Value) => Value} */
const copysign = (a, b) => a.op("Abs").mul(a.graph.term(1, a.dtype).unless(isNegative(b), -1));
/** @type {(a: Value) => Value} */
const isFinite = (a) => a.op("Abs").lt(Infinity);
/** @type {(a: Value) => Value} Only 1 is true. */
const isOne = (a) => (a.source?.dtype === "bool" ? a.source : a.eq(1));
/** @type {(a: Value, b: Value) => Value} */
const remainder = (a, b) => a.op("Mod", [b], { fmod: 1 });
/** @type {(a: Value) => Value} */
const hardsigmoid = (a) => clip(a.add(3), 0, 6).div(6);

/** @type {Unary} If the bounds cross, the lower wins. */
function clip(a, low, high) {
  const areOrdered = typeof low === "number" && typeof high === "number" && low <= high;
  return areOrdered ? a.op("Clip", [low, high]) : a.op("Min", [high]).op("Max", [low]);
}

/**
 * A function that is `a + sign * a² / 2` near 0, where its formula would lose the digits.
 * @type {(sign: number, formula: (a: Value) => Value) => (a: Value) => Value}
 */
function exactNearZero(sign, formula) {
  return (given) => {
    const a = given.to("float64");
    return formula(a)
      .unless(a.op("Abs").lt(1e-5), a.add(a.mul(a).mul(sign / 2)))
      .to(given.dtype);
  };
}

const log1p = exactNearZero(-1, (a) => a.add(1).op("Log"));

/** @type {(a: Value, b: Value) => Value} As in JavaScript, 1 to a power that is not finite is NaN. */
function pow(a, b) {
  const power = a.op("Pow", [b]);
  if (Number.isFinite(b.numbers?.[0])) return power;
  return power.unless(
    a
      .op("Abs")
      .eq(1)
      .op("And", [isFinite(b).not()]),
    NaN,
  );
}

/** @type {Binary} */
function atan2(a, b) {
  const [rise, run] = [a.op("Abs"), b.op("Abs")];
  const acute = rise
    .div(run)
    .op("Atan")
    .unless(rise.eq(run), PI / 4)
    .unless(rise.add(run).eq(0), 0);
  return copysign(acute.unless(isNegative(b), acute.op("Neg").add(PI)), a);
}

/** @type {Binary} */
function floorDiv(a, b) {
  const rest = remainder(a, b);
  const quotient = round(a.sub(rest).div(b)).sub(rest.mul(b.op("Sign")).lt(0).to(a.dtype));
  return quotient.unless(b.eq(0), a.div(b));
}

/** @type {(a: Value) => Value} JavaScript's operators take what is not finite for 0. */
const bits = (a) => a.unless(isFinite(a).not(), 0).to("int32");
/** @type {(b: Value) => Value} */
const powerOfTwo = (b) =>
  b.graph.term(2, "float64").op("Pow", [bits(b).op("BitwiseAnd", [31]).to("float64")]);

/** @type {Record<string, Unary>} */
const UNARY = {
  ...Object.fromEntries(AS_IN_ONNX.map((type) => [type.toLowerCase(), (a) => a.op(type)])),
  square: (a) => a.mul(a),
  rsqrt: (a) => a.op("Sqrt").op("Reciprocal"),
  deg2rad: (a) => a.mul(PI / 180),
  rad2deg: (a) => a.div(PI / 180),
  clip,
  affine: (a, p, q) => a.mul(p).add(q),
  scaledPow: (a, p, q) => pow(a, a.graph.term(p, a.dtype)).mul(q),
  clippedLine: (a, p, q) => clip(a.mul(p).add(q), 0, 1),
  replaceNonFinite: (a, p, q) =>
    a.unless(a.eq(Infinity), p).unless(a.eq(-Infinity), q).unless(a.op("IsNaN"), 0),

  exp2: (a) => a.graph.term(2, a.dtype).op("Pow", [a]),
  expm1: exactNearZero(1, (a) => a.op("Exp").sub(1)),
  log2: (a) => a.op("Log").div(LN2),
  log10: (a) => a.op("Log").div(LN10),
  log1p,
  erfc: (a) => a.op("Erf").op("Neg").add(1),

  leakyRelu: (a, alpha) => a.op("LeakyRelu", [], { alpha }),
  elu: (a, alpha) => a.op("Elu", [], { alpha }),
  celu: (a, p) => a.div(p).op("Exp").sub(1).mul(p).unless(a.gt(0), a),
  silu: (a) => a.mul(a.op("Sigmoid")),
  mish: (a) => a.mul(a.op("Softplus").op("Tanh")),
  gelu: (a) => a.mul(a.div(SQRT2).op("Erf").add(1)).mul(0.5),
  geluTanh: (a) =>
    a.mul(0.5).mul(
      a
        .add(a.op("Pow", [3]).mul(0.044715))
        .mul(Math.sqrt(2 / PI))
        .op("Tanh")
        .add(1),
    ),
  hardsigmoid,
  hardswish: (a) => a.mul(hardsigmoid(a)),

  sign: (a) => a.op("Sign").unless(a.op("IsNaN"), NaN),
  trunc,
  frac,
  round,
  isNaN: (a) => a.op("IsNaN"),
  isFinite,
  logicalNot: (a) => isOne(a).not(),
  bitwiseNot: (a) => bits(a).op("BitwiseNot"),
};

/** @type {Record<string, Binary>} */
const BINARY = {
  add: (a, b) => a.add(b),
  sub: (a, b) => a.sub(b),
  mul: (a, b) => a.mul(b),
  div: (a, b) => a.div(b),
  remainder,
  pow,
  copysign,
  maximum: (a, b) => a.op("Max", [b]),
  minimum: (a, b) => a.op("Min", [b]),
  weightedSum: (a, b, p, q) => a.mul(p).add(b.mul(q)),
  scaledMul: (a, b, p) => a.mul(p).mul(b),
  scaledDiv: (a, b, p) => a.mul(p).div(b),
  clipBackward: (a, b, p, q) => b.unless(a.lt(p).op("Or", [a.gt(q)]), 0),
  logaddexp: (a, b) =>
    a.op("Max", [b]).add(a.sub(b).op("Abs").op("Neg").op("Softplus")).unless(a.eq(b), a.add(LN2)),
  atan2,
  truncDiv: (a, b) => trunc(a.div(b)),
  floorDiv,

  eq: (a, b) => a.eq(b),
  ne: (a, b) => a.eq(b).not(),
  lt: (a, b) => a.lt(b),
  le: (a, b) => a.op("LessOrEqual", [b]),
  gt: (a, b) => a.gt(b),
  ge: (a, b) => a.op("GreaterOrEqual", [b]),
  logicalAnd: (a, b) => isOne(a).op("And", [isOne(b)]),
  logicalOr: (a, b) => isOne(a).op("Or", [isOne(b)]),
  logicalXor: (a, b) => isOne(a).op("Xor", [isOne(b)]),
  bitwiseAnd: (a, b) => bits(a).op("BitwiseAnd", [bits(b)]),
  bitwiseOr: (a, b) => bits(a).op("BitwiseOr", [bits(b)]),
  bitwiseXor: (a, b) => bits(a).op("BitwiseXor", [bits(b)]),
  bitwiseLeftShift: (a, b) => bits(a).to("int64").mul(powerOfTwo(b).to("int64")).to("int32"),
  bitwiseRightShift: (a, b) => bits(a).to("float64").div(powerOfTwo(b)).op("Floor"),
};

/** @type {(row: Unary) => Rule} */
const unaryRule =
  (row) =>
  ([a], [p, q]) =>
    row(a, p, q);

/** @type {(row: Binary) => Rule} A second operand that is a number is among the arguments. */
const binaryRule =
  (row) =>
  ([a, b], args) =>
    b ? row(a, b, args[1], args[2]) : row(a, a.graph.term(args[1], a.dtype), args[2], args[3]);

/** @type {(upper: number) => Rule} */
const triangle =
  (upper) =>
  ([x], [diagonal], { graph, dtype }) =>
    x.to(computeDtype(dtype)).op("Trilu", [graph.term(diagonal, "int64")], { upper });

/** @type {Rules} */
const elementwiseRules = {
  ...computing({
    ...Object.fromEntries(Object.entries(UNARY).map(([name, row]) => [name, unaryRule(row)])),
    ...Object.fromEntries(Object.entries(BINARY).map(([name, row]) => [name, binaryRule(row)])),
    lerp([from, to, weight], _, { dtype }) {
      if (isFloat(dtype)) return from.add(weight.mul(to.sub(from)));
      // Integers wrap at each step, and their products can outgrow float64.
      const [a, b, share] = [from, to, weight].map((it) => it.to("int64"));
      return a.add(share.mul(b.sub(a)));
    },
    maskedFill: ([x, mask], [value]) => x.unless(mask.to("bool"), value),
  }),
  where: ([condition, x, y], _, { dtype }) =>
    y.to(movedAs(dtype)).unless(condition.to("bool"), x.to(movedAs(dtype))),
  triu: triangle(1),
  tril: triangle(0),
};

module.exports = { elementwiseRules, log1p };
