"use strict";

const { Optim, Tensor, nn, tidy } = require("../../lib");
const { failure } = require("../support/errors");

const { getParameters, getStateDict, loadStateDict } = nn.state;
const T = (values, dtype) => new Tensor(values, { dtype });
const NOTHING_LEFT = { missing: [], unexpected: [] };
const namesOf = (model) => Object.keys(getStateDict(model));
const pair = () => ({ a: T([1]), b: T([2]) });

function expectRefusal(model, saved, options, kind, message) {
  const before = getStateDict(model);
  expect(() => loadStateDict(model, saved, options)).toThrow(failure(kind, message));
  expect(getStateDict(model)).toEqual(before);
}

describe("Maps and Sets", () => {
  const makeModel = () => ({
    first: T(1),
    map: new Map([
      ["x.y", T(2)],
      [7, { w: T(3) }],
      ["7", { w: T(4) }],
      [{}, new Set([T(5)])],
    ]),
    last: T(6),
  });

  test("are walked in place, under names that are unique", () => {
    expect(Object.entries(getStateDict(makeModel()))).toEqual([
      ["first", 1],
      ["map.x.y", 2],
      ["map.7.w", 3],
      ["map.7.w#2", 4],
      ["map.3.0", 5],
      ["last", 6],
    ]);
  });

  test("load under those names", () => {
    const model = makeModel();
    const saved = new Map(namesOf(model).map((name, i) => [name, -i - 1]));
    expect(loadStateDict(model, saved)).toEqual(NOTHING_LEFT);
    expect(getParameters(model).map((it) => it.item())).toEqual([-1, -2, -3, -4, -5, -6]);
  });

  test("neither rename nor repeat what a property holds", () => {
    const fc = new nn.Linear(1, 1);
    const model = { index: new Map([["fc", fc]]), frozen: new Set([fc.bias]), fc };
    model.index.set("self", model.index);
    expect(namesOf(model)).toEqual(["fc.weight", "fc.bias"]);
  });

  test("of an optimizer are not the model's", () => {
    const model = { w: new Tensor([1], { requiresGrad: true }) };
    model.optimizer = new Optim.Adam([model.w]);
    const before = namesOf(model);
    model.w.backward();
    model.optimizer.step();
    expect(namesOf(model)).toEqual(before);
  });
});

test("two tensors with one path are refused, rather than one being lost", () => {
  const model = { "a.b": T(1), a: { b: T(2) } };
  expect(() => getStateDict(model)).toThrow(failure("VALUE", /two tensors .*"a.b"/));
});

describe("leftovers", () => {
  const SUBSET = [{ a: [5] }, { missing: ["b"], unexpected: [] }];
  const SUPERSET = [
    { a: [5], b: [2], c: "note" },
    { missing: [], unexpected: ["c"] },
  ];
  const BOTH = [
    { a: [5], c: [6] },
    { missing: ["b"], unexpected: ["c"] },
  ];

  test.each([
    [...SUBSET, {}],
    [...SUPERSET, {}],
    [...BOTH, { strict: false }],
  ])("%j loads and leaves %j, with %j", (saved, leftovers, options) => {
    const model = pair();
    expect(loadStateDict(model, saved, options)).toEqual(leftovers);
    expect(getStateDict(model)).toEqual({ a: [5], b: [2] });
  });

  test.each([
    [BOTH[0], {}, /missing .*"b"\n.*"c"/],
    [SUBSET[0], { strict: true }, /missing .*"b"/],
    [SUPERSET[0], { strict: true }, /not in the model: "c"/],
    [{ "net.a": [5], "net.b": [6] }, "nett", /"nett.a".*"net.a"/s],
    [{ A: [5], B: [6] }, {}, /"A"/],
  ])("%j is refused with %j", (saved, options, message) => {
    expectRefusal(pair(), saved, options, "VALUE", message);
  });

  test("a model that shows no tensor is refused, unless nothing is meant for it", () => {
    const [layer, saved] = [new nn.Dropout(), { "0.weight": [1] }];
    expectRefusal(layer, saved, "0", "VALUE", /shows no tensor/);
    expect(loadStateDict(layer, saved, { prefix: "1", strict: true })).toEqual(NOTHING_LEFT);
  });

  test("snake case does not run digits together", () => {
    expectRefusal({ conv11: T(1) }, { conv1_1: 2 }, {}, "VALUE", /conv1_1/);
  });

  test("a packed bias has no place in a layer without one", () => {
    const layer = new nn.GRUCell(1, 1, false);
    const saved = { weight_ih: [[1], [2], [3]], weight_hh: [[4], [5], [6]], bias_ih: [1, 2, 3] };
    expect(loadStateDict(layer, saved)).toEqual({ missing: [], unexpected: ["bias_ih"] });
  });
});

