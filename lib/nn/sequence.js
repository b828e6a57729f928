"use strict";
// Recurrent layers that take a whole sequence, with PyTorch's parameters in PyTorch's order.

const { wholeNumber } = require("../engine/checks");
const { failure, show, showShape } = require("../engine/errors");
const { native } = require("../engine/native");
const { join } = require("../tensor/methods/shape/shapes");
const { PLACEMENT, REQUIRED, settingsFrom } = require("./arguments");
const { Module } = require("./module");
const { inputTensor, uniformParameters } = require("./parameters");
const { recur } = require("./recurrence");
const { PYTORCH_NAMES } = require("./spellings");

/** @import { Tensor } from "../types" */
/** @import { ArgumentsOf } from "../types/layer-arguments" */

/**
 * @typedef {object} Kind
 * @property {string} name
 * @property {number} gates
 * @property {string[]} states What is carried from step to step. The first is also the output.
 * @property {"lstm" | "gru"} op
 */

/** @type {Kind} */
const LSTM_KIND = { name: "LSTM", op: "lstm", gates: 4, states: ["hidden", "cell"] };
/** @type {Kind} */
const GRU_KIND = { name: "GRU", op: "gru", gates: 3, states: ["hidden"] };

// prettier-ignore
const DEFAULTS = {
  inputSize: REQUIRED, hiddenSize: REQUIRED, numLayers: 1, bias: true, batchFirst: false,
  dropout: 0, bidirectional: false, ...PLACEMENT,
};
const PARAMETER_NAME = /^(weight|bias)([IH]H)(L\d+)(Reverse)?$/;
/** Far beyond any use, and low enough that a mistaken argument is refused at once. */
const MOST_LAYERS = 1024;

/**
 * @param {Tensor[]} parts
 * @param {number} dim
 */
function joined([first, ...others], dim) {
  return join("cat", first, others, dim);
}

/**
 * The entries along the first dimension.
 * @param {Tensor} tensor
 */
function unstacked(tensor) {
  return tensor.chunk(tensor.shape[0], 0).map((part) => part.squeeze(0));
}

/** @mixes RecurrentWeights */
class SequenceLayer extends Module {
  #kind;

  /**
   * @param {Kind} kind
   * @param {ArgumentsOf["sequence"]} args
   */
  constructor(kind, args) {
    super();
    const { name } = kind;
    const options = settingsFrom(name, args, DEFAULTS);
    const { inputSize, hiddenSize, numLayers, bias, dropout, device, dtype } = options;
    this.#kind = kind;
    this.inputSize = wholeNumber(name, "inputSize", inputSize, 1);
    this.hiddenSize = wholeNumber(name, "hiddenSize", hiddenSize, 1);
    this.numLayers = numLayers;
    if (numLayers > MOST_LAYERS)
      throw failure("SIZE", name, `numLayers is ${numLayers}; the limit is ${MOST_LAYERS}.`);
    this.bias = Boolean(bias);
    this.batchFirst = Boolean(options.batchFirst);
    this.dropout = dropout;
    this.bidirectional = Boolean(options.bidirectional);

    const parameter = uniformParameters(hiddenSize, device, dtype);
    const rows = kind.gates * hiddenSize;
    for (let layer = 0; layer < numLayers; layer++) {
      const width = layer === 0 ? inputSize : this.#directions.length * hiddenSize;
      for (const direction of this.#directions) {
        Object.assign(this, {
          [`weightIHL${layer}${direction}`]: parameter(rows, width),
          [`weightHHL${layer}${direction}`]: parameter(rows, hiddenSize),
          [`biasIHL${layer}${direction}`]: bias ? parameter(rows) : undefined,
          [`biasHHL${layer}${direction}`]: bias ? parameter(rows) : undefined,
        });
      }
    }
  }

  get [PYTORCH_NAMES]() {
    const names = Object.keys(this).flatMap((key) => {
      const words = PARAMETER_NAME.exec(key)?.slice(1).filter(Boolean);
      return words ? [[words.join("_").toLowerCase(), [key]]] : [];
    });
    return Object.fromEntries(names);
  }

