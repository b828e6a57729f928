"use strict";

const { loadStateDict } = require("./load-state");
const { namedTensors, tensorsByName } = require("./walk");

/** @type {typeof import("../types").nn.state} */
const state = {
  getParameters(model, visited = new WeakSet()) {
    return namedTensors("getParameters", model, "", visited).map(([, tensor]) => tensor);
  },

  moveParameters(model, device) {
    for (const [, tensor] of namedTensors("moveParameters", model)) tensor.to_(device);
  },

  getStateDict(model, prefix = "", visited = new WeakSet()) {
    const tensors = [...tensorsByName("getStateDict", model, prefix, visited)];
    return Object.fromEntries(tensors.map(([path, tensor]) => [path, tensor.val()]));
  },

  loadStateDict,
};

module.exports = { namedTensors, state };
