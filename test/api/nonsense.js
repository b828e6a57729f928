"use strict";
// Calls the whole public API with seeded arguments of the wrong type, sign or size.

const lib = require("../../lib");
const legacy = require("../../lib/v0.4");
const { randomStream } = require("../support/values");

const CALLS_EACH = 120 * Number(process.env.TEST_EFFORT ?? 1);
/** Too large for any machine, so that no allocation succeeds and then exhausts this one. */
const HUGE = [2 ** 47, 2 ** 53, 1e300, Infinity];
const NUMBERS = [0, 1, 1, 2, 2, 3, -1, -0, -7, 0.5, NaN, ...HUGE, ...HUGE.map((it) => -it)];
const SHAPES = [
  [],
  [0],
  [1],
  [2],
  [2, 2],
  [2, 0],
  [0, 2],
  [2, 2, 2],
  [1, 2, 2, 2],
  Array(16).fill(1),
];
const ODDITIES = [undefined, null, true, "", "2", "cpu", "int8", "constant", 1n, Symbol("odd")];
const DTYPES = Object.keys(lib.TypedArray);
// prettier-ignore
const OPTION_NAMES = [
  "shape", "strides", "offset", "numel", "dtype", "device", "grad", "gradFn", "children",
  "requiresGrad", "zeroGrad", "params", "lr", "momentum", "betas", "eps", "weight",
];
// prettier-ignore
const PROPERTIES = [
  "value", "shape", "strides", "offset", "numel", "dtype", "device", "grad", "gradFn", "children",
  "requiresGrad",
];

const next = randomStream(Number(process.env.TEST_SEED ?? 1));
const oneOf = (choices) => choices[Math.floor(next() * choices.length)];
const several = (make, most) => Array.from({ length: Math.floor(next() * (most + 1)) }, make);
const anyNumber = () => oneOf(NUMBERS);

function anyTensor(Tensor = lib.Tensor) {
  const options = { dtype: oneOf(DTYPES), requiresGrad: next() < 0.7 };
  const tensor = Tensor.full(oneOf(SHAPES), oneOf([1, 1, 0, NaN]), options);
  if (next() < 0.03) tensor.dispose();
  return tensor;
}

function anything() {
  return oneOf([
    anyNumber,
    anyNumber,
    anyNumber,
    anyTensor,
    anyTensor,
    () => oneOf(ODDITIES),
    () => oneOf(SHAPES).slice(),
    () => several(anyNumber, 4),
    () => several(() => several(anyNumber, 3), 2),
    () => several(() => oneOf([anyTensor(), oneOf(ODDITIES)]), 2),
    () => Object.fromEntries(several(() => [oneOf(OPTION_NAMES), anything()], 2)),
    () => new (oneOf([Float32Array, Uint8Array, BigInt64Array, ArrayBuffer]))(2),
    () => oneOf([{ length: oneOf(HUGE) }, Object.create(null), () => 1]),
  ])();
}

function functionsOf(object) {
  return Object.entries(Object.getOwnPropertyDescriptors(object))
    .filter(([name, { value }]) => typeof value === "function" && name !== "constructor")
    .map(([name]) => name);
}

/** An op may accept its arguments and only trip over them in its gradient. */
function runBackward(result) {
  if (result instanceof lib.Tensor && result.numel < 1e4) result.backward();
}

function tensorTargets({ Tensor }, prefix) {
  const assign = (name) => (value) => Object.assign(anyTensor(Tensor), { [name]: value }).add(1);
  const method =
    (name) =>
    (...args) =>
      anyTensor(Tensor)[name](...args);
  return [
    ["new Tensor", (...args) => new Tensor(...args)],
    ...functionsOf(Tensor).map((name) => [`Tensor.${name}`, (...args) => Tensor[name](...args)]),
    ...functionsOf(Tensor.prototype).map((name) => [name, method(name)]),
    ...PROPERTIES.map((name) => [`${name} =`, assign(name)]),
  ].map(([name, call]) => [prefix + name, call]);
}

function withGradient() {
  const tensor = anyTensor();
  return Object.assign(tensor, { grad: next() < 0.5 ? tensor.detach() : anything() });
}

function classTargets() {
  const classesIn = (group) => functionsOf(group).map((name) => [name, group[name]]);
  const layers = classesIn(lib.nn).flatMap(([name, Layer]) => [
    [name, (...args) => new Layer(...args).forward(anyTensor())],
    [
      `${name}.forward`,
      (...args) => new Layer(2, 2, name === "Conv2d" ? 1 : undefined).forward(...args),
    ],
  ]);
  const optimizers = [lib.Optim, legacy.Optim].flatMap(classesIn).flatMap(([name, Optimizer]) => [
    [name, (...args) => new Optimizer(...args).step?.()],
    [`${name}.step`, (options) => new Optimizer([withGradient()], options).step?.()],
  ]);
  const schedulers = classesIn(lib.LRScheduler).flatMap(([name, Scheduler]) => [
    [name, (...args) => new Scheduler(...args).step()],
    [`${name}.step`, (...args) => new Scheduler(new lib.SGD([anyTensor()]), ...args).step()],
  ]);
  return [...layers, ...optimizers, ...schedulers];
}

function callAll() {
  const plainFunctions = (object) => functionsOf(object).filter((name) => /^[a-z]/.test(name));
  const targets = [
    ...tensorTargets(lib, ""),
    ...tensorTargets(legacy, "v0.4 "),
    ...classTargets(),
    ...[lib, lib.nn.state].flatMap((it) => plainFunctions(it).map((name) => [name, it[name]])),
  ];
  const offences = new Map();
  let refusals = 0;
  for (const [name, call] of targets) {
    for (let i = 0; i < CALLS_EACH; i++) {
      lib.Tensor.training = next() < 0.5;
      lib.Tensor.createGraph = next() < 0.3;
      try {
        runBackward(call(...several(anything, 6)));
      } catch (error) {
        if (error instanceof Error && error.code?.startsWith("ERR_CATNIFF_")) refusals++;
        else offences.set(`${name}: ${error}`);
      }
    }
  }
  return { calls: targets.length * CALLS_EACH, refusals, offences: [...offences.keys()] };
}

module.exports = { callAll };
