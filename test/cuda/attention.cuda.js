"use strict";
// Which cores attention runs on. samples/attention.js has its shapes and options.

const { Tensor, autocast, cuda, manualSeed } = require("catniff-native");
const { commandsOf } = require("../support/commands");
const { runChild } = require("./child");
const { expectClose } = require("./compare");

const emulatedTest = cuda.isEmulated() ? test : test.skip;

function attendAndBack(device, dtype, depth = 16) {
  manualSeed(1);
  const leaves = [4, 2, 2].map((heads) =>
    Object.assign(Tensor.randn([heads, 70, depth], { dtype }).to(device), { requiresGrad: true }),
  );
  const result = leaves[0].attention(leaves[1], leaves[2], { causal: true });
  result.sin().sum().backward();
  return [result, ...leaves.map((leaf) => leaf.grad)];
}

const attentionsOf = (run) => commandsOf(run).filter(({ name }) => name.startsWith("ATTENTION"));
const pathsOf = (run) => attentionsOf(run).map(({ dtype, paths }) => [dtype, ...paths].join(" "));

emulatedTest.each([
  ["float16", 16, "float16 TENSOR_CORES"],
  ["bfloat16", 16, "bfloat16 TENSOR_CORES"],
  ["bfloat16", 12, "bfloat16 TENSOR_CORES STAGED"],
  ["float32", 16, "float32"],
])("%s heads of %d go both ways as %s", (dtype, depth, path) => {
  expect(pathsOf(() => attendAndBack("cuda", dtype, depth))).toEqual([path, path]);
});

emulatedTest("autocast puts float32 on tensor cores, and never float64", () => {
  const rounded = "float32 TENSOR_CORES STAGED";
  expect(pathsOf(() => autocast(() => attendAndBack("cuda", "float32")))).toEqual([
    rounded,
    rounded,
  ]);
  expect(pathsOf(() => autocast(() => attendAndBack("cuda", "float64")))).toEqual([
    "float64",
    "float64",
  ]);
});

test.each([12, 16, 136])("under autocast, heads of %d are as right as bfloat16", (depth) => {
  const expected = attendAndBack("cpu", "float32", depth);
  autocast(() => attendAndBack("cuda", "float32", depth)).forEach((actual, i) => {
    expect(actual.dtype).toBe("float32");
    expectClose(`result ${i}`, actual.cast("bfloat16"), expected[i].cast("bfloat16"));
  });
});

// The emulation reverses the order of blocks and warps at every other launch.
test.each(["float32", "float16"])("%s gives the same bits every time", (dtype) => {
  const first = attendAndBack("cuda", dtype);
  for (const shiftsOrder of [false, true]) {
    if (shiftsOrder) first[0].neg();
    attendAndBack("cuda", dtype).forEach((again, i) =>
      expectClose(`result ${i}`, again, first[i], { exact: true }),
    );
  }
});

/** Runs in a child. Gives the paths that two steps took, and their largest error. */
function attendTwice({ Tensor, manualSeed }) {
  const { pathsOf } = require("./test/support/commands");
  const step = (device) => {
    manualSeed(1);
    const x = Tensor.randn([70, 104], { dtype: "float16" }).to(device);
    x.requiresGrad = true;
    const y = x.attention(x, x, { scale: 0.01 });
    y.sin().sum().backward();
    return y.cat(x.grad, 0).detach().to("cpu");
  };
  const expected = step("cpu");
  const errors = [];
  const measure = () => errors.push(step("cuda").sub(expected).abs().max().item());
  return { paths: pathsOf(() => [measure(), measure()]), error: Math.max(...errors) };
}

emulatedTest.each([
  ["", true, []],
  ["old-gpu", false, []],
  ["wrong-mma", false, [expect.stringMatching(/attention on tensor cores in float16 failed/)]],
])("with the fault %j, the use of tensor cores is %s", (fault, usesThem, expectedWarnings) => {
  const { result, warnings } = runChild({ CATNIFF_EMULATED_FAULT: fault }, attendTwice);
  expect(result.paths.includes("TENSOR_CORES")).toBe(usesThem);
  expect(result.error).toBeLessThan(0.01);
  expect(warnings).toEqual(expectedWarnings);
});
