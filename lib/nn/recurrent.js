"use strict";
// Recurrent cells. Each gate has its own weights and biases: I* for the input, H* for the state.

const { failure, showShape } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { native } = require("../engine/native");
const { PLACEMENT, REQUIRED, settingsFrom } = require("./arguments");
const { Module } = require("./module");
const { inputTensor, uniformParameters } = require("./parameters");
const { recur } = require("./recurrence");
const { PYTORCH_NAMES } = require("./spellings");

/** @import { Tensor } from "../types" */
/** @import { ArgumentsOf } from "../types/layer-arguments" */

/**
 * @param {string} layer
 * @param {ArgumentsOf["cell"]} args
 */
function cellParameters(layer, args) {
  const defaults = { inputSize: REQUIRED, hiddenSize: REQUIRED, bias: true, ...PLACEMENT };
  const { inputSize, hiddenSize, bias, device, dtype } = settingsFrom(layer, args, defaults);
  const parameter = uniformParameters(hiddenSize, device, dtype);
  return {
    fromInput: () => parameter(hiddenSize, inputSize),
    fromHidden: () => parameter(hiddenSize, hiddenSize),
    bias: () => (bias ? parameter(hiddenSize) : undefined),
  };
}

/**
 * Whether the rows of one shape broadcast to those of another.
 * @param {readonly number[]} shape
 * @param {readonly number[]} full
 */
function spreadsOver(shape, full) {
  for (let dim = -2; dim >= -shape.length; dim--)
    if (shape.at(dim) !== 1 && shape.at(dim) !== full.at(dim)) return false;
  return true;
}

/**
 * One state may serve all rows, and so may one input. But shapes such as [n, 1, 3] and [n, 5], which
 * stretch each other, would pair every sample with every state. The ops refuse other widths, apart
 * from a cell state of one column.
 * @param {string} layer
 * @param {Tensor[]} tensors The input, the hidden state and any cell state.
 */
function requireStates(layer, ...tensors) {
  const shapes = tensors.map((tensor) => tensor.shape);
  const [input, hidden, cell] = shapes;
  const isNarrow = cell?.at(-1) === 1 && hidden.at(-1) !== 1;
  if (!isNarrow && shapes.some((full) => shapes.every((shape) => spreadsOver(shape, full)))) return;
  const expected = showShape([...input.slice(0, -1), ...hidden.slice(-1)]);
  const given = shapes.slice(1).map(showShape).join(" and ");
  throw failure(
    "SHAPE",
    layer,
    `an input of ${showShape(input)} needs states of ${expected}, not ${given}.`,
  );
}

/**
 * PyTorch keeps the gates' weights in one tensor, and their biases in another.
 * @param {string[]} gates The letter that ends each one's names.
 */
function packedNames(gates) {
  const ofEach = (/** @type {string} */ start) => gates.map((gate) => start + gate);
  const weights = { weight_ih: ofEach("weightI"), weight_hh: ofEach("weightH") };
  return { ...weights, bias_ih: ofEach("biasI"), bias_hh: ofEach("biasH") };
}

class RNNCell extends Module {
  /** @param {ArgumentsOf["cell"]} args */
  constructor(...args) {
    super();
    const make = cellParameters("RNNCell", args);
    this.weightIH = make.fromInput();
    this.weightHH = make.fromHidden();
    this.biasIH = make.bias();
    this.biasHH = make.bias();
  }

  get [PYTORCH_NAMES]() {
    return packedNames(["H"]);
  }

  /**
   * @param {Tensor} input
   * @param {Tensor} hidden
   */
  forward(input, hidden) {
    const x = inputTensor("RNNCell", input);
    const h = inputTensor("RNNCell", hidden);
    requireStates("RNNCell", x, h);
    return x.linear(this.weightIH, this.biasIH).add(h.linear(this.weightHH, this.biasHH)).tanh();
  }
}

class GRUCell extends Module {
  /** @param {ArgumentsOf["cell"]} args */
  constructor(...args) {
    super();
    const make = cellParameters("GRUCell", args);
    this.weightIR = make.fromInput();
    this.weightIZ = make.fromInput();
    this.weightIN = make.fromInput();
    this.weightHR = make.fromHidden();
    this.weightHZ = make.fromHidden();
    this.weightHN = make.fromHidden();
    this.biasIR = make.bias();
    this.biasIZ = make.bias();
    this.biasIN = make.bias();
    this.biasHR = make.bias();
    this.biasHZ = make.bias();
    this.biasHN = make.bias();
  }

  get [PYTORCH_NAMES]() {
    return packedNames(["R", "Z", "N"]);
  }

  /**
   * @param {Tensor} input
   * @param {Tensor} hidden
   */
  forward(input, hidden) {
    const x = inputTensor("GRUCell", input);
    const h = inputTensor("GRUCell", hidden);
    requireStates("GRUCell", x, h);
    // prettier-ignore
    return recur("GRUCell", native.gruCell, x, [h], [
      this.weightIR, this.weightHR, this.biasIR, this.biasHR,
      this.weightIZ, this.weightHZ, this.biasIZ, this.biasHZ,
      this.weightIN, this.weightHN, this.biasIN, this.biasHN,
    ]);
  }
}

class LSTMCell extends Module {
  /** @param {ArgumentsOf["cell"]} args */
  constructor(...args) {
    super();
    const make = cellParameters("LSTMCell", args);
    this.weightII = make.fromInput();
    this.weightIF = make.fromInput();
    this.weightIG = make.fromInput();
    this.weightIO = make.fromInput();
    this.weightHI = make.fromHidden();
    this.weightHF = make.fromHidden();
    this.weightHG = make.fromHidden();
    this.weightHO = make.fromHidden();
    this.biasII = make.bias();
    this.biasIF = make.bias();
    this.biasIG = make.bias();
    this.biasIO = make.bias();
    this.biasHI = make.bias();
    this.biasHF = make.bias();
    this.biasHG = make.bias();
    this.biasHO = make.bias();
  }

  get [PYTORCH_NAMES]() {
    return packedNames(["I", "F", "G", "O"]);
  }

  /**
   * @param {Tensor} input
   * @param {Tensor} hidden
   * @param {Tensor} cell
   * @returns {[Tensor, Tensor]} The next hidden state and the next cell state.
   */
  forward(input, hidden, cell) {
    const x = inputTensor("LSTMCell", input);
    const h = inputTensor("LSTMCell", hidden);
    // As in catniff, the cell state may also be plain data, such as 0.
    requireStates("LSTMCell", x, ...(findHandle(cell) ? [h, cell] : [h]));
    // In two ops, so that the next cell state's `.grad` includes what flows through the hidden one.
    // prettier-ignore
    const nextCell = recur("LSTMCell", native.lstmMemory, x, [h, cell], [
      this.weightII, this.weightHI, this.biasII, this.biasHI,
      this.weightIF, this.weightHF, this.biasIF, this.biasHF,
      this.weightIG, this.weightHG, this.biasIG, this.biasHG,
    ]);
    const outputGate = [this.weightIO, this.weightHO, this.biasIO, this.biasHO];
    return [recur("LSTMCell", native.lstmHidden, x, [h, nextCell], outputGate), nextCell];
  }
}

module.exports = { RNNCell, GRUCell, LSTMCell };
