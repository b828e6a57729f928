"use strict";
// What must hold for every op. Each function checks one sample of one record.

const assert = require("node:assert/strict");

const { Optim, Tensor, autograd, compile, nn, setNumThreads, tidy } = require("../../lib");
const { DTYPES, FLOATS, promote } = require("../support/dtypes");
const { assertClose, randomStream, valuesOf } = require("../support/values");
const { generate, range, sum } = require("./arrays");
const { LAYOUTS, instantiate, operandsOf, substitute, toNested, toTensor } = require("./operands");

const STEP = 1e-6;
const DIFFERENCE_TOLERANCE = 2e-5;
const PROBES_PER_OPERAND = 4;

/** One call of an op, which can be made on tensors or on plain arrays. */
class Call {
  constructor(record, args) {
    Object.assign(this, { record, args, operands: operandsOf(args) });
  }

  /** Gives the operands values, runs `check` on them, and names them if it fails. */
  withArrays(draw, optionsFor, check) {
    const arrays = this.operands.map((operand, i) => instantiate(draw, operand, optionsFor(i)));
    try {
      check(arrays);
    } catch (error) {
      const labels = arrays.map((it) => `${it.dtype} [${it.shape}] strides [${it.strides}]`);
      const call = `${this.record.name} ${JSON.stringify(substitute(this.args, labels))}`;
      throw new Error(`${call}: ${error.message}`, { cause: error });
    }
  }

  /** Always a list, as some ops have several results. */
  run(tensors) {
    const { name, call = (self, ...rest) => self[name](...rest) } = this.record;
    return [call(...substitute(this.args, tensors))].flat();
  }

  reference(arrays) {
    return [this.record.reference(...substitute(this.args, arrays))].flat();
  }
}

function noise(shape, seed) {
  const next = randomStream(seed);
  return { ...generate(shape, () => Math.fround(2 * next() - 1)), dtype: "float64" };
}

/** A loss that weighs each element differently, and has curvature even where the op has none. */
function lossOf(results) {
  const terms = results.map((result, i) => {
    const weights = toTensor(noise([...result.shape], i), { dtype: result.dtype });
    return result.mul(weights).add(1).square().sum();
  });
  return terms.reduce((total, term) => total.add(term), new Tensor(0));
}

function referenceLoss(results) {
  const terms = results.map(({ shape, data }, i) => {
    const weights = noise(shape, i).data;
    return sum(data.map((value, position) => (value * weights[position] + 1) ** 2));
  });
  return sum(terms);
}

function leavesFor(arrays, options) {
  return arrays.map((array) => toTensor(array, { requiresGrad: !array.whole, ...options }));
}

/** The gradient of `root` for each leaf; zeros where none arrives. */
function gradientsOf(root, leaves, createGraph = false) {
  for (const leaf of leaves) leaf.grad = undefined;
  Tensor.createGraph = createGraph;
  try {
    root.backward();
  } finally {
    Tensor.createGraph = false;
  }
  return leaves.map((leaf) => {
    const gradient = leaf.grad ?? Tensor.zerosLike(leaf);
    assert.deepEqual([gradient.dtype, ...gradient.shape], [leaf.dtype, ...leaf.shape]);
    return gradient;
  });
}

function lossGradients(call, arrays, { createGraph, ...options } = {}) {
  const leaves = leavesFor(arrays, options);
  return gradientsOf(lossOf(call.run(leaves)), leaves, createGraph).map(valuesOf);
}

/** An expanded operand repeats its values, and some ops have no derivative at a tie. */
function smoothOptions({ kinksAtTies }, dtype) {
  return () => ({ dtype, layouts: LAYOUTS.filter((it) => !kinksAtTies || it !== "expanded") });
}

