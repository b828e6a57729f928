"use strict";
// Every call that must be refused: those in the ops' records, and those that make tensors.

const { Optim, Tensor, nn } = require("../../lib");
const records = require("../ops/records");

/** Ones that require a gradient, so that a failing op also has a graph to clean up. */
const ones = (...shape) => Tensor.ones(shape, { requiresGrad: true });
const viewOfFour = (layout) => new Tensor([1, 2, 3, 4], layout);

function detached(use) {
  const array = new Float32Array(4);
  const tensor = new Tensor(array, { requiresGrad: true });
  structuredClone(array.buffer, { transfer: [array.buffer] });
  return use({ array, tensor });
}

function shrunk() {
  const buffer = new ArrayBuffer(16, { maxByteLength: 16 });
  const tensor = new Tensor(new Float32Array(buffer));
  buffer.resize(4);
  return tensor;
}

function disposed() {
  const tensor = ones(2);
  tensor.dispose();
  return tensor;
}

function stepWith(gradient) {
  new Optim.SGD([Object.assign(ones(2), { grad: gradient })]).step();
}

/** By the op that the message must name. */
const OTHERS = {
  Tensor: [
    ["SHAPE", () => new Tensor([[1, 2], [3]]), /entry \[1\] .* list of 1/],
    ["SHAPE", () => new Tensor([1, [2]]), /entry \[1\]/],
    ["TYPE", () => new Tensor([1, "2"]), /"2"/],
    ["TYPE", () => new Tensor(null), /null/],
    ["TYPE", () => new Tensor([1], { dtype: "bool" }), /"bool"/],
    ["DEVICE", () => new Tensor([1], { device: "abacus" }), /"abacus"/],
    ["BOUNDS", () => viewOfFour({ shape: [5] }), /\[5\] .* 4 elements/],
    ["BOUNDS", () => viewOfFour({ shape: [2, 2], strides: [3, 1] }), /\[3, 1\]/],
    ["BOUNDS", () => viewOfFour({ shape: [2], strides: [-1] }), /\[-1\]/],
    [
      "BOUNDS",
      () => viewOfFour({ shape: [3, 3], strides: [2 ** 52, 2 ** 52] }),
      /4503599627370496/,
    ],
    ["BOUNDS", () => viewOfFour({ shape: [2], offset: 3 }), /offset 3/],
    ["BOUNDS", () => viewOfFour({ shape: [2], offset: -1 }), /offset -1/],
    ["VALUE", () => viewOfFour({ shape: [2], offset: 0.5 }), /0\.5/],
    ["SHAPE", () => viewOfFour({ shape: [2, 2], strides: [1] }), /\[1\] .* \[2, 2\]/],
    ["DETACHED", () => detached(({ array }) => new Tensor(array)), /detached/],
  ],
  zeros: [
    ["SIZE", () => Tensor.zeros([2, -1]), /\[2, -1\]/],
    ["VALUE", () => Tensor.zeros([1.5]), /1\.5/],
    ["VALUE", () => Tensor.zeros([NaN]), /NaN/],
    ["SIZE", () => Tensor.zeros([2 ** 40, 2 ** 40]), /1099511627776/],
    ["SIZE", () => Tensor.zeros(Array(17).fill(1)), /17/],
    ["MEMORY", () => Tensor.zeros([2 ** 47]), /140737488355328/],
  ],
  eye: [["SIZE", () => Tensor.eye(-1), /-1/]],
  arange: [["VALUE", () => Tensor.arange(0, 5, -1), /-1 .* 0 to 5/]],
  uniform: [["VALUE", () => Tensor.uniform([2], 0, Infinity), /Infinity/]],
  add: [
    [
      "MEMORY",
      () =>
        ones(1)
          .expand([2 ** 24, 1])
          .add(ones(1).expand([2 ** 23])),
      /\[16777216, 8388608\]/,
    ],
    ["DETACHED", () => detached(({ tensor }) => tensor.add(1)), /had 4 elements/],
    ["DISPOSED", () => disposed().add(1), /disposed/],
    ["DISPOSED", () => ones(2).add(disposed()), /disposed/],
  ],
  sum: [["DETACHED", () => shrunk().sum(), /4 elements and now has 1/]],
  val: [
    ["DETACHED", () => detached(({ tensor }) => tensor.val()), /had 4 elements/],
    [
      "MEMORY",
      () =>
        ones(1)
          .expand([2 ** 40])
          .val(),
      /1099511627776/,
    ],
  ],
  backward: [
    ["TYPE", () => ones(2).backward({ zero_grad: false }), /"zero_grad" .* zeroGrad/],
    ["TYPE", () => ones(2).backward({ zeroGrad: "false" }), /zeroGrad must be true or false/],
    ["TYPE", () => ones(2).backward(ones(2)), /Tensor/],
  ],
  value: [["BOUNDS", () => (ones(4).value = new Float32Array(2)), /\[4\] .* 2 elements/]],
  replace: [["SHAPE", () => ones(2).replace([1, 2, 3]), /\[3\] .* \[2\]/]],
  multinomial: [
    ["VALUE", () => new Tensor([1, NaN]).multinomial(1), /NaN/],
    ["VALUE", () => new Tensor([1, -1]).multinomial(1), /-1/],
    ["VALUE", () => new Tensor([0, 0]).multinomial(1), /sum to 0/],
    ["VALUE", () => new Tensor([1, 1]).multinomial(3), /3 samples from 2/],
  ],
  step: [["SHAPE", () => stepWith(ones(3)), /\[3\]/]],
  loadStateDict: [
    ["TYPE", () => nn.state.loadStateDict({ w: ones(2) }, { w: [1, "2"] }), /"w".*"2"/],
    ["TYPE", () => nn.state.loadStateDict({ w: ones(2) }, { w: [1, null] }), /"w".*null/],
    ["SHAPE", () => nn.state.loadStateDict({ w: ones(2) }, { w: [1] }), /\[1\].*\[2\]/],
  ],
};

const byOp = [...records.map(({ name, bad = [] }) => [name, bad]), ...Object.entries(OTHERS)];

module.exports = byOp.flatMap(([op, calls]) =>
  calls.map(([kind, call, mentions]) => ({ op, kind, mentions, run: () => call(ones) })),
);
