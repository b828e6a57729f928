"use strict";
// Reads the settings of a JSON file. One that is malformed or not implemented is an error.

const { isDeepStrictEqual } = require("node:util");

const checks = require("../engine/checks");
const { failure } = require("../engine/errors");

const MOST_LAYERS = 1024;

/** Each reader takes the default that applies when the key is absent or null. */
class Settings {
  /**
   * @param {Record<string, any>} values
   * @param {string} file
   */
  constructor(values, file = "config.json", op = "fromPretrained") {
    this.values = values;
    this.file = file;
    this.op = op;
  }

  /**
   * @param {string} key
   * @param {unknown} fallback
   * @returns {[op: string, name: string, value: any]}
   */
  #entry(key, fallback) {
    return [this.op, `${key} in ${this.file}`, this.values[key] ?? fallback];
  }

  /** @type {(key: string, fallback?: number) => number} */
  size(key, fallback) {
    return checks.wholeNumber(...this.#entry(key, fallback), 1);
  }

  /** @type {(key: string, fallback: number[]) => number[]} */
  sizes(key, fallback) {
    const [op, name, list] = this.#entry(key, fallback);
    checks.requireArray(op, name, list);
    return Array.from(list, (size) => checks.wholeNumber(op, `each of ${name}`, size, 1));
  }

  /** @type {(key: string, fallback?: number) => number} */
  positive(key, fallback) {
    return checks.positiveNumber(...this.#entry(key, fallback));
  }

  /** @type {(key: string, fallback: number) => number} */
  rate(key, fallback) {
    return checks.numberInRange(...this.#entry(key, fallback), 0, 1);
  }

  /** @type {(key: string, fallback: boolean) => boolean} */
  flag(key, fallback) {
    return checks.flag(...this.#entry(key, fallback));
  }

  /**
   * @template T
   * @param {string} key
   * @param {Record<string, T>} table
   * @param {string} [fallback]
   */
  choice(key, table, fallback) {
    return table[checks.oneOf(...this.#entry(key, fallback), Object.keys(table))];
  }

  /**
   * How many times one size goes into another.
   * @param {number} total
   * @param {string} key
   * @param {number} fallback
   */
  share(total, key, fallback) {
    const parts = this.size(key, fallback);
    if (total % parts !== 0) throw this.refusal(key, `does not divide ${total}`);
    return total / parts;
  }

  /**
   * @template T
   * @param {string} key
   * @param {number} count What the key says.
   * @param {(index: number) => T} make
   */
  layers(key, count, make) {
    if (count > MOST_LAYERS) throw this.refusal(key, `is past the limit of ${MOST_LAYERS} layers`);
    return Array.from({ length: count }, (_, index) => make(index));
  }

  /** @param {Record<string, unknown>} implemented The only value that each key may have, but null. */
  requireOnly(implemented) {
    for (const [key, only] of Object.entries(implemented)) {
      // A copy has this realm's prototypes, which the comparison looks at.
      const [given, wanted] = structuredClone([this.values[key] ?? only, only]);
      if (!isDeepStrictEqual(given, wanted)) throw this.refusal(key, "is not implemented");
    }
  }

  /**
   * @param {string} key
   * @param {string} problem
   */
  refusal(key, problem) {
    const value = JSON.stringify(this.values[key] ?? null).slice(0, 100);
    return failure("VALUE", this.op, `${this.file} sets ${key} to ${value}, which ${problem}.`);
  }
}

module.exports = { Settings };
