"use strict";
// Gradient clipping. It is all tensor ops, so on a GPU nothing waits for the norm.

const { noGrad } = require("../autograd/tracking");
const { flag } = require("../engine/checks");
const { onDevice } = require("../engine/devices");
const { failure, show } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { requireOptions } = require("../engine/options");
const { Tensor } = require("../tensor");
const { requireTensors } = require("./options");

/** @import { ClipGradNormOptions, dtype } from "../types" */
/** @typedef {import("../types").Tensor} Tensor */

/** PyTorch's guard against dividing by a norm of zero. */
const NORM_EPS = 1e-6;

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
 * The dtype that arithmetic on a tensor runs in. In float16 a square would overflow from 256 up.
 * @param {Tensor} tensor
 * @returns {dtype}
 */
function computeDtype({ dtype }) {
  return dtype === "float16" || dtype === "float32" ? "float32" : "float64";
}

/**
 * @param {Tensor[]} gradients At least one.
 * @param {number} order
 */
function totalNorm(gradients, order) {
  const parts = gradients.map((gradient) => {
    const wide = gradient.cast(computeDtype(gradient));
    if (order === Infinity) return wide.abs().max();
    return (order === 2 ? wide.square() : wide.abs().pow(order)).sum();
  });
  const total = parts
    .map((part) => onDevice(part, parts[0].device))
    .reduce((a, b) => (order === Infinity ? a.maximum(b) : a.add(b)));
  return order === Infinity ? total : total.pow(1 / order);
}

/**
 * Gives each gradient new values. It stays the same Tensor, which tidy() therefore leaves alone.
 * @param {Tensor[]} gradients
 * @param {(gradient: Tensor) => Tensor} change
 */
function rewrite(gradients, change) {
  for (const gradient of new Set(gradients))
    gradient.replace(change(gradient).cast(gradient.dtype));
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
  return noGrad(() => {
    const norm = totalNorm(gradients, normType);
    if (errorIfNonfinite && !Number.isFinite(norm.val())) {
      throw failure("VALUE", op, `the gradients' norm is ${norm.val()}, so they cannot be scaled.`);
    }
    const scale = norm.add(NORM_EPS).reciprocal().mul(maxNorm).minimum(1);
    rewrite(gradients, (gradient) =>
      gradient.mul(onDevice(scale, gradient.device).cast(computeDtype(gradient))),
    );
    return norm;
  });
}

/**
 * Limits every element of the gradients to the range from `-value` to `value`.
 * @param {Tensor | Iterable<Tensor>} params
 * @param {number} value
 */
function clipGradValue(params, value) {
  requireLimit("clipGradValue", "value", value);
  const gradients = gradientsOf("clipGradValue", params);
  noGrad(() => rewrite(gradients, (gradient) => gradient.clip(-value, value)));
}

module.exports = { clipGradNorm, clipGradValue };
