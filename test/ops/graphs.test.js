"use strict";
// Random graphs in which results are used many times, so that gradients meet in every order.

const { Tensor, tidy } = require("../../lib");
const { assertClose, randomStream, valuesOf } = require("../support/values");
const { range, sum } = require("./arrays");
const { forAll } = require("./draw");

const STEP = 1e-6;
const SIDE = 3;
const firstRow = (x) => x.index(0);

/** Each takes two square matrices, and gives another of about the same magnitude. */
const OPS = [
  (a, b) => a.add(b),
  (a, b) => a.sub(firstRow(b)),
  (a, b) => a.tanh().mul(b),
  (a, b) => a.mm(b).sin(),
  (a, b) => a.linear(b, firstRow(a)).cos(),
  (a, b) => a.cat(b).slice([[1, 6, 2]]),
  (a, b) => a.stack([b, a], 1).mean(1),
  (a, b) => a.layerNorm([SIDE], firstRow(b), firstRow(a), 0.5),
  (a, b) => a.scaledDotProductAttention(b, a, undefined, 0, true),
  (a) => a.t(),
  (a) => a.clone(),
  (a) => a.index([2, 0, 2]),
  (a) => a.softmax(0),
  (a) => a.sum(1, true).expand([SIDE, SIDE]),
  (a) => a.slice([[1], [1]]).pad([0, 1, 1, 0]),
  (a) =>
    a
      .flatten()
      .unfold(0, SIDE, 2)
      .slice([[0, SIDE]]),
];

/** Reading gradFn makes the pass go through the script at that tensor. */
const WATCHERS = [() => {}, () => {}, (tensor) => tensor.gradFn, (tensor) => tensor.value];

function drawSteps(draw, watchers) {
  return range(draw.int(1, 10)).map((i) => ({
    op: draw.oneOf(OPS),
    a: draw.int(0, i + 1),
    b: draw.int(0, i + 1),
    watch: draw.oneOf(watchers),
  }));
}

function drawMatrices(draw) {
  const next = randomStream(draw.int(0, 1e6));
  return range(2).map(() => range(SIDE * SIDE).map(() => next() - 0.5));
}

function evaluate(steps, values) {
  const options = { shape: [SIDE, SIDE], dtype: "float64", requiresGrad: true };
  const nodes = values.map((it) => new Tensor(it, options));
  for (const { op, a, b, watch } of steps) {
    nodes.push(op(nodes[a], nodes[b]));
    watch(nodes.at(-1));
  }
  const loss = nodes
    .reduce((total, node) => total.add(node))
    .sin()
    .sum();
  return { nodes, loss };
}

afterEach(() => (Tensor.createGraph = false));

test("gradients in random graphs match differences, and agree with and without createGraph", () => {
  forAll("graphs", 300, (draw) => {
    const steps = drawSteps(draw, WATCHERS);
    const [values, direction] = range(2).map(() => drawMatrices(draw));

    const [fused, composed] = [false, true].map((createGraph) => {
      Tensor.createGraph = createGraph;
      const { nodes, loss } = evaluate(steps, values);
      loss.backward();
      return nodes.map((node) => valuesOf(node.grad));
    });
    fused.forEach((got, i) => assertClose(`gradient ${i}`, got, composed[i]));

    const [ahead, behind] = [STEP, -STEP].map((step) => {
      const moved = values.map((list, i) => list.map((value, j) => value + step * direction[i][j]));
      return evaluate(steps, moved).loss.val();
    });
    const slope = sum(direction.flatMap((list, i) => list.map((it, j) => it * fused[i][j])));
    assertClose("the slope", [slope], [(ahead - behind) / (2 * STEP)], "float64", 1e-5);
  });
});

test("first and second derivatives have the same bits whichever results were collected", () => {
  forAll("collected graphs", 300, (draw) => {
    const [steps, values] = [drawSteps(draw, [() => {}]), drawMatrices(draw)];
    const createGraph = draw.flag();
    const derivatives = (within, isHeld) => {
      const { nodes, loss } = within(() => {
        const graph = evaluate(steps, values);
        return { ...graph, nodes: graph.nodes.filter((_, i) => i < 2 || isHeld()) };
      });
      const gradients = () => nodes.slice(0, 2).map((leaf) => leaf.grad);
      Tensor.createGraph = createGraph;
      loss.backward();
      Tensor.createGraph = false;
      const first = gradients();
      if (createGraph) first[0].mul(first[1]).sum().backward();
      return [...first, ...gradients()].map((gradient) => gradient && valuesOf(gradient));
    };
    expect(derivatives(tidy, draw.flag)).toEqual(
      derivatives(
        (make) => make(),
        () => true,
      ),
    );
  });
});
