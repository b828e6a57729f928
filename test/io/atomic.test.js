"use strict";
// What every format shares: a save replaces a file whole or not at all, and errors say why.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");

const { Tensor, io } = require("catniff-native");
const { runNode } = require("../support/child");
const { failure } = require("../support/errors");
const { hasSymlinks, isWindows, testIf } = require("../support/systems");
const { temporaryFolder } = require("./support");

const at = temporaryFolder();
const save = (name, value) => io.saveNpy(at(name), new Tensor([value]));
const saved = (name) => io.loadNpy(at(name)).val()[0];

test("a kill in mid-save leaves the previous checkpoint", () => {
  io.saveCheckpoint(at("file"), { meta: "old" });
  const script = `
    const fs = require("node:fs");
    const { Tensor, io } = require("catniff-native");
    const { writeSync } = fs;
    let writes = 0;
    fs.writeSync = (...args) => (++writes < 3 ? writeSync(...args) : process.kill(process.pid, 9));
    const model = [Tensor.ones([9]), Tensor.ones([9])];
    io.saveCheckpoint(process.argv[1], { model, meta: "new" });`;
  const killed = isWindows ? { status: 1, stderr: "" } : { signal: "SIGKILL" };
  expect(runNode(["-e", script, at("file")])).toMatchObject(killed);
  expect(io.loadCheckpoint(at("file"))).toBe("old");
  io.saveCheckpoint(at("file"), { meta: "later" });
  expect(io.loadCheckpoint(at("file"))).toBe("later");
});

testIf(!isWindows)("running out of room leaves the previous file, and nothing else", () => {
  save("file", 1);
  const script = `
    const { Tensor, io } = require(${JSON.stringify(require.resolve("catniff-native"))});
    try {
      io.saveNpy(process.argv[1], Tensor.ones([100000]));
    } catch ({ code, cause }) {
      console.log(code, cause.code);
    }`;
  const command = ['ulimit -f 64 && exec "$@"', "sh", process.execPath, "-e", script, at("file")];
  const { stdout } = spawnSync("sh", ["-c", ...command], { encoding: "utf8" });
  expect(stdout).toBe("ERR_CATNIFF_FILE EFBIG\n");
  expect([fs.readdirSync(at()), saved("file")]).toEqual([["file"], 1]);
});

test.each(["openSync", "writeSync", "fsyncSync", "renameSync"])(
  "a failing %s is reported with its cause, and changes nothing",
  (call) => {
    save("file", 1);
    const cause = Object.assign(new Error("ENOSPC: no space left"), { code: "ENOSPC" });
    jest.spyOn(fs, call).mockImplementationOnce(() => {
      throw cause;
    });
    const message = `saveNpy: cannot write "${at("file")}": ENOSPC: no space left.`;
    expect(() => save("file", 2)).toThrow(
      expect.objectContaining({ code: "ERR_CATNIFF_FILE", message, cause }),
    );
    expect([fs.readdirSync(at()), saved("file")]).toEqual([["file"], 1]);
  },
);

test("the data is synced before the rename, and the folder after it", () => {
  const [sync, rename] = ["fsyncSync", "renameSync"].map((call) => jest.spyOn(fs, call).mock);
  save("file", 1);
  const [data, folder] = sync.invocationCallOrder;
  expect(data).toBeLessThan(rename.invocationCallOrder[0]);
  if (!isWindows) expect(folder).toBeGreaterThan(rename.invocationCallOrder[0]);
});

test("short writes and reads are carried on", () => {
  save("file", 1);
  expect(saved("file")).toBe(1);
  for (const call of ["writeSync", "readSync"]) {
    const real = fs[call];
    jest
      .spyOn(fs, call)
      .mockImplementation((descriptor, bytes, offset, length, position) =>
        real(descriptor, bytes, offset, Math.min(length, 3), position),
      );
  }
  save("file", 1.25);
  expect(saved("file")).toBe(1.25);
});

