"use strict";

const fs = require("node:fs");
const { pathToFileURL } = require("node:url");

const { Tensor, io, memoryStats } = require("catniff-native");
const { DTYPES } = require("../support/dtypes");
const { failure } = require("../support/errors");
const support = require("./support");

const { extremes, fixture, safetensorsBytes, splitSafetensors, summaries, summary } = support;
const at = support.temporaryFolder();

function roundTrip(tensors) {
  io.saveSafetensors(at("file"), tensors);
  return io.loadSafetensors(at("file"), { dtype: "stored" });
}

function load(bytes) {
  fs.writeFileSync(at("file"), bytes);
  return io.loadSafetensors(at("file"));
}

const entry = (dtype, shape, start, end) => ({ dtype, shape, data_offsets: [start, end] });

describe("exchange with Python", () => {
  const inNumpy = DTYPES.filter((dtype) => dtype !== "bfloat16");
  const recorded = {
    ...Object.fromEntries(inNumpy.map((dtype) => [dtype, extremes(dtype)])),
    scalar: new Tensor(2.5),
    empty: Tensor.zeros([0, 3]),
    '名前 "quoted"\n': new Tensor([1]),
  };

  test("its file loads", () => {
    const loaded = io.loadSafetensors(fixture("dtypes.safetensors"));
    expect(new Map(summaries(loaded))).toEqual(new Map(summaries(recorded)));
  });

  test("ours has the same bytes, given the names in its order", () => {
    const theirs = fs.readFileSync(fixture("dtypes.safetensors"));
    const { __metadata__: metadata, ...entries } = splitSafetensors(theirs).header;
    const ordered = Object.keys(entries).map((name) => [name, recorded[name]]);
    io.saveSafetensors(at("file"), Object.fromEntries(ordered), metadata);
    expect(fs.readFileSync(at("file"))).toEqual(theirs);
  });

  test("dtypes that we lack become the nearest", () => {
    const { bf16, bool, i64, u64 } = io.loadSafetensors(fixture("foreign.safetensors"));
    expect([bf16, bool, i64, u64].map((it) => [it.dtype, it.flatten().val()])).toEqual([
      ["float32", [1.5, -0, 2 ** 127, NaN, 2 ** -133]],
      ["uint8", [1, 0, 0, 1]],
      ["int32", [-(2 ** 31), -1, 0, 2 ** 31 - 1]],
      ["uint32", [0, 2 ** 32 - 1]],
    ]);
  });

  test('{ dtype: "stored" } keeps bfloat16, and no other value is taken', () => {
    const file = fixture("foreign.safetensors");
    const { bf16, i64 } = io.loadSafetensors(file, { dtype: "stored" });
    expect([bf16.dtype, i64.dtype]).toEqual(["bfloat16", "int32"]);
    expect(bf16.val()).toEqual([1.5, -0, 2 ** 127, NaN, 2 ** -133]);
    expect(() => io.loadSafetensors(file, { dtype: "saved" })).toThrow(/"stored".*"saved"/);
  });
});

