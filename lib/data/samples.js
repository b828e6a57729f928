"use strict";
// Makes batches from a dataset's get(). Each sample, and each call of collate, has random numbers
// of its own, so that neither the order of reads nor how far ahead they run can change a draw.

const { failure } = require("../engine/errors");
const { withRandomStream } = require("../runtime/random");
const { collateSamples } = require("./collate");
const { isLazy } = require("./datasets");
const { mapTensors } = require("./tensors");

/** @import { Dataset, LazyDataset } from "../types" */
/** @import { Reads } from "./read-ahead" */

const OP = "DataLoader";

/** Reads one epoch. */
class SampleReader {
  #dataset;
  #collate;
  #key;

  /**
   * @param {Dataset | LazyDataset} dataset
   * @param {((samples: any[]) => unknown) | undefined} collate
   * @param {[seed: number, epoch: number]} key
   */
  constructor(dataset, collate, key) {
    this.#dataset = dataset;
    this.#collate = collate;
    this.#key = key;
  }

  /** @param {number} index */
  #sample(index) {
    const dataset = this.#dataset;
    if (!isLazy(dataset))
      return mapTensors(dataset, (tensor) => tensor.slice([[index, index + 1]]).squeeze(0));
    return withRandomStream(`${this.#key} sample ${index}`, () => dataset.get(index));
  }

  /**
   * @param {unknown[]} samples
   * @param {number[]} indices
   */
  #batch(samples, indices) {
    const collate = this.#collate;
    if (!collate) return collateSamples(OP, samples, indices);
    return withRandomStream(`${this.#key} batch ${indices[0]}`, () => collate(samples));
  }

  /** @param {number[]} indices */
  readNow(indices) {
    const samples = indices.map((index) => ready("get", this.#sample(index)));
    return ready("collate", this.#batch(samples, indices));
  }

  /**
   * Starts all of a batch's reads at once. If several fail, the first in the batch is reported.
   * @param {number[]} indices
   * @param {Reads} reads
   */
  async read(indices, reads) {
    const start = async (/** @type {number} */ index) => this.#sample(index);
    const samples = [];
    for (const sample of indices.map((index) => reads.track(start(index))))
      samples.push(await sample);
    return reads.isStopped ? undefined : this.#batch(samples, indices);
  }
}

/**
 * @param {string} source
 * @param {any} result
 */
function ready(source, result) {
  if (typeof result?.then !== "function") return result;
  throw failure("TYPE", OP, `${source} returned a promise, so loop with "for await".`);
}

module.exports = { SampleReader };
