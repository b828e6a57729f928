"use strict";
// Every op at sizes around its kernel's boundaries, as named checks for a child process.

const { forAll } = require("./draw");
const properties = require("./properties");
const records = require("./records");

const KERNEL_DTYPES = ["float32", "float32", "float32", "float64", "float64", "float16", "int32"];

function matchesReference(record, draw, args) {
  const dtypes = KERNEL_DTYPES.filter((dtype) => record.dtypes?.includes(dtype) ?? true);
  properties.matchesReference(record, draw, args, dtypes);
}

/** The element-wise ops all share one loop, so each needs only a few samples. */
function check(record, property, runs) {
  const name = `${record.name}: ${property.name}`;
  const count = record.elementwise ? runs / 10 : runs;
  return {
    name,
    run: () => forAll(name, count, (draw) => property(record, draw, record.large(draw))),
  };
}

function checksOf(record) {
  const checks = [check(record, matchesReference, record.usesGemm ? 20 : 10)];
  if (record.special) checks.push(check(record, properties.handlesSpecialValues, 5));
  if (record.leavesGraph) return checks;
  if (record.elementwise)
    checks.push(check({ ...record, large: record.sample }, properties.ignoresPosition, 200));
  checks.push(check(record, properties.fusedMatchesComposed, record.usesGemm ? 8 : 5));
  if (record.usesGemm) checks.push(check(record, properties.accumulatesGradients, 4));
  checks.push(check(record, properties.ignoresCollection, 6));
  checks.push(check(record, properties.ignoresCompilation, 2));
  return checks;
}

const sized = records.filter((record) => record.large);

module.exports = {
  gemm: sized.filter((record) => record.usesGemm).flatMap(checksOf),
  others: sized.filter((record) => !record.usesGemm).flatMap(checksOf),
  threads: sized.map((record) => check(record, properties.ignoresThreadCount, 10)),
};
