"use strict";

const { inspect } = require("node:util");

const { flag, isRecord, requireDeviceName, requireFunction } = require("../engine/checks");
const { DTYPES, computeDtype, dtypeNumber, isFloat } = require("../engine/dtype");
const { failure, show, showName } = require("../engine/errors");
const { findHandle, handleOf } = require("../engine/handle");
const { requireOptions } = require("../engine/options");
const { MODE, fieldInOwnMode, inOwnMode, isTraining } = require("../runtime/mode");
const { Tensor } = require("../tensor");
const { replaceMember } = require("./spellings");
const { BUFFERS, descendantsOf, isModule, membersOf, stateOf, submoduleAt } = require("./tree");

/** @import { dtype, LoadStateOptions, LoadStateResult, Placement, StateDict, Tensor as T } from "../types" */
/** @import { Member, Registration } from "./tree" */

/** @type {Set<object>} Those whose train() has not returned yet. A module may hold its parent. */
const beingSwitched = new Set();

/**
 * Sets a property that no walker sees.
 * @param {object} module
 * @param {PropertyKey} key
 * @param {unknown} value
 */
function hide(module, key, value) {
  Object.defineProperty(module, key, { value, writable: true, configurable: true });
}

/**
 * Binds a module's methods to its mode, so that an op such as `x.dropout(p)` knows whose it is.
 * @param {object} module
 */
function bindMethods(module) {
  const prototype = Object.getPrototypeOf(module);
  hide(module, MODE, undefined);
  for (let it = prototype; it && it !== Module.prototype; it = Object.getPrototypeOf(it)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(it))) {
      const isOwnMethod = typeof value === "function" && !(name in Module.prototype);
      if (isOwnMethod && !Object.hasOwn(module, name))
        hide(module, name, inOwnMode(prototype, name));
    }
  }
}

/**
 * Makes a property a buffer, whichever tensor it holds later.
 * @param {any} module
 * @param {string} name
 * @param {Registration} registration
 */
function declareBuffer(module, name, registration) {
  hide(module, BUFFERS, new Map(module[BUFFERS]).set(name, registration));
  // getParameters() lists it, so a script that unfreezes a model sets its requiresGrad too.
  // Weight decay would then wear it down.
  const handle = findHandle(module[name]);
  if (handle) handle.isBuffer = true;
}

/**
 * @param {Member[]} members
 * @param {Member["kind"]} wanted
 * @returns {[string, any][]}
 */
function named(members, wanted) {
  return members.filter(({ kind }) => kind === wanted).map(({ name, value }) => [name, value]);
}

/**
 * @param {object} module
 * @param {Member["kind"]} wanted
 */
function listed(module, wanted) {
  return named(descendantsOf(module), wanted).map(([, value]) => value);
}

/**
 * @param {unknown} target
 * @param {unknown} [second]
 * @returns {Placement}
 */
function placementFrom(target, second) {
  /** @type {any} */
  const given = isRecord(target)
    ? target
    : second === undefined && DTYPES.some((it) => it === target)
      ? { dtype: target }
      : { device: target ?? null, dtype: second };
  requireOptions("to", given, ["device", "dtype"]);
  const { device, dtype } = given;
  if (device !== undefined) requireDeviceName("to", device);
  if (dtype !== undefined) dtypeNumber("to", dtype);
  if (dtype === undefined || isFloat(dtype)) return given;
  throw failure("TYPE", "to", `a module's dtype must be a float, not ${dtype}.`);
}

/**
 * @param {T} tensor
 * @param {dtype} dtype
 */
function castInPlace(tensor, dtype) {
  if (!isFloat(tensor.dtype) || tensor.dtype === dtype) return;
  const [view, { grad }] = [tensor.detach(), tensor];
  const copy = view.cast(dtype);
  tensor.replace(copy);
  // Otherwise a large model would be held in both dtypes until the next collection.
  for (const it of [view, copy]) it.dispose();
  if (grad) tensor.grad = grad.detach().cast(dtype);
}

