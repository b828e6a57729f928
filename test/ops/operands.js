"use strict";
// A record's sample names the shapes of its tensors. Here they get a dtype, values and a layout.

const { Tensor, TypedArray } = require("../../lib");
const { FLOATS, STORE } = require("../support/dtypes");
const { randomStream } = require("../support/values");
const { at, build, generate, product, range } = require("./arrays");

const { abs, floor, max, round } = Math;

const LAYOUTS = ["dense", "offset", "transposed", "permuted", "stepped", "negative", "expanded"];
const SPECIAL_VALUES = [NaN, Infinity, -Infinity, 0, -0, 1, -1, 0.5, -0.5, 2];
/** Fills the gaps in a buffer, so that a read from the wrong place shows. */
const POISON = 101;

class Operand {
  /**
   * @param {number[]} shape
   * @param {object} [domain]
   * @param {number} [domain.low]
   * @param {number} [domain.high]
   * @param {boolean} [domain.whole] Whole numbers, from low to high inclusive, and no gradient.
   * @param {boolean} [domain.wraps] Integer dtypes get values large enough to overflow.
   */
  constructor(shape, domain) {
    Object.assign(this, { shape, low: -3, high: 3 }, domain);
  }
}

const tensor = (shape, domain) => new Operand(shape, domain);
const MASK = { low: 0, high: 1, whole: true };

function valueMaker({ low, high, whole, wraps }, dtype, special, next) {
  const least = dtype.startsWith("uint") ? max(low, 0) : low;
  if (whole) return () => least + floor(next() * (high - least + 1));
  if (!FLOATS.includes(dtype)) {
    return wraps ? () => (next() - 0.5) * 2 ** 21 : () => round(least + next() * (high - least));
  }
  const unusual = () => SPECIAL_VALUES[floor(next() * SPECIAL_VALUES.length)];
  return () => (special && next() < 0.3 ? unusual() : low + next() * (high - low));
}

function stridesFor(draw, shape, layout) {
  let order = range(shape.length);
  if (layout === "permuted") order = draw.permutation(shape.length);
  if (layout === "transposed") order.push(...order.splice(-2).reverse());
  const strides = shape.map(() => 0);
  let span = 1;
  for (const dim of order.toReversed()) {
    if (layout === "expanded" && draw.flag()) continue;
    if (layout === "stepped" && draw.flag()) span *= 2;
    strides[dim] = layout === "negative" && draw.flag() ? -span : span;
    span *= max(shape[dim], 1);
  }
  return strides;
}

/** An operand as a plain array, with what `toTensor` needs to lay it out. */
function instantiate(draw, operand, { dtype, layouts = LAYOUTS, special = false }) {
  const { shape, whole } = operand;
  const layout = draw.flag() ? draw.oneOf(layouts) : "dense";
  const strides = stridesFor(draw, shape, layout);
  const nextValue = valueMaker(operand, dtype, special, randomStream(draw.int(0, 1e6)));
  const store = STORE[dtype];
  const storedShape = shape.map((size, dim) => (strides[dim] === 0 ? 1 : size));
  const stored = generate(storedShape, () => store(nextValue()));
  const { data } = layout === "expanded" ? build(shape, (where) => at(stored, where)) : stored;
  const margin = layout === "dense" ? 0 : draw.int(1, 3);
  return { shape, data, dtype, whole, layout, strides, margin, shared: draw.flag() };
}

/** Where each element lies in its buffer, in row-major order. */
function placesOf(shape, strides, offset) {
  return shape.reduce((starts, size, dim) => {
    const places = new Int32Array(starts.length * size);
    for (let i = 0; i < starts.length; i++)
      for (let j = 0; j < size; j++) places[i * size + j] = starts[i] + j * strides[dim];
    return places;
  }, Int32Array.of(offset));
}

function toTensor({ shape, data, dtype, strides, margin = 0, shared }, options) {
  if (!strides) return new Tensor(new Float64Array(data), { shape, dtype, ...options });
  const reaches = shape.map((size, dim) => max(size - 1, 0) * strides[dim]);
  const offset = reaches.reduce((total, reach) => total + max(-reach, 0), margin);
  const length = reaches.reduce((total, reach) => total + abs(reach), 1 + 2 * margin);
  const buffer = new (shared ? TypedArray[dtype] : Float64Array)(length).fill(POISON);
  const places = placesOf(shape, strides, offset);
  for (let i = 0; i < places.length; i++) buffer[places[i]] = data[i];
  return new Tensor(buffer, { shape, strides, offset, dtype, ...options });
}

/** A number or nested arrays, as a script would write the operand. */
function toNested({ shape: [size, ...rest], data }) {
  if (size === undefined) return data[0];
  const step = product(rest);
  const rowAt = (i) => ({ shape: rest, data: data.slice(i * step, (i + 1) * step) });
  return range(size).map((i) => toNested(rowAt(i)));
}

/** The operands among a call's arguments, which may be in lists. */
const operandsOf = (args) => args.flat().filter((arg) => arg instanceof Operand);

/** The arguments, with the operands replaced in order. */
function substitute(args, replacements) {
  let used = 0;
  const replace = (arg) => {
    if (arg instanceof Operand) return replacements[used++];
    return Array.isArray(arg) ? arg.map(replace) : arg;
  };
  return args.map(replace);
}

module.exports = { LAYOUTS, MASK, instantiate, operandsOf, substitute, tensor, toNested, toTensor };
