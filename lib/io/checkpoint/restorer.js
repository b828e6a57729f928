"use strict";
// Plans how an optimizer or a scheduler gets its decoded state. An object with a state dict is
// handed that. The properties of a script's own classes are restored, in place where they can be.

const { isRecord } = require("../../engine/checks");
const { onDevice } = require("../../engine/devices");
const { show, showName } = require("../../engine/errors");
const { findHandle, handleOf } = require("../../engine/handle");
const { BASE_NOTE, setOn } = require("../../optim/groups");
const { original } = require("../../optim/original");
const { isResumable, layoutOf } = require("../../optim/state-dict");
const { PROGRAM, SavedObject, define } = require("./decoder");
const { className, fieldsOf, groupsIn, isMap, isProgram, isSet } = require("./format");

/** @import { Tensor } from "../../types" */
/** @import { LoadPlan } from "./plan" */
/** @typedef {(saved: SavedObject, object: object) => SavedObject} Upgrade */

/** @param {any} value */
function describe(value) {
  if (!isRecord(value)) return show(value);
  return layoutOf(value)?.kind ?? className(value) ?? "a plain object";
}

class Restorer {
  #plan;
  #part;
  #upgrade;
  /** @type {Map<unknown, unknown>} What each decoded object has become. */
  #restored;
  /** @type {Set<unknown>} Objects that have their saved contents already, or must keep their own. */
  #taken;

  /**
   * @param {LoadPlan} plan
   * @param {string} part
   * @param {Tensor[]} parameters
   * @param {Upgrade} upgrade From an earlier version of the format.
   */
  constructor(plan, part, parameters, upgrade) {
    this.#plan = plan;
    this.#part = part;
    this.#upgrade = upgrade;
    this.#restored = new Map(parameters.map((tensor) => [tensor, tensor]));
    this.#taken = new Set(parameters);
  }

  /**
   * @param {any} saved
   * @param {object} current The part itself, which cannot be swapped for another object.
   */
  restorePart(saved, current) {
    const isNothing = [saved, current].every((it) => Array.isArray(it) && it.length === 0);
    if (isNothing || this.#restore(saved, current, this.#part) === current) return;
    if (typeof Reflect.get(current, "step") !== "function" || Object(saved) !== saved)
      this.#mismatch(describe(saved), current, this.#part);
  }

  /**
   * The value that belongs where `current` is. It is complete once the plan has been applied.
   * @param {any} saved
   * @param {any} current
   * @param {string} path
   * @param {string} [device] For new tensors, if not the one that they were read to.
   * @returns {unknown}
   */
  #restore(saved, current, path, device) {
    if (saved === PROGRAM) {
      if (!isProgram(this.#part, "", current)) this.#mismatch("a function", current, path);
      return current;
    }
    if (this.#restored.has(saved)) return this.#restored.get(saved);
    if (saved instanceof SavedObject) return this.#object(saved, current, path);
    if (Object(saved) !== saved || ArrayBuffer.isView(saved)) return saved;
    if (typeof current?.step === "function") this.#mismatch("plain data", current, path);
    if (findHandle(saved)) return this.#tensor(saved, current, device);
    if (Array.isArray(saved)) return this.#array(saved, current, path, device);
    if (isMap(saved)) return this.#map(saved, current, path, device);
    if (isSet(saved)) return this.#set(saved, current);
    return this.#record(saved, current, path, device);
  }

  /**
   * @param {string} saved
   * @param {unknown} current
   * @param {string} path
   */
  #mismatch(saved, current, path) {
    const detail = `${showName(path)} is ${saved} in the file, but ${describe(current)} here`;
    this.#plan.report("different", detail);
  }

  /**
   * Data that the file lacks is removed, but a function, an optimizer or a scheduler cannot be.
   * @param {any} value
   * @param {string} path
   */
  #reportIfNeeded(value, path) {
    if (typeof value === "function" || typeof value?.step === "function")
      this.#plan.report("missing from the file", showName(path));
  }

  /**
   * The object to restore into: the present one if it suits and is free, or else the spare.
   * @template T
   * @param {unknown} saved
   * @param {any} suitable
   * @param {T} spare
   * @returns {T}
   */
  #target(saved, suitable, spare) {
    const isFree = suitable && !this.#taken.has(suitable) && Object.isExtensible(suitable);
    const target = isFree ? suitable : spare;
    this.#taken.add(target);
    this.#restored.set(saved, target);
    return target;
  }

  /**
   * A class is known by its name or, since that may change, by its fields: it may have gained some
   * or lost some, but not both.
   * @param {SavedObject} saved
   * @param {any} object
   */
  #isSameClass(saved, object) {
    if (saved.kind !== layoutOf(object)?.kind) return false;
    if (saved.load) return isResumable(object);
    if (saved.name === className(object)) return true;
    const keys = fieldsOf(this.#part, object).map(([key]) => key);
    const isKnown = (/** @type {string} */ key) => key === BASE_NOTE || keys.includes(key);
    return Object.keys(saved.fields).every(isKnown) || keys.every((key) => key in saved.fields);
  }

