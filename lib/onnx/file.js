"use strict";
// Writes a graph as an ONNX file. Weights stream from their tensors, so none is copied whole.

const { basename } = require("node:path");

const { Writer } = require("protobufjs/light");

const { sizeOf } = require("../engine/input");
const { writeAtomically, writeTogether } = require("../io/atomic");
const { writeElements } = require("../io/elements");
const { Tensor } = require("../tensor");
const { OP } = require("./refusal");
const { ATTRIBUTE_TYPES, ELEMENT_TYPES, schema } = require("./schema");

/** @import { Write } from "../io/file" */
/** @import { Node, Type, Value } from "./value" */

/** @typedef {{ inputs: Value[], outputs: Value[], nodes: Node[] }} Model */
/** @typedef {{ inputs: string[], outputs: string[], axes: string[] }} Names */
/** @typedef {Uint8Array | Value} Piece Bytes, or a constant that stands for its own. */

const IR_VERSION = 8;
const OPSET = 18;
const FLOAT_ATTRIBUTES = ["alpha", "epsilon"];
const LENGTH_DELIMITED = 2;
const EXTERNAL = 1;
/** Protobuf's limit, less what a runtime adds when it copies a model. */
const LARGEST_FILE = 2 ** 31 - 2 ** 24;
/** Shape inference reads small constants, and only from the model itself. */
const SMALLEST_EXTERNAL = 1024;
/** Lets a runtime map each weight into memory. */
const ALIGNMENT = 4096;

/** @type {(type: string, message: object) => Uint8Array} */
const encode = (type, message) => schema.lookupType(type).encode(message).finish();

/** @param {Piece} piece */
function lengthOf(piece) {
  if (ArrayBuffer.isView(piece)) return piece.length;
  return sizeOf(/** @type {number[]} */ (piece.shape)) * ELEMENT_TYPES[piece.dtype].size;
}

/** @param {Piece[]} pieces */
const totalLength = (pieces) => pieces.reduce((sum, piece) => sum + lengthOf(piece), 0);

/**
 * A message, with one more field whose contents are in pieces.
 * @type {(type: string, field: string, contents: Piece[]) => Piece[]}
 */
function fieldOf(type, field, contents) {
  const tag = (schema.lookupType(type).fields[field].id << 3) | LENGTH_DELIMITED;
  return [Writer.create().uint32(tag).uint64(totalLength(contents)).finish(), ...contents];
}

/** @type {(piece: Piece, write: Write) => void} */
function writePiece(piece, write) {
  if (ArrayBuffer.isView(piece)) return write(piece);
  const { dtype, tensor, numbers = [] } = piece;
  if (dtype === "bool") return write(Uint8Array.from(numbers));
  if (dtype !== "int64")
    return writeElements(OP, tensor ?? new Tensor(Array.from(numbers), { dtype }), write);
  // An infinite bound of a slice is any number past the end.
  const { MAX_SAFE_INTEGER: most } = Number;
  const bounded = Array.from(numbers, (it) => BigInt(Math.max(-most, Math.min(most, it || 0))));
  write(new Uint8Array(BigInt64Array.from(bounded).buffer));
}

/** @param {[string, Node["attributes"][string]]} entry */
function attributeOf([name, given]) {
  const value = name === "to" ? ELEMENT_TYPES[/** @type {Type} */ (given)].number : given;
  if (typeof value === "string") return { name, type: ATTRIBUTE_TYPES.s, s: Buffer.from(value) };
  if (Array.isArray(value)) return { name, type: ATTRIBUTE_TYPES.ints, ints: value.map(Number) };
  const field = FLOAT_ATTRIBUTES.includes(name) ? "f" : "i";
  return { name, type: ATTRIBUTE_TYPES[field], [field]: Number(value) };
}

/**
 * Everything but the constants' elements.
 * @param {Model} model
 * @param {Names} given
 */
function describe({ inputs, outputs, nodes }, given) {
  const chosen = [...given.inputs, ...given.outputs];
  const names = new Map([...inputs, ...outputs].map((value, i) => [value, chosen[i]]));
  /** @param {Value} value */
  function nameOf(value) {
    let name = names.get(value);
    if (name !== undefined) return name;
    name = `${value.node?.type ?? "constant"}_${names.size}`;
    while (chosen.includes(name)) name += "_";
    names.set(value, name);
    return name;
  }
  /** @param {Value} value */
  function infoOf(value) {
    const dim = value.shape.map((size, i) => {
      if (typeof size === "number") return { dimValue: size };
      return { dimParam: given.axes[size.axis ?? -1] ?? `${nameOf(value)}_dim_${i}` };
    });
    const tensorType = { elemType: ELEMENT_TYPES[value.dtype].number, shape: { dim } };
    return { name: nameOf(value), type: { tensorType } };
  }
  const node = nodes.map((it) => ({
    opType: it.type,
    input: it.inputs.map((input) => (input ? nameOf(input) : "")),
    output: it.outputs.map(nameOf),
    name: nameOf(it.outputs[0]),
    attribute: Object.entries(it.attributes).map(attributeOf),
  }));
  const graph = { name: "main", node, input: inputs.map(infoOf), output: outputs.map(infoOf) };
  const constants = [...names].filter(([value]) => value.tensor ?? value.numbers);
  return { graph: encode("Graph", graph), constants };
}

/**
 * The model's file, and the file of weights that it names, if it is given one.
 * @param {ReturnType<typeof describe>} description
 * @param {string} [location]
 */
function layOut({ graph, constants }, location) {
  /** @type {Piece[]} */
  const data = [];
  let end = 0;
  const initializers = constants.flatMap(([value, name]) => {
    const fields = { name, dims: value.shape, dataType: ELEMENT_TYPES[value.dtype].number };
    const length = lengthOf(value);
    if (location === undefined || length < SMALLEST_EXTERNAL) {
      const tensor = [encode("Tensor", fields), ...fieldOf("Tensor", "rawData", [value])];
      return fieldOf("Graph", "initializer", tensor);
    }
    const offset = Math.ceil(end / ALIGNMENT) * ALIGNMENT;
    data.push(new Uint8Array(offset - end), value);
    end = offset + length;
    const externalData = Object.entries({ location, offset, length }).map(([key, it]) => ({
      key,
      value: String(it),
    }));
    const tensor = encode("Tensor", { ...fields, externalData, dataLocation: EXTERNAL });
    return fieldOf("Graph", "initializer", [tensor]);
  });
  const opsetImport = [{ domain: "", version: OPSET }];
  const header = encode("Model", {
    irVersion: IR_VERSION,
    producerName: "catniff-native",
    opsetImport,
  });
  return { model: [header, ...fieldOf("Model", "graph", [graph, ...initializers])], data };
}

/**
 * The weights of a model that is too large for one file go beside it, in `path` + ".data".
 * @param {string} path
 * @param {Model} model
 * @param {Names} names
 */
function writeModel(path, model, names, largestFile = LARGEST_FILE) {
  const description = describe(model, names);
  const whole = layOut(description);
  const fits = totalLength(whole.model) <= largestFile;
  const { model: pieces, data } = fits ? whole : layOut(description, `${basename(path)}.data`);
  /** @type {(pieces: Piece[], write: Write) => void} */
  const writeAll = (all, write) => all.forEach((piece) => writePiece(piece, write));
  writeTogether(() => {
    if (!fits) writeAtomically(OP, `${path}.data`, (write) => writeAll(data, write));
    writeAtomically(OP, path, (write) => writeAll(pieces, write));
  });
}

module.exports = { writeModel };
