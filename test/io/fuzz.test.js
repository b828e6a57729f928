"use strict";
// A damaged file either loads or is refused with our own error, and never costs much memory.

const fs = require("node:fs");

const fc = require("fast-check");
const { unzipSync, zipSync } = require("fflate");

const { io, tidy } = require("catniff-native");
const { native } = require("../../lib/engine/native");
const { failure } = require("../support/errors");
const { makeJob } = require("./job");
const {
  fixture,
  resealed,
  safetensorsBytes,
  splitSafetensors,
  temporaryFolder,
} = require("./support");

const RUNS = Number(process.env.CATNIFF_FUZZ_RUNS ?? 250);
const at = temporaryFolder();
const read = (name) => fs.readFileSync(fixture(name));

// prettier-ignore
const TOKENS = [
  "", "0", "9", "-1", "1e9", "4294967296", "99999999999999999999", "(", ")", "[", "]", "{", "}", ",",
  ":", "'", '"', "\\", ">", "8", "True", "null", "\0", "\xff\xff\xff\x7f",
];
// prettier-ignore
const VALUES = [
  undefined, null, -1, 0, 0.5, 3, 2 ** 31, 2 ** 53, 1e300, "", "I64", "BF16", "__proto__", "same",
  "tensor", "typedArray", "map", "set", "program", [], [[]], [0, 2 ** 40], [2 ** 30, 2 ** 30], {},
  { toString: 0 }, { $: "same", index: 0 }, { $: "parameter", index: 0 },
];
const BYTES = Array.from({ length: 256 }, (_, byte) => String.fromCharCode(byte));
const BINARY_TOKENS = [...BYTES, "\xff\xff\xff\xff", "\0\0\0\0", "h\x01", "h\x09"];
const position = fc.noBias(fc.nat());

/** The bytes, with a few tokens written over them or put between them. */
function scribbled(bytes, tokens = TOKENS) {
  const edit = fc.tuple(position, fc.constantFrom(...tokens), fc.boolean());
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => {
    let text = bytes.toString("latin1");
    for (const [where, token, overwrite] of edits) {
      const start = where % text.length;
      text = text.slice(0, start) + token + text.slice(start + (overwrite ? token.length : 1));
    }
    return Buffer.from(text, "latin1");
  });
}

function slotsOf(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...slotsOf(value[key])]);
}

/** JSON text with one value, at any depth, replaced. */
function rewritten(json) {
  return fc.tuple(position, fc.constantFrom(...VALUES)).map(([where, value]) => {
    const root = JSON.parse(json);
    const slots = slotsOf(root);
    const [parent, key] = slots[where % slots.length];
    parent[key] = value;
    return JSON.stringify(root);
  });
}

function fuzz(files, load, name = "file") {
  const allocate = native.empty;
  let largest = 0;
  jest.spyOn(native, "empty").mockImplementation((out, shape, ...rest) => {
    largest = Math.max(
      largest,
      shape.reduce((a, b) => a * b, 1),
    );
    return allocate(out, shape, ...rest);
  });
  let refusals = 0;
  const survives = (bytes) => {
    fs.writeFileSync(at(name), bytes);
    try {
      tidy(() => void load(at(name)));
    } catch (error) {
      expect(error).toEqual(failure("FILE", /^load\w+: cannot (load|read)/));
      refusals++;
    }
    expect(largest).toBeLessThan(1000);
  };
  fc.assert(fc.property(files, survives), { seed: 2026, numRuns: RUNS });
  expect(refusals).toBeGreaterThan(RUNS / 10);
}

test.each([
  ["foreign.safetensors", io.loadSafetensors],
  ["fortran.npy", io.loadNpy],
])("%s is refused when cut at any byte", (name, load) => {
  const bytes = read(name);
  for (let length = 0; length < bytes.length; length++) {
    fs.writeFileSync(at("file"), bytes.subarray(0, length));
    expect(() => load(at("file"))).toThrow(failure("FILE", /truncated/));
  }
});

test("safetensors", () => {
  const files = ["dtypes.safetensors", "foreign.safetensors"].map(read).flatMap((bytes) => {
    const { header, data } = splitSafetensors(bytes);
    const json = JSON.stringify(header);
    const headers = fc.oneof(rewritten(json), scribbled(Buffer.from(json)));
    return [scribbled(bytes), headers.map((text) => safetensorsBytes(text, data))];
  });
  fuzz(fc.oneof(...files), io.loadSafetensors);
});

test("npy", () => {
  const names = ["fortran-big-endian-int64", "version-3", "scalar", "empty", "bool"];
  fuzz(fc.oneof(...names.map((name) => scribbled(read(`${name}.npy`)))), io.loadNpy);
});

test("an index of shards", () => {
  fs.copyFileSync(fixture("foreign.safetensors"), at("shard"));
  const json = JSON.stringify({ metadata: {}, weight_map: { bool: "shard", i64: "shard" } });
  const files = fc.oneof(rewritten(json), scribbled(Buffer.from(json)));
  fuzz(files, io.loadSafetensors, "index.json");
});

test("npz", () => {
  const files = ["stored", "deflated", "zip64"].map((name) => read(`${name}.npz`));
  fuzz(fc.oneof(...files.map((bytes) => scribbled(bytes, BINARY_TOKENS))), io.loadNpz);
});

test.each(["run", "views", "plain-5"])("the pickle in %s.pt", (name) => {
  const members = unzipSync(read(`torch/${name}.pt`));
  const pickle = `${name}/data.pkl`;
  // Zipped again, so that its checksum does not give it away.
  const files = scribbled(Buffer.from(members[pickle]), BINARY_TOKENS).map((bytes) =>
    zipSync({ ...members, [pickle]: bytes }, { level: 0 }),
  );
  fuzz(files, io.loadTorch);
});

test.each(["state-dict", "views-legacy"])("%s.pt", (name) => {
  fuzz(scribbled(read(`torch/${name}.pt`), BINARY_TOKENS), io.loadTorch);
});

test.each([
  ["version-1.checkpoint", (bytes) => bytes],
  ["version-2.checkpoint", resealed],
])("%s", (name, seal) => {
  const { header, data } = splitSafetensors(read(name));
  const metadata = header.__metadata__;
  const files = ["model", "optimizer", "scheduler", "meta", "random"].map((name) =>
    rewritten(metadata[name]).map((text) =>
      seal(safetensorsBytes({ ...header, __metadata__: { ...metadata, [name]: text } }, data)),
    ),
  );
  fuzz(fc.oneof(...files), (path) => io.loadCheckpoint(path, makeJob(1)));
});
