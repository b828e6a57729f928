"use strict";

const { at, build, range, sum } = require("../../arrays");
const { tensor } = require("../../operands");

const LETTERS = [..."ijkL"];

/** Any explicit equation, with diagonals and broadcasting. PyTorch's fixtures cover the syntax. */
function sample(draw) {
  const sizes = Object.fromEntries(LETTERS.map((letter) => [letter, Math.min(draw.size(), 3)]));
  const drawTerm = () => range(draw.int(0, 3)).map(() => draw.oneOf(LETTERS));
  const terms = range(draw.int(1, 4)).map(drawTerm);
  const [first, ...others] = terms.map((term) => {
    const broadcast = draw.oneOf([...LETTERS, "", "", "", ""]);
    const shape = term.map((letter) => (letter === broadcast ? 1 : sizes[letter]));
    return tensor(shape, { low: -2, high: 2 });
  });
  const kept = [...new Set(terms.flat())].filter(draw.flag);
  const result = draw.permutation(kept.length).map((i) => kept[i]);
  return [first, `${terms.map((term) => term.join(""))}->${result.join("")}`, ...others];
}

function einsum(first, equation, ...others) {
  const operands = [first, ...others];
  const [inputs, result] = equation.split("->");
  const terms = inputs.split(",").map((term) => [...term]);
  const sizeOf = (letter) =>
    terms
      .map((term, i) => operands[i].shape[term.indexOf(letter)] ?? 1)
      .find((size) => size !== 1) ?? 1;
  const summed = LETTERS.filter((letter) => !result.includes(letter));
  const letters = [...result, ...summed];
  const productAt = (where) =>
    terms.reduce((product, term, i) => {
      const coordinates = term.map((letter) => where[letters.indexOf(letter)]);
      return product * at(operands[i], coordinates);
    }, 1);
  return build([...result].map(sizeOf), (outer) =>
    sum(build(summed.map(sizeOf), (inner) => productAt([...outer, ...inner])).data),
  );
}

module.exports = [
  {
    name: "einsum",
    sample,
    reference: einsum,
    bad: [
      ["SHAPE", (t) => t(2, 3).einsum("ij,jk", t(4, 5)), /"j" has size 4 .* \[4, 5\].* size 3/],
      ["SHAPE", (t) => t(2, 3).einsum("...,...", t(2)), /"\.\.\." has size 2/],
      ["SHAPE", (t) => t(1, 3).einsum("ii"), /"i" has size 3 .* size 1/],
      ["SHAPE", (t) => t(2, 3).einsum("i"), /1 dimension of operand 0.* \[2, 3\]/],
      ["SHAPE", (t) => t(2).einsum("...ij"), /2 dimensions of operand 0/],
      ["VALUE", (t) => t(2).einsum("i,i"), /2 operands, but got 1/],
      ["VALUE", (t) => t(2).einsum("i->j"), /"j", which no operand has/],
      ["VALUE", (t) => t(2).einsum("i->ii"), /"i" twice/],
      ["VALUE", (t) => t(2).einsum("i->i->i"), /position 4/],
      ["VALUE", (t) => t(2).einsum("..i"), /position 0/],
      ["VALUE", (t) => t(2).einsum("...i..."), /two ellipses/],
      ["VALUE", (t) => t(2).einsum("i\0->"), /NUL/],
      ["TYPE", (t) => t(2).einsum(t(2)), /equation must be a string/],
      ["SIZE", (t) => t(2).einsum("abcdefghijklmnopq"), /17 dimensions/],
      ["SIZE", (t) => t().einsum(",".repeat(64), ...Array(64).fill(1)), /64 operands, not 65/],
    ],
  },
];
