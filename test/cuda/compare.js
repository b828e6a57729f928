"use strict";
// Runs one computation on the CPU and on the device, and compares values and gradients.

const { Tensor, manualSeed } = require("catniff-native");

// Relative to the largest finite magnitude in the expected tensor, or to 1 if that is less.
const TOLERANCE = { float16: 4e-3, bfloat16: 3e-2, float32: 2e-5, float64: 1e-11 };

const isFloat = (dtype) => dtype in TOLERANCE;

function expectClose(label, actual, expected, { exact = false } = {}) {
  const describe = ({ shape, dtype }) => `${dtype} [${shape}]`;
  if (describe(actual) !== describe(expected)) {
    throw new Error(`${label} is ${describe(actual)}, but ${describe(expected)} on the CPU`);
  }
  const [got, want] = [actual, expected].map((x) => x.detach().to("cpu").clone().flatten().value);
  let scale = 1;
  for (const value of want) if (Number.isFinite(value)) scale = Math.max(scale, Math.abs(value));
  const allowed = exact ? 0 : (TOLERANCE[expected.dtype] ?? 0) * scale;
  for (let i = 0; i < want.length; i++) {
    if (Object.is(got[i], want[i]) || Math.abs(got[i] - want[i]) <= allowed) continue;
    throw new Error(`${label}[${i}] is ${got[i]}, but ${want[i]} on the CPU`);
  }
}

function evaluate(device, { shapes, run, range, grad = true }, dtype) {
  manualSeed(1);
  const [low, high] = range ?? (isFloat(dtype) ? [-2, 2] : [-100, 100]);
  const inputs = shapes.map((shape) => {
    const input = Tensor.uniform(shape, low, high, { dtype }).to(device);
    input.requiresGrad = grad && isFloat(dtype);
    return input;
  });
  const outputs = [run(...inputs, { device, dtype })].flat();
  // Random weights, since a plain sum would hide a gradient that is permuted.
  const terms = outputs
    .filter((output) => output.requiresGrad)
    .map((output) => {
      const weights = Tensor.uniform(output.shape, -1, 1, { dtype: output.dtype });
      return output.mul(weights.to(device)).sum();
    });
  if (terms.length > 0) terms.reduce((total, term) => total.add(term)).backward();
  return { outputs, grads: inputs.map((input) => input.grad) };
}

/** `run` gets one random tensor for each of `shapes`, and then `{ device, dtype }`. */
function compareDevices(sample, dtype) {
  const expected = evaluate("cpu", sample, dtype);
  const actual = evaluate("cuda", sample, dtype);
  for (const part of ["outputs", "grads"]) {
    expected[part].forEach((want, i) => {
      const got = actual[part][i];
      if (!want && !got) return;
      if (got?.device !== "cuda") throw new Error(`${part}[${i}] is not on the device`);
      expectClose(`${part}[${i}]`, got, want, sample);
    });
  }
}

module.exports = { compareDevices, expectClose };
