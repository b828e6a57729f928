"use strict";
// What scripts written for catniff do with a tensor's memory and properties.

const { inspect } = require("node:util");

const { Optim, Tensor, nn } = require("../../lib");
const { failure } = require("../support/errors");

const tracked = (value) => new Tensor(value, { requiresGrad: true });

describe("typed arrays", () => {
  test("one array can be refilled for every batch", () => {
    const batch = new Float32Array(2);
    const x = new Tensor(batch);
    const w = tracked([1, 10]);
    for (const [values, total] of [
      [[1, 2], 21],
      [[3, 4], 43],
    ]) {
      batch.set(values);
      const loss = x.dot(w);
      loss.backward();
      expect([loss.val(), w.grad.val()]).toEqual([total, values]);
    }
  });

  test("results and gradients do not follow a later refill", () => {
    const batch = Float32Array.of(1, 2);
    const x = new Tensor(batch);
    const w = tracked([1, 1]);
    const results = [x.mul(1), x.add(0), x.clone(), x.sum([]), x.cat(Tensor.zeros([0]))];
    x.mul(w).sum().backward();
    batch.fill(9);
    for (const result of [...results, w.grad]) expect(result.val()).toEqual([1, 2]);
  });

  test("indices may be refilled before backward()", () => {
    const ids = Int32Array.of(0, 0);
    const table = tracked([5, 6]);
    const picked = table.index(new Tensor(ids, { dtype: "int32" }));
    ids.fill(1e6);
    picked.backward();
    expect(table.grad.val()).toEqual([2, 0]);
  });

  test.each([4, 12, 36])("a SharedArrayBuffer view at byte %i is shared", (byteOffset) => {
    const view = new Float32Array(new SharedArrayBuffer(8192), byteOffset, 40 * 40);
    const x = new Tensor(view, { shape: [40, 40] });
    view.set(Array.from(view, (_, i) => (i % 7) - 3));
    const copy = new Tensor([...view], { shape: [40, 40] });
    expect(x.value).toBe(view);
    for (const op of [(t) => t.exp(), (t) => t.mm(t.t()), (t) => t.softmax(), (t) => t.sum(0)]) {
      expect(op(x).val()).toEqual(op(copy).val());
    }
  });

  test("an array of another type is copied", () => {
    const doubles = Float64Array.of(1, 2);
    const x = new Tensor(doubles);
    doubles.fill(0);
    expect([x.dtype, x.val()]).toEqual(["float32", [1, 2]]);
  });
});

describe("value", () => {
  test.each([3, 100_000])("writes reach a result of %i elements and its views", (size) => {
    const x = Tensor.ones([size]).mul(2);
    const earlierView = x.slice([[1, 3]]);
    x.value[1] = 7;
    expect(x.value).toBe(x.value);
    expect(earlierView.val()).toEqual([7, 2]);
    expect(x.sum().val()).toBe(2 * size + 5);
  });

  test("is the whole storage, to be read through offset and strides", () => {
    const view = new Tensor([
      [1, 2, 3],
      [4, 5, 6],
    ])
      .slice([[], [1, 3]])
      .t();
    const { value, offset, strides } = view;
    expect(view.isContiguous()).toBe(false);
    expect(value[offset + strides[0] + strides[1]]).toBe(view.val()[1][1]);
  });

  test("writes to a gradient reach the optimizer", () => {
    const w = tracked([1, 1, 1]);
    w.sum().backward();
    w.grad.value[1] = 4;
    new Optim.SGD([w], { lr: 0.25 }).step();
    expect(w.val()).toEqual([0.75, 0, 0.75]);
  });

  test.each([
    ["add", (a, b) => a.add(b)],
    ["add, then reshape", (a, b) => a.add(b).reshape([2, 1])],
    ["add, then mul", (a, b) => a.add(b).mul(1)],
  ])("the gradients of the operands of %s can be scaled one by one", (_, combine) => {
    const [a, b] = [tracked([1, 2]), tracked([3, 4])];
    const result = combine(a, b);
    result.backward();
    for (const { grad } of [a, b]) grad.value.set(grad.value.map((it) => it * 0.5));
    expect([a.grad.val(), b.grad.val()]).toEqual([
      [0.5, 0.5],
      [0.5, 0.5],
    ]);
    expect(result.grad.sum().val()).toBe(2);
  });

  test("a leaf's gradient is dense, however it was computed", () => {
    const w = tracked([
      [1, 2, 3],
      [4, 5, 6],
    ]);
    w.t()
      .mul([
        [1, 2],
        [3, 4],
        [5, 6],
      ])
      .sum()
      .backward();
    expect([...w.grad.value]).toEqual([1, 3, 5, 2, 4, 6]);
  });

  test("a result's buffer can be transferred, after which only that tensor is unusable", () => {
    const x = new Tensor([1, 2]);
    const result = x.mul(3);
    const { buffer } = result.value;
    const moved = structuredClone(buffer, { transfer: [buffer] });
    expect(() => result.add(1)).toThrow(failure("DETACHED"));
    expect(x.mul(5).val()).toEqual([5, 10]);
    expect([...new Float32Array(moved)]).toEqual([3, 6]);
  });

  test.each([Float32Array, Float64Array, Array])(
    "can be assigned a %p, and follows it",
    (Class) => {
      const x = new Tensor([
        [1, 2],
        [3, 4],
      ]);
      const assigned = Class.of(5, 6, 7, 8);
      x.value = assigned;
      assigned[0] = 0;
      expect(x.value).toBe(assigned);
      expect(x.t().val()).toEqual([
        [0, 7],
        [6, 8],
      ]);
    },
  );

  test("an assigned array that is, or becomes, too short is refused", () => {
    const x = new Tensor([1, 2]);
    expect(() => (x.value = [1])).toThrow(failure("BOUNDS"));
    expect(x.val()).toEqual([1, 2]);
    x.value = [3, 4];
    x.value.pop();
    expect(() => x.sum()).toThrow(failure("BOUNDS"));
  });
});

