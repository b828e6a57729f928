"use strict";
// CUDA and MPI are for Linux. Other systems are told so, and not how to build them.

const { Tensor, cuda } = require("../../lib");
const { mpiStatus } = require("../../lib/distributed/status");
const { failure } = require("../support/errors");
const { pretendToBe } = require("../support/systems");

describe.each(["win32", "darwin"])("on %s", (platform) => {
  pretendToBe(platform);

  test("there is no GPU", () => {
    expect(cuda.isAvailable()).toBe(false);
    const refusal = failure("DEVICE", /CUDA only on Linux. Use the CPU/);
    expect(() => Tensor.ones([1]).to("cuda")).toThrow(refusal);
  });

  test("there is no MPI", () => {
    expect(mpiStatus()).toMatchObject({
      ok: false,
      summary: expect.stringMatching(/only on Linux/),
    });
  });
});
