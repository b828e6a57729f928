"use strict";
// The self-test that `doctor` runs. test/package and test/platforms run the installed command.

const fs = require("node:fs");

const { Tensor } = require("../lib");
const { listChecks } = require("../scripts/self-test/checks");
const { runNode } = require("./support/child");
const { folderPerTest } = require("./support/folders");

const inFolder = folderPerTest();

/** Runs `doctor`, with `fault` as the first code in each of its processes. */
function doctorWith(fault) {
  const preamble = `const { Tensor } = require(${JSON.stringify(require.resolve("../lib"))});`;
  fs.writeFileSync(inFolder("fault.js"), preamble + fault);
  const NODE_OPTIONS = `--require ${JSON.stringify(inFolder("fault.js"))}`;
  return runNode(["scripts/cli.js", "doctor"], { NODE_OPTIONS });
}

test("doctor passes its self-test", () => {
  const { status, stdout } = runNode(["scripts/cli.js", "doctor"]);
  expect(stdout).toMatch(/^Self-test +passed \d\d checks/m);
  expect(status).toBe(0);
});

test("doctor names a wrong result, and exits with 1", () => {
  const { status, stdout } = doctorWith("Tensor.prototype.sin = Tensor.prototype.cos;");
  expect(stdout).toMatch(/^Self-test +FAILED 2 of \d+; float32 sin: element 0 is \S+, not \S+$/m);
  expect(status).toBe(1);
});

test("doctor outlives a crash, and says where it was", () => {
  const crash = 'Tensor.prototype.conv2d = () => process.kill(process.pid, "SIGKILL");';
  const { status, stdout } = doctorWith(crash);
  expect(stdout).toMatch(/^Self-test +FAILED in float32 convolution: the process ended with/m);
  expect(stdout).toMatch(/^MPI /m);
  expect(status).toBe(1);
});

test.each([
  ["a thousandth", 1e-3],
  ["NaN", NaN],
])("each check notices when its last element is off by %s", (_, amount) => {
  const { checks } = listChecks();
  // Each check reads its result through this method.
  const { contiguous } = Tensor.prototype;
  const spy = jest.spyOn(Tensor.prototype, "contiguous").mockImplementation(function () {
    const value = Array.from(contiguous.call(this).value);
    value[value.length - 1] += amount * (1 + Math.abs(value.at(-1)));
    return { value };
  });
  try {
    for (const { run } of checks) expect(run).toThrow(/^element \d+ is /);
  } finally {
    spy.mockRestore();
  }
});
