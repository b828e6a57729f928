"use strict";
// Prints, for binding.gyp, the addon's C files: "products" and the other "kernels", which are
// compiled once for each variant, or "engine", which is all the rest but the MPI plugin.

const fs = require("node:fs");
const path = require("node:path");

/** @type {Record<string, (name: string) => boolean>} */
const GROUPS = {
  products: (name) => name.startsWith("cpu/kernels/products/"),
  kernels: (name) => /^cpu\/kernels\/(?!products\/)/.test(name),
  engine: (name) => !/^(cpu\/kernels|mpi)\//.test(name),
};

/**
 * @param {string} folder Under src/, with a slash at its end unless it is empty.
 * @returns {string[]}
 */
function filesIn(folder) {
  return fs
    .readdirSync(path.join(__dirname, "..", "src", folder), { withFileTypes: true })
    .flatMap((entry) =>
      entry.isDirectory() ? filesIn(`${folder}${entry.name}/`) : folder + entry.name,
    );
}

const names = filesIn("").filter((name) => name.endsWith(".c"));
for (const name of names.filter(GROUPS[process.argv[2]]).sort()) console.log(`src/${name}`);
