"use strict";
// The arm64 tiles fill the registers, so one spill would slow every product. No emulator shows that.

const path = require("node:path");

const { COMMON_FLAGS } = require("../../scripts/build-inputs");
const { ROOT, succeed } = require("../support/checkout");

const COMPILERS = ["aarch64-linux-gnu-gcc", "clang --target=aarch64-linux-gnu"];
const TILE_SUMS = 24;

/** The runs of instructions, between labels and branches, that multiply a whole tile. */
function tileSteps(compiler, bits, file) {
  const assembly = succeed([
    ...compiler.split(" "),
    ...[...COMMON_FLAGS, `-I${ROOT}/src`, "-S", "-o", "-"],
    ...[`-DCN_REAL_BITS=${bits}`, "-DCN_ISA=baseline"],
    path.join(ROOT, "src", "cpu", "kernels", "products", file),
  ]);
  return assembly
    .split(/^(?:[\w.]+:|\s+(?:b|b\.?(?:eq|ne|[lg][te]|hi|hs|lo|ls|cc|cs)|[ct]bn?z)\s).*$/m)
    .map((run) => {
      const sums = [...run.matchAll(/fmla\s+(v\d+).*\[\d\]/g)].map(([, register]) => register);
      return {
        sums: new Set(sums).size,
        products: sums.length,
        loads: run.match(/^\s+ld/gm)?.length,
        spills: run.match(/^\s+(ld|st)\w+\s+[qds]\d+.*\[sp.*$/gm) ?? [],
      };
    })
    .filter(({ sums }) => sums === TILE_SUMS);
}

describe.each(COMPILERS)("built by %s", (compiler) => {
  test.each([32, 64])("float%i products multiply by lane, and spill nothing", (bits) => {
    const lanes = 128 / bits;
    const dense = tileSteps(compiler, bits, "gemm.c");
    const indirect = tileSteps(compiler, bits, "indirect_gemm.c");
    // One load for each of a's 6 rows serves `lanes` lines of b, each of 4 vectors.
    const byLane = dense.find(({ products }) => products === lanes * TILE_SUMS);
    expect(byLane.loads).toBeLessThanOrEqual(6 + lanes * 4);
    expect(indirect).not.toEqual([]);
    expect([...dense, ...indirect].flatMap(({ spills }) => spills)).toEqual([]);
  });
});
