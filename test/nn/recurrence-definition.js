"use strict";
// LSTM and GRU layers and cells, written out in plain ops, each beside the real thing.

const { Tensor, nn } = require("../../lib");

const GATES = { LSTM: "IFGO", GRU: "RZN" };

/** Each takes what the input and the hidden state add to the gates, and gives the next states. */
const STEPS = {
  LSTM(ofInput, ofHidden, [, cell]) {
    const [input, forget, candidate, output] = ofInput.map((it, i) => it.add(ofHidden[i]));
    const next = forget.sigmoid().mul(cell).add(input.sigmoid().mul(candidate.tanh()));
    return [output.sigmoid().mul(next.tanh()), next];
  },
  GRU(ofInput, ofHidden, [hidden]) {
    const [reset, update] = [0, 1].map((i) => ofInput[i].add(ofHidden[i]).sigmoid());
    const candidate = ofInput[2].add(reset.mul(ofHidden[2])).tanh();
    return [update.mul(hidden).add(update.neg().add(1).mul(candidate))];
  },
};

function cellByDefinition(kind, cell, x, states) {
  const [ofInput, ofHidden] = Object.entries({ I: x, H: states[0] }).map(([side, it]) =>
    Array.from(GATES[kind], (g) => it.linear(cell[`weight${side}${g}`], cell[`bias${side}${g}`])),
  );
  return STEPS[kind](ofInput, ofHidden, states);
}

function layerByDefinition(kind, layer, x, firsts) {
  const stack = ([first, ...others]) => first.stack(others);
  const sweeps = ["L0", "L0Reverse"].map((suffix, direction) => {
    const project = (it, side) =>
      it
        .linear(layer[`weight${side}${suffix}`], layer[`bias${side}${suffix}`])
        .chunk(GATES[kind].length, -1);
    const outputs = Array(x.shape[0]);
    let states = firsts.map((it) => it.index(direction));
    for (const step of direction ? [...outputs.keys()].reverse() : outputs.keys()) {
      states = STEPS[kind](project(x.index(step), "IH"), project(states[0], "HH"), states);
      outputs[step] = states[0];
    }
    return { output: stack(outputs), states };
  });
  const lasts = firsts.map((_, i) => stack(sweeps.map(({ states }) => states[i])));
  return [sweeps[0].output.cat(sweeps[1].output, 2), ...lasts];
}

/**
 * A bidirectional layer, or a cell if `steps` is 0. Both `actual` and `definition` are functions of
 * `points`: the input, the first states and the parameters.
 */
function recurrentCase(kind, [steps, batch, features, size], dtype, bias = true) {
  const layer = steps
    ? new nn[kind](features, size, { bidirectional: true, bias, dtype })
    : new nn[`${kind}Cell`](features, size, bias, "cpu", dtype);
  const keys = Object.keys(layer).filter((key) => layer[key] instanceof Tensor);
  const draw = (leading, last) =>
    Tensor.randn([...(steps ? [leading] : []), batch, last], { dtype });
  const count = kind === "LSTM" ? 2 : 1;
  const states = Array.from({ length: count }, () => draw(2, size));
  const using =
    (run) =>
    (x, ...rest) => {
      keys.forEach((key, i) => (layer[key] = rest[count + i]));
      return run(x, rest.slice(0, count));
    };
  // A cell takes three steps, so that its parameters' gradients have to add up.
  const looped = (step) => (x, first) =>
    Array.from({ length: steps ? 1 : 3 }).reduce((before) => [step(x, before)].flat(2), first);
  return {
    points: [draw(steps, features), ...states, ...keys.map((key) => layer[key].detach())],
    actual: using(
      looped((x, first) => layer.forward(x, ...(steps && count > 1 ? [first] : first))),
    ),
    definition: using(
      looped((x, first) => (steps ? layerByDefinition : cellByDefinition)(kind, layer, x, first)),
    ),
  };
}

/** A loss to which every element of every output matters in its own way. */
function lossOf(outputs) {
  return outputs.map((it, i) => it.add(i).square().sum()).reduce((sum, term) => sum.add(term));
}

module.exports = { cellByDefinition, lossOf, recurrentCase };