test.each([
  [{ "net.a": [5], "net.b": [6], "other.a": [7] }, "net"],
  [{ "net.a": [5], "net.b": [6] }, { prefix: "net." }],
  [{ "x.a": [5], "x.b": [6] }, { rename: (name) => name.slice(2) }],
  [{ "x.a": [5], "x.y": [6], z: [1, 2] }, { rename: { x: "", "x.y": "b", z: null } }],
  [
    { a: [6], b: [5] },
    {
      rename: new Map([
        ["a", "b"],
        ["b", "a"],
      ]),
    },
  ],
  [{ a: [5], y: [6] }, { rename: (name) => ({ y: "b" })[name] }],
  [
    { "net.x": [5], "net.y": [6] },
    { prefix: "net", rename: { "net.x": "net.a", "net.y": "b" } },
  ],
])("%j loads with %j", (saved, options) => {
  const model = pair();
  expect(loadStateDict(model, saved, options)).toEqual(NOTHING_LEFT);
  expect(getStateDict(model)).toEqual({ a: [5], b: [6] });
});

test.each([
  [{}, { Strict: true }, /"Strict" .* strict/],
  [{}, { strict: "false" }, /strict must be true or false/],
  [{}, false, /\{ prefix, strict, rename \}, not false/],
  [{}, { rename: "a" }, /rename/],
  [{ a: [5] }, { rename: () => 3 }, /gave 3 for "a"/],
  [Promise.resolve({}), {}, /promise/],
  [new Map([[1, [5]]]), {}, /keys/],
])("%j with %j is a TypeError", (saved, options, message) => {
  expectRefusal(pair(), saved, options, "TYPE", message);
});

describe("entries that land on one tensor", () => {
  const tied = (weight = T([1, 2])) => ({ input: { weight }, output: { weight } });

  test("may be left out but for one", () => {
    const model = tied();
    expect(loadStateDict(model, { "output.weight": [3, 4] }, { strict: true })).toEqual(
      NOTHING_LEFT,
    );
    expect(model.input.weight.val()).toEqual([3, 4]);
  });

  test("load if they agree", () => {
    const model = tied();
    loadStateDict(model, { "input.weight": [3, NaN], "output.weight": T([3, NaN]) });
    expect(model.input.weight.val()).toEqual([3, NaN]);
  });

  test.each([
    [tied(), { "input.weight": [3, 4], "output.weight": [3, 5] }],
    [new nn.BatchNorm(1), { runningMean: [1], running_mean: [2] }],
    [new nn.GRUCell(1, 1), { biasIZ: [0], bias_ih: [1, 2, 3] }],
  ])("are refused if they differ (%#)", (model, saved) => {
    expectRefusal(model, saved, { strict: false }, "VALUE", /".*" and ".*" differ/);
  });
});

describe("values", () => {
  test.each([
    ["a tensor", (array) => new Tensor(array)],
    ["a typed array", (array) => array],
    ["a stretched view", (array) => new Tensor(array).slice([[0, 1]]).expand([2])],
  ])("are copied out of %s", (_, entryOf) => {
    const [model, array] = [{ w: T([0, 0]) }, Float32Array.of(5, 5)];
    tidy(() => loadStateDict(model, { w: entryOf(array) }));
    array.fill(9);
    model.w.value[0] = 1;
    expect([model.w.val(), array[0]]).toEqual([[1, 5], 9]);
  });

  test("may come from the model itself, and bring no graph", () => {
    const [a, b] = [1, 2].map((value) => new Tensor([value], { requiresGrad: true }));
    loadStateDict({ a, b }, { a: b, b: a.mul(3) });
    expect([a.val(), b.val(), b.children, b.requiresGrad]).toEqual([[2], [3], [], true]);
  });

  test.each([
    ["uint8", 256],
    ["uint32", -1],
    ["int32", 2 ** 31],
    ["int32", 0.5],
    ["int16", NaN],
    ["float16", 70000],
    ["float32", 1e39],
  ])("that %s cannot hold are refused: %d", (dtype, value) => {
    const message = new RegExp(`"w".*element 1 .* ${dtype}`);
    for (const w of [[1, value], T([1, value], "float64")])
      expectRefusal({ first: T(0), w: T([0, 0], dtype) }, { first: 1, w }, {}, "VALUE", message);
  });

  test("that fit are converted", () => {
    const model = { ids: T([0], "int32"), half: T([0, 0], "float16"), none: Tensor.zeros([0, 3]) };
    loadStateDict(model, { ids: [2 ** 31 - 1], half: T([1 + 2 ** -13, -Infinity]), none: [] });
    expect(getStateDict(model)).toEqual({ ids: [2 ** 31 - 1], half: [1, -Infinity], none: [] });
  });

  test("of a packed entry must have the packed shape", () => {
    const layer = new nn.MultiheadAttention(2, 1);
    expectRefusal(layer, { in_proj_bias: [1, 2] }, {}, "SHAPE", /"in_proj_bias".*\[2\].*\[6\]/);
  });

  test("of num_batches_tracked set the count, unless the load fails", () => {
    const layer = new nn.BatchNorm(1);
    loadStateDict(layer, { num_batches_tracked: T(5, "int32") });
    expectRefusal(layer, { num_batches_tracked: 9, weight: [1, 2] }, {}, "SHAPE", /"weight"/);
    expectRefusal(layer, { num_batches_tracked: -1, weight: [3] }, {}, "VALUE", /count/);
    expect(layer.numBatchesTracked).toBe(5);
  });
});