describe("saving", () => {
  test("keeps the order of names, and aligns every tensor", () => {
    const tensors = Object.fromEntries(DTYPES.map((dtype) => [dtype, Tensor.ones([3], { dtype })]));
    expect(summaries(roundTrip(tensors))).toEqual(summaries(tensors));
    const { header } = splitSafetensors(fs.readFileSync(at("file")));
    for (const { dtype, data_offsets: offsets } of Object.values(header))
      expect(offsets[0] % (/\d+/.exec(dtype) / 8)).toBe(0);
  });

  test("takes any name, and no tensors at all", () => {
    const names = ["__proto__", "constructor", "", "a\\", '":{[', "😀", "0"];
    const tensors = Object.fromEntries(names.map((name, i) => [name, new Tensor(i)]));
    const loaded = roundTrip(tensors);
    expect(summaries(loaded)).toEqual(summaries(tensors));
    expect(Object.getPrototypeOf(loaded)).toBe(Object.prototype);
    expect(roundTrip({})).toEqual({});
  });

  test.each(DTYPES)("writes what a %s view shows", (dtype) => {
    const base = Tensor.arange(0, 24, 1, { dtype }).reshape([2, 3, 4]);
    const views = {
      permuted: base.permute([2, 0, 1]),
      offset: base.slice([[1]]),
      stepped: base.slice([[], [], [1, 4, 2]]),
      expanded: base.slice([[0, 1]]).expand([5, 3, 4]),
      empty: base.slice([[], [0, 0]]),
    };
    expect(summaries(roundTrip(views))).toEqual(summaries(views));
  });

  test("writes views larger than a chunk, and frees its copies at once", () => {
    const base = Tensor.arange(0, 1101 * 1001, 1, { dtype: "float64" }).reshape([1, 1101, 1001]);
    const views = { base, turned: base.transpose(1, 2) };
    const before = memoryStats().liveBytes;
    io.saveSafetensors(at("file"), views);
    expect(memoryStats().liveBytes).toBeLessThanOrEqual(before);
    for (const [name, tensor] of Object.entries(io.loadSafetensors(at("file"))))
      expect(tensor.ne(views[name]).sum().val()).toBe(0);
  });

  test("sees writes through .value, and leaves a parameter as it was", () => {
    const tensors = {
      shared: Tensor.zeros([2], { requiresGrad: true }),
      half: Tensor.zeros([2], { dtype: "float16" }),
      plain: Tensor.zeros([2]),
    };
    tensors.plain.value = [0, 0];
    for (const tensor of Object.values(tensors)) tensor.value[1] = 7;
    for (const tensor of Object.values(roundTrip(tensors)))
      expect([tensor.val(), tensor.requiresGrad]).toEqual([[0, 7], false]);
    expect(tensors.shared.requiresGrad).toBe(true);
  });

  test("takes a file: URL", () => {
    io.saveSafetensors(pathToFileURL(at("a b")), { x: new Tensor(1) });
    expect(io.loadSafetensors(at("a b")).x.val()).toBe(1);
  });

  const x = new Tensor([1]);
  const disposed = new Tensor([1]);
  disposed.dispose();
  test.each([
    ["TYPE", /tensors must be a plain object/, x],
    ["TYPE", /tensors must be a plain object/, [x]],
    ["TYPE", /tensors must be a plain object/, new Map([["x", x]])],
    ["TYPE", /tensors\["y"\] must be a Tensor, not an array/, { x, y: [1] }],
    ["TYPE", /metadata\["epoch"\] must be a string, not 3/, { x }, { epoch: 3 }],
    ["VALUE", /reserves the name "__metadata__"/, { __metadata__: x }],
    ["VALUE", /half a surrogate pair/, { "\ud800": x }],
    ["SIZE", /the limit is 16777216/, { x }, { note: " ".repeat(2 ** 24) }],
    ["DISPOSED", /^saveSafetensors/, { disposed }],
  ])("refuses with %s %s", (kind, message, ...args) => {
    expect(() => io.saveSafetensors(at("file"), ...args)).toThrow(failure(kind, message));
    expect(fs.readdirSync(at())).toEqual([]);
  });
});

