"use strict";
// Saving and loading on Windows. Elsewhere, mocks refuse what Windows would.

const fs = require("node:fs");

const { Tensor, io } = require("catniff-native");
const { failure } = require("../support/errors");
const { isWindows, pretendToBe, testIf } = require("../support/systems");
const { temporaryFolder } = require("./support");

const at = temporaryFolder();
const save = (name, value) => io.saveNpy(at(name), new Tensor([value]));
const saved = (name) => io.loadNpy(at(name)).val()[0];

/** Pauses take no time, but move the clock. Returns a function that gives their sum in seconds. */
function skipPauses(onPause = () => {}) {
  let now = 0;
  jest.spyOn(performance, "now").mockImplementation(() => now);
  jest.spyOn(Atomics, "wait").mockImplementation((array, index, value, pause) => {
    now += pause;
    onPause(now / 1000);
  });
  return () => now / 1000;
}

function refuse(call, code, isRefused = () => true) {
  const real = fs[call];
  jest.spyOn(fs, call).mockImplementation((...args) => {
    if (isRefused()) throw Object.assign(new Error(`${code}: refused`), { code });
    return real(...args);
  });
}

describe("on Windows", () => {
  pretendToBe("win32");
  beforeEach(() => save("file", 1));

  test.each(["EPERM", "EACCES", "EBUSY"])("a save outwaits %s", (code) => {
    const waited = skipPauses();
    refuse("renameSync", code, () => waited() < 20);
    save("file", 2);
    expect([fs.readdirSync(at()), saved("file")]).toEqual([["file"], 2]);
  });

  test("a file that stays open is left whole, and the error says why", () => {
    const waited = skipPauses();
    refuse("renameSync", "EPERM");
    // A virus scanner has the temporary file too.
    refuse("unlinkSync", "EBUSY", () => waited() < 30.5);
    expect(() => save("file", 2)).toThrow(failure("FILE", /EPERM.*kept the file open/));
    expect([fs.readdirSync(at()), saved("file")]).toEqual([["file"], 1]);
  });

  test.each([
    ["renameSync", "ENOSPC"],
    ["accessSync", "EPERM"],
  ])("%s failing with %s is not waited for", (call, code) => {
    const waited = skipPauses();
    refuse(call, code);
    expect(() => save("file", 2)).toThrow(failure("FILE", /refused\.$/));
    expect([waited(), saved("file")]).toEqual([0, 1]);
  });

  test("a load outwaits a file that is being replaced", () => {
    const waited = skipPauses();
    refuse("openSync", "EPERM", () => waited() < 0.5);
    expect(saved("file")).toBe(1);
  });

  test("a drive whose paths the system cannot resolve is saved to", () => {
    jest.spyOn(fs.realpathSync, "native").mockImplementation(() => {
      throw new Error("EISDIR");
    });
    save("file", 2);
    expect(saved("file")).toBe(2);
  });

  test.each([
    ["run-12:30.npy", /has < > :/],
    ["what?", /has < > :/],
    ["a\tb", /control character/],
    ["file.", /ends in a dot/],
    ["file ", /or a space/],
    ["NUL", /device's/],
    ["aux.npy", /device's/],
    ["Com1.tar.npy", /device's/],
  ])("the name %j is refused", (name, message) => {
    expect(() => save(name, 2)).toThrow(failure("FILE", message));
    expect([fs.readdirSync(at()), saved("file")]).toEqual([["file"], 1]);
  });

  test.each(["auxiliary.npy", "com10", ".hidden", "名 😀.npy"])("the name %j works", (name) => {
    save(name, 2);
    expect(saved(name)).toBe(2);
  });
});

describe("elsewhere", () => {
  pretendToBe("darwin");

  test("a refused rename is final", () => {
    const waited = skipPauses();
    refuse("renameSync", "EPERM");
    expect(() => save("file", 1)).toThrow(failure("FILE", /refused\.$/));
    expect(waited()).toBe(0);
  });
});

testIf(!isWindows)("other systems allow the names that Windows does not", () => {
  save("aux.12:30?", 1);
  expect(saved("aux.12:30?")).toBe(1);
});

testIf(isWindows)("a save waits for a real reader to close the file", () => {
  save("file", 1);
  const reader = fs.openSync(at("file"));
  const waited = skipPauses((seconds) => seconds === 0.001 && fs.closeSync(reader));
  save("file", 2);
  expect(waited()).toBeGreaterThan(0);
  expect([fs.readdirSync(at()), saved("file")]).toEqual([["file"], 2]);
});

testIf(isWindows)("a read-only file is left alone", () => {
  save("file", 1);
  fs.chmodSync(at("file"), 0o444);
  expect(() => save("file", 2)).toThrow(failure("FILE", /EPERM/));
  fs.chmodSync(at("file"), 0o666);
  expect([fs.readdirSync(at()), saved("file")]).toEqual([["file"], 1]);
});

test("a path may be longer than Windows' 260 characters", () => {
  const folder = `${"a".repeat(150)}/${"b".repeat(150)}`;
  fs.mkdirSync(at(folder), { recursive: true });
  for (const value of [1, 2]) save(`${folder}/file`, value);
  expect(saved(`${folder}/file`)).toBe(2);
});
