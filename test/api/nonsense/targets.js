"use strict";
// The public API, found by reflection. Each target is a name, and a function that takes nonsense.

const fs = require("node:fs");

const lib = require("../../../lib");
const functional = require("../../../lib/functional");
const legacy = require("../../../lib/compat/v0.4");
const { forAll } = require("../../ops/draw");
const { instantiate, operandsOf, substitute, toTensor } = require("../../ops/operands");
const records = require("../../ops/records");
const values = require("./values");

const { PROPERTIES, anyNumber, anyTensor, anything, chance, forge, oneOf, tampered } = values;
const { Tensor, io } = lib;

const INTERNAL_METHODS = ["applyEpoch"];

/** The names of an object's functions, inherited ones included. No getter is run. */
function functionsOf(object) {
  if (object === null || object === Object.prototype || object === Function.prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(object))
    .filter(([name, { value }]) => typeof value === "function" && name !== "constructor")
    .map(([name]) => name);
  return [...new Set([...own, ...functionsOf(Object.getPrototypeOf(object))])];
}

function tensorTargets(Tensor) {
  const assign = (name) => (value) => Object.assign(anyTensor(Tensor), { [name]: value }).add(1);
  return [
    ["new", (...args) => new Tensor(...args)],
    ...functionsOf(Tensor).map((name) => [name, (...args) => Tensor[name](...args)]),
    ...functionsOf(Tensor.prototype).map((name) => [
      `prototype.${name}`,
      (...args) => Tensor.prototype[name].apply(anyTensor(Tensor), args),
    ]),
    ...PROPERTIES.map((name) => [`${name} =`, assign(name)]),
  ];
}

function withGradient() {
  const tensor = Tensor.ones([2], { requiresGrad: true });
  return Object.assign(tensor, { grad: chance(0.7) ? tensor.detach() : anything() });
}

const optimizer = () => new lib.SGD([withGradient()]);

/** Every class must accept one of these. */
const SOUND_ARGUMENTS = [
  () => [2, 2, 1],
  () => [2, 2],
  () => [2],
  () => [0.5],
  () => [[(x) => x]],
  () => [[withGradient()]],
  () => [optimizer(), 1, 2],
  () => [optimizer(), 0.5],
  () => [optimizer(), () => 1],
  () => [optimizer(), [new lib.StepLR(optimizer(), 1)], []],
  () => [optimizer()],
  () => [],
];

function soundArgumentsFor(Class) {
  for (const makeArguments of SOUND_ARGUMENTS) {
    try {
      new Class(...makeArguments());
      return makeArguments;
    } catch {
      continue;
    }
  }
  throw new Error(`Add arguments for ${Class.name} to SOUND_ARGUMENTS.`);
}

function use(instance) {
  for (const batch of instance[Symbol.iterator]?.() ?? []) return batch;
  return instance.forward ? instance.forward(anyTensor()) : instance.step?.();
}

function classTargets(Class) {
  const sound = soundArgumentsFor(Class);
  function withChangedField(value) {
    const instance = forge(new Class(...sound()));
    return use(Object.assign(instance, { [oneOf(Object.keys(instance))]: value }));
  }
  return [
    ["new", (...args) => use(new Class(...args))],
    ["new, after sound arguments", (...args) => use(new Class(...sound(), ...args))],
    ["with a changed field", withChangedField],
    ...functionsOf(Class.prototype)
      .filter((name) => !INTERNAL_METHODS.includes(name))
      .map((name) => [name, (...args) => new Class(...sound())[name](...args)]),
  ];
}

/** Walks a module, and the groups in it, and meets each function once. */
function targetsIn(prefix, group, seen) {
  return Object.entries(group).flatMap(([key, member]) => {
    if (Object(member) !== member || seen.has(member) || key === "TypedArray") return [];
    seen.add(member);
    const name = prefix + key;
    if (typeof member === "object") return targetsIn(`${name}.`, member, seen);
    if (!/^[A-Z]/.test(key)) return [[name, member]];
    const targets = key === "Tensor" ? tensorTargets(member) : classTargets(member);
    return targets.map(([what, call]) => [`${name} ${what}`, call]);
  });
}

/** File functions get past their first argument here. It writes to the current folder. */
function fileTargets() {
  const model = { weight: Tensor.ones([2]) };
  io.saveNpy("loadNpy", model.weight);
  io.saveSafetensors("loadSafetensors", model);
  io.saveNpz("loadNpz", model);
  fs.copyFileSync(require.resolve("../../fixtures/files/torch/state-dict.pt"), "loadTorch");
  io.saveCheckpoint("loadCheckpoint", { model });
  fs.writeFileSync("readCsv", "a,b\n1,2\n");
  fs.writeFileSync("readIdx", Uint8Array.of(0, 0, 8, 0, 7));
  return [...Object.entries(io), ...Object.entries(lib.data)]
    .filter(([name]) => /^(?:save|load|read)/.test(name))
    .map(([name, call]) => [`${name} with a sound path`, (...args) => call(name, ...args)]);
}

function spoiled(arg, receiver, nonsense) {
  if (chance(0.3)) return nonsense;
  if (arg instanceof Tensor) return chance(0.5) ? tampered(arg) : anyTensor();
  if (!Array.isArray(arg) || arg.length === 0) return anyNumber();
  if (receiver instanceof Tensor && chance(0.2)) return values.treacherousList(arg, receiver);
  const position = oneOf([...arg.keys()]);
  return arg.with(position, spoiled(arg[position], receiver, nonsense));
}

/** Pure nonsense rarely passes an op's first check, so these spoil one argument of a sound call. */
function nearlySoundTargets() {
  const targets = [];
  for (const { name, sample, dtypes = ["float32"], call } of records) {
    const calls = [];
    forAll(name, 4, (draw) => {
      const args = sample(draw);
      const options = { dtype: draw.oneOf(dtypes) };
      calls.push([args, operandsOf(args).map((operand) => instantiate(draw, operand, options))]);
    });
    const run = call ?? ((self, ...rest) => Tensor.prototype[name].apply(self, rest));
    const spoil = (nonsense) => {
      const [template, arrays] = oneOf(calls);
      const tensors = arrays.map((array) => toTensor(array, { requiresGrad: !array.whole }));
      const args = substitute(template, tensors);
      const position = oneOf([...args.keys()]);
      args[position] = spoiled(args[position], args[0], nonsense);
      // The record's own functions may be the first to trip.
      if (call || !(args[0] instanceof Tensor) || name === "sequential") forge();
      return run(...args);
    };
    targets.push([`${name} with one argument spoiled`, spoil]);
  }
  return targets;
}

function allTargets() {
  const seen = new Set();
  return [
    ...targetsIn("", lib, seen),
    ...targetsIn("v0.4 ", legacy, seen),
    ...targetsIn("functional ", functional, seen),
    ...fileTargets(),
    ...nearlySoundTargets(),
  ];
}

module.exports = { allTargets };
