"use strict";

const { descendantsOf } = require("./tree");
const { namedTensors, tensorsByName } = require("./walk");

/** @type {typeof import("../types").nn.state} */
const state = {
  getParameters(model, visited = new WeakSet()) {
    return namedTensors("getParameters", model, "", visited).map(([, tensor]) => tensor);
  },

  moveParameters(model, device) {
    for (const [, tensor] of namedTensors("moveParameters", model)) tensor.to_(device);
    for (const { value, registration } of descendantsOf(model))
      if (registration?.persistent === false) value.to_(device);
  },

  getStateDict(model, prefix = "", visited = new WeakSet()) {
    const tensors = [...tensorsByName("getStateDict", model, prefix, visited)];
    return Object.fromEntries(tensors.map(([path, tensor]) => [path, tensor.val()]));
  },

  loadStateDict: (...args) => require("./load-state").loadStateDict(...args),
};

module.exports = { namedTensors, state };