  /**
   * @param {SavedObject} found
   * @param {any} current
   * @param {string} path
   */
  #object(found, current, path) {
    this.#restored.set(found, current);
    const object = isRecord(current) && !Object.isFrozen(current) ? original(current) : null;
    const saved = object ? this.#upgrade(found, object) : found;
    if (!object || !this.#isSameClass(saved, object)) {
      this.#mismatch(saved.kind ?? saved.name ?? "a plain object", current, path);
      return current;
    }
    this.#fields(saved.fields, object, object, path);
    for (const [i, fields] of saved.groups.entries()) {
      const group = groupsIn(object)[i];
      if (group) this.#fields(fields, group, group, `${path}.paramGroups.${i}`);
    }
    const { load } = saved;
    if (load) this.#plan.hand(current, () => this.#load(load, current, path));
    return current;
  }

  /**
   * @param {(object: object) => void} load
   * @param {object} object
   * @param {string} path
   */
  #load(load, object, path) {
    try {
      load(object);
    } catch (error) {
      if (!layoutOf(object)) throw error;
      this.#plan.report("different", `${showName(path)}: ${/** @type {Error} */ (error).message}`);
      this.#plan.requireNoProblems();
    }
  }

  /**
   * @param {Record<string, unknown>} fields
   * @param {unknown} current
   * @param {object} target
   * @param {string} path
   * @param {string} [device]
   */
  #fields(fields, current, target, path, device) {
    const present = new Map(isRecord(current) ? Object.entries(current) : []);
    for (const [key, saved] of Object.entries(fields)) {
      const value = this.#restore(saved, present.get(key), `${path}.${key}`, device);
      this.#plan.defer(() => {
        if (Object.hasOwn(target, key)) Reflect.set(target, key, value);
        else (key === BASE_NOTE ? setOn : define)(target, key, value);
      });
    }
  }

  /**
   * @param {Record<string, unknown>} saved
   * @param {unknown} current
   * @param {string} path
   * @param {string} [device]
   */
  #record(saved, current, path, device) {
    const isPlain = isRecord(current) && className(current) === null;
    const target = this.#target(saved, isPlain && current, {});
    this.#fields(saved, current, target, path, device);
    for (const [key, value] of fieldsOf(this.#part, target)) {
      if (Object.hasOwn(saved, key)) continue;
      this.#reportIfNeeded(value, `${path}.${key}`);
      this.#plan.defer(() => Reflect.deleteProperty(target, key));
    }
    return target;
  }

  /**
   * @param {unknown[]} saved
   * @param {unknown} current
   * @param {string} path
   * @param {string} [device]
   */
  #array(saved, current, path, device) {
    const present = Array.isArray(current) ? current : [];
    // A list of plain values, such as `betas`, is likely the script's own, and used elsewhere.
    const holdsObjects = present.some((item) => Object(item) === item);
    const target = this.#target(saved, holdsObjects && present, /** @type {unknown[]} */ ([]));
    const items = saved.map((item, i) => this.#restore(item, present[i], `${path}.${i}`, device));
    for (let i = saved.length; i < present.length; i++)
      this.#reportIfNeeded(present[i], `${path}.${i}`);
    this.#plan.defer(() => {
      target.length = 0;
      for (const item of items) target.push(item);
    });
    return target;
  }

  /**
   * @param {Map<any, unknown>} saved
   * @param {unknown} current
   * @param {string} path
   * @param {string} [device]
   */
  #map(saved, current, path, device) {
    const target = this.#target(saved, isMap(current) && current, new Map());
    const entries = [...saved].map(([key, value], i) => {
      const home = findHandle(key) ? key.device : device;
      return [key, this.#restore(value, target.get(key), `${path}.${i}`, home)];
    });
    this.#plan.defer(() => {
      target.clear();
      for (const [key, value] of entries) target.set(key, value);
    });
    return target;
  }

  /**
   * @param {Set<unknown>} saved
   * @param {unknown} current
   */
  #set(saved, current) {
    const target = this.#target(saved, isSet(current) && current, new Set());
    this.#plan.defer(() => {
      target.clear();
      for (const key of saved) target.add(key);
    });
    return target;
  }

  /**
   * @param {Tensor} saved
   * @param {any} current
   * @param {string} [device]
   */
  #tensor(saved, current, device = saved.device) {
    const isUsable = findHandle(current)?.disposed === false;
    const suits =
      isUsable && String(current.shape) === String(saved.shape) && !this.#plan.willRefill(current);
    const values = onDevice(saved, isUsable ? current.device : device);
    handleOf(this.#plan.file.op, values).kept = true;
    const target = this.#target(saved, suits && current, values);
    if (target !== values) this.#plan.replace(target, values);
    return target;
  }
}

module.exports = { Restorer };
