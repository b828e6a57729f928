"use strict";
// The addon's C files and compiler flags, for both of its builds. binding.gyp has each list printed:
//
//   node scripts/build-inputs.js LIST

const fs = require("node:fs");
const path = require("node:path");

// Nothing here may reorder arithmetic (-ffast-math) or assume the build machine's processor.
const COMMON_FLAGS = [
  // These two let loops with comparisons and square roots vectorize.
  "-fno-trapping-math",
  "-fno-math-errno",
  // Unlike c11, this lets GCC fuse multiplications into additions. Clang then fuses only within an
  // expression; given -ffp-contract=fast, it would fuse others in a loop's tail than in its vectors.
  "-std=gnu11",
  "-O3",
  // On Zen, a short loop that straddles two cache lines takes a fifth longer.
  "-falign-loops=32",
  "-fvisibility=hidden",
];
// The few AVX2 processors without PREFETCHW ignore it.
const AVX2 = ["avx2", "fma", "f16c", "prfchw"];
/** The processor features that each x86 variant of the kernels may use. */
const FEATURES = { avx2: AVX2, avx512: [...AVX2, "avx512f", "avx512vl", "avx512dq", "avx512bw"] };

/**
 * @param {string} folder From the package's root.
 * @returns {string[]}
 */
function filesIn(folder) {
  return fs
    .readdirSync(path.join(__dirname, "..", folder), { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".")) // Such as the Finder's own files.
    .flatMap((entry) => {
      const name = `${folder}/${entry.name}`;
      return entry.isDirectory() ? filesIn(name) : name;
    })
    .sort();
}

/**
 * `products` and the other `kernels` are compiled once for each variant, and `engine` just once.
 * @param {"posix" | "windows"} system
 */
function listSources(system) {
  const sources = filesIn("src").filter((name) => name.endsWith(".c"));
  const other = system === "posix" ? "windows" : "posix";
  const under = (/** @type {string} */ pattern) =>
    sources.filter((name) => new RegExp(`^src/${pattern}`).test(name));
  return {
    products: under("cpu/kernels/products/"),
    kernels: under("cpu/kernels/(?!products/)"),
    engine: under(`(?!cpu/kernels/|mpi/|platform/${other}/)`),
  };
}

if (require.main === module) {
  /** @type {Record<string, string[]>} */
  const lists = {
    ...listSources("posix"),
    flags: COMMON_FLAGS,
    avx2: FEATURES.avx2.map((feature) => `-m${feature}`),
    avx512: FEATURES.avx512.map((feature) => `-m${feature}`),
  };
  console.log(lists[process.argv[2]].join("\n"));
}

module.exports = { COMMON_FLAGS, FEATURES, filesIn, listSources };
