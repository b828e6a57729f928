"use strict";
// Batches of rows, in an order that depends only on a seed and the epoch.

const collectives = require("../distributed/collectives");
const { requireDeviceName, requireSeed, wholeNumber } = require("../engine/checks");
const { failure, show, showShape } = require("../engine/errors");
const { findHandle, handleOf } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { native } = require("../engine/native");
const { requireOptions } = require("../engine/options");
const { world } = require("../runtime/world");
const { Tensor } = require("../tensor");
const { createIn } = require("../tensor/methods/create/statics");

/** @import { DataLoaderOptions, DataLoaderState, Dataset, Tensor as PublicTensor } from "../types" */

const OP = "DataLoader";

/**
 * A dataset's tensors, each under the name that a message would give it.
 * @param {unknown} dataset
 * @returns {[name: string, tensor: unknown][]}
 */
function membersOf(dataset) {
  if (findHandle(dataset)) return [["the tensor", dataset]];
  if (typeof dataset !== "object" || dataset === null || ArrayBuffer.isView(dataset)) {
    throw failure(
      "TYPE",
      OP,
      `expected a Tensor, or an array or object of them, not ${show(dataset)}.`,
    );
  }
  return Object.entries(dataset).map(([key, member]) => [`tensors[${show(key)}]`, member]);
}

/** @param {unknown} dataset */
function countSamples(dataset) {
  const sizes = membersOf(dataset).map(([name, member]) => {
    const handle = findHandle(member);
    if (!handle) throw failure("TYPE", OP, `${name} must be a Tensor, not ${show(member)}.`);
    const { shape } = handle.layout(OP);
    if (shape.length === 0) throw failure("SHAPE", OP, `${name} is a scalar, so it has no rows.`);
    return { rows: shape[0], text: `${name} has shape ${showShape(shape)}` };
  });
  if (sizes.length === 0) throw failure("VALUE", OP, "expected at least one tensor.");
  const odd = sizes.find(({ rows }) => rows !== sizes[0].rows);
  if (odd) throw failure("SHAPE", OP, `first sizes differ: ${sizes[0].text}, but ${odd.text}.`);
  return sizes[0].rows;
}

/**
 * A dataset of the same form, with `convert` applied to each tensor.
 * @template {Dataset} Form
 * @param {Form} dataset
 * @param {(tensor: PublicTensor) => PublicTensor} convert
 * @returns {Form}
 */
function mapDataset(dataset, convert) {
  const given = /** @type {any} */ (dataset);
  if (findHandle(given)) return /** @type {any} */ (convert(given));
  if (Array.isArray(given)) return /** @type {any} */ (given.map((tensor) => convert(tensor)));
  const entries = Object.entries(given).map(([name, tensor]) => [name, convert(tensor)]);
  return Object.fromEntries(entries);
}

function drawSeed() {
  const drawn = Tensor.randint([], 0, Number.MAX_SAFE_INTEGER, { dtype: "float64" });
  return /** @type {number} */ (drawn.val());
}

/**
 * @param {number} length
 * @param {number} seed
 * @param {number} epoch
 */
function permutation(length, seed, epoch) {
  const { flavor } = handleOf(OP, Tensor.empty([0]));
  return createIn(flavor, OP, native.randperm, [length], { dtype: "int32" }, [seed, epoch]);
}

/**
 * Each loop over it is one epoch. A batch has the form that the tensors were given in.
 * @template {Dataset} [Form=Dataset]
 */
class DataLoader {
  #batchSize;
  #dropLast;
  #device;
  #shard;
  #samples;
  /** @type {number | null} Null when the rows are not shuffled. */
  #seed = null;
  /** A drawn seed differs from rank to rank until they have agreed on one. */
  #seedIsPrivate = false;
  /** Each loop has its own, and this is the newest. The position counts all ranks' samples. */
  #progress = { epoch: 0, position: 0, started: false };

