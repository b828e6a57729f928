"use strict";
// What JavaScript derives from the engine's table of dtypes.

const { TypedArray } = require("../../lib");
const engine = require("../../lib/engine/dtype");
const { dtypeNames } = require("../../scripts/generate/sources");
const { DTYPES } = require("../support/dtypes");

test("the engine, the declarations and the tests have the same dtypes", () => {
  expect(dtypeNames()).toEqual(engine.DTYPES);
  expect(DTYPES.toSorted()).toEqual(engine.DTYPES.toSorted());
});

test.each([
  ["uint8", 8, 255, false],
  ["uint32", 32, 2 ** 32 - 1, false],
  ["int8", 7, 127, true],
  ["int32", 31, 2 ** 31 - 1, true],
  ["float16", 11, 65504, true],
  ["float32", 24, 2 ** 128 - 2 ** 104, true],
  ["float64", 53, Number.MAX_VALUE, true],
])("%s has %i digits and reaches %d", (dtype, digits, largest, isSigned) => {
  expect(engine.limitsOf(dtype)).toEqual({ digits, largest, isSigned });
});

test("a dtype has JavaScript's array for it, or else that of its arithmetic", () => {
  expect(TypedArray).toMatchObject({
    uint16: Uint16Array,
    float64: Float64Array,
    float16: globalThis.Float16Array ?? Float32Array,
  });
});
