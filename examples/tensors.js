"use strict";

// Making tensors, looking at them through views, and computing with them.

const { Tensor } = require("catniff-native");

/**
 * @param {string} label
 * @param {Tensor} tensor
 */
function show(label, tensor) {
  console.log(`${label}: ${JSON.stringify(tensor.val())}`);
}

// Rainfall in millimetres: a row for each of two towns, a column for each of three days.
const rain = new Tensor([
  [2, 0, 7],
  [4, 6, 5],
]);
console.log(`shape: ${rain.shape.join("x")}, dtype: ${rain.dtype}`);

// Views read the same storage in another order, and copy nothing.
show("by day", rain.t());
show("last two days", rain.slice([[], [1, 3]]));

// A reduction that keeps its dimension broadcasts back against the original.
show("total by town", rain.sum(1));
show("above the town's mean", rain.sub(rain.mean(1, true)));
show("wettest day", rain.argmax(1));

// A millimetre on a square metre is a litre.
const roofAreas = new Tensor([100, 10]);
show("litres by day", roofAreas.matmul(rain));

// A typed array of the tensor's dtype is shared, so one buffer can carry batch after batch.
const readings = new Int32Array([1, 2, 3]);
const gauge = new Tensor(readings, { dtype: "int32" });
readings[0] = 10;
show("sum after writing to the array", gauge.sum());