  /**
   * @param {Form} tensors
   * @param {DataLoaderOptions} [options]
   */
  constructor(tensors, options = {}) {
    this.#samples = countSamples(tensors);
    if (findHandle(options))
      throw failure("TYPE", OP, "several tensors go in one array: new DataLoader([x, y]).");
    requireOptions(OP, options, ["batchSize", "shuffle", "seed", "dropLast", "device", "shard"]);
    const { batchSize = 1, shuffle = false, dropLast = false, shard = true } = options;
    const { seed, device } = options;
    for (const [name, flag] of Object.entries({ shuffle, dropLast, shard })) {
      if (typeof flag !== "boolean")
        throw failure("TYPE", OP, `${name} must be true or false, not ${show(flag)}.`);
    }
    if (device !== undefined) requireDeviceName(OP, device);
    if (seed !== undefined) requireSeed(OP, seed);

    // A plain property, so that a tidy() which returns the loader spares its tensors.
    /** @readonly */
    this.tensors = mapDataset(tensors, (tensor) => tensor);
    this.#batchSize = wholeNumber(OP, "batchSize", batchSize, 1);
    this.#dropLast = dropLast;
    this.#device = device;
    this.#shard = shard;
    if (shuffle) {
      this.#seed = seed ?? drawSeed();
      this.#seedIsPrivate = seed === undefined;
    }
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
    return { samples: this.#samples, seed: this.#seed, epoch, position };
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
    const { seed } = state;
    if (seed !== null) requireSeed(op, seed);
    if (samples !== this.#samples) {
      throw failure("VALUE", op, `the state is for ${samples} samples, not ${this.#samples}.`);
    }
    if (position > samples)
      throw failure("VALUE", op, `position ${position} is past the ${samples} samples.`);
    if ((seed === null) !== (this.#seed === null))
      throw failure("VALUE", op, `the state is for a loader with shuffle: ${seed !== null}.`);
    this.#seed = seed;
    this.#progress = { epoch, position, started: false };
  }

  /** @returns {Generator<Form, void>} */
  *[Symbol.iterator]() {
    const { rank, size } = this.#replicas();
    const progress = this.#startEpoch(size);
    const samples = this.#samples;
    const step = this.#batchSize * size;

    /** @type {PublicTensor[]} What this epoch needs until its end, past any tidy(). */
    const held = [];
    const hold = (/** @type {PublicTensor} */ tensor) => {
      handleOf(OP, tensor).kept = true;
      held.push(tensor);
      return tensor;
    };
    try {
      // Gathering from a strided tensor would copy all of it for each batch.
      const source = mapDataset(this.tensors, (tensor) => {
        const dense = tensor.contiguous();
        return dense === tensor ? tensor : hold(dense);
      });
      const order =
        this.#seed === null ? null : hold(permutation(samples, this.#seed, progress.epoch));
      while (samples - progress.position >= (this.#dropLast ? step : 1)) {
        const taken = Math.min(step, samples - progress.position);
        const share = Math.ceil(taken / size);
        const batch = this.#gather(source, order, progress.position + rank * share, share);
        progress.position += taken;
        yield batch;
      }
    } finally {
      for (const tensor of held) tensor.dispose();
    }
    if (this.#progress === progress)
      this.#progress = { epoch: progress.epoch + 1, position: 0, started: false };
  }

  #replicas() {
    if (!this.#shard) return { rank: 0, size: 1 };
    // Before init(), every rank would take all the samples.
    hooks.beforeSharding?.();
    return world;
  }

  /** @param {number} ranks */
  #startEpoch(ranks) {
    if (this.#seedIsPrivate && ranks > 1) {
      const seed = /** @type {number} */ (this.#seed);
      this.#seed = collectives.broadcastNumber(OP, "a DataLoader's first epoch", seed);
      this.#seedIsPrivate = false;
    }
    const { epoch, position, started } = this.#progress;
    return (this.#progress = started
      ? { epoch: epoch + 1, position: 0, started }
      : { epoch, position, started: true });
  }

  /**
   * The rows at some places in the epoch's order. Places past its end wrap around.
   * @param {Form} source
   * @param {PublicTensor | null} order
   * @param {number} first
   * @param {number} count
   */
  #gather(source, order, first, count) {
    let places = Tensor.arange(first, first + count, 1, { dtype: "float64" });
    if (first + count > this.#samples) places = places.remainder(this.#samples);
    const rows = order ? order.index(places) : places;
    return mapDataset(source, (tensor) => {
      const batch = tensor.index(rows);
      return this.#device === undefined ? batch : batch.to(this.#device);
    });
  }
}

module.exports = { DataLoader };
