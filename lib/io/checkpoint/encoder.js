"use strict";
// Turns a tree of values into JSON, with its tensors set aside. Decoder is the way back.

const { isRecord } = require("../../engine/checks");
const { dtypeOfArray } = require("../../engine/dtype");
const { failure } = require("../../engine/errors");
const { findHandle } = require("../../engine/handle");
const { Module } = require("../../nn/module");
const { original } = require("../../optim/original");
const { isResumable, layoutOf } = require("../../optim/state-dict");
const { Tensor } = require("../../tensor");
const {
  MAX_DEPTH,
  className,
  fieldsOf,
  groupsIn,
  identity,
  isMap,
  isProgram,
  isSet,
} = require("./format");

/** @import { Tensor as T } from "../../types" */

const OP = "saveCheckpoint";

class Encoder {
  #part;
  #tensors;
  #parameters;
  /** Whether the script will supply the classes and functions here, as it does outside a state dict. */
  #live;
  /** @type {Map<object, number>} Each object so far, numbered in order. */
  #seen = new Map();

  /**
   * @param {"optimizer" | "scheduler" | "loader" | "ema" | "meta"} part
   * @param {Map<string, T>} tensors The file's entries, to add to.
   * @param {T[]} parameters These are referred to, not stored.
   */
  constructor(part, tensors, parameters = []) {
    this.#part = part;
    this.#tensors = tensors;
    this.#parameters = new Map(parameters.map((tensor, index) => [identity(OP, tensor), index]));
    this.#live = part === "optimizer" || part === "scheduler";
  }

  /**
   * @param {any} value
   * @param {string[]} path
   * @returns {unknown}
   */
  encode(value, path = [this.#part]) {
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (value === undefined) return { $: "undefined" };
    if (typeof value === "number") {
      if (Object.is(value, -0)) return { $: "number", text: "-0" };
      return Number.isFinite(value) ? value : { $: "number", text: String(value) };
    }
    if (typeof value !== "object") throw this.#unsavable(path, `a ${typeof value}`);
    const index = this.#indexOf(value);
    if (index !== undefined) return { $: "parameter", index };
    if (this.#seen.has(value)) return { $: "same", index: this.#seen.get(value) };
    this.#seen.set(value, this.#seen.size);
    if (path.length > MAX_DEPTH)
      throw failure("SIZE", OP, `${this.#part} is nested more than ${MAX_DEPTH} deep.`);
    return this.#object(value, path);
  }

  /**
   * @param {any} value
   * @param {string[]} path
   */
  #object(value, path) {
    if (Array.isArray(value)) {
      return Array.from(value, (item, i) =>
        this.#live && isProgram(this.#part, "", item)
          ? { $: "program" }
          : this.encode(item, [...path, String(i)]),
      );
    }
    if (this.#part !== "meta") {
      const dtype = dtypeOfArray(value);
      if (dtype) return this.#store("typedArray", new Tensor(value, { dtype }), path);
      if (findHandle(value)) return this.#store("tensor", value, path);
      if (isMap(value)) return { $: "map", entries: this.#entries(value, path) };
      if (isSet(value)) return { $: "set", keys: [...value].map((key) => this.#key(key, path)) };
    }
    const name = className(value);
    if (!isRecord(value) || (name !== null && !this.#live))
      throw this.#unsavable(path, `an object of class ${name}`);

    if (this.#live && (name !== null || typeof value.step === "function" || isResumable(value)))
      return { $: "instance", class: name, ...this.#instance(original(value), path) };
    const own = this.#live ? fieldsOf(this.#part, value) : Object.entries(value);
    const fields = this.#fields(own, path);
    return Object.hasOwn(fields, "$") ? { $: "object", fields } : fields;
  }

  /**
   * An object is its state dict if it has one, and otherwise its properties. A built-in one also
   * has the properties that a script added to it or to its groups.
   * @param {any} object
   * @param {string[]} path
   */
  #instance(object, path) {
    // A layer's own state dict would copy the parameters, which its properties only refer to.
    if (!isResumable(object) || object.stateDict === Module.prototype.stateDict)
      return { fields: this.#fields(fieldsOf(this.#part, object), path) };
    this.#live = false;
    const state = this.encode(object.stateDict(), path);
    this.#live = true;
    const layout = layoutOf(object);
    if (!layout) return { state, fields: {} };

    const fields = this.#fields(fieldsOf(this.#part, object, layout.covered), path);
    const groups = groupsIn(object).map((group, i) => {
      const added = fieldsOf(this.#part, group, [...layout.covered, "params"]);
      return this.#fields(added, [...path, "paramGroups", `${i}`]);
    });
    return { kind: layout.kind, state, fields, groups };
  }

  /**
   * @param {[string, unknown][]} entries
   * @param {string[]} path
   */
  #fields(entries, path) {
    return Object.fromEntries(entries.map(([key, it]) => [key, this.encode(it, [...path, key])]));
  }

  /** @param {any} value */
  #indexOf(value) {
    return findHandle(value) && this.#parameters.get(identity(OP, value));
  }

  /**
   * @param {Map<unknown, unknown>} map
   * @param {string[]} path
   */
  #entries(map, path) {
    return [...map].map(([key, value], i) => [
      this.#key(key, path),
      this.encode(value, [...path, String(this.#indexOf(key) ?? i)]),
    ]);
  }

  /**
   * @param {any} key Any object but a parameter would come back as a copy, which matches nothing.
   * @param {string[]} path
   */
  #key(key, path) {
    if (Object(key) !== key || this.#indexOf(key) !== undefined) return this.encode(key, path);
    throw this.#unsavable(path, "keyed by an object that is not among the optimizer's params");
  }

  /**
   * @param {string} kind
   * @param {T} tensor
   * @param {string[]} path
   */
  #store(kind, tensor, path) {
    let entry = path.join(".");
    while (this.#tensors.has(entry)) entry += "_";
    this.#tensors.set(entry, tensor);
    return { $: kind, entry, shape: tensor.shape };
  }

  /**
   * @param {string[]} path
   * @param {string} what
   */
  #unsavable(path, what) {
    const advice = this.#part === "meta" ? " meta holds JSON data only." : "";
    return failure("TYPE", OP, `cannot save ${path.join(".")}: it is ${what}.${advice}`);
  }
}

module.exports = { Encoder };