describe("other properties", () => {
  test.each([
    ["shape", [1000]],
    ["strides", [1000]],
    ["offset", 1000],
    ["numel", 1000],
    ["dtype", "float64"],
  ])("%s cannot be changed", (name, value) => {
    const x = new Tensor([1, 2]);
    expect(() => (x[name] = value)).toThrow(failure("TYPE", name));
    expect(x.add(1).val()).toEqual([2, 3]);
  });

  test("shape and strides cannot be changed in place", () => {
    const x = new Tensor([1, 2]);
    expect(() => (x.shape[0] = 1000)).toThrow(TypeError);
    expect(() => (x.strides[0] = 1000)).toThrow(TypeError);
  });

  test("data is what val() returns", () => {
    expect(new Tensor([[1, 2]]).t().data).toEqual([[1], [2]]);
    expect(new Tensor(3).data).toBe(3);
  });

  test("replace() leaves earlier views with the old values", () => {
    const x = new Tensor([1, 2]);
    const view = x.detach();
    x.replace([3, 4]);
    expect([x.val(), view.val()]).toEqual([
      [3, 4],
      [1, 2],
    ]);
  });
});

describe("printing", () => {
  test("shows values, shape, dtype and device", () => {
    const text = inspect(new Tensor([1, -2], { dtype: "int8" }));
    expect(text).toBe("tensor([ 1, -2], shape: [2], dtype: int8, device: cpu)");
  });

  test.each([[[1000, 1000]], [Array(12).fill(3)], [[2 ** 40]]])("shortens shape %j", (shape) => {
    const text = inspect(new Tensor(1.5).expand(shape));
    expect(text).toMatch(/1\.5[^]*\.\.\./);
    expect(text.length).toBeLessThan(5000);
  });

  test("toString() shows every value", () => {
    expect(Tensor.arange(1000).toString().match(/\d+/g)).toHaveLength(1000);
  });

  test("JSON.stringify works on a model after backward()", () => {
    const model = new nn.Linear(2, 1);
    model.forward(Tensor.ones([2])).backward();
    const { weight } = JSON.parse(JSON.stringify(model));
    expect(weight).toMatchObject({ value: model.weight.val()[0], shape: [1, 2], dtype: "float32" });
  });
});

describe("state dicts", () => {
  const makeModel = () => ({ layers: [new nn.Linear(2, 1)], scale: tracked(5) });
  const SAVED = '{"layers.0.weight":[[0.5,-2]],"layers.0.bias":[0.25],"scale":0}';

  test("JSON in catniff's layout loads, and is written back the same", () => {
    const model = makeModel();
    nn.state.loadStateDict(model, JSON.parse(SAVED));
    expect(model.layers[0].forward(new Tensor([2, 1])).val()).toEqual([-0.75]);
    expect(model.scale.requiresGrad).toBe(true);
    expect(JSON.stringify(nn.state.getStateDict(model))).toBe(SAVED);
  });

  test.each([["1"], [null], [true], [{}]])("%j is refused, and nothing is loaded", (scale) => {
    const model = makeModel();
    const before = nn.state.getStateDict(model);
    const load = () => nn.state.loadStateDict(model, { ...JSON.parse(SAVED), scale });
    expect(load).toThrow(failure("TYPE", /"scale"/));
    expect(nn.state.getStateDict(model)).toEqual(before);
  });
});

describe("a fully masked attention row gives zeros and finite gradients", () => {
  afterEach(() => Object.assign(Tensor, { createGraph: false, training: false }));

  test.each([
    ["fused", {}, 0],
    ["with createGraph", { createGraph: true }, 0],
    ["with dropout", { training: true }, 0.5],
  ])("%s", (_, flags, dropout) => {
    Object.assign(Tensor, flags);
    const [query, key, value] = [1, 2, 3].map((it) =>
      tracked([
        [it, 1],
        [-1, it],
      ]),
    );
    const out = query.scaledDotProductAttention(
      key,
      value,
      [
        [1, 1],
        [0, 0],
      ],
      dropout,
    );
    out.backward();
    expect(out.abs().val()[0]).toEqual([0, 0]);
    const gradients = [query, key, value].flatMap(({ grad }) => grad.val().flat());
    expect(gradients.filter(Number.isFinite)).toHaveLength(12);
  });
});
