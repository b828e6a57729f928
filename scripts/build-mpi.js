"use strict";
// Builds build-mpi/libcatniff_mpi.so with mpicc, or with the compiler that MPICC names.
//
//   --strict   warnings are errors

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { parseArgs } = require("node:util");

const { writeAbi } = require("./build-abi");

const ROOT = path.join(__dirname, "..");
const SOURCES = path.join("src", "mpi");
const LIBRARY = path.join(ROOT, "build-mpi", "libcatniff_mpi.so");

/**
 * Lets the plugin find the MPI that it was built with, which not every mpicc arranges.
 * @param {string} compiler
 */
function runPathFlags(compiler) {
  const command = spawnSync(compiler, ["-show"], { encoding: "utf8" }).stdout ?? "";
  return [...command.matchAll(/\s-L(\S+)/g)].map(([, folder]) => `-Wl,-rpath,${folder}`);
}

/** @param {{ strict?: boolean }} options */
function buildMpi({ strict = false }) {
  const compiler = process.env.MPICC || "mpicc";
  const sources = fs.readdirSync(path.join(ROOT, SOURCES)).filter((name) => name.endsWith(".c"));
  // Renaming leaves a job that has the old library loaded undisturbed.
  const unfinished = `${LIBRARY}.${process.pid}.part`;
  const args = [
    ...[
      "-std=c11",
      "-O2",
      "-D_GNU_SOURCE",
      "-Isrc",
      "-Ibuild-mpi",
      "-fPIC",
      "-fvisibility=hidden",
      "-pthread",
    ],
    ...["-Wall", "-Wextra", "-Wno-unused-parameter", "-Wno-missing-field-initializers"],
    ...(strict ? ["-Werror"] : []),
    ...sources.map((name) => path.join(SOURCES, name)),
    ...["-shared", "-lm", ...runPathFlags(compiler), "-o", unfinished],
  ];
  writeAbi(path.join(path.dirname(LIBRARY), "abi.h"));
  const { error, status } = spawnSync(compiler, args, { cwd: ROOT, stdio: "inherit" });
  if (error) {
    throw new Error(
      `Cannot run ${compiler} (${error.message}). Install MPI, which on Debian is ` +
        '"apt install libopenmpi-dev openmpi-bin", and put mpicc on PATH or name it in MPICC.',
    );
  }
  if (status !== 0) throw new Error(`This failed: ${compiler} ${args.join(" ")}`);
  fs.renameSync(unfinished, LIBRARY);
  console.log(`Built ${LIBRARY}`);
}

// On Bun, a script that cli.js starts is not the main module.
if (require.main === module || process.argv[1] === __filename) {
  try {
    buildMpi(parseArgs({ options: { strict: { type: "boolean" } } }).values);
  } catch (error) {
    console.error(/** @type {Error} */ (error).message);
    process.exitCode = 1;
  }
}

module.exports = { buildMpi };
