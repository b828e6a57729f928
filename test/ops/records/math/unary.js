"use strict";

const { FLOATS, STORE, real } = require("../../../support/dtypes");
const { map } = require("../../arrays");
const { tensor } = require("../../operands");
const { erf, erfc, erfinv } = require("../../special-functions");
const { tiledShape } = require("../sizes");

const { PI, abs, exp, expm1, floor, log1p, max, min, sqrt, tanh } = Math;

const POSITIVE = { low: 0.2, high: 5 };
const UNIT = { low: -0.95, high: 0.95 };
const WRAPS = { wraps: true };
const WIDE = { low: -8, high: 8 };

const clip = (x, low, high) => max(low, min(x, high));
const softplus = (x) => max(x, 0) + log1p(exp(-abs(x)));
const elu = (x, alpha = 1) => (x > 0 ? x : alpha * expm1(x));
const hardsigmoid = (x) => clip(x + 3, 0, 6) / 6;

function gelu(x, approximate) {
  if (approximate !== "tanh") return (x * erfc(-x / sqrt(2))) / 2;
  return (x * (1 + tanh(sqrt(2 / PI) * (x + 0.044715 * x ** 3)))) / 2;
}

/** `settings` draws the arguments that follow the tensor. */
function unary(name, fn, domain, { settings = () => [], ...rest } = {}) {
  return {
    name,
    domain,
    sample: (draw) => [tensor(draw.shape(), domain), ...settings(draw)],
    large: (draw) => [tensor(tiledShape(draw), domain), ...settings(draw)],
    reference: (x, ...args) => map(x, (value) => fn(value, ...args)),
    special: true,
    elementwise: true,
    dtypeFor: rest.exact ? undefined : real,
    ...rest,
  };
}

const fromMath = (names, domain, rest) => names.map((it) => unary(it, Math[it], domain, rest));
const slopes = (draw) => [draw.oneOf([undefined, 0.25, 2])];
const bounds = (draw) => [draw.oneOf([-2, -0.5, 0]), draw.oneOf([0, 1.5, 2])];
const exact = { exact: true };
const clipping = {
  settings: bounds,
  exact: true,
  dtypeFor: (dtype, ...ends) => (ends.every(Number.isInteger) ? dtype : real(dtype)),
};

module.exports = [
  ...fromMath(["sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh", "exp", "expm1"]),
  ...fromMath(["sqrt", "log", "log2", "log10", "log1p"], POSITIVE),
  ...fromMath(["asin", "acos", "atanh", "tan"], UNIT),
  ...fromMath(["acosh"], { low: 1.1, high: 5 }),
  ...fromMath(["abs", "sign", "floor", "ceil", "trunc", "round"], WRAPS, exact),
  unary("neg", (x) => -x, WRAPS, exact),
  unary("square", (x) => x * x, WRAPS, exact),
  unary("reciprocal", (x) => 1 / x, POSITIVE),
  unary("rsqrt", (x) => 1 / sqrt(x), POSITIVE),
  unary("exp2", (x) => 2 ** x),
  unary("deg2rad", (x) => (x * PI) / 180, { low: -120, high: 120 }),
  unary("rad2deg", (x) => (x * 180) / PI),
  unary("frac", (x) => x - floor(x), {}, { dtypeFor: undefined }),
  unary("erf", erf),
  unary("erfc", erfc),
  unary("erfinv", erfinv, UNIT, {
    dtypes: FLOATS,
    special: false,
    bad: [["VALUE", (t) => t(3).mul(-1.5).erfinv(), /magnitude 1\.5/]],
  }),
  unary("logicalNot", (x) => (x === 1 ? 0 : 1), {}, { exact: true, leavesGraph: true }),
  unary("bitwiseNot", (x) => ~x, WRAPS, exact),

  unary("relu", (x) => max(x, 0), WRAPS, exact),
  unary("relu6", (x) => clip(x, 0, 6), WIDE, exact),
  unary("sigmoid", (x) => 1 / (1 + exp(-x)), WIDE),
  unary("hardsigmoid", hardsigmoid, WIDE),
  unary("hardswish", (x) => x * hardsigmoid(x), WIDE),
  unary("softplus", softplus, WIDE),
  unary("softsign", (x) => x / (1 + abs(x))),
  unary("silu", (x) => x / (1 + exp(-x)), WIDE),
  unary("mish", (x) => x * tanh(softplus(x)), WIDE),
  unary("selu", (x) => 1.0507009873554805 * elu(x, 1.6732632423543772)),
  unary("elu", elu, {}, { settings: slopes, bad: [["TYPE", (t) => t(2).elu("1"), /number/]] }),
  unary("celu", (x, alpha = 1) => (x > 0 ? x : alpha * expm1(x / alpha)), {}, { settings: slopes }),
  unary("leakyRelu", (x, slope = 0.01) => (x > 0 ? x : slope * x), {}, { settings: slopes }),
  unary("hardtanh", clip, {}, clipping),
  unary("clip", clip, {}, clipping),
  unary("gelu", gelu, WIDE, {
    settings: (draw) => [draw.oneOf([undefined, "none", "tanh"])],
    bad: [["VALUE", (t) => t(2).gelu("fast"), /"fast"/]],
  }),

  unary("clone", (x) => x, WRAPS, exact),
  unary("contiguous", (x) => x, WRAPS, exact),
  unary("detach", (x) => x, WRAPS, { exact: true, leavesGraph: true }),
  unary(
    "cast",
    null,
    { low: -70000, high: 70000, wraps: true },
    {
      settings: (draw) => [draw.oneOf(Object.keys(STORE))],
      reference: (x, dtype) => ({ ...map(x, STORE[dtype]), resultDtype: dtype }),
      exact: true,
      leavesGraph: true,
      bad: [["TYPE", (t) => t(2).cast("int64"), /"int64"/]],
    },
  ),
];