function compareResults(call, arrays, operands) {
  const results = call.run(operands);
  const expected = call.reference(arrays);
  assert.equal(results.length, expected.length);
  for (const [i, result] of results.entries()) {
    const { dtypeFor = (promoted) => promoted } = call.record;
    const promoted = promote(arrays.map((array) => array.dtype));
    const dtype = expected[i].resultDtype ?? dtypeFor(promoted, ...call.args.slice(1));
    assert.deepEqual([result.dtype, ...result.shape], [dtype, ...expected[i].shape]);
    const tolerance = call.record.exact ? 0 : undefined;
    assertClose("result", valuesOf(result), expected[i].data, dtype, tolerance);
  }
}

/** Values, shape and dtype match the reference, and the inputs are left as they were. */
function matchesReference(record, draw, args, dtypes = record.dtypes ?? DTYPES) {
  const call = new Call(record, args);
  const first = draw.oneOf(dtypes);
  const mixed = !record.oneDtype && draw.int(0, 2) === 2;
  const optionsFor = (i) => ({ dtype: mixed && i > 0 ? draw.oneOf(dtypes) : first });
  call.withArrays(draw, optionsFor, (arrays) => {
    const isPlain = (array, i) => i > 0 && !mixed && array.data.length > 0 && draw.int(0, 3) === 3;
    const operands = arrays.map((it, i) => (isPlain(it, i) ? toNested(it) : toTensor(it)));
    compareResults(call, arrays, operands);
    for (const [i, operand] of operands.entries()) {
      if (!(operand instanceof Tensor)) continue;
      assertClose(`input ${i}`, valuesOf(operand), arrays[i].data, "float64", 0);
    }
  });
}

/** The same, with NaN, infinities, zeros and ties among the values. */
function handlesSpecialValues(record, draw, args) {
  const call = new Call(record, args);
  const options = { dtype: draw.oneOf(FLOATS), special: true };
  call.withArrays(
    draw,
    () => options,
    (arrays) => {
      compareResults(
        call,
        arrays,
        arrays.map((array) => toTensor(array)),
      );
    },
  );
}

/** The gradient matches central differences of the reference. */
function hasFirstDerivative(record, draw, args) {
  const call = new Call(record, args);
  call.withArrays(draw, smoothOptions(record, "float64"), (arrays) => {
    const gradients = lossGradients(call, arrays);
    const roundingError = (4 * Number.EPSILON * referenceLoss(call.reference(arrays))) / STEP;
    for (const [i, array] of arrays.entries()) {
      if (array.whole || array.data.length === 0) continue;
      const lossAt = (position, step) => {
        const data = array.data.with(position, array.data[position] + step);
        return referenceLoss(call.reference(arrays.with(i, { ...array, data })));
      };
      const probes = range(PROBES_PER_OPERAND).map(() => draw.int(0, array.data.length - 1));
      assertClose(
        `gradient ${i} at [${probes}]`,
        probes.map((probe) => gradients[i][probe]),
        probes.map((probe) => (lossAt(probe, STEP) - lossAt(probe, -STEP)) / (2 * STEP)),
        "float64",
        DIFFERENCE_TOLERANCE + roundingError,
      );
    }
  });
}

/** The Hessian times a random direction matches central differences of the gradient. */
function hasSecondDerivative(record, draw, args) {
  const call = new Call(record, args);
  call.withArrays(draw, smoothOptions(record, "float64"), (arrays) => {
    const directions = arrays.map(({ shape }, i) => noise(shape, 100 + i));
    const leaves = leavesFor(arrays);
    const slope = gradientsOf(lossOf(call.run(leaves)), leaves, true)
      .map((gradient, i) => gradient.mul(toTensor(directions[i])).sum())
      .reduce((total, term) => total.add(term));
    const curvatures = gradientsOf(slope, leaves, draw.flag());

    const [ahead, behind] = [STEP, -STEP].map((step) => {
      const moved = arrays.map(({ shape, data, dtype, whole }, i) => {
        const shifted = data.map((value, position) => value + step * directions[i].data[position]);
        return { shape, dtype, whole, data: whole ? data : shifted };
      });
      return lossGradients(call, moved);
    });
    for (const [i, curvature] of curvatures.entries()) {
      const want = ahead[i].map((value, position) => (value - behind[i][position]) / (2 * STEP));
      assertClose(`curvature ${i}`, valuesOf(curvature), want, "float64", DIFFERENCE_TOLERANCE);
    }
  });
}

