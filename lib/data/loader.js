"use strict";
// Batches of samples, in an order that depends only on a seed and the epoch.

const collectives = require("../distributed/collectives");
const {
  requireDeviceName,
  requireFunction,
  requireSeed,
  wholeNumber,
} = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { findHandle, handleOf } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { requireOptions } = require("../engine/options");
const { randomState, restoreRandomState } = require("../runtime/random");
const { world } = require("../runtime/world");
const { Tensor } = require("../tensor");
const { countSamples, drawSeed, isLazy, permutation, shuffledIndices } = require("./datasets");
const { mapTensors } = require("./tensors");

/** @import { BatchOf, DataLoaderOptions, DataLoaderState, Dataset, LazyDataset, SampleOf, Tensor as PublicTensor } from "../types" */

/**
 * This rank's part of one batch.
 * @typedef {object} Step
 * @property {number} first Its place in the epoch's order. Places past the end wrap around.
 * @property {number} count
 * @property {number} end The position once it is handed out.
 */

/**
 * One loop.
 * @typedef {object} Epoch
 * @property {{ epoch: number, position: number }} progress
 * @property {number} samples
 * @property {[seed: number, epoch: number]} key
 * @property {Generator<Step, void>} steps
 */

const OP = "DataLoader";
// prettier-ignore
const OPTIONS = [
  "batchSize", "shuffle", "seed", "dropLast", "device", "shard", "collate", "prefetch",
];

/** A loader that does not shuffle takes nothing from the script's random numbers. */
function borrowSeed() {
  const state = randomState();
  const seed = drawSeed();
  restoreRandomState(state);
  return seed;
}

/**
 * Each loop over it is one epoch. A batch has the form of the tensors, or of the samples.
 * @template {Dataset | LazyDataset} [Source=Dataset]
 * @template [Batch=BatchOf<Source>]
 */
class DataLoader {
  #batchSize;
  #dropLast;
  #device;
  #shard;
  #firstCount;
  #shuffle;
  #collate;
  #prefetch;
  /** Whether batches are joined from samples, and not gathered from tensors. */
  #readsSamples;
  /** For the order, and for the random numbers that samples draw. */
  #seed = 0;
  /** A drawn seed differs from rank to rank until they have agreed on one. */
  #seedIsPrivate = false;
  /** Each loop has its own, and this is the newest. The position counts all ranks' samples. */
  #progress = { epoch: 0, position: 0, started: false };

  /**
   * @param {Source} dataset
   * @param {DataLoaderOptions<SampleOf<Source>, Batch>} [options]
   */
  constructor(dataset, options = {}) {
    this.#firstCount = countSamples(OP, dataset);
    if (findHandle(options))
      throw failure("TYPE", OP, "several tensors go in one array: new DataLoader([x, y]).");
    requireOptions(OP, options, OPTIONS);
    const { batchSize = 1, shuffle = false, dropLast = false, shard = true } = options;
    const { seed, device, collate, prefetch = 2 } = options;
    for (const [name, flag] of Object.entries({ shuffle, dropLast, shard })) {
      if (typeof flag !== "boolean")
        throw failure("TYPE", OP, `${name} must be true or false, not ${show(flag)}.`);
    }
    if (device !== undefined) requireDeviceName(OP, device);
    if (seed !== undefined) requireSeed(OP, seed);
    if (collate !== undefined) requireFunction(OP, "collate", collate);

    // A plain property, so that a tidy() which returns the loader spares its tensors.
    /**
     * @readonly
     * @type {Source}
     */
    this.dataset = isLazy(dataset) ? dataset : mapTensors(dataset, (tensor) => tensor);
    this.#batchSize = wholeNumber(OP, "batchSize", batchSize, 1);
    this.#prefetch = wholeNumber(OP, "prefetch", prefetch, 0);
    this.#dropLast = dropLast;
    this.#device = device;
    this.#shard = shard;
    this.#shuffle = shuffle;
    this.#collate = collate;
    this.#readsSamples = isLazy(dataset) || collate !== undefined;
    if (shuffle || this.#readsSamples) {
      this.#seed = seed ?? (shuffle ? drawSeed() : borrowSeed());
      this.#seedIsPrivate = seed === undefined;
    }
  }

  /** Another name for `dataset`. */
  get tensors() {
    return this.dataset;
  }