describe("loading", () => {
  test("takes entries in any order and at any alignment", () => {
    const header = {
      __metadata__: null,
      last: entry("I16", [], 1, 3),
      none: entry("F64", [0], 1, 1),
      first: { ...entry("BOOL", [1], 0, 1), note: { ignored: [] } },
    };
    const { first, none, last } = load(safetensorsBytes(header, Uint8Array.of(255, 1, 2)));
    expect([first.val(), none.val(), last.val()]).toEqual([[1], [], 513]);
  });

  test.each([
    ["I64", 2n ** 31n, "int32"],
    ["I64", -(2n ** 31n) - 1n, "int32"],
    ["I64", -(2n ** 63n), "int32"],
    ["U64", 2n ** 32n, "uint32"],
    ["U64", 2n ** 64n - 1n, "uint32"],
  ])("names the %s value %s that does not fit", (dtype, value, nearest) => {
    const data = BigInt64Array.of(0n, 0n, 0n, value, 0n, 0n);
    expect(() => load(safetensorsBytes({ ids: entry(dtype, [2, 3], 0, 48) }, data))).toThrow(
      failure("FILE", `entry "ids" holds ${value} at \\[1, 0\\], which does not fit in ${nearest}`),
    );
  });

  test("converts across chunks", () => {
    const count = 600_000;
    const data = new BigInt64Array(count).fill(-3n);
    const bytes = () => safetensorsBytes({ x: entry("I64", [count], 0, 8 * count) }, data);
    data[count - 1] = 9n;
    const { x } = load(bytes());
    expect([x.eq(-3).sum().val(), x.value[count - 1]]).toEqual([count - 1, 9]);
    data[count - 1] = 2n ** 40n;
    expect(() => load(bytes())).toThrow(/at \[599999\]/);
  });

  const one = JSON.stringify(entry("U8", [4], 0, 4));
  test.each([
    [/the key "a" appears twice/, `{"a":${one},"\\u0061":${one}}`],
    [/the key "dtype" appears twice/, `{"a":{"dtype":"I8",${one.slice(1)}}`],
    [/nested more than 8 deep/, "[".repeat(1e6)],
    [/JSON header is invalid/, "{"],
    [/JSON header is invalid/, ""],
    [/JSON header is invalid/, Buffer.from('{"\xff":1}', "latin1")],
    [/more than 1000000 values/, `[${"0,".repeat(1e6)}0]`],
    [/its header is an array/, []],
    [/__metadata__ is not an object of strings/, { __metadata__: { a: 1 } }],
    [/entry "a" is null/, { a: null }],
    [/entry "a" has dtype "F4"/, { a: entry("F4", [4], 0, 4) }],
    [/not a list of sizes/, { a: entry("U8", [-2, -2], 0, 4) }],
    [/not a list of sizes/, { a: entry("U8", [0.5, 8], 0, 4) }],
    [/17 dimensions, but the limit is 16/, { a: entry("F32", Array(17).fill(1), 0, 4) }],
    [/too large for a tensor/, { a: entry("U8", [2 ** 40, 0, 2 ** 40], 0, 0) }],
    [/not two positions/, { a: entry("U8", [4], -1, 3) }],
    [/needs 8 bytes for F32 of shape \[2\], but .* \[0, 4\]/, { a: entry("F32", [2], 0, 4) }],
    [/"b" overlaps entry "a"/, { a: entry("U8", [3], 0, 3), b: entry("U8", [2], 2, 4) }],
    [/gap of 2 bytes before entry "a"/, { a: entry("U8", [2], 2, 4) }],
    [/accounts for only/, { a: entry("U8", [3], 0, 3) }],
    [/truncated/, { a: entry("U8", [2 ** 40], 0, 2 ** 40) }],
  ])("refuses a header: %s", (message, header) => {
    expect(() => load(safetensorsBytes(header, new Uint8Array(4)))).toThrow(
      failure("FILE", message),
    );
  });

  test("refuses a header past the limit without reading it", () => {
    expect(() => load(Buffer.alloc(64, 255))).toThrow(
      failure("FILE", /claims 18446744073709551615 bytes, but the limit is 16777216/),
    );
  });

  test("checks the device, and places tensors on a script's backend", () => {
    io.saveSafetensors(at("file"), { x: new Tensor([1, 2]) });
    const loadOn = (device) => io.loadSafetensors(at("file"), { device }).x;
    expect(() => loadOn("tpu")).toThrow(failure("DEVICE", /^loadSafetensors: .*"tpu"/));
    expect(() => loadOn(1)).toThrow(failure("TYPE"));

    const created = [];
    Tensor.backends.set("mine", { create: (tensor) => created.push(summary(tensor).values) });
    expect(loadOn("mine").device).toBe("mine");
    expect(created.at(-1)).toEqual([1, 2]);
  });
});
