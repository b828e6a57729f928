"use strict";

const fs = require("node:fs");

const { Tensor, io } = require("catniff-native");
const { DTYPES } = require("../support/dtypes");
const { failure } = require("../support/errors");
const { extremes, fixture, npyBytes, summary, temporaryFolder } = require("./support");

const at = temporaryFolder();

function load(bytes) {
  fs.writeFileSync(at("file"), bytes);
  return io.loadNpy(at("file"));
}

const dict = (descr, shape, fortran = "False") =>
  `{'descr': '${descr}', 'fortran_order': ${fortran}, 'shape': ${shape}, }`;

test.each([
  ["float16", extremes("float16")],
  ["int8", extremes("int8")],
  ["scalar", new Tensor(2.5, { dtype: "float64" })],
  ["vector", new Tensor([1, 2, 3])],
  ["empty", Tensor.zeros([0, 3], { dtype: "uint32" })],
])("NumPy's %s file loads, and ours has the same bytes", (name, tensor) => {
  expect(summary(io.loadNpy(fixture(`${name}.npy`)))).toEqual(summary(tensor));
  io.saveNpy(at("file"), tensor);
  expect(fs.readFileSync(at("file"))).toEqual(fs.readFileSync(fixture(`${name}.npy`)));
});

test.each([
  ["fortran", "float32"],
  ["big-endian", "float16"],
  ["fortran-big-endian-int64", "int32"],
  ["version-2", "uint32"],
  ["version-3", "uint32"],
])("NumPy's %s file loads as row-major %s", (name, dtype) => {
  const loaded = io.loadNpy(fixture(`${name}.npy`));
  expect([loaded.dtype, loaded.shape]).toEqual([dtype, [2, 3, 4]]);
  expect([...loaded.value]).toEqual([...Array(24).keys()]);
});

test("booleans load as uint8", () => {
  expect(summary(io.loadNpy(fixture("bool.npy")))).toEqual({
    dtype: "uint8",
    shape: [2],
    values: [1, 0],
  });
});

test("bfloat16, which the format lacks, is refused", () => {
  const tensor = Tensor.ones([2], { dtype: "bfloat16" });
  expect(() => io.saveNpy(at("file"), tensor)).toThrow(/no bfloat16.*cast\("float32"\)/);
});

test.each(DTYPES.filter((dtype) => dtype !== "bfloat16"))(
  "a transposed %s tensor comes back",
  (dtype) => {
    const tensor = extremes(dtype).t();
    io.saveNpy(at("file"), tensor);
    expect(summary(io.loadNpy(at("file")))).toEqual(summary(tensor));
  },
);

test.each([
  `{"shape":(1,2),"fortran_order":False,"descr":"<i2"}`,
  dict("=i2", "(1L, 2L)"),
  `{ 'descr' : 'i2' ,\n 'fortran_order' : True , 'shape' : ( 1 , 2 , ) }   `,
])("another writer's spelling loads: %s", (header) => {
  expect(load(npyBytes(header, Int16Array.of(5, -6))).val()).toEqual([[5, -6]]);
});

test("a value that does not fit is named by its index, in Fortran order too", () => {
  const data = BigInt64Array.of(0n, 0n, 0n, 0n, 2n ** 31n, 0n);
  expect(() => load(npyBytes(dict("<i8", "(2, 3)", "True"), data))).toThrow(
    failure("FILE", /holds 2147483648 at \[0, 2\], which does not fit in int32/),
  );
});

const four = new Uint8Array(4);
test.each([
  [/structured array/, fs.readFileSync(fixture("structured.npy"))],
  [/text of dtype "<U2"/, fs.readFileSync(fixture("text.npy"))],
  [/Python objects/, npyBytes(dict("|O", "(1,)"), four)],
  [/complex numbers/, npyBytes(dict("<c8", "()"), four)],
  [/elements of dtype "<f16"/, npyBytes(dict("<f16", "()"), four)],
  [/not an npy file/, Buffer.from("x,y\n1,2\n3,4\n")],
  [/npz/, Buffer.from("PK\x03\x04 and so on")],
  [/version is 4\.0/, Buffer.from("\x93NUMPY\x04\x00....", "latin1")],
  [/claims 4294967295 bytes/, Buffer.from("\x93NUMPY\x02\x00\xff\xff\xff\xff", "latin1")],
  [/not a dict/, npyBytes("{'descr': '<f4', 'shape': (1,)}", four)],
  [/not a dict/, npyBytes(dict("<f4", "(1,), 'shape': (1,)"), four)],
  [/not a dict/, npyBytes(dict("<f4", "(1,), exit()"), four)],
  [/not True or False/, npyBytes(dict("<f4", "(1,)", "'no'"), four)],
  [/not a list of sizes/, npyBytes(dict("<f4", "(-1,)"), four)],
  [/too large/, npyBytes(dict("<f4", "(4294967296, 4294967296)"), four)],
  [/truncated/, npyBytes(dict("<f4", "(99999999999,)"), four)],
  [/accounts for only/, npyBytes(dict("<f2", "(1,)"), four)],
])("refuses a file: %s", (message, bytes) => {
  expect(() => load(bytes)).toThrow(failure("FILE", message));
});

test("saves only a tensor", () => {
  expect(() => io.saveNpy(at("file"), [1])).toThrow(failure("TYPE", /^saveNpy: expected a Tensor/));
});
