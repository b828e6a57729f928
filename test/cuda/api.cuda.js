"use strict";

const { Optim, Tensor, cuda } = require("catniff-native");
const { inChild } = require("./child");

const onDevice = (values, options) => new Tensor(values, options).to("cuda");

function expectError(action, code, message) {
  expect(action).toThrow(
    expect.objectContaining({
      code: `ERR_CATNIFF_${code}`,
      message: expect.stringMatching(message),
    }),
  );
}

afterEach(() => {
  // Whatever a test did, the device must still work.
  expect(onDevice([1, 2]).mul(2).val()).toEqual([2, 4]);
});

describe("devices", () => {
  test("the default one is called cuda", () => {
    expect(cuda.isAvailable()).toBe(true);
    expect(new Tensor([1]).to("cuda:0").device).toBe("cuda");
    expect(Tensor.zeros([2], { device: "cuda" }).device).toBe("cuda");
    expect(/not a GPU/.test(cuda.deviceName())).toBe(cuda.isEmulated());
  });

  test("one past the last is refused", () => {
    const name = `cuda:${cuda.deviceCount()}`;
    expectError(() => new Tensor([1]).to(name), "DEVICE", name);
  });

  test("operands on different devices are refused", () => {
    expectError(() => onDevice([1]).add(new Tensor([1])), "DEVICE", /different devices/);
    expectError(() => new Tensor([[1]]).matmul(onDevice([[1]])), "DEVICE", /different devices/);
  });

  (cuda.deviceCount() > 1 ? test : test.skip)("two work in turn, and pass gradients", () => {
    const x = Tensor.full([2, 2], 3, { device: "cuda", requiresGrad: true });
    const moved = x.square().to("cuda:1");
    expect(moved.device).toBe("cuda:1");
    expectError(() => moved.add(x), "DEVICE", /cuda:1/);
    const [second, first] = [moved.matmul(moved).sum(), x.matmul(x).sum()];
    second.backward();
    expect([second.val(), first.val()]).toEqual([648, 72]);
    expect([x.grad.device, x.grad.flatten().val()]).toEqual(["cuda", [216, 216, 216, 216]]);
  });

  test("each worker has its own instance", () => {
    const results = inChild({}, ({ Tensor }) => {
      const { once } = require("node:events");
      const { Worker } = require("node:worker_threads");
      const script = `
        const { parentPort, workerData } = require("node:worker_threads");
        const { Tensor } = require(${JSON.stringify(require.resolve("catniff-native"))});
        const x = Tensor.full([8, 8], workerData, { device: "cuda" });
        let total = 0;
        for (let i = 0; i < 50; i++) total += x.matmul(x).mean().val();
        parentPort.postMessage(total);`;
      const totals = [1, 2, 3].map(async (workerData) => {
        const worker = new Worker(script, { eval: true, workerData });
        const [[total]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
        return total;
      });
      const afterThem = () => Tensor.ones([5], { device: "cuda" }).sum().val();
      return Promise.all(totals).then((values) => [...values, afterThem()]);
    });
    expect(results).toEqual([400, 1600, 3600, 5]);
  });
});

describe("transfers", () => {
  test.each([
    ["cpu", "cuda"],
    ["cuda", "cpu"],
  ])("from %s to %s are differentiable", (from, to) => {
    const x = new Tensor([1, 2], { device: from, requiresGrad: true });
    x.to(to).square().sum().backward();
    expect([x.grad.device, x.grad.val()]).toEqual([from, [2, 4]]);
  });

  test("take the values as they are when called", () => {
    const source = new Tensor([1, 2]);
    const values = source.value;
    const moved = source.to("cuda");
    values.fill(9);
    expect(moved.val()).toEqual([1, 2]);
  });

  test.each(["", "no-pinning"])("of many pages keep their values, with the fault %j", (fault) => {
    const mismatches = inChild({ CATNIFF_EMULATED_FAULT: fault }, ({ Tensor }) => {
      const values = new Int32Array(3_000_001).map((_, i) => i);
      const moved = [7, values.length, 1, 1_500_000].map((length, turn) => {
        values[0] = turn;
        return new Tensor(values.subarray(0, length), { dtype: "int32" }).to("cuda");
      });
      return moved.map((x, turn) => x.to("cpu").value.findIndex((it, i) => it !== (i || turn)));
    });
    expect(mismatches).toEqual([-1, -1, -1, -1]);
  });

  test("a write to .value takes effect or throws", () => {
    const x = onDevice([1, 2]);
    expect(() => (x.value[0] = 5)).toThrow(/to\("cpu"\)/);
    const sneaky = [
      (v) => v.fill(5),
      (v) => (v.subarray(1)[0] = 5),
      (v) => v.forEach((_, i, all) => (all[i] = 5)),
      (v) => v.buffer,
    ];
    for (const write of sneaky) expect(() => write(x.value)).toThrow(/read-only/);
    expect([...x.value]).toEqual(x.val());
    x.value = new Float32Array([3, 4]);
    expect([x.device, x.val()]).toEqual(["cuda", [3, 4]]);
  });
});

describe("a bad index", () => {
  const table = () => onDevice([10, 20, 30]);

  test("from the host is refused at once", () => {
    expectError(() => table().index(new Tensor([3])), "INDEX", /index 3 .* size 3/);
  });

  test("on the device keeps an optimizer from learning from it", () => {
    const weights = table().withGrad(true);
    const optimizer = new Optim.Adam([weights], { lr: 1 });
    weights
      .index(onDevice([2, 3]))
      .sum()
      .backward();
    optimizer.step();
    expectError(() => weights.val(), "INDEX", /index 3/);
    expect(weights.val()).toEqual([10, 20, 30]);
  });

  test.each([
    [3, /index 3 is out of range .* size 3/],
    [-4, /index -4 is out of range/],
    [0.5, /index 0.5 is not a whole number/],
    [NaN, /index NaN/],
  ])("%p on the device is thrown once, at the next read", (index, message) => {
    const taken = table().index(onDevice([2, index]));
    expectError(() => taken.val(), "INDEX", message);
    expect(taken.val()).toEqual([30, 10]);
    expect(
      table()
        .index(onDevice([-1]))
        .val(),
    ).toEqual([30]);
  });

  test("is thrown by synchronize", () => {
    table().index(Tensor.full([5000], 7, { device: "cuda" }));
    expectError(() => cuda.synchronize(), "INDEX", /index 7/);
    cuda.synchronize();
  });
});

test.each([
  [
    [
      [1, 2],
      [3, -1],
    ],
    /weight 1 of row 1 is -1/,
  ],
  [[1, NaN, Infinity], /weight 1 of row 0 is NaN/],
  [
    [
      [1, 2],
      [0, 0],
    ],
    /row 1 sum to 0/,
  ],
])("multinomial refuses the weights %j", (weights, message) => {
  expectError(() => onDevice(weights).multinomial(1), "VALUE", message);
});

test("TF32 is off until it is allowed", () => {
  // TF32 would round this to 1.
  const x = Tensor.full([256, 256], 1 + 2 ** -13, { device: "cuda" });
  const excess = () =>
    x
      .matmul(Tensor.eye(256, 256, { device: "cuda" }))
      .max()
      .val() - 1;
  expect([cuda.allowTf32, excess()]).toEqual([false, 2 ** -13]);
  cuda.allowTf32 = true;
  try {
    // Real cuBLAS is free not to use it.
    expect(cuda.isEmulated() ? [0] : [0, 2 ** -13]).toContain(excess());
  } finally {
    cuda.allowTf32 = false;
  }
  expect(excess()).toBe(2 ** -13);
});
