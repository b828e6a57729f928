"use strict";
// Matrix products and contractions.

const { computeDtype } = require("../../engine/dtype");
const { refusal } = require("../refusal");
const { computing, countTo } = require("./rule");

/** @import { dtype } from "../../types" */
/** @import { Value } from "../value" */
/** @import { Rule, Rules } from "./rule" */
/** @typedef {(string | number)[]} Labels One for each dimension. */

const LETTERS = "abcdefghijklmnopqrstuvwxyz";

/** @type {(x: Value, weight: Value, bias: Value | null, dtype: dtype) => Value} */
function linear(x, weight, bias, dtype) {
  const work = computeDtype(dtype);
  const product = x.to(work).op("MatMul", [weight.transpose(0, -1).to(work)]);
  return bias ? product.add(bias.to(work)) : product;
}

/**
 * An Einsum in the plain form that all runtimes take: small letters, and nothing implied.
 * @type {(op: string, operands: Value[], terms: Labels[], result: Labels) => Value}
 */
function contract(op, operands, terms, result) {
  const labels = [...new Set(terms.flat())];
  if (labels.length > LETTERS.length) throw refusal(op, `has more than ${LETTERS.length} indices.`);
  const spell = (/** @type {Labels} */ term) =>
    term.map((it) => LETTERS[labels.indexOf(it)]).join("");
  const wide = new Set(
    terms.flatMap((term, i) => term.filter((_, dim) => operands[i].shape[dim] !== 1)),
  );
  // A size of 1 broadcasts, which is the same as leaving its dimension out.
  const parts = operands.map((x, i) => {
    const dropped = countTo(x.rank).filter((dim) => x.shape[dim] === 1 && wide.has(terms[i][dim]));
    return { x: x.squeeze(...dropped), term: terms[i].filter((_, dim) => !dropped.includes(dim)) };
  });
  const [scalars, rest] = [true, false].map((is) =>
    parts.filter(({ term }) => (term.length === 0) === is),
  );
  const equation = `${rest.map(({ term }) => spell(term))}->${spell(result)}`;
  const [first, ...others] = rest.map(({ x }) => x);
  const factors = [
    ...(first ? [first.op("Einsum", others, { equation })] : []),
    ...scalars.map(({ x }) => x),
  ];
  return factors.reduce((product, factor) => product.mul(factor));
}

/** @type {Rule} */
function einsum(operands, [equation], { op }) {
  const [left, right] = /** @type {string} */ (equation)
    .replace(/\s/g, "")
    .replaceAll("...", ".")
    .split("->");
  // The dimensions of an ellipsis are numbered from its end, so that they line up.
  /** @type {(term: string, count: number) => Labels} */
  const expand = (term, count) =>
    [...term].flatMap((it) => /** @type {Labels} */ (it === "." ? countTo(count).reverse() : [it]));
  const spelled = left.split(",");
  const counts = spelled.map((term, i) => operands[i].rank - term.replace(".", "").length);
  const once = [...left.replace(/[.,]/g, "")].filter((it) => left.split(it).length === 2);
  const result = expand(right ?? `.${once.sort().join("")}`, Math.max(...counts));
  return contract(
    op,
    operands,
    spelled.map((term, i) => expand(term, counts[i])),
    result,
  );
}

/** @type {Rule} */
function tensordot([a, b], [dimsOfA, dimsOfB], { op }) {
  const [left, right] = [
    [dimsOfA].flat().map((dim) => a.axis(dim)),
    [dimsOfB].flat().map((dim) => b.axis(dim)),
  ];
  const terms = [
    countTo(a.rank),
    countTo(b.rank).map((dim) => left[right.indexOf(dim)] ?? a.rank + dim),
  ];
  return contract(
    op,
    [a, b],
    terms,
    terms.flat().filter((label) => !left.includes(label)),
  );
}

/** @type {Rule} */
const matmul = ([a, b]) => a.op("MatMul", [b]);

/** @type {Rules} */
const productRules = {
  ...computing({ dot: matmul, mv: matmul, mm: matmul, bmm: matmul, matmul, tensordot, einsum }),
  linear: ([x, weight, bias], _, { dtype }) => linear(x, weight, bias, dtype),
};

module.exports = { linear, productRules };