/** The base of layers and models. Its members are found in its properties, as any model's are. */
class Module {
  constructor() {
    bindMethods(this);
  }

  /** @returns {Map<string, Registration>} */
  get [BUFFERS]() {
    return new Map();
  }

  /**
   * The mode that train() or eval() set, or else the calling module's, or else `Tensor.training`.
   * Assigning to it changes this module alone.
   * @accessor
   * @returns {boolean}
   */
  get training() {
    return Object(this)[MODE] ?? isTraining(Tensor);
  }

  set training(mode) {
    // A copy that was made property by property has met no constructor.
    if (!Object.hasOwn(this, MODE)) bindMethods(this);
    if (!Reflect.set(this, MODE, flag("training", "the mode", mode)))
      throw failure("TYPE", "train", "a module under Object.freeze() cannot change its mode.");
    // A field is assigned after this class's constructor has run, which therefore cannot bind it.
    const forward = Object.getOwnPropertyDescriptor(this, "forward")?.value;
    if (typeof forward === "function") Reflect.set(this, "forward", fieldInOwnMode(this, forward));
  }

  /**
   * Sets the mode of this module and of all below it. That mode overrides `Tensor.training`.
   * @returns {this}
   */
  train(mode = true) {
    this.training = flag("train", "the mode", mode);
    beingSwitched.add(this);
    try {
      for (const [, child] of named(membersOf(this), "module"))
        if (!beingSwitched.has(child)) child.train(mode);
    } finally {
      beingSwitched.delete(this);
    }
    return this;
  }

  /**
   * The same as `train(false)`.
   * @returns {this}
   */
  eval() {
    this.train(false);
    return this;
  }

  /**
   * Every tensor but the buffers, frozen or not. A tied one comes once.
   * @returns {T[]}
   */
  parameters() {
    return listed(this, "parameter");
  }

  /** @returns {[string, T][]} */
  namedParameters() {
    return named(descendantsOf(this), "parameter");
  }

  /** @returns {T[]} */
  buffers() {
    return listed(this, "buffer");
  }

  /** @returns {[string, T][]} */
  namedBuffers() {
    return named(descendantsOf(this), "buffer");
  }

  /**
   * This module, and then all below it.
   * @returns {Module[]}
   */
  modules() {
    return [this, ...listed(this, "module")];
  }

  /** @returns {[string, Module][]} */
  namedModules() {
    return [["", this], ...named(descendantsOf(this), "module")];
  }

  /**
   * The modules right below this one.
   * @returns {Module[]}
   */
  children() {
    return this.namedChildren().map(([, child]) => child);
  }

  /** @returns {[string, Module][]} */
  namedChildren() {
    const all = named(membersOf(this), "module");
    return all.filter(([, child], i) => all.findIndex(([, it]) => it === child) === i);
  }

  /**
   * @param {string} name As namedModules() gives it.
   * @returns {Module}
   */
  getSubmodule(name) {
    return /** @type {Module} */ (submoduleAt("getSubmodule", this, name));
  }

  /**
   * Puts a module in the place of the one that has this name.
   * @param {string} name
   * @param {Module} module
   */
  setSubmodule(name, module) {
    const op = "setSubmodule";
    if (!isModule(module)) throw failure("TYPE", op, `expected a Module, not ${show(module)}.`);
    if (!replaceMember(this, name, submoduleAt(op, this, name), module))
      throw failure("VALUE", op, `${showName(name)} is not a place that can be assigned to.`);
  }

  /**
   * Calls `fn` once with each module, children before their parent.
   * @param {(module: Module) => void} fn
   * @returns {this}
   */
  apply(fn) {
    requireFunction("apply", "fn", fn);
    const seen = new Set();
    const visit = (/** @type {Module} */ module) => {
      seen.add(module);
      for (const [, child] of named(membersOf(module), "module"))
        if (!seen.has(child)) visit(child);
      fn(module);
    };
    visit(this);
    return this;
  }

