"use strict";
// Reading part of a safetensors file, and reading several through their index.

const fs = require("node:fs");

const { Tensor, io } = require("catniff-native");
const { failure } = require("../support/errors");
const { hasSymlinks, testIf } = require("../support/systems");
const { fixture, summaries, temporaryFolder } = require("./support");

const at = temporaryFolder();
const [a, b, c] = [Tensor.ones([2]), Tensor.eye(2).cast("bfloat16"), new Tensor(3)];

function writeIndex(weight_map, path = at("model.index.json")) {
  fs.writeFileSync(path, JSON.stringify({ metadata: { total_size: 20 }, weight_map }));
  return path;
}

let index;
beforeEach(() => {
  io.saveSafetensors(at("1.safetensors"), { a, ["__proto__"]: c }, { format: "pt" });
  io.saveSafetensors(at("2.safetensors"), { b });
  index = writeIndex({ a: "1.safetensors", b: "2.safetensors", ["__proto__"]: "1.safetensors" });
});

test("an index gives every tensor, in its order", () => {
  const loaded = io.loadSafetensors(index, { dtype: "stored" });
  expect(summaries(loaded)).toEqual(summaries({ a, b, ["__proto__"]: c }));
  expect(io.loadSafetensors(index).b.dtype).toBe("float32");
});

test("names reads only those entries, and opens only their shards", () => {
  fs.rmSync(at("2.safetensors"));
  for (const path of [index, at("1.safetensors")]) {
    for (const names of [["a"], (name) => name === "a"])
      expect(summaries(io.loadSafetensors(path, { names }))).toEqual(summaries({ a }));
    expect(() => io.loadSafetensors(path, { names: ["a", "toString"] })).toThrow(
      failure("FILE", /no entry "toString". It has "a"/),
    );
  }
  expect(() => io.loadSafetensors(index)).toThrow(failure("FILE", /2.safetensors.*ENOENT/));
  expect(() => io.loadSafetensors(index, { names: "a" })).toThrow(failure("TYPE", /names must/));
});

test("inspectSafetensors gives dtypes, shapes and metadata", () => {
  const entries = { a: { dtype: "F32", shape: [2] }, ["__proto__"]: { dtype: "F32", shape: [] } };
  expect(io.inspectSafetensors(at("1.safetensors"))).toEqual({
    entries,
    metadata: { format: "pt" },
  });
  expect(io.inspectSafetensors(index)).toEqual({
    entries: { ...entries, b: { dtype: "BF16", shape: [2, 2] } },
    metadata: { total_size: 20 },
  });
});

testIf(hasSymlinks())("links lead anywhere, as the Hugging Face cache's do", () => {
  fs.mkdirSync(at("snapshot"));
  fs.renameSync(writeIndex({ b: "part.safetensors" }), at("blob"));
  fs.symlinkSync("../blob", at("snapshot", "index.json"));
  fs.symlinkSync("../2.safetensors", at("snapshot", "part.safetensors"));
  expect(io.loadSafetensors(at("snapshot", "index.json")).b.val()).toEqual(b.val());
});

test("a name in an index cannot leave its folder", () => {
  fs.mkdirSync(at("inner"));
  const outside = "../1.safetensors";
  const onWindows = ["..\\1", "C:1", ".. /1.safetensors"];
  for (const shard of [outside, `x/../${outside}`, at("1.safetensors"), ...onWindows, "", 1]) {
    const path = writeIndex({ a: shard }, at("inner", "index.json"));
    expect(() => io.loadSafetensors(path)).toThrow(failure("FILE", /not a file inside/));
  }
});

test.each([
  [/2.safetensors.*no entry "a"/, '\ufeff{"weight_map": {"a": "2.safetensors"}}'],
  [/appears twice/, '{"weight_map": {"a": "1.safetensors", "a": "2.safetensors"}}'],
  [/Is it a safetensors file/, '{"weight_map": {"a": "model.index.json"}}'],
  [/no weight_map/, "null"],
  [/JSON index is invalid/, "{"],
])("refuses an index with %s", (message, text) => {
  fs.writeFileSync(index, text);
  expect(() => io.loadSafetensors(index)).toThrow(failure("FILE", message));
});

test("every float8 byte widens as in PyTorch", () => {
  const tensors = io.loadSafetensors(fixture("float8.safetensors"));
  const formats = Object.keys(tensors).filter((name) => !name.endsWith("widened"));
  expect(formats).toHaveLength(5);
  for (const name of formats)
    expect(summaries([tensors[name]])).toEqual(summaries([tensors[`${name} widened`]]));
});
