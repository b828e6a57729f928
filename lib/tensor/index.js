"use strict";
// The Tensor class, put together from the groups of members in this folder.
// scripts/generate/tensor.js declares it, and finds the groups here by name.

const { addGrad } = require("../autograd/graph");
const { autogradMethods } = require("../autograd/pass");
const { callbackMethods, callbackStatics } = require("../compat/callbacks");
const { helpers } = require("../compat/helpers");
const { HANDLE, Handle } = require("../engine/handle");
const { loadData } = require("../engine/input");
const { ALIASES } = require("../engine/ops");
const { defaultBackends, deviceMethods } = require("./devices");
const { formatMethods } = require("./format");
const { applyOptions, checkOptions, creationStatics } = require("./methods/create/statics");
const { templateMethods } = require("./methods/create/templates");
const { inPlaceMethods } = require("./methods/index/in-place");
const { indexingMethods } = require("./methods/index/indexing");
const { elementwiseMethods, rowMethods } = require("./methods/math/elementwise");
const { reductionMethods } = require("./methods/math/reductions");
const { layerMethods } = require("./methods/nn/layers");
const { lossMethods } = require("./methods/nn/losses");
const { spatialMethods } = require("./methods/nn/spatial");
const { productMethods, productStatics } = require("./methods/products/products");
const { shapeMethods } = require("./methods/shape/shapes");
const { properties, storageMethods } = require("./properties");

/** @import { Backend, Tensor as PublicTensor, TensorOptions, TensorValue } from "../types" */
/** @import { Flavor } from "../engine/handle" */

const FLAVOR = Symbol("flavor");

/**
 * @param {Function} Class
 * @returns {Flavor}
 */
function flavorOf(Class) {
  return Reflect.get(Class, FLAVOR);
}

/** @mixes TensorMethods, AliasMethods, Disposal */
class Tensor {
  // Its own, so that `delete t.grad` works and frees it.
  /** @type {PublicTensor | undefined} */
  grad;

  /**
   * A typed array of the dtype's own kind is shared; anything else is copied.
   * @param {TensorValue} value
   * @param {TensorOptions} [options]
   */
  constructor(value, options) {
    const self = /** @type {PublicTensor} */ (/** @type {unknown} */ (this));
    // An op passes the handle of its result.
    const handle = value instanceof Handle ? value : load(flavorOf(new.target), value, options);
    handle.owner = self;
    /** @type {any} */ (this)[HANDLE] = handle;
    if (options !== undefined) applyOptions("Tensor", self, options);
  }
}

const methodGroups = [
  storageMethods,
  rowMethods,
  elementwiseMethods,
  shapeMethods,
  indexingMethods,
  inPlaceMethods,
  reductionMethods,
  productMethods,
  layerMethods,
  spatialMethods,
  lossMethods,
  templateMethods,
  callbackMethods,
  autogradMethods,
  deviceMethods,
  formatMethods,
];

const sharedStatics = { ...helpers, ...callbackStatics, addGrad };

/** @param {Flavor} flavor */
function flavorStatics(flavor) {
  return { ...creationStatics(flavor), ...productStatics(flavor) };
}

function defaultSettings() {
  return {
    /** Turns on dropout, and batch norm's batch statistics, wherever no module's mode is set. */
    training: false,
    /** Makes `backward()` seed only its root. */
    noGrad: false,
    /** Makes `backward()` record its own work, for higher derivatives. */
    createGraph: false,
    /** @type {Map<string, Backend>} */
    backends: defaultBackends(),
  };
}

/**
 * @param {Flavor} flavor
 * @param {TensorValue} value
 * @param {TensorOptions} [options]
 */
function load(flavor, value, options = {}) {
  checkOptions("Tensor", options);
  return loadData("Tensor", flavor, value, options.dtype ?? flavor.dtype, options);
}

/**
 * Adds members that behave as a class's own do: replaceable, and not enumerable.
 * @param {object} target
 * @param {object} members
 */
function define(target, members) {
  for (const key of Reflect.ownKeys(members)) {
    const descriptor = Object.getOwnPropertyDescriptor(members, key);
    Object.defineProperty(target, key, { ...descriptor, enumerable: false });
  }
}

/**
 * Gives a class the statics that each entry point has its own copy of.
 * @param {Function} Class
 * @param {Omit<Flavor, "Tensor">} defaults
 */
function defineFlavor(Class, defaults) {
  /** @type {Flavor} */
  const flavor = { Tensor: /** @type {Flavor["Tensor"]} */ (Class), ...defaults };
  define(Class, { [FLAVOR]: flavor, ...flavorStatics(flavor) });
  Object.assign(Class, defaultSettings());
  return flavor.Tensor;
}

const { prototype } = Tensor;
for (const group of [properties, ...methodGroups]) define(prototype, group);
for (const [alias, name] of Object.entries(ALIASES))
  define(prototype, { [alias]: Reflect.get(prototype, name) });
if (Symbol.dispose) define(prototype, { [Symbol.dispose]: storageMethods.dispose });
define(Tensor, sharedStatics);

module.exports = {
  Tensor: defineFlavor(Tensor, { dtype: "float32", strictDevices: true }),
  defineFlavor,
  flavorOf,
};