  /** What ends the names of each direction's parameters. */
  get #directions() {
    return this.bidirectional ? ["", "Reverse"] : [""];
  }

  /**
   * The input as [steps, batch, inputSize].
   * @param {Tensor} input
   */
  #stepsFirst(input) {
    const { name } = this.#kind;
    const { shape } = inputTensor(name, input);
    if ((shape.length === 2 || shape.length === 3) && shape.at(-1) === this.inputSize) {
      const batched = this.batchFirst ? input.transpose(0, 1) : input;
      const sequence = shape.length === 2 ? input.unsqueeze(1) : batched;
      if (sequence.shape[0] > 0) return sequence;
    }
    const leading = this.batchFirst ? "batch?, steps" : "steps, batch?";
    throw failure(
      "SHAPE",
      name,
      `expected an input of [${leading}, ${this.inputSize}] with at least one step, ` +
        `not ${showShape(shape)}.`,
    );
  }

  /**
   * For each kind of state, its [batch, hiddenSize] in each layer and direction.
   * @param {Tensor[] | undefined} given
   * @param {Tensor} sequence
   * @param {boolean} isBatched
   */
  #firstStates(given, sequence, isBatched) {
    const { name, states } = this.#kind;
    const shape = [this.numLayers * this.#directions.length, sequence.shape[1], this.hiddenSize];
    const expected = isBatched ? shape : [shape[0], shape[2]];
    return states.map((role, i) => {
      if (!given) return unstacked(sequence.newZeros(shape));
      const state = inputTensor(name, given[i]);
      if (String(state.shape) === String(expected)) return unstacked(state.reshape(shape));
      throw failure(
        "SHAPE",
        name,
        `expected a ${role} state of ${showShape(expected)}, not ${showShape(state.shape)}.`,
      );
    });
  }

  /**
   * One layer in one direction. The last states are [1, batch, hiddenSize].
   * @param {Tensor} sequence
   * @param {Tensor[]} first
   * @param {number} layer
   * @param {string} direction
   */
  #sweep(sequence, first, layer, direction) {
    const { name, op, states } = this.#kind;
    const params = ["weightIH", "weightHH", "biasIH", "biasHH"].map(
      (param) => /** @type {Tensor} */ (Reflect.get(this, `${param}L${layer}${direction}`)),
    );
    // The hidden state after each step, and then any cell state.
    const all = recur(name, native[op], sequence, first, params, Boolean(direction));
    const [steps] = sequence.shape;
    const positions = [direction ? 0 : steps - 1, steps].slice(0, states.length);
    const last = positions.map((at) => all.slice([[at, at + 1]]));
    const output = all.slice([[0, steps]]);
    all.dispose();
    return { output, last };
  }

  /**
   * @protected
   * @param {Tensor} input
   * @param {Tensor[]} [given]
   * @returns {[Tensor, Tensor[]]}
   */
  run(input, given) {
    let sequence = this.#stepsFirst(input);
    const isBatched = input.shape.length === 3;
    const firsts = this.#firstStates(given, sequence, isBatched);
    /** @type {Tensor[][]} */
    const lasts = [];
    // Until they are disposed, they hold the graph and the backward pass gives each a `.grad`.
    const intermediates = [sequence];
    for (let layer = 0; layer < this.numLayers; layer++) {
      if (layer > 0) intermediates.push((sequence = sequence.dropout(this.dropout)));
      const outputs = [];
      for (const direction of this.#directions) {
        const first = firsts.map((states) => states[lasts.length]);
        const { output, last } = this.#sweep(sequence, first, layer, direction);
        outputs.push(output);
        lasts.push(last);
      }
      sequence = this.bidirectional ? joined(outputs, 2) : outputs[0];
      intermediates.push(...outputs, sequence);
    }
    const states = firsts.map((_, i) =>
      joined(
        lasts.map((last) => last[i]),
        0,
      ),
    );
    if (this.batchFirst && isBatched) intermediates.push((sequence = sequence.transpose(0, 1)));
    // A copy, so that `.value` shows the output in order, and nothing else.
    const output = sequence.clone();
    for (const tensor of [...intermediates, ...lasts.flat()])
      if (tensor !== input) tensor.dispose();
    if (isBatched) return [output, states];
    return [output.squeeze(1), states.map((state) => state.squeeze(1))];
  }
}

/** Inputs are [steps, batch?, inputSize], and states [layers * directions, batch?, hiddenSize]. */
class LSTM extends SequenceLayer {
  /** @param {ArgumentsOf["sequence"]} args */
  constructor(...args) {
    super(LSTM_KIND, args);
  }

  /**
   * @param {Tensor} input
   * @param {[Tensor, Tensor] | null} [state]
   * @returns {[Tensor, [Tensor, Tensor]]} The output, and the last hidden and cell states.
   */
  forward(input, state) {
    if (state != null && !(Array.isArray(state) && state.length === 2))
      throw failure(
        "TYPE",
        "LSTM",
        `the state must be a pair, [hidden, cell], not ${show(state)}.`,
      );
    const [output, [hidden, cell]] = this.run(input, state ?? undefined);
    return [output, [hidden, cell]];
  }
}

/** Inputs are [steps, batch?, inputSize], and states [layers * directions, batch?, hiddenSize]. */
class GRU extends SequenceLayer {
  /** @param {ArgumentsOf["sequence"]} args */
  constructor(...args) {
    super(GRU_KIND, args);
  }

  /**
   * @param {Tensor} input
   * @param {Tensor | null} [state]
   * @returns {[Tensor, Tensor]} The output and the last hidden state.
   */
  forward(input, state) {
    const [output, [hidden]] = this.run(input, state == null ? undefined : [state]);
    return [output, hidden];
  }
}

module.exports = { LSTM, GRU };