function dot(tensors, others) {
  return tensors.map((it, i) => it.mul(others[i]).sum()).reduce((total, term) => total.add(term));
}

/** The op as a function of some of its differentiable operands, with a direction for each. */
function restrict(call, arrays, draw) {
  const operands = arrays.map((array) => toTensor(array));
  const smooth = range(arrays.length).filter((i) => !arrays[i].whole);
  const moving = smooth.filter((i, position) => position === smooth.length - 1 || draw.flag());
  const chosen = draw.flag() ? moving : smooth.slice(0, 1);
  return {
    points: chosen.map((i) => operands[i]),
    directions: chosen.map((i) => toTensor(noise(arrays[i].shape, 200 + i))),
    run: (...inputs) => call.run(operands.map((it, i) => inputs[chosen.indexOf(i)] ?? it)),
  };
}

/** For any u and v, u times the tangent along v equals v times the gradient for u. */
function hasTangent(record, draw, args) {
  const call = new Call(record, args);
  const dtype = draw.oneOf(["float32", "float64", "float64"]);
  call.withArrays(draw, smoothOptions(record, dtype), (arrays) => {
    const { points, directions, run } = restrict(call, arrays, draw);
    const before = directions.map(valuesOf);
    const [results, tangents] = autograd.jvp(run, points, directions);
    assert.deepEqual(directions.map(valuesOf), before);
    for (const [i, { dtype, shape, requiresGrad }] of tangents.entries())
      assert.deepEqual([dtype, shape, requiresGrad], [results[i].dtype, results[i].shape, false]);
    const seeds = results.map(({ shape }, i) => toTensor(noise([...shape], i)));
    const [, gradients] = autograd.vjp(run, points, seeds);
    const [got, want] = [dot(tangents, seeds), dot(gradients, directions)].map(valuesOf);
    assertClose("tangent", got, want, "float64", dtype === "float32" ? 5e-4 : 1e-9);
  });
}

/** Each nesting of the two modes gives the same second derivative along a direction. */
function composesModes(record, draw, args) {
  const call = new Call(record, args);
  call.withArrays(draw, smoothOptions(record, "float64"), (arrays) => {
    const { points, directions, run } = restrict(call, arrays, draw);
    const loss = (...inputs) => lossOf(run(...inputs));
    const slope = (...inputs) => autograd.jvp(loss, inputs, directions)[1];
    const gradients = (...inputs) => autograd.vjp(loss, inputs)[1];
    const want = autograd.hvp(loss, points, directions)[1];
    const products = {
      "forward over reverse": autograd.jvp(gradients, points, directions)[1],
      "reverse over forward": autograd.vjp(slope, points)[1],
    };
    for (const [title, got] of Object.entries(products))
      assertClose(title, got.flatMap(valuesOf), want.flatMap(valuesOf), "float64", 1e-8);
    const twice = valuesOf(autograd.jvp(slope, points, directions)[1]);
    assertClose("forward twice", twice, valuesOf(dot(want, directions)), "float64", 1e-8);
  });
}

/** The fused first-order kernels agree with the rules that createGraph composes in float64. */
function fusedMatchesComposed(record, draw, args) {
  const call = new Call(record, args);
  const dtype = draw.oneOf(["float32", "float32", "float64"]);
  call.withArrays(draw, smoothOptions(record, dtype), (arrays) => {
    const fused = lossGradients(call, arrays);
    const composed = lossGradients(call, arrays, { dtype: "float64", createGraph: true });
    const tolerance = dtype === "float32" ? 5e-4 : 1e-9;
    fused.forEach((got, i) => assertClose(`gradient ${i}`, got, composed[i], dtype, tolerance));
  });
}

