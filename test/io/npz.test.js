"use strict";

const fs = require("node:fs");

const { unzipSync, zipSync } = require("fflate");

const { Tensor, io } = require("catniff-native");
const { failure } = require("../support/errors");
const { extremes, fixture, npyBytes, summaries, temporaryFolder } = require("./support");

const at = temporaryFolder();
const VECTOR = fs.readFileSync(fixture("vector.npy"));

function loadBytes(bytes) {
  fs.writeFileSync(at("file.npz"), bytes);
  return io.loadNpz(at("file.npz"));
}

/** An archive of one array, with a field of its directory entry overwritten. */
function withField(offset, value, { level = 6, npy = VECTOR, width = 4 } = {}) {
  const bytes = Buffer.from(zipSync({ "x.npy": npy }, { level }));
  bytes.writeUIntLE(value, bytes.lastIndexOf("PK\x01\x02") + offset, width);
  return bytes;
}
const [FLAGS, METHOD, CRC, PACKED_SIZE, SIZE, NAME_LENGTH, POSITION] = [8, 10, 16, 20, 24, 28, 42];

test.each(["stored", "deflated", "zip64"])("reads NumPy's %s archive", (name) => {
  // prettier-ignore
  expect(summaries(io.loadNpz(fixture(`${name}.npz`)))).toEqual([
    ["fortran", { dtype: "int32", shape: [2, 3], values: [[0, 1, 2], [3, 4, 5]] }],
    ["layer/名前", { dtype: "float16", shape: [2], values: [0.5, -2] }],
    ["__proto__", { dtype: "uint8", shape: [], values: 1 }],
  ]);
});

test.each([false, true])("saves npy files, with compress: %s", (compress) => {
  const tensors = {
    vector: new Tensor([1, 2, 3]),
    "a/名前": extremes("float16").t(),
    ["__proto__"]: Tensor.zeros([0, 2]),
    "x.npy": Tensor.rand([5000]),
  };
  io.saveNpz(at("x.npz"), tensors, { compress });
  expect(summaries(io.loadNpz(at("x.npz")))).toEqual(summaries(tensors));
  const bytes = fs.readFileSync(at("x.npz"));
  expect(Buffer.from(unzipSync(bytes)["vector.npy"])).toEqual(VECTOR);
  expect(bytes.includes(VECTOR)).toBe(!compress);
});

test("an array of several chunks, and no array at all", () => {
  const x = Tensor.arange(0, 1_200_000);
  io.saveNpz(at("x.npz"), { x });
  expect(io.loadNpz(at("x.npz")).x.eq(x).all().val()).toBe(1);
  io.saveNpz(at("x.npz"), {});
  expect(io.loadNpz(at("x.npz"))).toEqual({});
});

test("names passes over an array that no tensor can hold", () => {
  const path = fixture("objects.npz");
  expect(() => io.loadNpz(path)).toThrow(failure("FILE", /"notes.npy" in .*Python objects/));
  expect(io.loadNpz(path, { names: ["x"] }).x.val()).toEqual([0, 1]);
});

test("folders and macOS's additions are not arrays, and a checksum of 0 is none", () => {
  const none = new Uint8Array();
  const members = { "a/": none, "a/x.npy": VECTOR, "a/.DS_Store": none, "__MACOSX/._x.npy": none };
  expect(Object.keys(loadBytes(zipSync(members)))).toEqual(["a/x"]);
  expect(loadBytes(withField(CRC, 0)).x.val()).toEqual([1, 2, 3]);
});

const claiming = (count) =>
  npyBytes(`{'descr': '|u1', 'fortran_order': False, 'shape': (${count},)}`.padEnd(117));

test.each([
  [/not a zip archive/, () => VECTOR],
  [/damaged zip archive/, () => zipSync({ "x.npy": VECTOR }).subarray(0, -5)],
  [/two arrays named "x"/, () => zipSync({ "x.npy": VECTOR, x: VECTOR })],
  [/"notes.txt" in .*not an npy file/, () => zipSync({ "notes.txt": Buffer.from("some words") })],
  [/checksum/, () => withField(CRC, 1)],
  [/checksum/, () => withField(CRC, 1, { level: 0 })],
  [/encrypted/, () => withField(FLAGS, 1, { width: 2 })],
  [/method 12/, () => withField(METHOD, 12, { width: 2 })],
  [/no name/, () => withField(NAME_LENGTH, 0, { width: 2 })],
  [/truncated/, () => withField(POSITION, 1000)],
  [/damaged zip archive/, () => withField(PACKED_SIZE, 1000)],
  [/damaged zip archive/, () => withField(SIZE, 1000, { level: 0 })],
  [/more than the 100 bytes/, () => withField(SIZE, 100)],
  [/holds 128 bytes, not the 1128/, () => withField(SIZE, 1128, { npy: claiming(1000) })],
  [/cannot inflate to the 1000128/, () => withField(SIZE, 1000128, { npy: claiming(1e6) })],
  [/would expand to 2147483648/, () => withField(SIZE, 2 ** 31)],
])("refuses an archive with %s", (message, make) => {
  expect(() => loadBytes(make())).toThrow(failure("FILE", message));
});

test("a refused save leaves the previous file", () => {
  fs.writeFileSync(at("x.npz"), "previous");
  const save = (tensors, options) => () => io.saveNpz(at("x.npz"), tensors, options);
  const x = Tensor.ones([1]);
  expect(save({ x: x.cast("bfloat16") })).toThrow(failure("TYPE", /no bfloat16/));
  expect(save({ x: [1] })).toThrow(failure("TYPE", /must be a Tensor/));
  expect(save({ x }, { compressed: true })).toThrow(failure("TYPE", /use compress/));
  expect(save({ ["x".repeat(2 ** 16)]: x })).toThrow(failure("FILE", /too long/));
  expect(fs.readdirSync(at())).toEqual(["x.npz"]);
  expect(fs.readFileSync(at("x.npz"), "utf8")).toBe("previous");
});
