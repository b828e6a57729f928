"use strict";
// Rotary positions: each pair of a head's features turns by the position times a frequency.

const { Tensor } = require("..");
const { Settings } = require("./settings");

/** @import { Tensor as T } from "../types" */
/** @typedef {{ width: number, base: number, trained: number }} Plain `trained` counts positions. */
/** @typedef {{ frequencies: (length: number) => number[], amplitude?: number }} Scaling */

/**
 * Rounded as transformers' float32 is, since a far position magnifies the last bit.
 * @param {number} width
 * @param {number} base
 */
function frequenciesOf(width, base) {
  const period = (/** @type {number} */ i) => Math.fround(base ** Math.fround((2 * i) / width));
  return Array.from({ length: width / 2 }, (_, i) => 1 / period(i));
}

/**
 * Slows each frequency by its share of `factor`.
 * @param {Plain} plain
 * @param {number} factor
 * @param {(frequency: number, pair: number) => number} shareOf Counts from 0 to 1.
 * @returns {Scaling}
 */
function slowed({ width, base }, factor, shareOf) {
  const frequencies = frequenciesOf(width, base).map((frequency, pair) => {
    const share = Math.min(Math.max(shareOf(frequency, pair), 0), 1);
    return frequency * (1 - share + share / factor);
  });
  return { frequencies: () => frequencies };
}

/** @type {Record<string, (plain: Plain, rope: Settings) => Scaling>} */
const SCALINGS = {
  default: (plain) => slowed(plain, 1, () => 0),
  linear: (plain, rope) => slowed(plain, rope.positive("factor"), () => 1),
  dynamic({ width, base, trained }, rope) {
    const factor = rope.positive("factor");
    const stretch = (/** @type {number} */ length) =>
      (factor * Math.max(length / trained, 1) - (factor - 1)) ** (width / (width - 2));
    return { frequencies: (length) => frequenciesOf(width, base * stretch(length)) };
  },
  llama3(plain, rope) {
    const trained = rope.size("original_max_position_embeddings", plain.trained);
    const [low, high] = [rope.positive("low_freq_factor"), rope.positive("high_freq_factor")];
    const turns = (/** @type {number} */ frequency) => (frequency * trained) / (2 * Math.PI);
    return slowed(plain, rope.positive("factor"), (it) => (high - turns(it)) / (high - low));
  },
  yarn(plain, rope) {
    rope.requireOnly({ mscale: null, mscale_all_dim: null, truncate: true });
    const trained = rope.size("original_max_position_embeddings", plain.trained);
    const factor = rope.positive("factor");
    const pairThatTurns = (/** @type {number} */ times) =>
      (plain.width * Math.log(trained / (2 * Math.PI * times))) / (2 * Math.log(plain.base));
    const first = Math.max(Math.floor(pairThatTurns(rope.positive("beta_fast", 32))), 0);
    const last = Math.min(Math.ceil(pairThatTurns(rope.positive("beta_slow", 1))), plain.width - 1);
    return {
      ...slowed(plain, factor, (_, pair) => (pair - first) / (last - first || 0.001)),
      amplitude: rope.positive("attention_factor", 1 + 0.1 * Math.log(Math.max(factor, 1))),
    };
  },
};

/**
 * Gives a function that prepares the rotation for some positions.
 * @param {Settings} settings
 * @param {number} width A head's.
 * @returns {(positions: T, length: number, like: T) => (heads: T) => T}
 */
function rotaryFrom(settings, width) {
  const { rope_theta, rope_scaling, rope_parameters, partial_rotary_factor } = settings.values;
  const given = rope_scaling ?? rope_parameters ?? {};
  // Older configs say "type", and keep the base outside.
  const values = { rope_theta, partial_rotary_factor, rope_type: given.type, ...given };
  const rope = new Settings(values, "config.json's rotary scaling");
  rope.requireOnly({ partial_rotary_factor: 1 });
  if (width % 2 !== 0) throw settings.refusal("head_dim", `makes heads of odd width ${width}`);
  const base = rope.positive("rope_theta", 10000);
  const plain = { width, base, trained: settings.size("max_position_embeddings", 2048) };
  const { frequencies, amplitude = 1 } = rope.choice("rope_type", SCALINGS, "default")(plain, rope);

  return (positions, length, { device, dtype }) => {
    // Feature i is paired with i + width / 2. The first of a pair takes the negative sine.
    const each = frequencies(length);
    const signed = new Tensor([...each.map((it) => -it), ...each], { device });
    const angles = positions.cast("float32").unsqueeze(1).unsqueeze(-1).mul(signed);
    const [cos, sin] = [angles.cos(), angles.sin()].map((it) => it.mul(amplitude).cast(dtype));
    return (heads) => heads.mul(cos).add(heads.roll(width / 2, -1).mul(sin));
  };
}

module.exports = { rotaryFrom };
