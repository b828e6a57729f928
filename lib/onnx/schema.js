"use strict";
// The fields of ONNX's messages that are written, under the numbers that its onnx.proto gives them.

const { Root } = require("protobufjs/light");

/** @type {(id: number, type: string) => object} */
const one = (id, type) => ({ id, type });
/** @type {(id: number, type: string) => object} */
const many = (id, type) => ({ id, type, rule: "repeated" });

/** @type {Record<string, Record<string, object>>} */
const MESSAGES = {
  Model: {
    irVersion: one(1, "int64"),
    producerName: one(2, "string"),
    graph: one(7, "Graph"),
    opsetImport: many(8, "OperatorSet"),
  },
  OperatorSet: { domain: one(1, "string"), version: one(2, "int64") },
  Graph: {
    node: many(1, "Node"),
    name: one(2, "string"),
    initializer: many(5, "Tensor"),
    input: many(11, "ValueInfo"),
    output: many(12, "ValueInfo"),
  },
  Node: {
    input: many(1, "string"),
    output: many(2, "string"),
    name: one(3, "string"),
    opType: one(4, "string"),
    attribute: many(5, "Attribute"),
  },
  Attribute: {
    name: one(1, "string"),
    f: one(2, "float"),
    i: one(3, "int64"),
    s: one(4, "bytes"),
    ints: many(8, "int64"),
    type: one(20, "int32"),
  },
  Tensor: {
    dims: many(1, "int64"),
    dataType: one(2, "int32"),
    name: one(8, "string"),
    rawData: one(9, "bytes"),
    externalData: many(13, "Entry"),
    dataLocation: one(14, "int32"),
  },
  Entry: { key: one(1, "string"), value: one(2, "string") },
  ValueInfo: { name: one(1, "string"), type: one(2, "Type") },
  Type: { tensorType: one(1, "TensorType") },
  TensorType: { elemType: one(1, "int32"), shape: one(2, "Shape") },
  Shape: { dim: many(1, "Dimension") },
  Dimension: { dimValue: one(1, "int64"), dimParam: one(2, "string") },
};

const types = Object.entries(MESSAGES).map(([name, fields]) => [
  name,
  { edition: "proto2", fields },
]);
const schema = Root.fromJSON({ nested: Object.fromEntries(types) });

/** @type {Record<import("./value").Type, { number: number, size: number }>} */
const ELEMENT_TYPES = {
  float32: { number: 1, size: 4 },
  uint8: { number: 2, size: 1 },
  int8: { number: 3, size: 1 },
  uint16: { number: 4, size: 2 },
  int16: { number: 5, size: 2 },
  int32: { number: 6, size: 4 },
  int64: { number: 7, size: 8 },
  bool: { number: 9, size: 1 },
  float16: { number: 10, size: 2 },
  float64: { number: 11, size: 8 },
  uint32: { number: 12, size: 4 },
  bfloat16: { number: 16, size: 2 },
};

const ATTRIBUTE_TYPES = { f: 1, i: 2, s: 3, ints: 7 };

module.exports = { ATTRIBUTE_TYPES, ELEMENT_TYPES, schema };
