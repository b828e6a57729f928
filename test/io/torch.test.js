"use strict";

const fs = require("node:fs");

const { unzipSync, zipSync } = require("fflate");

const { Tensor, io, nn } = require("catniff-native");
const { failure } = require("../support/errors");
const { extremes, fixture, summary, temporaryFolder, torchBytes } = require("./support");

const at = temporaryFolder();
const saved = (name) => fixture(`torch/${name}.pt`);
const load = (name, options) => io.loadTorch(saved(name), options);
const EXPECTED = JSON.parse(fs.readFileSync(fixture("torch/expected.json")));

/** As scripts/record-files.py describes what it saves. */
function described(value) {
  if (value instanceof Tensor) {
    const values = [value.val()].flat(Infinity).map((x) => (Number.isFinite(x) ? x : null));
    return { shape: value.shape, values };
  }
  if (Array.isArray(value)) return value.map(described);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, described(it)]));
}

function loadBytes(bytes, options) {
  fs.writeFileSync(at("file.pt"), bytes);
  return io.loadTorch(at("file.pt"), options);
}

const membersOf = (name) => unzipSync(fs.readFileSync(saved(name)));

test.each(["state-dict", "run", "run-legacy", "views", "views-legacy", "dtypes"])(
  "%s has PyTorch's values",
  (name) => expect(described(load(name))).toEqual(EXPECTED[name.replace("-legacy", "")]),
);

test("a state dict loads into the same model", () => {
  const model = new nn.Sequential([new nn.Linear(2, 3), new nn.BatchNorm(3)]);
  const state = load("state-dict");
  nn.state.loadStateDict(model, state, { strict: true });
  expect(model.callables[1].runningMean.val()).toEqual(state["1.running_mean"].val());
});

test("each dtype is kept, or becomes the nearest", () => {
  const { bfloat16, int64, uint64, bool, ...rest } = load("dtypes");
  const dtypes = [bfloat16, int64, uint64, bool].map((tensor) => tensor.dtype);
  expect(dtypes).toEqual(["float32", "int32", "uint32", "uint8"]);
  for (const [name, tensor] of Object.entries(rest)) {
    if (name.startsWith("float8")) expect(tensor.dtype).toBe("float32");
    else expect(summary(tensor)).toEqual(summary(extremes(name)));
  }
  const { halves } = load("views", { dtype: "stored" });
  expect([halves.dtype, described(halves)]).toEqual(["bfloat16", EXPECTED.views.halves]);
});

test("tied weights are one tensor, and other views are contiguous copies", () => {
  const { cube, tied, row, permuted, parameter } = load("views");
  expect(tied).toBe(cube);
  cube.value.fill(0);
  expect([...row.value]).toEqual(EXPECTED.views.row.values);
  expect([...permuted.value]).toEqual(EXPECTED.views.permuted.values);
  expect(parameter.requiresGrad).toBe(false);
});

test.each(["plain-2", "plain-5"])("%s keeps every plain value", (name) => {
  const { ["__proto__"]: data, ...plain } = load(name);
  expect(data).toEqual({ polluted: 1 });
  expect(load(name).polluted).toBeUndefined();
  expect(Object.keys(plain.ordered)).toEqual(["b", "a"]);
  expect(plain).toEqual({
    numbers: [true, null, -1, 300, 70000, -(2 ** 40), 2n ** 70n, Infinity],
    sets: [new Set([1]), new Set(["a"])],
    bytes: [Uint8Array.of(255, 0), Uint8Array.of(), Uint8Array.of(97)],
    pairs: new Map().set([1, 2], "tuple").set(null, "none"),
    alike: new Map().set(1, "number").set("1", "text"),
    ordered: { b: 1, a: 2 },
    torch: [[2, 3], "torch.float16", "cuda:1"],
  });
});

test("Python 2's strings and OrderedDict", () => {
  const pickle = "ccollections\nOrderedDict\n]](U\x01aK\x07ea\x85R";
  expect(loadBytes(torchBytes(pickle))).toEqual({ a: 7 });
});

test("names selects from the outermost dict", () => {
  const { model, epoch } = EXPECTED.run;
  expect(described(load("run", { names: ["epoch", "model"] }))).toEqual({ model, epoch });
  expect(() => load("run", { names: ["ema"] })).toThrow(failure("FILE", /no entry "ema".*"model"/));
  expect(() => loadBytes(torchBytes("]"), { names: [] })).toThrow(failure("FILE", /not a dict/));
});

test("an index gathers shards", () => {
  fs.copyFileSync(saved("views"), at("1.bin"));
  fs.copyFileSync(saved("state-dict"), at("2.bin"));
  const weight_map = { "0.bias": "2.bin", row: "1.bin" };
  fs.writeFileSync(at("index.json"), JSON.stringify({ weight_map }));
  expect(described(io.loadTorch(at("index.json")))).toEqual({
    "0.bias": EXPECTED["state-dict"]["0.bias"],
    row: EXPECTED.views.row,
  });
});

test("an archive that was zipped again, with compression", () => {
  const members = { "views/": new Uint8Array(), ...membersOf("views") };
  expect(described(loadBytes(zipSync(members)))).toEqual(EXPECTED.views);
});