  /**
   * Sets a property to a tensor that moves with the module, but is never trained.
   * @param {string} name
   * @param {T | null} tensor
   * @param {boolean | { persistent?: boolean }} persistent If false, it is neither saved nor loaded.
   */
  registerBuffer(name, tensor, persistent = true) {
    const op = "registerBuffer";
    if (typeof name !== "string" || name === "" || name.includes("."))
      throw failure("TYPE", op, `the name must be a string with no dot, not ${show(name)}.`);
    // A typed class may assign the tensor first, so that its property is declared.
    const present = Reflect.get(this, name) ?? tensor;
    if (present !== tensor && !this[BUFFERS].has(name))
      throw failure("VALUE", op, `the module already has a member called ${showName(name)}.`);
    if (tensor !== null && handleOf(op, tensor).requiresGrad)
      throw failure("VALUE", op, `${showName(name)} requires a gradient. Register its detach().`);
    const options = isRecord(persistent) ? persistent : { persistent };
    requireOptions(op, options, ["persistent"]);
    const enumerable = flag(op, "persistent", options.persistent ?? true);
    const descriptor = { value: tensor, enumerable, writable: true, configurable: true };
    Object.defineProperty(this, name, descriptor);
    declareBuffer(this, name, { persistent: enumerable });
  }

  /**
   * The parameters and buffers under PyTorch's names. Later optimizer steps leave them as they are.
   * @returns {Record<string, T>}
   */
  stateDict() {
    /** @type {Map<string, T>} */
    const state = new Map();
    for (const [name, tensor] of stateOf(this)) {
      if (state.has(name))
        throw failure("VALUE", "stateDict", `two tensors have the name ${showName(name)}.`);
      state.set(name, tensor);
    }
    return Object.fromEntries(state);
  }

  /**
   * Copies values in. A missing or unexpected name is an error, unless `strict` is false. If it
   * throws, nothing has changed.
   * @param {StateDict | Map<string, unknown>} stateDict
   * @param {LoadStateOptions | boolean} options A boolean is `strict`.
   * @returns {LoadStateResult}
   */
  loadStateDict(stateDict, options = {}) {
    const given = typeof options === "boolean" ? { strict: options } : options;
    requireOptions("loadStateDict", given, ["prefix", "strict", "rename"]);
    const { loadStateDict } = require("./load-state");
    return loadStateDict(this, stateDict, { ...given, strict: given.strict ?? true });
  }

  /**
   * Moves the tensors to a device, converts the floats among them, or both, in place.
   * @param {string | Placement} target A device, a float dtype, or `{ device, dtype }`.
   * @param {dtype} [dtype] After a device.
   * @returns {this}
   */
  to(target, dtype) {
    const wanted = placementFrom(target, dtype);
    for (const { value, kind, registration } of descendantsOf(this)) {
      if (kind === "module") continue;
      if (wanted.device !== undefined) value.to_(wanted.device);
      if (wanted.dtype !== undefined)
        castInPlace(value, registration?.isStatistic ? computeDtype(wanted.dtype) : wanted.dtype);
    }
    return this;
  }

  /**
   * Freezes or unfreezes the float parameters. Freezing drops their gradients.
   * @returns {this}
   */
  requiresGrad_(requiresGrad = true) {
    const wanted = flag("requiresGrad_", "requiresGrad", requiresGrad);
    for (const parameter of listed(this, "parameter")) {
      parameter.requiresGrad = wanted && isFloat(parameter.dtype);
      if (!wanted) parameter.grad = undefined;
    }
    return this;
  }

  /** Removes the parameters' gradients. */
  zeroGrad() {
    for (const parameter of listed(this, "parameter")) parameter.grad = undefined;
  }

  /**
   * The tree of modules, with their shapes and settings, and the number of parameters.
   * @returns {string}
   */
  toString() {
    return require("./summary").summaryOf(this);
  }

  [inspect.custom]() {
    return require("./summary").summaryOf(this);
  }
}

module.exports = { Module, declareBuffer };
