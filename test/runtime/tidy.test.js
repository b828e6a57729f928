"use strict";
// How tidy() finds the gradients that it must spare.

const { Tensor, tidy } = require("../../lib");
const { findHandle } = require("../../lib/engine/handle");
const { native } = require("../../lib/engine/native");

const DISPOSED = /disposed/;

const leaf = () => Tensor.ones([2], { requiresGrad: true });

/** A tensor that an earlier tidy() has looked at. */
function seen(tensor) {
  tidy(() => {});
  return tensor;
}

test.each([0, 2000])("it looks at no bystander among %i", (count) => {
  const weight = leaf();
  const bystanders = Array.from({ length: count }, (_, i) => (i % 2 ? leaf() : weight.exp()));
  for (const tensor of bystanders) tensor.grad = Tensor.ones([2]);
  tidy(() => {});

  let visits = 0;
  for (const owner of bystanders)
    Object.defineProperty(findHandle(owner), "owner", { get: () => (visits++, owner) });
  const take = jest.spyOn(native, "takeNewOwners");
  for (let step = 0; step < 3; step++) tidy(() => weight.square().sum().backward());
  const listed = take.mock.calls.map(([list]) => list.length);
  take.mockRestore();
  expect({ visits, listed }).toEqual({ visits: 0, listed: [2, 2, 2] });
  expect(weight.grad.val()).toEqual([2, 2]);
});

describe.each([
  ["a new leaf", leaf],
  ["an old leaf", () => seen(leaf())],
  ["an old intermediate", () => seen(leaf().exp())],
  [
    "a tensor that was unfrozen late",
    () => Object.assign(seen(Tensor.ones([2])), { requiresGrad: true }),
  ],
  ["a sealed leaf", () => seen(Object.seal(leaf()))],
  ["a leaf behind a Proxy", () => new Proxy(seen(leaf()), {})],
])("the gradient of %s", (_, make) => {
  test("is spared each time that the script assigns it, and the one before is not", () => {
    const owner = make();
    for (const value of [3, 4]) {
      let replaced;
      tidy(() => {
        owner.grad = replaced = Tensor.zeros([2]);
        owner.grad = Tensor.full([2], value);
      });
      expect(owner.grad.val()).toEqual([value, value]);
      expect(() => replaced.val()).toThrow(DISPOSED);
    }
  });

  test.each([
    ["inside", (assign) => tidy(assign)],
    ["before", (assign) => (assign(), tidy(() => {}))],
  ])("is spared if assigned %s an inner tidy()", (_, run) => {
    const owner = make();
    tidy(() => {
      const gradient = Tensor.full([2], 5);
      run(() => void (owner.grad = gradient));
    });
    expect(owner.grad.val()).toEqual([5, 5]);
  });
});

test.each(["before", "after"])("`.grad` can be deleted %s a tidy() has seen it", (when) => {
  const weight = when === "after" ? seen(leaf()) : leaf();
  for (const value of [3, 4]) {
    expect(Object.keys(weight)).toEqual(["grad"]);
    delete weight.grad;
    expect([weight.grad, Object.keys(weight)]).toEqual([undefined, []]);
    seen(weight);
    tidy(() => void (weight.grad = Tensor.full([2], value)));
    expect(weight.grad.val()).toEqual([value, value]);
  }
});

test.each([
  ["disposed", (owner) => owner.dispose()],
  ["frozen", (owner) => void (owner.requiresGrad = false)],
])("the gradient of a tensor that was %s meanwhile is not spared", (_, end) => {
  const weight = seen(leaf());
  tidy(() => {
    weight.sum().backward();
    end(weight);
  });
  expect(() => weight.grad.val()).toThrow(DISPOSED);
});
