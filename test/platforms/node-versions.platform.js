"use strict";
// One addon, the checkout's, trains on every supported Node.

const fs = require("node:fs");
const path = require("node:path");

const { BUILT_ADDON } = require("../../lib/engine/addon");
const { ROOT, succeed } = require("../support/checkout");
const { TRAINING_PROGRAM, expectToTrain } = require("../support/training");

const MAJORS = [20, 22, 24];

function majorOf(node) {
  return parseInt(succeed([node, "-p", "process.versions.node"]), 10);
}

function fetchNode(major) {
  const prefix = path.join(ROOT, "build-nodes", String(major));
  const node = path.join(prefix, "bin", "node");
  if (fs.existsSync(node)) return node;
  try {
    succeed(["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", `nodejs=${major}`]);
  } catch (error) {
    throw new Error(
      `Node ${major} is needed. Install micromamba, which fetches it, or list Node programs in ` +
        `TEST_NODES, separated by "${path.delimiter}".\n${error.message}`,
    );
  }
  return node;
}

function findNode(major) {
  const listed = (process.env.TEST_NODES ?? "").split(path.delimiter).filter(Boolean);
  return [process.execPath, ...listed].find((node) => majorOf(node) === major) ?? fetchNode(major);
}

describe.each(MAJORS)("Node %i", (major) => {
  let node;
  beforeAll(() => void (node = findNode(major)));

  test("trains, to the same bits as the Node that runs this suite", () => {
    const report = expectToTrain([node, TRAINING_PROGRAM]);
    expect(report).toMatchObject({
      addon: BUILT_ADDON,
      node: expect.stringMatching(`^${major}\\.`),
    });
    expect(report.losses).toEqual(expectToTrain([process.execPath, TRAINING_PROGRAM]).losses);
  });

  // The collection policy leans on V8, which is what differs most between versions.
  test("frees tensors in a loop that never yields", () => {
    const source = `const { Tensor, memoryStats } = require("catniff-native");
      const megabyte = Tensor.rand([2 ** 18]);
      for (let i = 0; i < 2000; i++) megabyte.add(i);
      console.log(memoryStats().peakBytes / 2 ** 20);`;
    const peakMegabytes = Number(succeed([node, "-e", source], { cwd: ROOT }));
    expect(peakMegabytes).toBeGreaterThan(1);
    expect(peakMegabytes).toBeLessThan(200);
  });
});
