"use strict";

// A backend in plain JavaScript. This one is a debugging device: it computes on the CPU, and stops
// at the first op whose result holds a NaN instead of letting that spread to the loss.

const { Tensor } = require("catniff-native");

Tensor.backends.set("checked", {
  // Sees each tensor that is made on the device, including the results of ops.
  create(tensor) {
    if (tensor.value.some(Number.isNaN)) {
      throw new RangeError(`NaN in a tensor of shape [${tensor.shape}]`);
    }
  },

  // Answers tensor.to("checked").
  transfer(tensor) {
    return new Tensor(tensor.val(), { dtype: tensor.dtype, device: "checked" });
  },
});

const areas = new Tensor([4, 9, 16]);
const sides = areas.to("checked").sqrt();
console.log(`on ${sides.device}: ${sides.val()}`);

console.log(`on cpu, the mistake goes unnoticed: ${areas.sub(5).sqrt().sum().val()}`);
try {
  areas.to("checked").sub(5).sqrt().sum();
} catch (error) {
  console.log(`on checked, it is caught: ${/** @type {Error} */ (error).message}`);
}
