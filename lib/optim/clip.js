"use strict";
// Gradient clipping. Each gradient stays the same Tensor, which tidy() therefore leaves alone.

const { finish } = require("../engine/call");
const { flag } = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { blankHandle, findHandle, inputOf } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { checked, native } = require("../engine/native");
const { requireOptions } = require("../engine/options");
const { Tensor } = require("../tensor");
const { requireTensors } = require("./options");

/** @import { ClipGradNormOptions } from "../types" */
/** @typedef {import("../types").Tensor} Tensor */

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 */
function requireLimit(op, name, value) {
  if (typeof value === "number" && value >= 0) return;
  const kind = typeof value === "number" ? "VALUE" : "TYPE";
  throw failure(kind, op, `${name} must be a number of at least 0, not ${show(value)}.`);
}

/**
 * The gradient of each distinct parameter that has one, averaged over the ranks.
 * @param {string} op
 * @param {any} params
 * @returns {Tensor[]}
 */
function gradientsOf(op, params) {
  const isSingle = findHandle(params) !== undefined;
  if (!isSingle && typeof params?.[Symbol.iterator] !== "function") {
    throw failure("TYPE", op, `params must be a Tensor or a list of them, not ${show(params)}.`);
  }
  const distinct = isSingle ? [params] : [...new Set(params)];
  requireTensors(op, distinct);
  hooks.beforeClip?.(distinct);
  const gradients = distinct.map((param) => param.grad).filter(Boolean);
  for (const gradient of gradients) {
    if (!findHandle(gradient))
      throw failure("TYPE", op, `a gradient must be a Tensor, not ${show(gradient)}.`);
  }
  return gradients.filter((gradient) => gradient.numel > 0);
}

/**
 * @param {string} op
 * @param {Tensor[]} gradients At least one.
 * @param {number} normType
 */
function jointNorm(op, gradients, normType) {
  const handles = gradients.map((gradient) => inputOf(op, gradient));
  const out = blankHandle(handles[0].flavor);
  const slots = handles.map((handle) => handle.slot);
  return finish(op, out, native.jointNorm(out, slots, normType), handles);
}

/**
 * @param {string} op
 * @param {Tensor[]} gradients
 * @param {number} limit On each element, unless their norm is given.
 * @param {Tensor} [norm]
 */
function clip(op, gradients, limit, norm) {
  const slots = [...new Set(gradients)].map((gradient) => inputOf(op, gradient).slot);
  checked(op, native.clipGradients(slots, limit, norm ? inputOf(op, norm).slot : 0));
}

/**
 * Scales the gradients down so that their joint norm is at most `maxNorm`.
 * @param {Tensor | Iterable<Tensor>} params
 * @param {number} maxNorm
 * @param {number | ClipGradNormOptions} [options] A number is the `normType`.
 * @returns {Tensor} The norm before clipping.
 */
function clipGradNorm(params, maxNorm, options = {}) {
  const op = "clipGradNorm";
  if (typeof options === "number") options = { normType: options };
  requireOptions(op, options, ["normType", "errorIfNonfinite"]);
  const { normType = 2 } = options;
  const errorIfNonfinite = flag(op, "errorIfNonfinite", options.errorIfNonfinite);
  requireLimit(op, "maxNorm", maxNorm);
  requireLimit(op, "normType", normType);
  if (normType === 0) throw failure("VALUE", op, "normType must be positive, not 0.");

  const gradients = gradientsOf(op, params);
  if (gradients.length === 0) return Tensor.zeros([]);
  const norm = jointNorm(op, gradients, normType);
  if (errorIfNonfinite && !Number.isFinite(norm.val())) {
    throw failure("VALUE", op, `the gradients' norm is ${norm.val()}, so they cannot be scaled.`);
  }
  clip(op, gradients, maxNorm, norm);
  return norm;
}

/**
 * Limits every element of the gradients to the range from `-value` to `value`.
 * @param {Tensor | Iterable<Tensor>} params
 * @param {number} value
 */
function clipGradValue(params, value) {
  requireLimit("clipGradValue", "value", value);
  clip("clipGradValue", gradientsOf("clipGradValue", params), value);
}

module.exports = { clipGradNorm, clipGradValue };
