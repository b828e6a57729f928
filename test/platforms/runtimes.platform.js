"use strict";
// The installed tarball passes check/ on every runtime.

const fs = require("node:fs");
const path = require("node:path");

const { run, succeed } = require("./programs");
const { RUNTIMES, waitForWine } = require("./runtimes");

const { installed, project, scratch } = JSON.parse(process.env.INSTALLED);
const CHECK = path.join(__dirname, "check", "index.js");
const CHECKPOINTS = path.join(scratch, "checkpoints");

/** Resolves to the report. Paths are relative, which they also are to a program on Wine. */
async function check(command, args, env) {
  const [script, checkpoints] = [CHECK, CHECKPOINTS].map((file) => path.relative(project, file));
  const words = [...command, script, "--checkpoints", checkpoints, ...args];
  return JSON.parse(await succeed(words, { cwd: project, env }));
}

const checkHere = (stage) => check([process.execPath], ["--only", stage]);

beforeAll(async () => {
  fs.mkdirSync(CHECKPOINTS);
  await checkHere("checkpoints");
});
afterAll(waitForWine);

describe("the cases, training, checkpoints and flat memory", () => {
  test.concurrent.each(RUNTIMES)("$runtime, $name", async (each) => {
    const { runtime, platform, simd, env, only } = each;
    const args = ["--platform", platform, ...(only ? ["--only", only] : [])];
    const report = await check(await each.command(), args, env);
    expect(report).toMatchObject({ passed: true, runtime });
    if (simd) expect(report.addon.simd).toBe(simd);
    if (only) return;
    expect(report.conformance).toBe(2481);
    expect(report.checkpoints).toBeGreaterThan(0);
  });
});

describe("doctor", () => {
  test.each(RUNTIMES.filter(({ doctor }) => doctor))("$runtime, $name", async (each) => {
    const { runtime, platform, env } = each;
    const cli = path.relative(project, path.join(installed, "scripts", "cli.js"));
    const report = await succeed([...(await each.command()), cli, "doctor"], { cwd: project, env });
    expect(report).toMatch(new RegExp(`^${runtime.replace(" ", " +")}\\b`, "m"));
    expect(report).toMatch(new RegExp(`^Addon +loaded from prebuilds.${platform}.catniff`, "m"));
    expect(report).toMatch(/^Self-test +passed/m);
    if (platform === "win32-x64") {
      expect(report).toMatch(/^Platform +win32-x64, Windows 10/m);
      expect(report).not.toMatch(/Debian|apt-get|nvcc|mpicc|\.so\b/);
    }
  });
});

// Each runtime has continued from the checkpoints of those before it.
test("this Node continues from every runtime's checkpoint", async () => {
  const { length } = fs.readdirSync(CHECKPOINTS);
  expect(length).toBeGreaterThan(1);
  expect(await checkHere("checkpoints")).toMatchObject({ checkpoints: length });
});

test("the check fails, and says why, if another addon loads", async () => {
  const command = [process.execPath, CHECK, "--only", "addon", "--platform", "darwin-arm64"];
  expect(await run(command, { cwd: project })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/FAILED addon[^]*prebuilds\/linux-x64/),
  });
});
