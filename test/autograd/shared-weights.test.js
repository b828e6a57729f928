"use strict";
// The products for a weight that is used many times wait, and are summed several at a time.

const { Tensor, detectAnomaly, getNumThreads, manualSeed, setNumThreads } = require("../../lib");
const { assertClose, valuesOf } = require("../support/values");

const threads = getNumThreads();
beforeEach(() => manualSeed(1));
afterEach(() => setNumThreads(threads));

const total = (terms) => terms.reduce((sum, term) => sum.add(term));
const repeated = (count, rows) => Array(count).fill(rows);

describe.each([
  ["more rows than wait at once", repeated(20, 31), 64, 101],
  ["more uses than wait at once", repeated(70, 1), 5, 3],
  ["uses of all sizes", [3, 85, 86, 0, 200, 1, 85, 85, 85, 2], 17, 50],
  ["more columns than one block", repeated(4, 9), 300, 7],
  ["one input", repeated(4, 9), 1, 60],
  ["one output", repeated(4, 9), 40, 1],
])("with %s", (_, rowCounts, inputs, outputs) => {
  test.each(["float32", "float64", "float16"])("a %s weight gets every use's part", (dtype) => {
    const weight = Tensor.randn([outputs, inputs], { dtype, requiresGrad: true });
    const flipped = weight.detach().t().contiguous().withGrad(true);
    const [xs, seeds] = [inputs, outputs].map((width) =>
      rowCounts.map((rows) => Tensor.randn([rows, width], { dtype })),
    );
    const wide = (tensor) => tensor.cast("float64");
    const expected = total(xs.map((x, i) => wide(seeds[i]).t().matmul(wide(x)))).add(1);
    const gradientOf = (leaf, use) => {
      const terms = xs.map((x, i) => use(x).mul(seeds[i]).sum());
      terms.splice(2, 0, leaf.sum());
      total(terms).backward();
      return leaf.grad;
    };
    const [alone, shared] = [1, 3].map((count) => {
      setNumThreads(count);
      return valuesOf(gradientOf(weight, (x) => x.linear(weight)));
    });
    assertClose("by linear", alone, valuesOf(expected), dtype);
    expect(shared).toEqual(alone);
    const byMatmul = gradientOf(flipped, (x) => x.matmul(flipped)).t();
    assertClose("by matmul", valuesOf(byMatmul), valuesOf(expected), dtype);
  });
});

test("the bits do not depend on which results the script still holds", () => {
  const weight = Tensor.randn([16, 16], { requiresGrad: true });
  const xs = repeated(6, 8).map((rows) => Tensor.randn([rows, 16]));
  const [held, dropped] = [false, true].map((drops) => {
    const outputs = xs.map((x) => x.linear(weight));
    // A held result gets a dense copy of its part of this gradient, and a dropped one a view.
    const loss = outputs
      .reduce((joined, output) => joined.cat(output, 1))
      .sin()
      .sum();
    if (drops) for (const output of outputs) output.dispose();
    loss.backward();
    return valuesOf(weight.grad);
  });
  expect(dropped).toEqual(held);
});

describe("over three uses", () => {
  function threeUses(start = Tensor.ones([1, 2])) {
    const weight = Tensor.ones([2, 2], { requiresGrad: true });
    const x = Tensor.ones([1, 2]);
    const terms = [start, x, x].map((input) => input.linear(weight).sum());
    return { weight, x, firstTerm: terms[0], loss: total(terms) };
  }

  test("a gradFn that overwrites an operand afterwards changes nothing", () => {
    const { weight, x, firstTerm, loss } = threeUses();
    const values = x.value;
    const builtIn = firstTerm.gradFn;
    // The pass gets here after both uses of x, and before the weight.
    firstTerm.gradFn = () => {
      values.fill(100);
      builtIn();
    };
    loss.backward();
    expect(values[0]).toBe(100);
    expect(valuesOf(weight.grad)).toEqual([3, 3, 3, 3]);
  });

  test("detectAnomaly() still finds a NaN in the last product", () => {
    const { loss } = threeUses(new Tensor([[NaN, 1]]));
    expect(() => detectAnomaly(() => loss.backward())).toThrow(/derivative of linear/);
  });
});
