"use strict";
// Recurrent layers that take a whole sequence, with PyTorch's parameters in PyTorch's order.

const { callOnPair } = require("../engine/call");
const { wholeNumber } = require("../engine/checks");
const { failure, show, showShape } = require("../engine/errors");
const { native } = require("../engine/native");
const { requireOptions } = require("../engine/options");
const { join } = require("../tensor/methods/shape/shapes");
const { checkArguments } = require("./arguments");
const { lstmGates } = require("./lstm-gates");
const { inputTensor, uniformParameters } = require("./parameters");

/** @import { dtype, RecurrentOptions, Tensor } from "../types" */

/**
 * @typedef {[options: RecurrentOptions] | [numLayers?: number, bias?: boolean, batchFirst?: boolean,
 *   dropout?: number, bidirectional?: boolean, device?: string, dtype?: dtype]} RecurrentArguments
 */

/**
 * @typedef {object} Kind
 * @property {string} name
 * @property {number} gates
 * @property {string[]} states What is carried from step to step. The first is also the output.
 * @property {(fromInput: Tensor, fromHidden: Tensor, state: Tensor[]) => Tensor[]} step
 */

/** @type {Kind} */
const LSTM_KIND = {
  name: "LSTM",
  gates: 4,
  states: ["hidden", "cell"],
  step: (fromInput, fromHidden, [, cell]) => lstmGates(fromInput.add(fromHidden), cell),
};

/** @type {Kind} */
const GRU_KIND = {
  name: "GRU",
  gates: 3,
  states: ["hidden"],
  step(fromInput, fromHidden, [hidden]) {
    const [reset, update] = fromInput.add(fromHidden).chunk(3, -1);
    const [news, memory] = [fromInput, fromHidden].map((it) =>
      it.slice([[], [2 * hidden.shape[1]]]),
    );
    const candidate = news.add(callOnPair("GRU", native.sigmoidGate, reset, memory)).tanh();
    return [candidate.lerp(hidden, update.sigmoid())];
  },
};

// prettier-ignore
const OPTIONS = ["numLayers", "bias", "batchFirst", "dropout", "bidirectional", "device", "dtype"];
/** Far beyond any use, and low enough that a mistaken argument is refused at once. */
const MOST_LAYERS = 1024;
const MOST_SLICES = 32;

/**
 * @param {string} layer
 * @param {{ inputSize: number, hiddenSize: number }} sizes
 * @param {unknown[]} args One object of options, or their values in order.
 */
function optionsFrom(layer, sizes, args) {
  const [first] = args;
  const isPositional = typeof first !== "object";
  const given = isPositional ? Object.fromEntries(OPTIONS.map((it, i) => [it, args[i]])) : first;
  requireOptions(layer, given, OPTIONS);
  const {
    numLayers = 1,
    bias = true,
    batchFirst,
    dropout = 0,
    bidirectional,
    device,
    dtype,
  } = /** @type {RecurrentOptions} */ (given);
  const options = { numLayers, bias, batchFirst, dropout, bidirectional, device, dtype };
  checkArguments(layer, { ...sizes, ...options }, args.slice(isPositional ? OPTIONS.length : 1));
  return options;
}

/**
 * @param {"cat" | "stack"} op
 * @param {Tensor[]} parts
 * @param {number} dim
 */
function joined(op, [first, ...others], dim) {
  return join(op, first, others, dim);
}

/**
 * The entries along the first dimension. Under createGraph each slice's gradient is as large as
 * the tensor that it was cut from, so a long sequence is cut in stages.
 * @param {Tensor} tensor
 * @returns {Tensor[]}
 */
function unstacked(tensor) {
  const [length] = tensor.shape;
  if (length <= MOST_SLICES) return tensor.chunk(length, 0).map((part) => part.squeeze(0));
  return tensor.chunk(Math.min(Math.ceil(length / MOST_SLICES), MOST_SLICES), 0).flatMap(unstacked);
}

/** @mixes RecurrentWeights */
class SequenceLayer {
  #kind;

  /**
   * @param {Kind} kind
   * @param {number} inputSize
   * @param {number} hiddenSize
   * @param {unknown[]} rest
   */
  constructor(kind, inputSize, hiddenSize, rest) {
    const { name } = kind;
    const options = optionsFrom(name, { inputSize, hiddenSize }, rest);
    const { numLayers, bias, dropout, device, dtype } = options;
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
   * One layer in one direction.
   * @param {Tensor} sequence
   * @param {Tensor[]} first
   * @param {number} layer
   * @param {string} direction
   */
  #sweep(sequence, first, layer, direction) {
    const [weightIH, weightHH, biasIH, biasHH] = ["weightIH", "weightHH", "biasIH", "biasHH"].map(
      (name) => /** @type {Tensor} */ (Reflect.get(this, `${name}L${layer}${direction}`)),
    );
    const inputs = unstacked(sequence.linear(weightIH, biasIH));
    if (direction) inputs.reverse();
    let last = first;
    const outputs = inputs.map((fromInput) => {
      last = this.#kind.step(fromInput, last[0].linear(weightHH, biasHH), last);
      return last[0];
    });
    if (direction) outputs.reverse();
    return { output: joined("stack", outputs, 0), last };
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
    for (let layer = 0; layer < this.numLayers; layer++) {
      if (layer > 0) sequence = sequence.dropout(this.dropout);
      const outputs = [];
      for (const direction of this.#directions) {
        const first = firsts.map((states) => states[lasts.length]);
        const { output, last } = this.#sweep(sequence, first, layer, direction);
        outputs.push(output);
        lasts.push(last);
      }
      sequence = this.bidirectional ? joined("cat", outputs, 2) : outputs[0];
    }
    const states = firsts.map((_, i) =>
      joined(
        "stack",
        lasts.map((last) => last[i]),
        0,
      ),
    );
    if (!isBatched) return [sequence.squeeze(1), states.map((state) => state.squeeze(1))];
    return [this.batchFirst ? sequence.transpose(0, 1).contiguous() : sequence, states];
  }
}

/** Inputs are [steps, batch?, inputSize], and states [layers * directions, batch?, hiddenSize]. */
class LSTM extends SequenceLayer {
  /**
   * @param {number} inputSize
   * @param {number} hiddenSize
   * @param {RecurrentArguments} options
   */
  constructor(inputSize, hiddenSize, ...options) {
    super(LSTM_KIND, inputSize, hiddenSize, options);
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
  /**
   * @param {number} inputSize
   * @param {number} hiddenSize
   * @param {RecurrentArguments} options
   */
  constructor(inputSize, hiddenSize, ...options) {
    super(GRU_KIND, inputSize, hiddenSize, options);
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