/** Inputs used several times get the sum, which the engine forms in place, of each use's gradient. */
function accumulatesGradients(record, draw, args) {
  const call = new Call(record, args);
  call.withArrays(draw, smoothOptions(record, "float64"), (arrays) => {
    const once = lossGradients(call, arrays);
    const leaves = leavesFor(arrays);
    const uses = [
      () => lossOf(call.run(leaves)),
      () => lossOf(call.run(leaves)).mul(2),
      () => lossOf(call.run(leaves)).mul(4),
      () => leaves.map((leaf) => leaf.sum()).reduce((total, term) => total.add(term)),
    ];
    const terms = draw.permutation(uses.length).map((i) => uses[i]());
    const root = terms.reduce((total, term) => total.add(term));
    for (const [i, gradient] of gradientsOf(root, leaves).entries()) {
      const want = once[i].map((value) => (arrays[i].whole ? 0 : 7 * value + 1));
      assertClose(`gradient ${i}`, valuesOf(gradient), want, "float64", 1e-9);
      assertClose(`input ${i}`, valuesOf(leaves[i]), arrays[i].data, "float64", 0);
    }
  });
}

function assertSameBits(cause, outputs, expected) {
  for (const [i, values] of outputs.entries()) {
    for (let at = 0; at < values.length; at++) {
      if (!Object.is(values[at], expected[i][at]))
        assert.fail(`output ${i} depends on ${cause} at ${at}`);
    }
  }
}

/** Calls `check` with a function that gives the op's results and gradients. */
function withStep(record, draw, args, check, device) {
  const call = new Call(record, args);
  const options = { dtype: draw.oneOf(["float32", "float32", "float64"]) };
  call.withArrays(
    draw,
    () => options,
    (arrays) => {
      const leaves = leavesFor(arrays, { device });
      check((through = (it) => it) => {
        const results = call.run(leaves.map(through)).map(through);
        const root = results.map((it) => it.sin().sum()).reduce((total, term) => total.add(term));
        return [...results, ...gradientsOf(root, leaves)];
      });
    },
  );
}

const elementsOf = (tensors) => tensors.map((it) => it.toTypedArray());

/** Results and gradients have the same bits at any thread count. */
function ignoresThreadCount(record, draw, args) {
  withStep(record, draw, args, (step) => {
    const [alone, ...shared] = [1, 2, 5].map((threads) => {
      setNumThreads(threads);
      return elementsOf(step());
    });
    for (const outputs of shared) assertSameBits("the thread count", outputs, alone);
  });
}

/** An element-wise op gives the same bits in a vector as in a loop's scalar tail. */
function ignoresPosition(record, draw, args) {
  const call = new Call(record, args);
  call.withArrays(
    draw,
    () => ({ dtype: "float32" }),
    (arrays) => {
      const [whole, short] = [64, 1].map((copies) => {
        const leaves = arrays.map(
          ({ data, whole }) =>
            new Tensor(Array(copies).fill(data[0] ?? 0.5), { requiresGrad: !whole }),
        );
        const results = call.run(leaves);
        const root = results.map((it) => it.square().sum()).reduce((a, b) => a.add(b));
        return elementsOf([...results, ...gradientsOf(root, leaves)]);
      });
      assertSameBits("its position", short, whole);
    },
  );
}

function ignoresCompilation(record, draw, args, device) {
  const check = (step) => {
    // With its operands and results as temporaries, the op is open to every pass.
    const plain = () => step((it) => it.clone());
    assertSameBits("compilation", elementsOf(compile(() => tidy(plain))()), elementsOf(plain()));
  };
  withStep(record, draw, args, check, device);
}