  /** A lazy dataset may grow from one epoch to the next. */
  get #samples() {
    return isLazy(this.dataset) ? countSamples(OP, this.dataset) : this.#firstCount;
  }

  /** The number of batches in a whole epoch. */
  get length() {
    const steps = this.#samples / (this.#batchSize * this.#replicas().size);
    return this.#dropLast ? Math.floor(steps) : Math.ceil(steps);
  }

  /** Counts from 0, and goes up when a loop ends, or when one starts after a `break`. */
  get epoch() {
    return this.#progress.epoch;
  }

  /** @returns {DataLoaderState} */
  stateDict() {
    const { epoch, position } = this.#progress;
    const [samples, seed] = [this.#samples, this.#seed];
    if (this.#shuffle) return { samples, seed, epoch, position };
    return {
      samples,
      seed: null,
      epoch,
      position,
      ...(this.#readsSamples && { sampleSeed: seed }),
    };
  }

  /**
   * Makes the next loop finish the epoch that the state was taken in.
   * @param {DataLoaderState} state
   */
  loadStateDict(state) {
    const op = "DataLoader.loadStateDict";
    if (typeof state !== "object" || state === null)
      throw failure("TYPE", op, `expected what stateDict() gave, not ${show(state)}.`);
    const [samples, epoch, position] = /** @type {const} */ (["samples", "epoch", "position"]).map(
      (name) => wholeNumber(op, name, state[name], 0),
    );
    const { seed, sampleSeed = this.#seed } = state;
    requireSeed(op, seed === null ? sampleSeed : seed);
    if (samples !== this.#samples) {
      throw failure("VALUE", op, `the state is for ${samples} samples, not ${this.#samples}.`);
    }
    if (position > samples)
      throw failure("VALUE", op, `position ${position} is past the ${samples} samples.`);
    if ((seed !== null) !== this.#shuffle)
      throw failure("VALUE", op, `the state is for a loader with shuffle: ${seed !== null}.`);
    this.#seed = seed ?? sampleSeed;
    this.#progress = { epoch, position, started: false };
  }

  /** @returns {Generator<Batch, void>} */
  *[Symbol.iterator]() {
    const epoch = this.#startEpoch();
    const batches = this.#readsSamples ? this.#readNow(epoch) : this.#gather(epoch);
    for (const [step, batch] of batches) yield this.#handOut(epoch, step, batch);
    this.#endEpoch(epoch);
  }

  /**
   * Waits for `get` and `collate`, and reads ahead.
   * @returns {AsyncGenerator<Batch, void>}
   */
  async *[Symbol.asyncIterator]() {
    if (!this.#readsSamples) return yield* this[Symbol.iterator]();
    const { readAhead } = require("./read-ahead");
    const epoch = this.#startEpoch();
    const { reader, indicesOf } = this.#openSamples(epoch);
    const batches = readAhead(
      epoch.steps,
      (step, reads) => reader.read(indicesOf(step), reads),
      this.#prefetch,
    );
    for await (const [step, batch] of batches) yield this.#handOut(epoch, step, batch);
    this.#endEpoch(epoch);
  }

  #replicas() {
    if (!this.#shard) return { rank: 0, size: 1 };
    // Before init(), every rank would take all the samples.
    hooks.beforeSharding?.();
    return world;
  }

  /** @returns {Epoch} */
  #startEpoch() {
    const { rank, size } = this.#replicas();
    if (this.#seedIsPrivate && size > 1) {
      this.#seed = collectives.broadcastNumber(OP, "a DataLoader's first epoch", this.#seed);
      this.#seedIsPrivate = false;
    }
    const samples = this.#samples;
    const { epoch, position, started } = this.#progress;
    const progress = (this.#progress = started
      ? { epoch: epoch + 1, position: 0, started }
      : { epoch, position, started: true });
    const steps = this.#steps(progress.position, samples, rank, size);
    return { progress, samples, key: [this.#seed, progress.epoch], steps };
  }

  /**
   * @param {number} start
   * @param {number} samples
   * @param {number} rank
   * @param {number} ranks
   * @returns {Generator<Step, void>}
   */
  *#steps(start, samples, rank, ranks) {
    const stride = this.#batchSize * ranks;
    for (let position = start; samples - position >= (this.#dropLast ? stride : 1);) {
      const end = Math.min(position + stride, samples);
      const count = Math.ceil((end - position) / ranks);
      yield { first: position + rank * count, count, end };
      position = end;
    }
  }

  /**
   * Only this moves the position, so a batch that was read ahead is not yet in the state.
   * @param {Epoch} epoch
   * @param {Step} step
   * @param {any} batch
   * @returns {Batch}
   */
  #handOut({ progress }, step, batch) {
    const device = this.#device;
    const placed =
      device === undefined ? batch : require("./collate").mapBatch(batch, (it) => it.to(device));
    progress.position = step.end;
    return placed;
  }

  /** @param {Epoch} epoch */
  #endEpoch({ progress }) {
    if (this.#progress === progress)
      this.#progress = { epoch: progress.epoch + 1, position: 0, started: false };
  }

  /**
   * @param {Epoch} epoch
   * @returns {Generator<[Step, unknown], void>}
   */
  *#gather({ samples, key, steps }) {
    /** @type {PublicTensor[]} What this epoch needs until its end, past any tidy(). */
    const held = [];
    const hold = (/** @type {PublicTensor} */ tensor) => {
      handleOf(OP, tensor).kept = true;
      held.push(tensor);
      return tensor;
    };
    try {
      // Gathering from a strided tensor would copy all of it for each batch.
      const source = mapTensors(this.dataset, (tensor) => {
        const dense = tensor.contiguous();
        return dense === tensor ? tensor : hold(dense);
      });
      const order = this.#shuffle ? hold(permutation(OP, samples, key)) : null;
      for (const step of steps) {
        const { first, count } = step;
        let places = Tensor.arange(first, first + count, 1, { dtype: "float64" });
        if (first + count > samples) places = places.remainder(samples);
        const rows = order ? order.index(places) : places;
        yield [step, mapTensors(source, (tensor) => tensor.index(rows))];
      }
    } finally {
      for (const tensor of held) tensor.dispose();
    }
  }

  /**
   * @param {Epoch} epoch
   * @returns {Generator<[Step, unknown], void>}
   */
  *#readNow(epoch) {
    const { reader, indicesOf } = this.#openSamples(epoch);
    for (const step of epoch.steps) yield [step, reader.readNow(indicesOf(step))];
  }

  /** @param {Epoch} epoch */
  #openSamples({ samples, key }) {
    const { SampleReader } = require("./samples");
    const order = this.#shuffle ? shuffledIndices(OP, samples, key) : null;
    const indicesOf = (/** @type {Step} */ { first, count }) =>
      Array.from({ length: count }, (_, i) => {
        const place = (first + i) % samples;
        return order ? order[place] : place;
      });
    return { reader: new SampleReader(this.dataset, this.#collate, key), indicesOf };
  }
}

module.exports = { DataLoader };
