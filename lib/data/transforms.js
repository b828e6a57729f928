"use strict";
// Augmentation of a batch of images, [batch, channels, height, width], or of one image. Each image
// has its own random draw.

const { finiteNumber, numberInRange, positiveNumber, wholeNumber } = require("../engine/checks");
const { computeDtype, isFloat } = require("../engine/dtype");
const { failure, show, showShape } = require("../engine/errors");
const { handleOf } = require("../engine/handle");
const { requireOptions } = require("../engine/options");
const { Tensor } = require("../tensor");

/** @import { data, ImageSize, Tensor as T } from "../types" */

/**
 * @param {string} op
 * @param {ImageSize} size
 * @returns {number[]} The height and the width.
 */
function sizeFrom(op, size) {
  const sides = Array.isArray(size) ? [...size] : [size, size];
  if (sides.length !== 2)
    throw failure("VALUE", op, `size must be a number or [height, width], not ${show(size)}.`);
  return sides.map((side) => wholeNumber(op, "size", side, 1));
}

/**
 * @param {string} op
 * @param {T} images
 * @param {(batch: T) => T} transform
 */
function asBatch(op, images, transform) {
  const { shape } = handleOf(op, images).layout(op);
  if (shape.length === 4) return transform(images);
  if (shape.length === 3) return transform(images.unsqueeze(0)).squeeze(0);
  const wanted = "[batch, channels, height, width] or [channels, height, width]";
  throw failure("SHAPE", op, `images must have shape ${wanted}, not ${showShape(shape)}.`);
}

/**
 * How far a crop can move down, and across.
 * @param {string} op
 * @param {T} batch
 * @param {number[]} size
 */
function slackOf(op, batch, size) {
  const whole = batch.shape.slice(2);
  const slack = whole.map((side, dim) => side - size[dim]);
  if (slack.every((it) => it >= 0)) return slack;
  throw failure("SHAPE", op, `cannot cut ${showShape(size)} from images of ${showShape(whole)}.`);
}

/**
 * @param {T} batch
 * @param {number[]} rows The range of images.
 * @param {number[]} corner
 * @param {number[]} size
 */
function cut(batch, rows, corner, size) {
  return batch.slice([rows, [], ...corner.map((start, dim) => [start, start + size[dim]])]);
}

/** @type {typeof data.randomCrop} */
function randomCrop(images, size, options = {}) {
  const op = "randomCrop";
  const sides = sizeFrom(op, size);
  requireOptions(op, options, ["padding"]);
  const padding = wholeNumber(op, "padding", options.padding ?? 0, 0);
  return asBatch(op, images, (batch) => {
    const padded = padding > 0 ? batch.pad(new Array(4).fill(padding)) : batch;
    const [count] = batch.shape;
    const [tops, lefts] = slackOf(op, padded, sides).map(
      (slack) => /** @type {number[]} */ (Tensor.randint([count], 0, slack + 1).val()),
    );
    if (count === 0) return cut(padded, [], [0, 0], sides);
    const crops = tops.map((top, i) => cut(padded, [i, i + 1], [top, lefts[i]], sides).squeeze(0));
    return crops[0].stack(crops.slice(1));
  });
}

/** @type {typeof data.centerCrop} */
function centerCrop(images, size) {
  const op = "centerCrop";
  const sides = sizeFrom(op, size);
  // A half goes to the even side, as in torchvision.
  const middle = (/** @type {number} */ slack) => (slack >> 1) + Number(slack % 4 === 3);
  return asBatch(op, images, (batch) =>
    cut(batch, [], slackOf(op, batch, sides).map(middle), sides),
  );
}

/** @type {typeof data.randomFlip} */
function randomFlip(images, probability = 0.5) {
  const op = "randomFlip";
  numberInRange(op, "the probability", probability, 0, 1);
  return asBatch(op, images, (batch) => {
    const draws = Tensor.rand([batch.shape[0], 1, 1, 1], { device: batch.device });
    return draws
      .lt(probability)
      .cast(batch.dtype)
      .where(batch.flip([3]), batch);
  });
}

/** @type {typeof data.normalize} */
function normalize(images, mean, std) {
  const op = "normalize";
  return asBatch(op, images, (batch) => {
    const { dtype, device, shape } = batch;
    if (!isFloat(dtype))
      throw failure("TYPE", op, `images must be floats, not ${dtype}. For bytes, use div(255).`);
    /** @type {(name: string, given: unknown, check: typeof finiteNumber) => T} */
    const perChannel = (name, given, check) => {
      const values = Array.from(Array.isArray(given) ? given : [given], (x) => check(op, name, x));
      if (values.length !== 1 && values.length !== shape[1])
        throw failure("SHAPE", op, `${name} has ${values.length} values for ${shape[1]} channels.`);
      const options = { shape: [values.length, 1, 1], dtype: computeDtype(dtype), device };
      return new Tensor(values, options);
    };
    const centred = batch.sub(perChannel("mean", mean, finiteNumber));
    return centred.div(perChannel("std", std, positiveNumber)).cast(dtype);
  });
}

module.exports = { centerCrop, normalize, randomCrop, randomFlip, sizeFrom };