/**
 * A result that is still held gets a dense `.grad` of its own, where a collected one passes on a view,
 * or memory that may be overwritten. When results are collected varies, so the bits may not.
 */
function ignoresCollection(record, draw, args) {
  const call = new Call(record, args);
  const [dtype, createGraph, opComesFirst] = [
    draw.oneOf(FLOATS),
    draw.int(0, 2) === 2,
    draw.flag(),
  ];
  const asView = draw.oneOf([(it) => it.transpose(-2, -1), (it) => it.mean(-1)]);
  call.withArrays(draw, smoothOptions(record, dtype), (arrays) => {
    const [held, collected] = [(make) => make(), tidy].map((within) => {
      const leaves = leavesFor(arrays);
      const kept = [];
      const root = within(() => {
        const results = call.run(leaves);
        const otherUses = leaves.map((leaf) => leaf.add(1));
        kept.push(...results, ...otherUses);
        const uses = results.map((it) => (it.shape.length < 2 ? it : asView(it)));
        return lossOf(opComesFirst ? [...uses, ...otherUses] : [...otherUses, ...uses]);
      });
      const first = gradientsOf(root, leaves, createGraph);
      const second = createGraph ? gradientsOf(lossOf(first), leaves) : [];
      for (const result of kept) if (!leaves.includes(result)) result.dispose();
      return [...first, ...second].map((it) => it.clone().value);
    });
    assertSameBits("which results are held", collected, held);
  });
}

/** What a script may do to an operand or a result between the two passes. */
const DISTURBANCES = {
  "a write to .value": (tensor) => tensor.value.fill(77),
  "replace()": (tensor) => tensor.replace(Tensor.full(tensor.shape, 77, { dtype: "float32" })),
  "a write through a view": (tensor) => {
    if (!tensor.strides.includes(0)) nn.init.constant(tensor.detach(), 77);
  },
  "a write to a part"(tensor) {
    if (tensor.numel > 0) tensor.shape.reduce((it) => it.select(0, -1), tensor.detach()).fill_(77);
  },
  "an optimizer step"(tensor) {
    if (!tensor.requiresGrad) return;
    tensor.grad = Tensor.onesLike(tensor);
    new Optim.SGD([tensor], { lr: 77 }).step();
  },
};

/** First and second derivatives are those of the forward pass that ran. */
function ignoresLaterChanges(record, draw, args) {
  const call = new Call(record, args);
  const [cause, createGraph] = [draw.oneOf(Object.keys(DISTURBANCES)), draw.flag()];
  call.withArrays(draw, smoothOptions(record, "float32"), (arrays) => {
    const last = arrays.findLastIndex((array) => !array.whole);
    const tracks = arrays.map((array, i) => !array.whole && (i === last || draw.flag()));
    const [calm, disturbed] = [() => {}, DISTURBANCES[cause]].map((disturb) => {
      const operands = arrays.map((array, i) => toTensor(array, { requiresGrad: tracks[i] }));
      const leaves = operands.filter((it) => it.requiresGrad);
      const results = call.run(operands);
      const root = lossOf(results);
      for (const tensor of [...operands, ...results]) disturb(tensor);
      for (const tensor of [...operands, ...results])
        if (!leaves.includes(tensor)) tensor.dispose();
      const first = gradientsOf(root, leaves, createGraph);
      const second = createGraph && first.some((it) => it.requiresGrad);
      return [...first, ...(second ? gradientsOf(lossOf(first), leaves) : [])].flatMap(valuesOf);
    });
    assertClose(`the gradients after ${cause}`, disturbed, calm, "float32");
  });
}

module.exports = {
  accumulatesGradients,
  composesModes,
  fusedMatchesComposed,
  handlesSpecialValues,
  hasFirstDerivative,
  hasSecondDerivative,
  hasTangent,
  ignoresCollection,
  ignoresCompilation,
  ignoresLaterChanges,
  ignoresPosition,
  ignoresThreadCount,
  matchesReference,
};
