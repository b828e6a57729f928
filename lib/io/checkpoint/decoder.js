"use strict";
// Turns Encoder's JSON back into values. They are all new, so nothing of the script's changes.

const { isCount, isRecord } = require("../../engine/checks");
const { showName } = require("../../engine/errors");
const { handleOf } = require("../../engine/handle");
const { MAX_DEPTH } = require("./format");

/** @import { Tensor } from "../../types" */
/** @import { LoadPlan } from "./plan" */

const SPECIAL_NUMBERS = ["NaN", "Infinity", "-Infinity", "-0"];

/** Stands in a list for an item that the script supplies. */
const PROGRAM = Symbol("program");

/** What was saved of an object. A file cannot make one of a class, so the script supplies it. */
class SavedObject {
  /** @type {string | null} Its class's. */
  name = null;
  /** @type {string | undefined} The built-in class that it is, or extends. */
  kind = undefined;
  /** @type {((object: any) => void) | undefined} Gives an object the saved state dict. */
  load = undefined;
  /** @type {Record<string, any>} */
  fields = {};
  /** @type {Record<string, any>[]} The fields that a script added to each parameter group. */
  groups = [];
}

/**
 * @param {any} target
 * @param {string} key It may be "__proto__".
 * @param {unknown} value
 */
function define(target, key, value) {
  const descriptor = { value, writable: true, enumerable: true, configurable: true };
  Reflect.defineProperty(target, key, descriptor);
}

class Decoder {
  #plan;
  #parameters;
  /** @type {unknown[]} Each object so far, as Encoder numbered them. */
  #objects = [];

  /**
   * @param {LoadPlan} plan
   * @param {Tensor[]} parameters
   */
  constructor(plan, parameters = []) {
    this.#plan = plan;
    this.#parameters = parameters;
  }

  /**
   * @param {any} node
   * @param {string[]} path
   * @returns {any}
   */
  decode(node, path) {
    if (typeof node !== "object" || node === null) return node;
    this.#expect(path.length <= MAX_DEPTH + 1, path);
    if (Array.isArray(node)) {
      const list = this.#numbered(/** @type {unknown[]} */ ([]));
      for (const [i, item] of node.entries()) list.push(this.decode(item, [...path, `${i}`]));
      return list;
    }
    if (!Object.hasOwn(node, "$")) return this.#fields(node, this.#numbered({}), path);
    switch (node.$) {
      case "undefined":
        return undefined;
      case "number":
        this.#expect(SPECIAL_NUMBERS.includes(node.text), path);
        return Number(node.text);
      case "parameter":
      case "same": {
        const known = node.$ === "same" ? this.#objects : this.#parameters;
        this.#expect(isCount(node.index) && node.index < known.length, path);
        return known[node.index];
      }
      case "program":
        return PROGRAM;
      case "tensor":
        return this.#numbered(this.#tensor(node, path));
      case "typedArray":
        return this.#numbered(this.#tensor(node, path)?.toTypedArray());
      case "map":
        return this.#map(node.entries, path);
      case "set": {
        this.#expect(Array.isArray(node.keys), path);
        const set = this.#numbered(new Set());
        for (const key of node.keys) set.add(this.decode(key, [...path, "key"]));
        return set;
      }
      case "object":
        return this.#fields(node.fields, this.#numbered({}), path);
      default:
        return this.#instance(node, path);
    }
  }

  /**
   * @param {boolean} sound
   * @param {string[]} path
   */
  #expect(sound, path) {
    if (!sound) throw this.#plan.damage(showName(path.join(".")));
  }

  /**
   * @template T
   * @param {T} object
   */
  #numbered(object) {
    this.#objects.push(object);
    return object;
  }

  /**
   * @param {Record<string, unknown>} nodes
   * @param {Record<string, unknown>} target
   * @param {string[]} path
   */
  #fields(nodes, target, path) {
    this.#expect(isRecord(nodes), path);
    for (const [key, node] of Object.entries(nodes))
      define(target, key, this.decode(node, [...path, key]));
    return target;
  }

  /**
   * @param {[unknown, unknown][]} entries
   * @param {string[]} path
   */
  #map(entries, path) {
    this.#expect(Array.isArray(entries) && entries.every(Array.isArray), path);
    const map = this.#numbered(new Map());
    for (const [i, [key, value]] of entries.entries())
      map.set(this.decode(key, [...path, `${i}`]), this.decode(value, [...path, `${i}`]));
    return map;
  }

  /**
   * @param {{ entry: string, shape: number[] }} node
   * @param {string[]} path
   */
  #tensor({ entry: name, shape }, path) {
    this.#expect(typeof name === "string" && Array.isArray(shape) && shape.every(isCount), path);
    const entry = this.#plan.claim(name, shape);
    const tensor = entry && this.#plan.tensors.get(entry)?.detach();
    // It may become state, which no tidy() disposes.
    if (tensor) handleOf(this.#plan.file.op, tensor).kept = true;
    return tensor;
  }

  /**
   * @param {any} node
   * @param {string[]} path
   */
  #instance(node, path) {
    const { $, class: name, kind, groups = [] } = node;
    const areNames = [name ?? "", kind ?? ""].every((it) => typeof it === "string");
    this.#expect($ === "instance" && areNames && Array.isArray(groups), path);
    const saved = Object.assign(this.#numbered(new SavedObject()), { name, kind });
    if (Object.hasOwn(node, "state")) {
      // A level of its own, so that even a chain of states meets the limit on depth.
      const state = this.decode(node.state, node.state?.$ ? [...path, "state"] : path);
      saved.load = (object) => object.loadStateDict(state);
    }
    this.#fields(node.fields, saved.fields, path);
    saved.groups = groups.map((/** @type {any} */ group) => this.#fields(group, {}, path));
    return saved;
  }
}

module.exports = { Decoder, PROGRAM, SavedObject, define };