/** A float32 tensor over storage "0". Its sizes and strides are pickled integers. */
function view(count, offset, sizes, strides) {
  const storage = `(U\x07storagectorch\nFloatStorage\nU\x010U\x03cpu${count}tQ`;
  return `ctorch._utils\n_rebuild_tensor_v2\n(${storage}${offset}(${sizes}t(${strides}t\x89}tR`;
}
const [K0, K1, K2, BILLION] = ["K\x00", "K\x01", "K\x02", "J\x00\x00\x00\x40"];

test("a big-endian machine's file", () => {
  const members = { "data/0": Uint8Array.of(0x3f, 0x80, 0, 0), byteorder: Buffer.from("big") };
  expect(loadBytes(torchBytes(view(K1, K0, K1, K1), members)).val()).toEqual([1]);
});

describe("refuses", () => {
  test.each([
    ["module", /holds "torch.nn.modules.activation.ReLU".*state_dict/],
    ["namespace", /holds "argparse.Namespace"/],
    ["numpy", /holds "numpy\..*scalar"/],
    ["complex", /holds "torch.ComplexFloatStorage"/],
    ["sparse", /holds "torch._utils._rebuild_sparse_tensor"/],
    ["negated", /negated view/],
  ])("%s", (name, message) => expect(() => load(name)).toThrow(failure("FILE", message)));

  const doubling = Array.from({ length: 60 }, () => "h\x00h\x00\x86q\x00").join("");
  const copying = `c__builtin__\nset\nq\x00(${K0.repeat(9000)}t\x85q\x01`;
  test.each([
    [/holds "collections.deque"/, "ccollections\ndeque\n)R"],
    [/holds "builtins.print"/, "\x8c\x08builtins\x8c\x05print\x93)R"],
    [/holds "datetime.date"/, "(idatetime\ndate\n"],
    [/holds "constructor.name"/, "cconstructor\nname\n"],
    [/opcode 0x81/, "ccollections\nOrderedDict\n)\x81"],
    [/calls torch.Tensor as/, "ctorch\nTensor\n)R"],
    [/torch.Size itself/, "ctorch\nSize\n"],
    [/calls a value/, "N)R"],
    [/not a storage/, "U\x01xQ"],
    [/more than 100 deep/, `N${"\x85".repeat(101)}`],
    [/contains itself/, "]q\x00h\x00a"],
    [/limit of 2000000 values/, `Nq\x00${doubling}`],
    [/limit of 2000000 steps/, copying + "h\x00h\x01R".repeat(300)],
    [/truncated/, "X\xff\xff\xff\xff"],
    [/reaches outside its storage of 4 bytes/, view(K1, K0, K2, K1)],
    [/reaches outside/, view(K1, K1, K1, K1)],
    [/calls torch._utils._rebuild_tensor_v2 as/, view(K1, K0, K1, "J\xff\xff\xff\xff")],
    [/"archive\/data\/0".*has 4 bytes, but needs 8/, view(K2, K0, K2, K1)],
    [/two sizes/, view(K1, K0, K1, K1) + view(K2, K0, K1, K1)],
    [/would expand to 4294967296/, view(K1, K0, BILLION, K0)],
  ])("a pickle with %s", (message, pickle) => {
    const bytes = torchBytes(pickle, { "data/0": new Uint8Array(4) });
    expect(() => loadBytes(bytes)).toThrow(failure("FILE", message));
  });

  test.each([
    [/TorchScript/, () => torchBytes("N", { "constants.pkl": new Uint8Array() })],
    [/no member "archive\/data\/0"/, () => torchBytes(view(K1, K0, K1, K1))],
    [/data.pkl/, () => fs.readFileSync(fixture("stored.npz"))],
    [/Use loadSafetensors/, () => fs.readFileSync(fixture("dtypes.safetensors"))],
    [/starts with "version https/, () => "version https://git-lfs.github.com/spec/v1\n"],
    [/tar archive/, () => `${"\0".repeat(257)}ustar`],
    [/torch.save did not write it/, () => Buffer.from("\x80\x02}.", "latin1")],
    [/damaged zip/, () => fs.readFileSync(saved("run")).subarray(0, -1)],
    [/truncated/, () => fs.readFileSync(saved("run-legacy")).subarray(0, -1)],
  ])("a file with %s", (message, make) => {
    expect(() => loadBytes(make())).toThrow(failure("FILE", message));
  });

  test("an int64 that does not fit, by its name", () => {
    const pickle = `}U\x04seed${view(K1, K0, K1, K1).replace("Float", "Long")}s`;
    const bytes = torchBytes(pickle, { "data/0": Uint8Array.of(0, 0, 0, 0, 1, 0, 0, 0) });
    expect(() => loadBytes(bytes)).toThrow(failure("FILE", /entry "seed" holds 4294967296/));
  });

  test("a changed element, even beside the ones that are read", () => {
    const bytes = fs.readFileSync(saved("views"));
    bytes[bytes.indexOf(Buffer.from(Float32Array.of(22, 23).buffer))] ^= 1;
    expect(() => loadBytes(bytes, { names: ["row"] })).toThrow(failure("FILE", /checksum/));
  });
});
