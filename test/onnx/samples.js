"use strict";
// Calls to export, drawn from the ops' records.

const linalg = require("../ops/records/linalg/linalg");
const { DTYPES } = require("../support/dtypes");
const { instantiate, operandsOf, substitute, toTensor } = require("../ops/operands");
const records = require("../ops/records");

const NO_COUNTERPART = /has no counterpart in ONNX/;
const SIZED_BY_VALUES = /shape that depends on its operands' values/;
const READS = /reads values that depend on the inputs/;

/** The records that cannot be exported, and what their error says. docs/onnx.md lists them too. */
const REFUSED = {
  erfinv: NO_COUNTERPART,
  ...Object.fromEntries(linalg.map(({ name }) => [name, NO_COUNTERPART])),
  nonzero: SIZED_BY_VALUES,
  maskedSelect: SIZED_BY_VALUES,
  elementWiseAB: READS,
  elementWiseSelf: READS,
  elementWiseABDAG: READS,
  elementWiseSelfDAG: READS,
  reduce: READS,
};

const reasonFor = ({ name }) => REFUSED[name];

/** Whether these arguments, of an op that is exported otherwise, size its result by values. */
function isSizedByValues({ name }, [, count]) {
  return (
    (name === "oneHot" && !(count >= 0)) ||
    (name === "repeatInterleave" && operandsOf([count]).length > 0)
  );
}

/** A record's call as a function of its tensors, and a maker of those. */
function sampleOf(record, draw, wanted = DTYPES) {
  const args = record.sample(draw);
  const { name, call = (self, ...rest) => self[name](...rest) } = record;
  const dtype = draw.oneOf(wanted.filter((it) => (record.dtypes ?? DTYPES).includes(it)));
  const operands = operandsOf(args);
  const tensors = (special = false) =>
    operands.map((it) => toTensor(instantiate(draw, it, { dtype, layouts: ["dense"], special })));
  const label = JSON.stringify(
    substitute(
      args,
      operands.map(({ shape }) => `${dtype} [${shape}]`),
    ),
  );
  return { args, dtype, label, tensors, fn: (...inputs) => call(...substitute(args, inputs)) };
}

/** The same function of inputs that have a batch dimension in front, whose first entry it takes. */
const onFirstRows =
  (fn) =>
  (...inputs) =>
    fn(...inputs.map((input) => input.select(0, 0)));

const withRows = (tensors, rows) =>
  tensors.map((it) => it.unsqueeze(0).expand([rows, ...it.shape]));

module.exports = { isSizedByValues, onFirstRows, reasonFor, records, sampleOf, withRows };
