"use strict";

const { Tensor, TypedArray, autograd } = require("../../lib");
const { DTYPES } = require("../support/dtypes");
const { failure } = require("../support/errors");

const grid = (dtype) => Tensor.arange(6).reshape([2, 3]).cast(dtype);

describe.each(DTYPES)("%s", (dtype) => {
  test("item reads the one element of a view of any rank", () => {
    expect(
      grid(dtype)
        .slice([[1], [2]])
        .item(),
    ).toBe(5);
    expect(grid(dtype).sum().item()).toBe(15);
  });

  test("toTypedArray is row-major, whatever the layout", () => {
    const x = grid(dtype);
    const views = [x.t(), x.slice([[1]]), x.slice([[1], [1, 2]]).expand([2, 1]), x.slice([[2]])];
    const expected = [[0, 3, 1, 4, 2, 5], [3, 4, 5], [4, 4], []];
    expect(views.map((view) => view.toTypedArray())).toStrictEqual(
      expected.map((values) => TypedArray[dtype].from(values)),
    );
  });

  test("toTypedArray shares nothing, and sees writes to .value", () => {
    const x = grid(dtype);
    const before = x.toTypedArray();
    x.value[0] = 9;
    const after = x.toTypedArray();
    after[1] = 8;
    expect([before[0], after[0], x.val()[0]]).toEqual([0, 9, [9, 1, 2]]);
  });
});

test.each([[[2]], [[0]]])("item refuses shape %j", (shape) => {
  expect(() => Tensor.ones(shape).item()).toThrow(failure("SHAPE", `^item: .*\\[${shape}\\]`));
});

test.each(["item", "toTypedArray"])("%s refuses a disposed tensor", (name) => {
  const x = new Tensor([1]);
  x.dispose();
  expect(() => x[name]()).toThrow(failure("DISPOSED"));
});

test("toDtype gives the gradient in the source's dtype, and the tangent in the result's", () => {
  const x = new Tensor([1, 2], { dtype: "float16", requiresGrad: true });
  x.toDtype("float32").square().sum().backward();
  expect([x.grad.dtype, x.grad.val()]).toEqual(["float16", [2, 4]]);
  const [, tangent] = autograd.jvp((it) => it.toDtype("float64"), x, x.detach());
  expect([tangent.dtype, tangent.val()]).toEqual(["float64", [1, 2]]);
});

test("toDtype leaves the graph for an integer dtype, and does nothing for the same one", () => {
  const x = new Tensor([1.5], { requiresGrad: true });
  expect(x.toDtype("int32").requiresGrad).toBe(false);
  expect(x.toDtype("float32")).toBe(x);
});
