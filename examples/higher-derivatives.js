"use strict";

// Differentiating a gradient: derivatives of any order, and Newton's method.

const { Tensor } = require("catniff-native");

// backward() now records its own work, so each gradient has a graph to differentiate in turn.
Tensor.createGraph = true;

/**
 * @param {(x: Tensor) => Tensor} f
 * @param {number} at
 * @param {number} count
 * @returns {number[]} the first `count` derivatives
 */
function derivatives(f, at, count) {
  const x = new Tensor(at, { requiresGrad: true, dtype: "float64" });
  let latest = f(x);
  return Array.from({ length: count }, () => {
    latest.backward();
    latest = /** @type {Tensor} */ (x.grad);
    return Number(latest.val());
  });
}

console.log(`derivatives of x^5 at 2: ${derivatives((x) => x.pow(5), 2, 4).join(", ")}`);

// e^x - 2x is least where e^x = 2. Each Newton step about doubles the number of correct digits.
let estimate = 0;
for (let step = 1; step <= 5; step++) {
  const [slope, curvature] = derivatives((x) => x.exp().sub(x.mul(2)), estimate, 2);
  estimate -= slope / curvature;
  console.log(`Newton step ${step}: ${estimate.toFixed(10)}`);
}
console.log(`ln 2: ${Math.LN2.toFixed(10)}`);
