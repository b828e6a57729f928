"use strict";
// Functions that a tracer could get wrong. Each row makes one, which takes a [batch, 4] tensor.

const { Tensor, autograd, compile, nn, tidy } = require("../../lib");
const F = require("../../lib/functional");

const rowsOf = (x) => x.shape[0];
const steps = (x) => x.reshape([rowsOf(x), 2, 2]);

/** Puts a layer, made once, in a function. */
const using = (make, fn) => () => fn.bind(null, make());
const plain = (fn) => () => fn;

module.exports = {
  "its input, twice, and a constant": plain((x) => [x, x, Tensor.eye(2)]),
  "the batch size in shapes": plain((x) => ({
    merged: x.reshape([2 * rowsOf(x), 2]),
    expanded: new Tensor(Float32Array.of(1, 2)).expand([rowsOf(x), 2]).cat(x, 1),
    made: Tensor.ones([rowsOf(x) + 1, 4]).cat(x),
    like: Tensor.fullLike(x, 3).add(x.newZeros()),
    repeated: x.sum(0, true).repeat([rowsOf(x), 1]),
  })),
  "the batch size as a number": plain((x) => [
    x.sum().div(rowsOf(x)),
    x.mul(1 / rowsOf(x)),
    x.add(x.numel),
    x.gt(0).where(x, rowsOf(x)),
  ]),
  "the batch against itself": plain((x) => {
    const scores = x.matmul(x.t());
    const pairs = scores.maskedFill(Tensor.eye(rowsOf(x)), 0).reshape([rowsOf(x) ** 2]);
    return [
      pairs,
      scores.crossEntropy(Tensor.arange(rowsOf(x))),
      x.attention(x, x, { causal: true }),
    ];
  }),
  "slices of the batch": plain((x) => [
    x.slice([[0, 3]]).flatten(),
    x.slice([[0, rowsOf(x), 2]]),
    x.slice([[rowsOf(x) - 1]]),
    Tensor.arange(100).narrow(0, 1, rowsOf(x)),
  ]),
  "a last squeeze()": plain((x) => x.sum(1, true).squeeze()),
  "an op that gives its operand back at batch 1": plain((x) => x.t().contiguous().t().add(x)),
  "a constant that is cached on first use": () => {
    let mask;
    return (x) => x.mul((mask ??= Tensor.arange(4).sin()));
  },
  "a constant that JavaScript reads and fills": plain((x) => {
    const scale = Tensor.ones([4]);
    const before = x.mul(scale);
    scale.value[1] = Tensor.arange(5).sum().item();
    const between = x.mul(scale);
    scale.narrow(0, 2, 2).fill_(-1);
    return [before, between, x.mul(scale)];
  }),
  "writes through views": plain((x) => {
    const cache = Tensor.zeros([rowsOf(x), 3, 4]);
    const earlier = cache.transpose(1, 2);
    cache.select(1, 0).copy_(x);
    const halfway = cache.sum(1);
    cache.narrow(1, 1, 2).narrow(2, 0, 1).fill_(7);
    cache.select(1, 2).indexPut_([Tensor.arange(rowsOf(x)), x.argmax(1)], x.max(1), true);
    return [cache, earlier, halfway];
  }),
  "a write to its input": plain((x) => {
    x.select(1, 0).fill_(0);
    return x.exp();
  }),
  "replace()": plain((x) => {
    const state = Tensor.zerosLike(x);
    const before = state.add(x);
    state.replace(x.sin());
    return [before, state];
  }),
  "tidy(), dispose() and compile()": using(
    () => new nn.Linear(4, 3),
    (layer, x) => {
      const scale = Tensor.arange(3);
      const y = compile(() => tidy(() => layer.forward(x).mul(scale).tanh()))();
      scale.dispose();
      return y;
    },
  ),
  "a custom op": using(
    () => autograd.customOp({ forward: (x) => x.exp(), backward: (grad) => grad }),
    (op, x) => op(x),
  ),
  "the functional entry": plain((x) => [
    F.add(x, x.sin(), 2, 3),
    F.mul(x, 2, 3),
    F.div(x, x.exp(), 2),
    F.addMultiplyScalar(x, 2, 3),
    F.powerScalar(x, 3, 2),
    F.hardSigmoid(x, 0.2, 0.5),
    F.clipBackward(x, x.cos(), -1, 1),
    F.nanToNum(x.log().div(x.gt(1)), 5),
  ]),
  "what is not finite": plain((x) => {
    const odd = x.log().div(x.abs().gt(0.5));
    return [
      odd.argmax(1),
      odd.argmin(),
      odd.cast("int32"),
      odd.relu(),
      odd.softmax(),
      odd.argsort(1),
    ];
  }),
  "bfloat16 weights": using(
    () => Tensor.randn([3, 4]).cast("bfloat16"),
    (weight, x) => x.linear(weight),
  ),
  "the losses' options": plain((x) => {
    const [weight, classes] = [new Tensor([1, 2, 3, 4]), x.sin().argmax(1)];
    return [
      x.crossEntropy(classes, { weight, labelSmoothing: 0.1, ignoreIndex: 9 }),
      x.crossEntropy(x.cos().softmax(), { weight, labelSmoothing: 0.2 }),
      x.nllLoss(classes, { weight, ignoreIndex: 1, reduction: "sum" }),
      steps(x).crossEntropy(steps(x).sin().argmax(1), { weight: [2, 3], reduction: "none" }),
      x.binaryCrossEntropyWithLogits(x.cos().abs(), { weight, posWeight: weight.flip(0) }),
      x.logSoftmax().klDiv(x.cos().logSoftmax(), { logTarget: true, reduction: "batchmean" }),
    ];
  }),
  "a batch norm with running statistics": using(
    () => new nn.BatchNorm(4, { affine: false }),
    (norm, x) => norm.eval().forward(x),
  ),
  "stacked, two-way recurrent layers": using(
    () =>
      [nn.LSTM, nn.GRU].map(
        (Layer, i) =>
          new Layer(2, 3, { numLayers: 2, bidirectional: true, batchFirst: true, bias: i === 0 }),
      ),
    (layers, x) => layers.map((layer) => layer.forward(steps(x))),
  ),
  "recurrent cells": using(
    () => [new nn.RNNCell(4, 4), new nn.GRUCell(4, 4), new nn.LSTMCell(4, 4)],
    (cells, x) => [
      cells[0].forward(x, x.sin()),
      cells[1].forward(x, x.sin()),
      cells[2].forward(x, x.sin(), x.cos()),
    ],
  ),
  "multi-head attention": using(
    () => new nn.MultiheadAttention(2, 2),
    (layer, x) =>
      [true, false].map((weighs) =>
        layer.forward(steps(x), steps(x), steps(x), weighs, Tensor.eye(2)),
      ),
  ),
};
