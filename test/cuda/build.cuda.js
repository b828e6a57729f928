"use strict";
// What the build script says about a toolkit that will not do.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

/** Builds with a toolkit whose nvcc only describes itself, or that has none. */
function buildWith(release, ...args) {
  const toolkit = fs.mkdtempSync(path.join(os.tmpdir(), "catniff-toolkit-"));
  try {
    fs.mkdirSync(path.join(toolkit, "bin"));
    if (release) {
      const script = `#!/bin/sh\necho "release ${release}"; echo compute_80; echo compute_90\n`;
      fs.writeFileSync(path.join(toolkit, "bin", "nvcc"), script, { mode: 0o755 });
    }
    return spawnSync(process.execPath, [require.resolve("../../scripts/build-cuda"), ...args], {
      env: { ...process.env, CUDA_HOME: toolkit },
      encoding: "utf8",
    });
  } finally {
    fs.rmSync(toolkit, { recursive: true });
  }
}

test.each([
  ["no nvcc", [null], /nvcc was not found.*CUDA_HOME/],
  ["an old nvcc", ["11.8"], /release 11\.8, which is too old/],
  ["an unknown architecture", ["12.4", "--arch", "120"], /Choose among 80, 90/],
  ["an unknown option", ["12.4", "--fast"], /--fast/],
])("%s", (_, args, message) => {
  expect(buildWith(...args)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
});
