"use strict";

const main = require("../../lib");
const legacy = require("../../lib/compat/v0.4");
const { OPS } = require("../../lib/engine/ops");
const { inChild } = require("../support/child");
const { failure } = require("../support/errors");

describe.each([
  ["the main entry", main.Tensor, legacy.Tensor],
  ["v0.4", legacy.Tensor, main.Tensor],
])("on %s", (_, Tensor, OtherTensor) => {
  const onMock = (tensor) => new Tensor(tensor.val(), { device: "mock" });
  afterEach(() => Tensor.backends.delete("mock"));

  test("to() goes through the registry, also for the CPU", () => {
    const cpu = Tensor.backends.get("cpu");
    const x = new Tensor([1]);
    expect(x.to("cpu")).toBe(x);
    Tensor.backends.set("cpu", { transfer: () => "replaced" });
    const moved = x.to("cpu");
    Tensor.backends.set("cpu", cpu);
    expect(moved).toBe("replaced");
  });

  test("the registry is not shared with the other entry", () => {
    Tensor.backends.set("mock", { to: onMock });
    expect(() => new OtherTensor(1).to("mock")).toThrow(failure("DEVICE", /"mock"/));
  });

  describe("a backend with create() and transfer()", () => {
    let created;
    beforeEach(() => {
      created = new Set();
      Tensor.backends.set("mock", { create: (tensor) => created.add(tensor), transfer: onMock });
    });

    test("sees new tensors, moved tensors and results", () => {
      const moved = new Tensor([1, 2]).to("mock");
      const tensors = [
        moved,
        moved.exp(),
        Tensor.ones([2], { device: "mock" }),
        new Tensor(1).to_("mock"),
      ];
      for (const tensor of tensors)
        expect([tensor.device, created.has(tensor)]).toEqual(["mock", true]);
    });

    test("gives its tensors back to the CPU", () => {
      const back = new Tensor([1, 2]).to("mock").mul(2).to("cpu");
      expect([back.device, back.val()]).toEqual(["cpu", [2, 4]]);
    });

    test("keeps gradients on the device", () => {
      const x = new Tensor([1, 2], { device: "mock", requiresGrad: true });
      x.square().sum().backward();
      expect([x.grad.device, x.grad.val()]).toEqual(["mock", [2, 4]]);
    });
  });

  describe("a backend with to() and single ops", () => {
    let backend, x;
    beforeEach(() => {
      const answer = () => jest.fn(() => "the backend's");
      backend = { to: onMock, sub: answer(), sum: answer(), matmul: answer() };
      Tensor.backends.set("mock", backend);
      x = new Tensor([1, 2]).to("mock");
    });

    test("takes over the ops that it has, under any alias", () => {
      expect([x.sub(1), x.subtract(2), x.sum(0), x.matmul(x)]).toEqual(
        Array(4).fill("the backend's"),
      );
      expect(backend.sub.mock.calls.map(([self, other]) => [self === x, other])).toEqual([
        [true, 1],
        [true, 2],
      ]);
      expect(backend.sum.mock.calls[0].slice(1)).toEqual([0, false]);
      expect(backend.sum.mock.contexts[0]).toBe(backend);
    });

    test("leaves the other ops to the CPU", () => {
      expect(x.mul(3).val()).toEqual([3, 6]);
    });

    test("is not asked about tensors on the CPU", () => {
      expect(new Tensor([1, 2]).sub(1).val()).toEqual([0, 1]);
      expect(backend.sub).not.toHaveBeenCalled();
    });
  });
});

test("operands on two devices throw on the main entry", () => {
  main.Tensor.backends.set("other", { create() {} });
  const x = new main.Tensor([1], { device: "other" });
  expect(() => x.add(new main.Tensor([1]))).toThrow(failure("DEVICE", /other and cpu/));
  expect(() => x.handleOther(new main.Tensor([1]))).toThrow(failure("DEVICE"));
});

test("the left operand's device decides on v0.4", () => {
  legacy.Tensor.backends.set("other", { add: () => "the backend's" });
  const [there, here] = ["other", "cpu"].map((device) => new legacy.Tensor([1], { device }));
  expect(there.add(here)).toBe("the backend's");
  expect(here.add(there).val()).toEqual([2]);
});

test("a backend is offered exactly the ops that the table says, with the script's arguments", () => {
  const names = Object.keys(OPS).filter((name) => name in main.Tensor.prototype);
  const calls = new Map();
  const takesAll = names.map((name) => [name, (_, ...args) => void calls.set(name, args)]);
  main.Tensor.backends.set("greedy", { create() {}, ...Object.fromEntries(takesAll) });
  const x = new main.Tensor([[1]], { device: "greedy" });
  const offered = names.filter((name) => {
    calls.clear();
    try {
      return x[name](0, true) === undefined && String(calls.get(name)) === "0,true";
    } catch {
      // Few of the built-in ops can take these arguments.
      return calls.has(name);
    }
  });
  expect(offered).toEqual(names.filter((name) => OPS[name].backend));
  expect(offered).toEqual(expect.arrayContaining(["exp", "add", "clip", "sum", "softmax", "mm"]));
});

test("registering a backend replaces no method, and reaches one that was taken earlier", () => {
  const outcome = inChild(() => {
    const { Tensor } = require("catniff-native");
    const { add } = Tensor.prototype;
    Tensor.backends.set("mock", { create() {}, add: () => "the backend's" });
    return [Tensor.prototype.add === add, add.call(new Tensor([1], { device: "mock" }), 1)];
  });
  expect(outcome).toEqual([true, "the backend's"]);
});
