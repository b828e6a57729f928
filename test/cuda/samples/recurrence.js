"use strict";

const { nn } = require("catniff-native");
const { sample } = require("./common");

const STATES = { LSTM: 2, GRU: 1 };

/** The parameters are inputs of the sample, so that their gradients are compared too. */
function recurrentSample(name, layer, shapes, forward) {
  const keys = Object.keys(nn.state.getStateDict(layer));
  const run = (...inputs) => {
    keys.forEach((key, i) => (layer[key] = inputs[shapes.length + i]));
    return [forward(...inputs.slice(0, shapes.length))].flat(2);
  };
  const all = [...shapes, ...keys.map((key) => layer[key].shape)];
  return sample(name, all, run, { range: [-0.5, 0.5] });
}

function sequence(kind, [steps, batch, features, size], options = {}) {
  const layer = new nn[kind](features, size, options);
  const states = Array(STATES[kind]).fill([options.bidirectional ? 2 : 1, batch, size]);
  return recurrentSample(kind, layer, [[steps, batch, features], ...states], (x, ...first) =>
    layer.forward(x, kind === "LSTM" ? first : first[0]),
  );
}

function cell(kind, [batch, features, size]) {
  const layer = new nn[`${kind}Cell`](features, size);
  const shapes = [[batch, features], ...Array(STATES[kind]).fill([batch, size])];
  return recurrentSample(`${kind}Cell`, layer, shapes, (...inputs) => layer.forward(...inputs));
}

const samples = Object.keys(STATES).flatMap((kind) => [
  sequence(kind, [4, 9, 3, 33], { bidirectional: true }),
  sequence(kind, [1, 2, 5, 4]),
  sequence(kind, [3, 1, 1, 1], { bias: false }),
  cell(kind, [40, 4, 33]),
  cell(kind, [1, 16, 16]),
  cell(kind, [1, 3, 70]),
]);

module.exports = [{ commands: ["RECURRENCE", "RECURRENCE_BACKWARD"], samples }];