testIf(!isWindows).each([0o600, 0o666])("a replaced file keeps mode %d", (mode) => {
  save("file", 1);
  fs.chmodSync(at("file"), mode);
  save("file", 2);
  expect(fs.statSync(at("file")).mode & 0o777).toBe(mode);
});

describe("under Node's permission model", () => {
  const isStable = process.allowedNodeEnvironmentFlags.has("--permission");
  // The earliest releases of Node 20 have no way to allow an addon.
  const permissionTest = process.allowedNodeEnvironmentFlags.has("--allow-addons")
    ? test
    : test.skip;
  const saveWithLeaveFor = (writable) => {
    const script = `
      const { Tensor, io } = require("catniff-native");
      const [x, folder] = [new Tensor([2]), process.argv[1]];
      io.saveNpy(folder + "/file", x);
      io.saveSafetensors(folder + "/named", { x });
      io.saveCheckpoint(folder + "/run", { model: { x }, meta: 2 });`;
    const model = isStable ? "--permission" : "--experimental-permission";
    const leave = ["--allow-addons", "--allow-fs-read=*", `--allow-fs-write=${writable}`];
    return runNode([model, ...leave, "-e", script, at()]);
  };

  permissionTest("every format is saved, and a replaced file keeps its mode", () => {
    save("file", 1);
    fs.chmodSync(at("file"), 0o666);
    expect(saveWithLeaveFor(at()).status).toBe(0);
    const values = [io.loadSafetensors(at("named")).x.item(), io.loadCheckpoint(at("run"))];
    expect([saved("file"), ...values]).toEqual([2, 2, 2]);
    expect(fs.statSync(at("file")).mode & 0o777).toBe(0o666);
  });

  permissionTest("leave for the file alone is explained, and loses nothing", () => {
    save("file", 1);
    expect(saveWithLeaveFor(at("file")).stderr).toMatch(/read and write its whole folder/);
    expect(saved("file")).toBe(1);
  });
});

testIf(hasSymlinks())("links are followed, whether or not their target exists", () => {
  fs.mkdirSync(at("runs/first"), { recursive: true });
  fs.symlinkSync("runs/first", at("current"), "dir");
  fs.symlinkSync("../weights", at("runs/first/link"));
  fs.symlinkSync(at("current/link"), at("latest"));
  for (const value of [1, 2]) {
    save("latest", value);
    expect(saved("runs/weights")).toBe(value);
  }
  expect(fs.lstatSync(at("latest")).isSymbolicLink()).toBe(true);
});

test("the longest name that the system allows works", () => {
  save("n".repeat(255), 1);
  expect(saved("n".repeat(255))).toBe(1);
});

test("saving draws nothing from Math.random, which scripts seed", () => {
  const tensor = new Tensor([1]);
  const random = jest.spyOn(Math, "random");
  io.saveNpy(at("file"), tensor);
  expect(random).not.toHaveBeenCalled();
});

test.each([
  ["missing/file", /ENOENT/],
  ["folder", /not a regular file/],
  ...(isWindows
    ? []
    : [
        ["pipe", /not a regular file/],
        ["loop", /ELOOP/],
      ]),
])("%s can be neither saved nor loaded", (name, message) => {
  fs.mkdirSync(at("folder"));
  if (name === "loop") fs.symlinkSync("loop", at("loop"));
  if (name === "pipe") spawnSync("mkfifo", [at("pipe")]);
  for (const attempt of [() => save(name, 1), () => saved(name)]) {
    expect(attempt).toThrow(failure("FILE", message));
    expect(attempt).toThrow(at(name));
  }
});

test.each([undefined, 1, "", {}])("%p is not a path", (path) => {
  expect(() => io.loadNpy(path)).toThrow(failure("TYPE", /^loadNpy: the path must be/));
  expect(() => io.saveSafetensors(path, {})).toThrow(failure("TYPE", /the path must be/));
});
